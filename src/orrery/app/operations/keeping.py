"""Forget, restore, move and backfill notes, and undo changes to several."""

import contextlib
import dataclasses
import shlex
from pathlib import Path

from pydantic import Field

from orrery.app.consent import report_to_user, require_user_to_write
from orrery.app.context import Context, Done, Request
from orrery.app.enforcement import leave_word_of_rules, require_consent_to_forget
from orrery.app.past import indexing_of
from orrery.core.errors import OrreryError
from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import counted, one_line
from orrery.notes.revisions import GONE, Revision, text_of
from orrery.upkeep import housekeeping, purging, undoing
from orrery.upkeep.ageing import day
from orrery.upkeep.undoing import Cause, Change

_LISTED_CHANGES = 20


class ForgetRequest(Request):
    notes: list[str] = Field(min_length=1, description="Names, or the words of one name.")
    purge: bool = False


def _paths(context: Context, request: ForgetRequest) -> list[Path]:
    """Find every note before any is touched. Words that together name a note mean that one."""

    def find(reference: str, *, exact: bool) -> Path:
        return housekeeping.find_path(
            context.scope, context.corpus, context.revisions, reference, exact=exact
        )

    if len(request.notes) == 1:
        return [find(request.notes[0], exact=request.purge)]
    whole = " ".join(request.notes)
    with contextlib.suppress(OrreryError, OSError):  # many names are too long for a path
        return [find(whole, exact=True)]
    try:
        # Whole names only: each word of a phrase may well be a part of some other note's name.
        return list(dict.fromkeys(find(note, exact=True) for note in request.notes))
    except OrreryError as error:
        with contextlib.suppress(OrreryError, OSError):
            return [find(whole, exact=request.purge)]
        raise OrreryError("Nothing was forgotten. ", error.message) from None


def _purge(context: Context, request: ForgetRequest) -> Done:
    scope = context.scope
    command = Command(Verb.FORGET, shlex.join([*request.notes, "--purge"]))
    require_user_to_write(context, "purge", command)
    paths = _paths(context, request)
    if scope.settings.sessions_enabled:  # a message must be known to be withheld for good
        list(indexing_of(context, scope).words())
    lines = []
    for path in paths:
        corpus = dataclasses.replace(context).corpus  # without those already purged
        lines.append(purging.purge(scope, corpus, context.ledger, context.revisions, str(path)))
    return Done(Message("\n".join(lines)))


def _forget_several(context: Context, paths: list[Path]) -> Message:
    scope, corpus, undo_id = context.scope, context.corpus, undoing.new_id(context.now)
    notes = [corpus.notes[corpus.row_of[str(path)]] for path in paths if str(path) in corpus.row_of]
    changes = [
        Change(
            undo_id, Cause.FORGET, context.now, note.path, note.name, note.revision, GONE,
            housekeeping.is_listed(scope, Path(note.path)),
        )
        for note in notes
    ]  # fmt: skip
    undoing.record(scope, context.ledger, changes)
    lines = []
    for path in paths:
        corpus = dataclasses.replace(context).corpus  # one of them may have replaced another
        lines.append(
            housekeeping.forget(scope, corpus, context.revisions, str(path), says_how_back=False)
        )
    undo = Message("\nTo undo: ", Command(Verb.UNDO, undo_id)) if changes else ""
    return Message("\n".join(lines), undo)


def forget(context: Context, request: ForgetRequest) -> Done:
    """Archive or purge notes: all of them or, if one is unknown or needs a yes, none."""
    if request.purge:
        return _purge(context, request)
    scope = context.scope
    scope.require_writable()
    paths = _paths(context, request)
    for path in paths:
        require_consent_to_forget(context, path)
    if len(paths) > 1:
        message = _forget_several(context, paths)
    else:
        message = Message(
            housekeeping.forget(scope, context.corpus, context.revisions, str(*paths))
        )
    report_to_user(context, message)
    return Done(message)


class UndoRequest(Request):
    ids: list[str] = Field(description="Ids, or `tidy`. With none, they are only listed.")


def _undoable(changes: list[Change]) -> Message:
    by_id: dict[str, list[Change]] = {}
    for change in changes:
        by_id.setdefault(change.id, []).append(change)
    if not by_id:
        return Message("There is nothing to undo.")
    lines = [
        f"[{key}] {day(own[0].at)}, {counted(len(own), 'note')} {own[0].cause}: "
        f"{one_line(', '.join(change.name for change in own), 100)}\n"
        for key, own in list(by_id.items())[:_LISTED_CHANGES]
    ]
    one, whole = Command(Verb.UNDO, "ID"), Command(Verb.UNDO, "tidy")
    return Message(*lines, one, " takes one back, and ", whole, " all of the last tidying.")


def undo(context: Context, request: UndoRequest) -> Done:
    """Take back a tidying, a `forget` of several notes, or a loss that the user was told of."""
    scope = context.scope
    scope.require_enabled()
    known, chosen = undoing.recorded(scope, context.ledger), set()
    if not request.ids:
        return Done(_undoable(known))
    require_user_to_write(context, "undo", Command(Verb.UNDO, shlex.join(request.ids)))
    for word in request.ids:
        if word.lower() == "tidy":
            found = undoing.last_tidying(known)
        else:
            found = [change for change in known if change.id == word.lower()]
        if not found:
            missing = f"There is nothing to undo as {one_line(word, 40)!r}. `"
            raise OrreryError(missing, Command(Verb.UNDO), "` lists what there is.")
        chosen.update(found)
    changes = [change for change in known if change in chosen]
    done = undoing.undo(scope, context.corpus, context.ledger, context.revisions, changes)
    leave_word_of_rules(dataclasses.replace(context))
    return Done(Message(done))


class HistoryRequest(Request):
    note: str


def history(context: Context, request: HistoryRequest) -> list[Revision]:
    context.scope.require_enabled()
    return housekeeping.history(context.scope, context.corpus, context.revisions, request.note)


class RevisionRequest(Request):
    note: str
    revision: str = Field(description="The start of a revision, or `last`.")


def revision_text(context: Context, request: RevisionRequest) -> str:
    context.scope.require_enabled()
    data = housekeeping.revision_content(
        context.scope, context.corpus, context.revisions, request.note, request.revision
    )
    return text_of(data)


def restore(context: Context, request: RevisionRequest) -> Done:
    note, revision = request.note, request.revision
    require_user_to_write(context, "restore", f"orrery history {note} --restore {revision}")
    done = housekeeping.restore(context.scope, context.corpus, context.revisions, note, revision)
    return Done(Message(done))


class MoveRequest(Request):
    note: str
    shelf: str


def move(context: Context, request: MoveRequest) -> Done:
    note, shelf = request.note, request.shelf
    require_user_to_write(context, "move a note", f"orrery move {note} {shelf}")
    done = housekeeping.move(
        context.scope, context.corpus, context.ledger, context.revisions, note, shelf
    )
    return Done(Message(done))


class BackfillRequest(Request):
    apply: bool = False


def backfill(context: Context, request: BackfillRequest) -> housekeeping.BackfillReport:
    if request.apply:
        require_user_to_write(context, "change notes", "orrery backfill --apply")
    return housekeeping.backfill(context.scope, context.revisions, apply=request.apply)
