"""Commands that find notes, and those that teach recall."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orrery.core.printing import counted
from orrery.frontends.cli.common import (
    Count,
    Json,
    Maintenance,
    NoteName,
    Notes,
    Transcripts,
    app,
    context_for,
)
from orrery.frontends.cli.output import emit, emit_done, warn

if TYPE_CHECKING:
    from orrery.app.operations import recalling

ForPrompt = Annotated[str, typer.Option("--for", metavar="PROMPT", help="The prompt in question.")]


def _emit_search(request: "recalling.SearchRequest", notes: Path | None, as_json: bool) -> None:
    from orrery.app.operations import recalling

    found = recalling.search(context_for(notes), request)
    emit(as_json, {"results": found.results}, found.listing)


@app.command()
def recall(
    prompt: str, notes: Notes = None, as_json: Json = False, maintenance: Maintenance = False
) -> None:
    """Show what the hook would inject for a prompt."""
    from orrery.app.operations import recalling

    context = context_for(notes)
    found = recalling.recall(
        context, recalling.RecallRequest(prompt=prompt, maintenance=maintenance)
    )
    if not context.scope.settings.enabled:
        warn("Orrery is off here, so nothing is recalled.")
    elif not found.block and not as_json:
        warn("nothing would be injected; `orrery search` lists the nearest notes.")
    emit(as_json, found.slots, found.block)


@app.command()
def search(
    query: str,
    count: Count = 10,
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """List the notes nearest to a query, with no gate."""
    from orrery.app.operations import recalling

    _emit_search(
        recalling.SearchRequest(query=query, count=count, maintenance=maintenance), notes, as_json
    )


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
    from orrery.app.operations import recalling
    from orrery.recall_core.search import DIVERSITY

    if diversity is None:
        diversity = 0.0 if dormant else DIVERSITY
    request = recalling.SearchRequest(
        query=query, count=count, diversity=diversity, only_dormant=dormant, maintenance=maintenance
    )
    _emit_search(request, notes, as_json)


@app.command()
def rules(
    command: Annotated[
        str | None, typer.Option(help="Only those that this command would meet.")
    ] = None,
    path: Annotated[
        str | None, typer.Option(help="Only those that editing this file would meet.")
    ] = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="Show when they would have spoken in past sessions.")
    ] = False,
    transcripts: Transcripts = None,
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """List the notes that come up before an action, or replay them over past sessions."""
    from orrery.app.operations.rules import RulesRequest, list_rules, replay_rules
    from orrery.app.operations.sessions import SessionsRequest
    from orrery.frontends.listing_text import replay_text, rules_text

    if replay or transcripts:
        request = SessionsRequest(transcripts=transcripts, maintenance=maintenance)
        spoken, sessions = replay_rules(context_for(notes), request)
        emit(as_json, {"replay": spoken}, replay_text(spoken, sessions))
        return
    found = list_rules(
        context_for(notes), RulesRequest(command=command, path=path, maintenance=maintenance)
    )
    nothing = (
        "No note has a trigger yet." if command is None and path is None else "No rule meets that."
    )
    emit(as_json, {"rules": found}, rules_text(found) or nothing)


@app.command("show")
def show_note(
    note: NoteName, notes: Notes = None, as_json: Json = False, maintenance: Maintenance = False
) -> None:
    """Print a note. This counts as a use of it."""
    from orrery.app.operations import recalling

    shown = recalling.show(
        context_for(notes), recalling.ShowRequest(note=note, maintenance=maintenance)
    )
    emit(as_json, shown, shown.text.rstrip())


@app.command()
def useful(
    names: Annotated[list[str], typer.Argument(metavar="NOTE...")],
    prompt: ForPrompt = "",
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Record a use. Notes named together count as used in the same turn."""
    from orrery.app.operations import recalling

    marked = recalling.mark_useful(
        context_for(notes), recalling.UsefulRequest(notes=names, prompt=prompt)
    )
    emit(as_json, marked, f"Marked as useful: {', '.join(marked.used)}")


@app.command()
def mute(
    note: NoteName,
    prompt: ForPrompt = "",
    undo: Annotated[bool, typer.Option("--undo", help="Remove all of the note's mutes.")] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Keep a note from prompts like this one."""
    from orrery.app.operations import recalling

    request = recalling.MuteRequest(note=note, prompt=prompt, undo=undo)
    emit_done(as_json, recalling.mute(context_for(notes), request))


@app.command("eval")
def evaluate_prompts(
    prompts: Annotated[Path, typer.Argument(help="JSON lines with text, relevant and acceptable.")],
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """Measure recall on a file of labelled prompts."""
    from orrery.app.operations import recalling

    request = recalling.EvaluateRequest(prompts=prompts, maintenance=maintenance)
    data = recalling.evaluate_prompts(context_for(notes), request)
    rows = [
        ("found", data["found"], data["positives"]),
        ("false injection", data["false_injection"], data["negatives"]),
        ("reached, counting leads", data["reached"], data["positives"]),
        ("chatter, counting leads", data["chatter"], data["negatives"]),
    ]
    lines = [
        f"{label}: {share:.1%} of {counted(total, 'prompt')}"
        for label, share, total in rows
        if total
    ]
    emit(as_json, data, "\n".join(lines))
