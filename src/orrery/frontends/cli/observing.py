"""Commands that look without touching."""

import itertools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orrery.core.errors import OrreryError
from orrery.core.files import write_atomic
from orrery.core.printing import counted, one_line
from orrery.frontends.cli.common import Count, Json, Maintenance, Notes, app, context_for
from orrery.frontends.cli.output import emit, show, spell

if TYPE_CHECKING:
    from orrery.observe.compare import Comparison
    from orrery.observe.connections import Pair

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
    from orrery.app.operations import inspecting
    from orrery.frontends import texts

    data = inspecting.why(
        context_for(notes), inspecting.WhyRequest(note=note, maintenance=maintenance)
    )
    emit(as_json, data, texts.why_text(data, spell))


@app.command()
def report(
    since: Annotated[
        str, typer.Option(metavar="DATE", help="2026-11-02, yesterday, 'last week', 7d.")
    ] = "30d",
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """Show what memory did in this project, and what it cost."""
    from orrery.app.operations import reporting
    from orrery.frontends.report_text import report_text

    request = reporting.ReportRequest(since=since, maintenance=maintenance)
    found = reporting.report(context_for(notes), request)
    emit(as_json, found, report_text(found, spell))


def _print_comparison(data: "Comparison") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from orrery.observe.compare import MODES

    table = Table(show_lines=True)
    for mode in MODES:
        table.add_column(mode, overflow="fold")
    columns = (data["search"], data["explore"], data["dormant"], data["recall"])
    for rows in itertools.zip_longest(*columns):
        table.add_row(*(Text(_cell(row) if row else "") for row in rows))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
    sources = ", ".join(f"{one_line(kind, 40)} {count}" for kind, count in data["sources"].items())
    show(f"overlap of search and explore: {data['overlap']:.0%}\nsources: {sources or 'none'}")
    for warning in data["warnings"]:
        show(f"warning: {one_line(warning, 300)}")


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
    from orrery.app.operations import inspecting

    context = context_for(notes)
    request = inspecting.CompareRequest(
        query=query, count=count, verbose=verbose, maintenance=maintenance
    )
    data = inspecting.compare(context, request)
    if as_json or not len(context.corpus):
        emit(as_json, data, _NO_NOTES)
    else:
        _print_comparison(data)


@app.command()
def connections(
    count: Count = 20, notes: Notes = None, as_json: Json = False, maintenance: Maintenance = False
) -> None:
    """List the pairs of notes that are most often used together."""
    from orrery.app.operations import inspecting

    request = inspecting.ConnectionsRequest(count=count, maintenance=maintenance)
    data = inspecting.connections(context_for(notes), request)
    emit(as_json, data, _connections_text(data))


def _publish(home: Path, name: str, html: str, output: Path | None, *, quiet: bool) -> None:
    import webbrowser

    path = (output or home / "pages" / f"{name}.html").absolute()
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
    from orrery.app.operations import inspecting
    from orrery.observe.pages import render_timeline
    from orrery.observe.why import no_turns

    context = context_for(notes)
    request = inspecting.TimelineRequest(turn_id=turn_id, latest=latest, maintenance=maintenance)
    data = inspecting.timeline(context, request)
    if output or (data["turns"] and not as_json):
        _publish(context.scope.home, "timeline", render_timeline(data), output, quiet=as_json)
    emit(as_json, data, "" if data["turns"] else no_turns(context.scope))


@app.command("map")
def shelf_map(
    output: Output = None,
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """Draw the shelves as an HTML page."""
    from orrery.app.context import ReadRequest
    from orrery.app.operations import inspecting
    from orrery.observe.pages import render_map

    context = context_for(notes)
    data = inspecting.shelf_map(context, ReadRequest(maintenance=maintenance))
    if output or (data["notes"] and not as_json):
        _publish(context.scope.home, "map", render_map(data), output, quiet=as_json)
    emit(as_json, data, "" if data["notes"] else _NO_NOTES)


@app.command()
def health(notes: Notes = None, as_json: Json = False, maintenance: Maintenance = False) -> None:
    """Find stale, duplicate, conflicting and unfindable notes."""
    from orrery.app.operations import inspecting
    from orrery.frontends import texts

    report = inspecting.health(
        context_for(notes), inspecting.HealthRequest(maintenance=maintenance)
    )
    emit(as_json, report, texts.health_text(report, spell))


def _cell(row: dict[str, Any]) -> str:
    lines = [
        row["name"],
        f"{row['source']} · mass {row['mass']:.2f} · closeness {row['closeness']:.2f}",
        row["reason"],
        " ".join(f"{key}={value}" for key, value in row.get("breakdown", {}).items()),
    ]
    return "\n".join(one_line(line, 400) for line in lines if line)


def _connections_text(data: "dict[str, list[Pair]]") -> str:
    from orrery.observe.connections import GROUPS

    if not any(data.values()):
        return "No two notes have been used in the same turn yet."
    lines = []
    for group, pairs in data.items():
        if group in GROUPS:
            lines.append(f"{group} ({GROUPS[group]})")
        names = ((" + ".join(one_line(n, 60) for n in p["notes"]), p["count"]) for p in pairs)
        lines += [f"  {both}: {counted(count, 'turn')}" for both, count in names] or ["  none"]
    return "\n".join(lines)
