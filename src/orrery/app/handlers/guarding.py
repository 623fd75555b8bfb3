"""Reads and writes of guarded files go past the write guard."""

import functools
import logging
from pathlib import Path

from orrery.app.context import Context
from orrery.app.events import AfterEdit, AfterRead, BeforeEdit, Event, SessionStarted
from orrery.app.handlers.own_files import (
    ask_for_cues,
    memory_written,
    note_opened,
    stage_in_place_of_writing,
    take_from_inbox,
)
from orrery.app.replies import (
    Channel,
    Permission,
    Replies,
    Reply,
    afterwards,
    change_session,
    decide,
    inject,
    tell,
)
from orrery.capture import inbox
from orrery.ledger import writing
from orrery.ledger.records import Session
from orrery.notes.note import read_bytes
from orrery.notes.revisions import revision_of
from orrery.notes.shelves import shelf_of, shelf_of_list
from orrery.sharing.guard import Guard, Ruling, guarded_path

log = logging.getLogger(__name__)
_PERMISSIONS = {Ruling.ASK: Permission.ASK, Ruling.DENY: Permission.DENY}


def _guard(context: Context, event: Event) -> Guard:
    return Guard(
        context.scope, context.ledger, context.revisions, context.session.id, event.source.agent
    )


def on_start(context: Context, event: SessionStarted) -> Replies:
    _guard(context, event).record_start()
    yield change_session(Session.open)


def after_read(context: Context, event: AfterRead) -> Replies:
    if path := guarded_path(context.scope, event.named):
        _guard(context, event).record_read(path, event.content)
    if shelf_of(context.scope, event.path):
        yield note_opened(event.source, str(event.path), revision_of(read_bytes(event.path)))


def _checked(context: Context, event: BeforeEdit, path: Path) -> Reply:
    try:
        check = _guard(context, event).check(path, event.change)
    except Exception as error:
        log.exception("the guard could not decide on %s", path)
        return tell(
            f"Orrery could not check this write against other sessions ({error}); it went ahead."
        )
    if check.ruling == Ruling.PASS:
        reply = inject(check.message)
    else:
        reply = decide(_PERMISSIONS[check.ruling], check.message)
    if check.shown is not None:
        viewer = context.session.id, event.source.agent
        write = functools.partial(writing.record_seen, refused=check.refused)
        seen = afterwards(write, context.ledger, viewer, str(path), check.shown)
        reply += seen.needing(Channel.CONTEXT)
    return reply


def before_edit(context: Context, event: BeforeEdit) -> Replies:
    path = guarded_path(context.scope, event.named)
    reply = _checked(context, event, path) if path else Reply()
    yield reply
    if reply.decision and reply.decision.permission == Permission.DENY:
        return
    shelf = shelf_of(context.scope, event.path)
    if shelf and context.scope.settings.strict_writes:
        yield stage_in_place_of_writing(context, event, shelf)
        if path:
            _guard(context, event).finish(path, event.change.call, wrote=False)


def after_edit(context: Context, event: AfterEdit) -> Replies:
    path = guarded_path(context.scope, event.named)
    if path:
        _guard(context, event).finish(path, event.change.call, wrote=event.succeeded)
    if not event.succeeded:
        return
    if inbox.is_inbox_file(context.scope, event.path):
        yield take_from_inbox(context, event)
    elif path or shelf_of(context.scope, event.path) or shelf_of_list(context.scope, event.path):
        if not path:  # with the guard off, a rule's author must still be known
            _guard(context, event).log_write(event.path)
        yield memory_written(context.scope, event)
        yield ask_for_cues(context, event)
