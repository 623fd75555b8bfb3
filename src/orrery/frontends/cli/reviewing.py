"""Commands that stage notes, and decide on them."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from orrery.core.errors import OrreryError
from orrery.core.messages import Message
from orrery.frontends.cli.common import Json, Notes, Transcripts, app, context_for
from orrery.frontends.cli.output import emit, spell

if TYPE_CHECKING:
    from orrery.app.operations import proposing
    from orrery.review.approval import Outcome

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Ids from `review`, or `all`.")]
ShelfName = Annotated[str, typer.Option("--shelf", help="project, user or team.")]


def _emit_staged(items: "list[proposing.Staged]", as_json: bool) -> None:
    from orrery.frontends import texts

    rows = [{"id": item.id, "name": item.name, "findings": item.findings} for item in items]
    lines = []
    for item in items:
        lines.append(item.announcement)
        lines += [Message("  ! ", finding.message) for finding in item.findings]
    data = {**rows[0], "items": rows} if len(rows) > 1 else rows[0]
    emit(as_json, data, texts.joined("\n", lines))


def standard_input() -> str:
    from orrery.core.decoding import decode
    from orrery.review.staging import BODY_LIMIT

    if sys.stdin is None or sys.stdin.isatty():
        return ""
    data = sys.stdin.buffer.read(4 * BODY_LIMIT + 1)
    if len(data) > 4 * BODY_LIMIT:
        raise OrreryError(f"A note holds at most {BODY_LIMIT:,} characters. Split it into facts.")
    try:
        return decode(data).text
    except OrreryError as error:
        raise OrreryError(f"The text on standard input is {error}.") from None


@app.command()
def stage(
    name: Annotated[str, typer.Option(help="The note's name.")] = "",
    description: Annotated[str, typer.Option(help="One line that says what it holds.")] = "",
    kind: Annotated[str, typer.Option("--type", help="Such as feedback, project or concept.")] = "",
    cue: Annotated[
        list[str] | None, typer.Option(help="What a user might type; repeatable.")
    ] = None,
    alias: Annotated[
        list[str] | None, typer.Option(help="A card's everyday word; repeatable.")
    ] = None,
    update: Annotated[str, typer.Option(metavar="NOTE", help="Replace this note's text.")] = "",
    supersedes: Annotated[
        list[str] | None, typer.Option(metavar="NOTE", help="Repeatable.")
    ] = None,
    command: Annotated[
        list[str] | None, typer.Option(help="A command that this rule is about; repeatable.")
    ] = None,
    path: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Files that it is about; repeatable.")
    ] = None,
    enforce: Annotated[str, typer.Option(help="remind, ask or deny. [default: remind]")] = "",
    shelf: ShelfName = "",
    source_type: Annotated[str, typer.Option(help="[default: session, or manual]")] = "",
    source_ref: Annotated[str, typer.Option(help="[default: this session]")] = "",
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Stage the note on standard input. It may have frontmatter; options override that.

    A rule's `tools`, `finish` and conditions go there too: see `orrery template rule`.
    """
    from orrery.app.operations import proposing

    request = proposing.StageRequest(
        text=standard_input(),
        name=name,
        description=description,
        type=kind,
        update=update,
        shelf=shelf,
        keys={
            "cues": cue or [],
            "aliases": alias or [],
            "supersedes": supersedes or [],
            "commands": command or [],
            "paths": path or [],
        },
        enforce=enforce,
        source_type=source_type,
        source_ref=source_ref,
    )
    _emit_staged([proposing.stage(context_for(notes, may_be_new=True), request)], as_json)


@app.command()
def template(
    kind: Annotated[str, typer.Argument(help="note, rule, card or decision.")] = "note",
    as_json: Json = False,
) -> None:
    """Print a note to fill in and pipe to `stage`."""
    from orrery.capture import templates

    text = templates.template(kind)
    emit(as_json, {"text": text}, text.rstrip())


@app.command()
def ingest(
    sources: Annotated[list[str], typer.Argument(metavar="FILE|URL...")],
    shelf: ShelfName = "project",
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Stage documents, each with its file or address as its source."""
    from orrery.app.operations import proposing

    request = proposing.IngestRequest(sources=sources, shelf=shelf)
    _emit_staged(proposing.ingest(context_for(notes, may_be_new=True), request), as_json)


@app.command()
def review(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]")] = None,
    as_list: Annotated[bool, typer.Option("--list", help="Only list, even in a terminal.")] = False,
    transcripts: Transcripts = None,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Step through what waits for your approval."""
    from orrery.app.operations import reviewing
    from orrery.frontends import texts

    context = context_for(notes, may_be_new=True)
    request = reviewing.ReviewRequest(ids=ids or [], transcripts=transcripts)
    page = reviewing.review(context, request)
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty() and not (as_json or as_list)
    if is_interactive and (page.items or page.written):
        from orrery.frontends.cli.stepping import step_through

        step_through(context, page)
    else:
        emit(as_json, page, texts.queue_text(page, spell, whole=bool(ids)))
        reviewing.mark_shown(context, page.items)


def _emit_outcomes(outcomes: "list[Outcome]", as_json: bool) -> None:
    from orrery.frontends import texts
    from orrery.review.approval import Verdict

    done = [outcome for outcome in outcomes if outcome.outcome != Verdict.REFUSED]
    refused = [outcome for outcome in outcomes if outcome.outcome == Verdict.REFUSED]
    emit(as_json, {"results": outcomes}, texts.outcomes_text(done))
    if refused:
        raise OrreryError(texts.outcomes_text(refused))


@app.command()
def approve(
    ids: Ids,
    update: Annotated[
        str, typer.Option(metavar="NOTE", help="Save it as an update of this note.")
    ] = "",
    supersede: Annotated[
        str, typer.Option(metavar="NOTE", help="Let it supersede this note.")
    ] = "",
    shelf: ShelfName = "",
    name: Annotated[str, typer.Option(help="Save it under another name.")] = "",
    keep_both: Annotated[
        bool, typer.Option("--keep-both", help="Do not replace the note that it was staged to.")
    ] = False,
    enforce: Annotated[str, typer.Option(help="What a rule does: remind, ask or deny.")] = "",
    without: Annotated[
        str, typer.Option("--except", metavar="N,N", help="Leave out these steps of a tidying.")
    ] = "",
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Save staged items to their shelf."""
    from orrery.app.operations import reviewing
    from orrery.review.approval import Choices

    request = reviewing.ApproveRequest(
        ids=ids, choices=Choices(update, supersede, shelf, name, keep_both, enforce, without)
    )
    _emit_outcomes(reviewing.approve(context_for(notes, may_be_new=True), request), as_json)


@app.command()
def reject(ids: Ids, notes: Notes = None, as_json: Json = False) -> None:
    """Move staged items to the archive."""
    from orrery.app.operations import reviewing

    request = reviewing.RejectRequest(ids=ids)
    _emit_outcomes(reviewing.reject(context_for(notes, may_be_new=True), request), as_json)
