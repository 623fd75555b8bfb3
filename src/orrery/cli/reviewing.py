"""Commands of the write path."""

import dataclasses
import os
import sys
from pathlib import Path
from typing import Annotated, get_args

import typer

from orrery.cli import common
from orrery.cli.common import (
    Json,
    NoteName,
    Notes,
    app,
    cleaned,
    emit,
    open_memory,
    say,
    session_id,
)
from orrery.cli.stepping import step_through
from orrery.decoding import decode
from orrery.errors import OrreryError
from orrery.logs import log_to
from orrery.notes.provenance import Provenance
from orrery.notes.revisions import text_of
from orrery.plain import counted
from orrery.recall_core.memory import Memory
from orrery.review import backfill as backfilling
from orrery.review import desk, extraction, housekeeping, purging, staging, templates, views
from orrery.review.approval import Choices, Outcome
from orrery.review.consent import require_user_at_terminal
from orrery.review.findings import findings
from orrery.review.ingest import read_source
from orrery.review.items import Item
from orrery.scope import ShelfKind
from orrery.workspace import team as teams
from orrery.workspace.peer_review import Reviews

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Ids from `review`, or `all`.")]
ShelfName = Annotated[str, typer.Option("--shelf", help="project, user or team.")]

team_app = typer.Typer(help="Share notes through the repository.", no_args_is_help=True)
app.add_typer(team_app, name="team")


def _emit_staged(memory: Memory, items: list[Item], as_json: bool) -> None:
    approve = "/memory_approve" if session_id() else "orrery approve"
    checked = [(item, findings(memory, item, approve)) for item in items]
    data = [
        {"id": i.id, "name": i.name, "findings": list(map(dataclasses.asdict, f))}
        for i, f in checked
    ]
    lines = [
        line
        for item, found in checked
        for line in (
            staging.announcement(item, approve),
            *(f"  ! {finding.message}" for finding in found),
        )
    ]
    emit(as_json, data[0] | ({"items": data} if len(data) > 1 else {}), "\n".join(lines))


def _standard_input() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    data = sys.stdin.buffer.read(4 * staging.BODY_LIMIT + 1)
    if len(data) > 4 * staging.BODY_LIMIT:
        raise OrreryError(
            f"A note holds at most {staging.BODY_LIMIT:,} characters. Split it into facts."
        )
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
    shelf: ShelfName = "",
    source_type: Annotated[str, typer.Option(help="[default: session, or manual]")] = "",
    source_ref: Annotated[str, typer.Option(help="[default: this session]")] = "",
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Stage the note on standard input. It may have frontmatter; options override that."""
    memory = open_memory(notes, vectors=False, may_be_new=True)
    draft = staging.read_draft(_standard_input())
    given = {
        "name": name,
        "description": description,
        "type": kind,
        "update": update,
        "shelf": shelf,
    }
    for key, value in given.items():
        setattr(draft, key, value or getattr(draft, key))
    lists = {"cues": cue, "aliases": alias, "supersedes": supersedes}
    draft.keys |= {key: values for key, values in lists.items() if values}
    if source_type or source_ref:
        draft.provenance = Provenance(source_type, source_ref or None)
    _emit_staged(memory, [staging.stage(memory, draft, session_id())], as_json)


@app.command()
def template(
    kind: Annotated[str, typer.Argument(help="note, card or decision.")] = "note",
    as_json: Json = False,
) -> None:
    """Print a note to fill in and pipe to `stage`."""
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
    memory = open_memory(notes, vectors=False, may_be_new=True)
    memory.scope.require_writable()
    items = []
    for place, source in enumerate(sources, 1):
        try:
            draft = dataclasses.replace(read_source(source), shelf=shelf)
            items.append(staging.build_item(memory, draft, session_id()))
        except OrreryError as error:
            which = f"Source {place} failed, so nothing was staged. " * (len(sources) > 1)
            raise OrreryError(f"{which}{error}") from None
    _emit_staged(memory, [staging.enqueue(memory, item) for item in items], as_json)


@app.command()
def review(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]")] = None,
    as_list: Annotated[bool, typer.Option("--list", help="Only list, even in a terminal.")] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Step through what waits for your approval."""
    memory = open_memory(notes, may_be_new=True)
    found, reviews = desk.look(memory, ids or (), None, "orrery approve"), Reviews(memory.scope)
    if (
        sys.stdin.isatty()
        and sys.stdout.isatty()
        and not (as_json or as_list)
        and (found.items or found.written)
    ):
        step_through(memory, found)
        return
    desk.remember_shown(memory, found, common.list_viewer(memory.scope))
    peers = [reviews.describe(review) for review in reviews.all()[-5:]]
    text = "\n\n".join([views.listing_text(memory, found, slash=False, whole=bool(ids)), *peers])
    emit(as_json, views.listing_data(memory, found) | {"peer_reviews": peers}, text)


