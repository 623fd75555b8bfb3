"""Forget, restore, move and backfill notes."""

from pydantic import Field

from orrery.app.consent import report_to_user, require_user_to_write
from orrery.app.context import Context, Done, Request
from orrery.app.enforcement import require_consent_to_forget
from orrery.app.past import indexing_of
from orrery.core.messages import Command, Message, Verb
from orrery.notes.revisions import Revision, text_of
from orrery.upkeep import housekeeping, purging


class ForgetRequest(Request):
    note: str
    purge: bool = False


def forget(context: Context, request: ForgetRequest) -> Done:
    scope, note = context.scope, request.note
    if request.purge:
        require_user_to_write(context, "purge", Command(Verb.FORGET, f"{note} --purge"))
        if scope.settings.sessions_enabled:  # a message must be known to be withheld for good
            list(indexing_of(context, scope).words())
        return Done(
            Message(purging.purge(scope, context.corpus, context.ledger, context.revisions, note))
        )
    scope.require_writable()
    path = housekeeping.find_path(scope, context.corpus, context.revisions, note)
    require_consent_to_forget(context, path)
    message = Message(housekeeping.forget(scope, context.corpus, context.revisions, note))
    report_to_user(context, message)
    return Done(message)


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
