"""Commands that find notes, and those that teach recall."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from orrery.cli import common
from orrery.cli.common import (
    Count,
    Json,
    Maintenance,
    NoteName,
    Notes,
    app,
    cleaned,
    emit,
    open_memory,
)
from orrery.formatter.block import render
from orrery.formatter.data import hit_data, listing, recall_data
from orrery.ledger.records import Turn
from orrery.notes.note import keys_and_body, read_bytes
from orrery.notes.revisions import text_of
from orrery.observe.evaluation import evaluate, read_cases
from orrery.plain import counted
from orrery.recall_core import search as searching
from orrery.recall_core import slots
from orrery.recall_core.memory import Memory
from orrery.recall_core.query import from_prompt
from orrery.recall_core.result import Hit, Recall
from orrery.review import uses
from orrery.text.passages import without_comments

ForPrompt = Annotated[str, typer.Option("--for", metavar="PROMPT", help="The prompt in question.")]


def _emit_hits(memory: Memory, hits: list[Hit], as_json: bool) -> None:
    settings = memory.scope.settings
    emit(as_json, {"results": [hit_data(hit, settings) for hit in hits]}, listing(hits, settings))


@app.command()
def recall(
    prompt: str, notes: Notes = None, as_json: Json = False, maintenance: Maintenance = False
) -> None:
    """Show what the hook would inject for a prompt."""
    scope, found = common.open_scope(notes), Recall()
    if scope.settings.enabled or maintenance:
        memory = common.memory_of(scope, vectors=True, maintenance=maintenance)
        found = slots.recall(memory, from_prompt(cleaned(prompt)), slots.Context())
    block = render(found, scope.settings)
    if not scope.settings.enabled:
        common.warn("Orrery is off here, so nothing is recalled.")
    elif not block.text and not as_json:
        common.warn("nothing would be injected; `orrery search` lists the nearest notes.")
    emit(as_json, recall_data(block.recall, scope.settings), block.text)


@app.command()
def search(
    query: str,
    count: Count = 10,
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """List the notes nearest to a query, with no gate."""
    memory = open_memory(notes, maintenance=maintenance)
    _emit_hits(memory, searching.search(memory, cleaned(query), count), as_json)


@app.command()
def explore(
    query: str,
    diversity: Annotated[
        float | None, typer.Option(help="From 0 (as search) to 1. [default: 0.9]")
    ] = None,
    dormant: Annotated[
        bool, typer.Option("--dormant", help="Only notes that have lain unused.")
    ] = False,
    count: Count = 10,
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """Search, preferring notes that differ from each other."""
    memory = open_memory(notes, maintenance=maintenance)
    spread = (0.0 if dormant else searching.DIVERSITY) if diversity is None else diversity
    hits = searching.search(memory, cleaned(query), count, diversity=spread, only_dormant=dormant)
    _emit_hits(memory, hits, as_json)


@app.command()
def show(
    note: NoteName, notes: Notes = None, as_json: Json = False, maintenance: Maintenance = False
) -> None:
    """Print a note. This counts as a use of it."""
    memory = open_memory(notes, vectors=False, maintenance=maintenance)
    row = memory.find(note)
    found = memory.corpus.notes[row]
    text = text_of(read_bytes(found.path))
    if not common.session_id():  # in a session the hooks settle it, at the end of the turn
        uses.record(memory, [row], "opened", Turn())
    fields = ("name", "path", "description", "type", "cues", "aliases", "provenance")
    data = {key: msgspec.to_builtins(getattr(found, key)) for key in fields}
    data |= {"shelf": memory.corpus.shelves[row].kind, "mass": memory.mass(row)}
    emit(
        as_json,
        data | {"body": without_comments(keys_and_body(text)[1]), "text": text},
        text.rstrip(),
    )


def _turn(memory: Memory, prompt: str) -> Turn:
    current = memory.stores.ledger.session(common.session_id()).turn
    return Turn(current.id, prompt=uses.kept_prompt(cleaned(prompt)) if prompt else current.prompt)


@app.command()
def useful(
    names: Annotated[list[str], typer.Argument(metavar="NOTE...")],
    prompt: ForPrompt = "",
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Record a use. Notes named together count as used in the same turn."""
    memory = open_memory(notes, vectors=False)
    memory.scope.require_writable()
    rows = [memory.find(name) for name in names]
    uses.record(memory, rows, "marked", _turn(memory, prompt))
    marked = [memory.corpus.notes[row].name for row in rows]
    emit(as_json, {"used": marked}, f"Marked as useful: {', '.join(marked)}")


@app.command()
def mute(
    note: NoteName,
    prompt: ForPrompt = "",
    undo: Annotated[bool, typer.Option("--undo", help="Remove all of the note's mutes.")] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Keep a note from prompts like this one."""
    memory = open_memory(notes, vectors=False)
    if undo:
        common.say(as_json, uses.unmute(memory, note))
    else:
        done = uses.mute(memory, note, _turn(memory, prompt).prompt)
        common.report_to_user(memory.scope, done)
        common.say(as_json, done)


@app.command("eval")
def evaluate_prompts(
    prompts: Annotated[Path, typer.Argument(help="JSON lines with text, relevant and acceptable.")],
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """Measure recall on a file of labelled prompts."""
    memory = open_memory(notes, maintenance=maintenance)
    memory.known_stale = lambda _: {}
    data = evaluate(memory, read_cases(memory, prompts))
    lines = [
        f"{label}: {data[key]:.1%} of {counted(data[total], 'prompt')}"
        for label, key, total in (
            ("found", "found", "positives"),
            ("false injection", "false_injection", "negatives"),
        )
        if data[key] is not None
    ]
    emit(as_json, data, "\n".join(lines))