def _emit_outcomes(outcomes: list[Outcome], as_json: bool) -> None:
    done, refused = (
        [o for o in outcomes if (o.outcome == "refused") == bad] for bad in (False, True)
    )
    emit(as_json, {"results": list(map(dataclasses.asdict, outcomes))}, views.outcomes_text(done))
    if refused:
        raise OrreryError(views.outcomes_text(refused))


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
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Save staged items to their shelf."""
    memory, named = open_memory(notes, vectors=False, may_be_new=True), " ".join(ids)
    require_user_at_terminal(
        memory.scope, "approve", f"orrery approve {named}", f"/memory_approve {named}"
    )
    choices = Choices(update, supersede, shelf, cleaned(name))
    viewer = common.list_viewer(memory.scope)
    _emit_outcomes(desk.approve(memory, ids, choices, session_id(), viewer), as_json)


@app.command()
def reject(ids: Ids, notes: Notes = None, as_json: Json = False) -> None:
    """Move staged items to the archive."""
    memory = open_memory(notes, vectors=False, may_be_new=True)
    outcomes = desk.reject(memory, ids, session_id(), common.list_viewer(memory.scope))
    for outcome in outcomes:
        if outcome.outcome != "refused":
            common.report_to_user(memory.scope, views.outcomes_text([outcome]))
    _emit_outcomes(outcomes, as_json)


@app.command()
def forget(
    note: NoteName,
    purge: Annotated[bool, typer.Option("--purge", help="Remove every trace, for good.")] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Move a note to the archive."""
    memory = open_memory(notes, vectors=False)
    if purge:
        require_user_at_terminal(memory.scope, "purge", f"orrery forget {note} --purge")
    done = purging.purge(memory, note) if purge else housekeeping.forget(memory, note)
    common.report_to_user(memory.scope, done)
    say(as_json, done)


@app.command()
def history(
    note: NoteName,
    show: Annotated[str, typer.Option(metavar="REVISION", help="Print this revision.")] = "",
    restore: Annotated[
        str, typer.Option(metavar="REVISION", help="Bring back this one, or `last`.")
    ] = "",
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """List a note's revisions, even a forgotten one's."""
    memory = open_memory(notes, vectors=False)
    if restore:
        require_user_at_terminal(
            memory.scope, "restore", f"orrery history {note} --restore {restore}"
        )
        say(as_json, housekeeping.restore(memory, note, restore))
    elif show:
        text = text_of(housekeeping.revision_content(memory, note, show))
        emit(as_json, {"text": text}, text.rstrip())
    else:
        rows = [revision.summary() for revision in housekeeping.history(memory, note)]
        emit(
            as_json,
            {"revisions": rows},
            "\n".join("{revision:<9} {at}  {author}".format(**r) for r in rows),
        )


@app.command()
def move(
    note: NoteName,
    shelf: Annotated[
        str,
        typer.Argument(help="project, user or team.", autocompletion=lambda: get_args(ShelfKind)),
    ],
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Move a note to another shelf, with its history and its uses."""
    memory = open_memory(notes, vectors=False)
    require_user_at_terminal(memory.scope, "move a note", f"orrery move {note} {shelf}")
    say(as_json, housekeeping.move(memory, note, shelf))


@app.command()
def backfill(
    apply: Annotated[bool, typer.Option("--apply", help="Write; without it, only report.")] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Add to old notes the provenance that they already imply."""
    scope = common.open_scope(notes)
    if apply:
        require_user_at_terminal(scope, "change notes", "orrery backfill --apply")
    report = backfilling.backfill(scope, common.stores_at(scope.home).revisions, apply=apply)
    verb = "changed" if apply else "would change"
    lines = [
        f"{verb} {p}: {', '.join(f'{k}: {v}' for k, v in a.items())}"
        for p, a in report.changed.items()
    ]
    lines += [f"skipped {path}: {why}" for path, why in report.skipped.items()]
    lines += [f"failed {path}: {why}" for path, why in report.failed.items()]
    lines.append(
        f"{counted(len(report.changed), 'note')} {verb}." + " Add --apply to write." * (not apply)
    )
    emit(as_json, dataclasses.asdict(report), "\n".join(lines))
    if report.failed:
        raise OrreryError(f"Could not backfill: {', '.join(report.failed)}")


@team_app.command("init")
def team_init(notes: Notes = None, as_json: Json = False) -> None:
    """Make the team shelf in this repository."""
    scope = common.open_scope(notes)
    require_user_at_terminal(scope, "make a team shelf", "orrery team init")
    say(as_json, teams.init(scope))


@team_app.command("trust")
def team_trust(notes: Notes = None, as_json: Json = False) -> None:
    """Recall this repository's team shelf, and apply its settings."""
    scope = common.open_scope(notes)
    require_user_at_terminal(scope, "trust a repository", "orrery team trust")
    say(as_json, teams.trust(scope))


@team_app.command("untrust")
def team_untrust(notes: Notes = None, as_json: Json = False) -> None:
    """Ignore this repository's team shelf and settings again."""
    scope = common.open_scope(notes)
    done = teams.untrust(scope)
    common.report_to_user(scope, done)
    say(as_json, done)


@app.command(hidden=True)
def extract(transcript: Path, session: str) -> None:
    """What the hooks start, detached, under `capture_by_model`."""
    memory = open_memory(None, vectors=False)
    log_to(memory.scope.home)
    extraction.extract(memory, transcript, session, os.environ)
