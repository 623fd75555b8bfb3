"""Carry out a Reply's records. Only what the hook has printed counts as shown or told."""

import dataclasses

from orrery.app import records
from orrery.app.context import Context
from orrery.app.replies import Reply
from orrery.core.printing import one_line
from orrery.core.project import current_branch
from orrery.ledger import writing
from orrery.ledger.records import Session, Trace, Turn, Window
from orrery.observe.tracing import filled
from orrery.review.queue import Queue
from orrery.sharing.peer_review import Reviews
from orrery.text.secrets import redact

_FAMILIAR, _KEPT_PROMPTS, _EDITED_LIMIT, _DELIVERIES_A_TURN = 40, 4, 500, 100
_TITLE_CHARACTERS = 40


def _make_familiar(session: Session, paths: list[str]) -> None:
    earlier = [path for path in session.familiar if path not in paths]
    session.familiar = [*earlier, *paths][-_FAMILIAR:]


def _add_to_window(session: Session, agent: str, given: Window) -> None:
    window = session.window(agent)
    window.shown |= given.shown
    window.leads += given.leads
    window.held += given.held
    window.guessed_holds += given.guessed_holds
    window.spent += given.spent
    session.spent += given.spent
    _make_familiar(session, list(given.shown))


def _begin_turn(session: Session, record: records.TurnBegun) -> None:
    if record.prompt:
        session.title = session.title or one_line(record.prompt, _TITLE_CHARACTERS)
        session.prompts = [*session.prompts, record.prompt][-_KEPT_PROMPTS:]
    session.turn = record.turn
    session.delegated = []
    session.expected = []


def _note_write(session: Session, record: records.MemoryWritten) -> None:
    session.turn.worked_on.append(record.path)
    if session.turn.requests:
        session.turn.saved.append(redact(record.text))
    if record.revision is not None:  # its author needs no news of it, and no recall
        session.window(record.agent).shown[record.path] = record.revision


def _change_session(session: Session, record: records.SessionRecord) -> None:
    match record:
        case records.Told(key):
            session.told.append(key)
        case records.Delivered(agent, window):
            _add_to_window(session, agent, window)
        case records.Delegated(window):
            session.delegated += window.shown
            session.spent += window.spent
        case records.Outdated(paths):
            for path in paths:
                session.window().shown.pop(path, None)
        case records.NoteOpened(agent, path, revision, is_use):
            session.window(agent).shown[path] = revision
            if is_use and path not in session.turn.opened:
                session.turn.opened.append(path)
        case records.MemoryWritten():
            _note_write(session, record)
        case records.FileEdited(agent, relative):
            window = session.window(agent)
            window.edited = [*window.edited, relative][-_EDITED_LIMIT:]
        case records.Asked(calls):
            session.turn.asked = calls
        case records.TurnBegun():
            _begin_turn(session, record)
        case records.TurnSettled(used):
            session.turn.requests, session.turn.opened = [], []
            _make_familiar(session, used)
        case records.Expected(paths):
            session.expected = paths
        case records.EarlyFindings(reviewer, findings):
            session.turn.early_findings[reviewer] = findings
        case records.Parked(text, window):
            session.parked, session.parked_window = text, window
        case records.WindowCleared(agent):
            session.windows.pop(agent, None)
        case records.Opened():
            session.ended = False
        case records.Closed():
            session.ended = True
            session.prompts = []
            session.turn = Turn()
            session.windows = {"": session.window()}


def _trace_later(context: Context, record: records.TracedLater) -> None:
    """Before a session's first prompt there is no turn yet, so one stands in for it."""
    ledger, session = context.ledger, context.session
    turn = session.turn.id or f"start-{session.id}"
    action = one_line(redact(record.delivery.action[:2_000]), 200)
    with ledger.db.transaction():
        if not any(trace.turn_id == turn for trace in ledger.traces_of_turn(turn)):
            blank = Trace(turn, session.id, context.scope.key, context.now, "", skipped="not typed")
            writing.save_trace(ledger, blank)
        with writing.editing_trace(ledger, turn) as trace:
            if len(trace.deliveries) < _DELIVERIES_A_TURN:
                trace.deliveries.append(dataclasses.replace(record.delivery, action=action))
                trace.later_blocks.append(redact(record.text))


def _store(context: Context, record: records.Record) -> None:
    ledger = context.ledger
    match record:
        case records.Fact(key, None):
            writing.drop_fact(ledger, key)
        case records.Fact(key, value):
            writing.set_fact(ledger, key, value)
        case records.Traced(trace, block):
            writing.save_trace(ledger, filled(trace, context.snapshot, block))
        case records.TracedLater():
            _trace_later(context, record)
        case records.RevisionSeen(agent, path, revision, refused):
            writing.record_seen(
                ledger, (context.session.id, agent), path, revision, refused=refused
            )
        case records.QueueShown(items):
            from orrery.app.operations.reviewing import mark_shown  # a prompt never needs it

            mark_shown(context, items)
        case records.Announced(items):
            from orrery.app.operations.reviewing import mark_announced

            mark_announced(context, items)
        case records.ExpiryWarned(ids):
            Queue(context.scope.home).mark_warned(ids, context.now)
        case records.FindingsDelivered(review):
            Reviews(context.scope).mark_delivered(review)


def record_all(context: Context, reply: Reply) -> None:
    changes = [record for record in reply.records if isinstance(record, records.SessionRecord)]
    if changes:
        with writing.editing_session(context.ledger, context.session.id) as session:
            session.root = str(context.scope.project.root)
            session.project = context.scope.key
            session.seen_at = context.now
            session.branch = current_branch(context.scope.project)
            for change in changes:
                _change_session(session, change)
    for record in reply.records:
        _store(context, record)
