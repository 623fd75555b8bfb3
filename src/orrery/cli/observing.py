"""Commands that look without touching."""

import sys
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from orrery.cli.common import (
    Count,
    Json,
    Maintenance,
    Notes,
    app,
    cleaned,
    emit,
    open_memory,
    session_id,
)
from orrery.errors import OrreryError
from orrery.files import write_atomic
from orrery.observe import compare as comparing
from orrery.observe import connections as connecting
from orrery.observe import health as checking
from orrery.observe import why as explaining
from orrery.observe.page_data import map_data, timeline_data
from orrery.plain import one_line
from orrery.recall_core.memory import Memory

Output = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write the page here; do not open it.")
]
_NO_NOTES = "There are no notes here yet."


@app.command()
def why(
    note: Annotated[str, typer.Argument(help="Why not this note?")] = "",
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """Explain what the last prompt recalled, and what it did not."""
    data = explaining.why(
        open_memory(notes, vectors=bool(note), maintenance=maintenance), session_id(), note
    )
    emit(as_json, data, explaining.why_text(data))


@app.command()
def compare(
    query: str,
    count: Count = 5,
    verbose: Annotated[bool, typer.Option("--verbose", help="Add each score's breakdown.")] = False,
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """Show search, explore, dormant notes and recall side by side."""
    memory = open_memory(notes, maintenance=maintenance)
    data = comparing.compare(memory, cleaned(query), count, verbose=verbose)
    if as_json or not len(memory.corpus):
        emit(as_json, data, _NO_NOTES)
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(show_lines=True)
    for mode in comparing.MODES:
        table.add_column(mode, overflow="fold")
    for place in range(max(len(data[mode]) for mode in comparing.MODES)):
        rows = (data[mode][place : place + 1] for mode in comparing.MODES)
        table.add_row(*(Text("".join(map(comparing.cell, row))) for row in rows))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
    sources = ", ".join(
        f"{one_line(kind, 40)} {number}" for kind, number in data["sources"].items()
    )
    lines = [
        f"overlap of search and explore: {data['overlap']:.0%}",
        f"sources: {sources or 'none'}",
    ]
    emit(
        False,
        None,
        "\n".join([*lines, *(f"warning: {one_line(w, 300)}" for w in data["warnings"])]),
    )


@app.command()
def connections(
    count: Count = 20, notes: Notes = None, as_json: Json = False, maintenance: Maintenance = False
) -> None:
    """List the pairs of notes that are most often used together."""
    data = connecting.connections(open_memory(notes, vectors=False, maintenance=maintenance), count)
    emit(as_json, data, connecting.connections_text(data))


def _publish(memory: Memory, name: str, html: str, output: Path | None, *, quiet: bool) -> None:
    path = (output or memory.scope.home / "pages" / f"{name}.html").absolute()
    try:
        if path.is_char_device() or path.is_fifo():
            path.write_text(html, "utf-8")
        else:
            write_atomic(path, html.encode())
    except OSError as error:
        raise OrreryError(
            f"Cannot write {path}: {error.strerror}. Choose another with --output."
        ) from None
    if not quiet:
        print(path)
    if output is None and sys.stdout.isatty():
        webbrowser.open(path.as_uri())


@app.command()
def timeline(
    turn_id: Annotated[str, typer.Option(help="A turn's id, or its start.")] = "",
    latest: Annotated[int, typer.Option(min=1, max=500, help="How many recent turns.")] = 1,
    output: Output = None,
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """Replay turns as an HTML page."""
    from orrery.observe.pages import render_timeline

    memory = open_memory(notes, vectors=False, maintenance=maintenance)
    data = timeline_data(memory, cleaned(turn_id), latest)
    if output or (data["turns"] and not as_json):
        _publish(memory, "timeline", render_timeline(data), output, quiet=as_json)
    emit(as_json, data, "" if data["turns"] else explaining.no_turns(memory))


@app.command("map")
def shelf_map(
    output: Output = None,
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """Draw the shelves as an HTML page."""
    from orrery.observe.pages import render_map

    memory = open_memory(notes, vectors=False, maintenance=maintenance)
    data = map_data(memory)
    if output or (data["notes"] and not as_json):
        _publish(memory, "map", render_map(data), output, quiet=as_json)
    emit(as_json, data, "" if data["notes"] else _NO_NOTES)


@app.command()
def health(notes: Notes = None, as_json: Json = False, maintenance: Maintenance = False) -> None:
    """Find stale, duplicate, conflicting and unfindable notes."""
    data = checking.health(open_memory(notes, maintenance=maintenance))
    emit(as_json, data, checking.health_text(data))
