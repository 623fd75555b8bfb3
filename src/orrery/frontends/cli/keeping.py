"""Commands that change notes which exist, and those of the team shelf."""

from typing import Annotated, get_args

import typer

from orrery.core.errors import OrreryError
from orrery.core.printing import counted
from orrery.frontends.cli.common import (
    Json,
    Maintenance,
    NoteName,
    NoteNames,
    Notes,
    app,
    context_for,
)
from orrery.frontends.cli.output import emit, emit_done

team_app = typer.Typer(help="Share notes through the repository.", no_args_is_help=True)
app.add_typer(team_app, name="team")


@app.command("list")
def list_notes(
    kind: Annotated[str, typer.Option("--type", help="Such as feedback or project.")] = "",
    shelf: Annotated[str, typer.Option(help="project, user or team.")] = "",
    rules: Annotated[bool, typer.Option("--rules", "--rule", help="Only rules.")] = False,
    never_used: Annotated[bool, typer.Option("--never-used", help="Only unused notes.")] = False,
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """List the notes."""
    from orrery.app.operations import listing
    from orrery.frontends.listing_text import notes_text

    request = listing.ListRequest(
        type=kind, shelf=shelf, rules=rules, never_used=never_used, maintenance=maintenance
    )
    found = listing.list_notes(context_for(notes), request)
    emit(as_json, {"notes": found}, notes_text(found))


@app.command()
def forget(
    names: NoteNames,
    purge: Annotated[bool, typer.Option("--purge", help="Remove every trace, for good.")] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Move notes to the archive."""
    from orrery.app.operations import keeping

    request = keeping.ForgetRequest(notes=names, purge=purge)
    emit_done(as_json, keeping.forget(context_for(notes), request))


@app.command()
def undo(
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID...|tidy]", help="With none, list what can be undone."),
    ] = None,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Bring back notes that were tidied, forgotten together or lost."""
    from orrery.app.operations import keeping

    emit_done(as_json, keeping.undo(context_for(notes), keeping.UndoRequest(ids=ids or [])))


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
    from orrery.app.operations import keeping

    context = context_for(notes)
    if restore:
        emit_done(
            as_json, keeping.restore(context, keeping.RevisionRequest(note=note, revision=restore))
        )
    elif show:
        text = keeping.revision_text(context, keeping.RevisionRequest(note=note, revision=show))
        emit(as_json, {"text": text}, text.rstrip())
    else:
        revisions = keeping.history(context, keeping.HistoryRequest(note=note))
        rows = [revision.summary() for revision in revisions]
        lines = ("{revision:<9} {at}  {author}".format(**row) for row in rows)
        text = context.ledger.described("\n".join(lines))
        emit(as_json, {"revisions": rows}, text)


def _shelves() -> tuple[str, ...]:
    from orrery.core.scope import ShelfKind

    return get_args(ShelfKind)


@app.command()
def move(
    note: NoteName,
    shelf: Annotated[str, typer.Argument(help="project, user or team.", autocompletion=_shelves)],
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Move a note to another shelf, with its history and its uses."""
    from orrery.app.operations import keeping

    emit_done(
        as_json, keeping.move(context_for(notes), keeping.MoveRequest(note=note, shelf=shelf))
    )


@app.command()
def backfill(
    apply: Annotated[bool, typer.Option("--apply", help="Write; without it, only report.")] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Add to old notes the provenance that they already imply."""
    from orrery.app.operations import keeping

    report = keeping.backfill(context_for(notes), keeping.BackfillRequest(apply=apply))
    verb = "changed" if apply else "would change"
    lines = []
    for path, added in report.changed.items():
        lines.append(
            f"{verb} {path}: {', '.join(f'{key}: {value}' for key, value in added.items())}"
        )
    lines += [f"skipped {path}: {why}" for path, why in report.skipped.items()]
    lines += [f"failed {path}: {why}" for path, why in report.failed.items()]
    total = f"{counted(len(report.changed), 'note')} {verb}."
    lines.append(total if apply else f"{total} Add --apply to write.")
    emit(as_json, report, "\n".join(lines))
    if report.failed:
        raise OrreryError(f"Could not backfill: {', '.join(report.failed)}")


@team_app.command("init")
def team_init(notes: Notes = None, as_json: Json = False) -> None:
    """Make the team shelf in this repository."""
    from orrery.app.operations import sharing

    emit_done(as_json, sharing.make_team_shelf(context_for(notes)))


@team_app.command("trust")
def team_trust(notes: Notes = None, as_json: Json = False) -> None:
    """Recall this repository's team shelf, and apply its settings."""
    from orrery.app.operations import sharing

    emit_done(as_json, sharing.trust(context_for(notes)))


@team_app.command("untrust")
def team_untrust(notes: Notes = None, as_json: Json = False) -> None:
    """Ignore this repository's team shelf and settings again."""
    from orrery.app.operations import sharing

    emit_done(as_json, sharing.untrust(context_for(notes)))
