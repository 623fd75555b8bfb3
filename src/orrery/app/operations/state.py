"""The state of memory, and the switches that change it."""

import contextlib
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

import apsw

from orrery import __version__
from orrery.app.context import Context, Done, Request
from orrery.app.operations.sessions import Holdings, holdings
from orrery.app.past import mark_privacy
from orrery.app.problems import model_state, problems
from orrery.bootstrap import process
from orrery.core.errors import OrreryError
from orrery.core.host import Actor
from orrery.core.messages import Command, Message, Verb
from orrery.core.paths import run_folder
from orrery.core.printing import one_line
from orrery.core.project_switches import tag_project
from orrery.core.scope import Scope, load_scope
from orrery.core.settings import CAUTIOUS, write_switch
from orrery.core.switches import Switch, set_switch
from orrery.formatter.block import size
from orrery.formatter.rules import standing_block, standing_budget
from orrery.ledger import notices, writing
from orrery.ledger.records import Spending
from orrery.notes.provenance import timestamp
from orrery.recall_core.snapshot import Snapshot
from orrery.review.queue import Queue

_ALLOWED_MINUTES = 30


@dataclass(frozen=True)
class ShelfState:
    kind: str
    path: str
    notes: int


@dataclass(frozen=True)
class SessionState:
    id: str
    last_seen: str
    window_characters: int
    total_characters: int
    touched: list[str]


@dataclass(frozen=True)
class AuditEntry:
    at: str
    session: str
    action: str


@dataclass(frozen=True)
class RulesState:
    written: int
    inferred: int
    enforced: int
    always_notes: int
    always_characters: int
    always_budget: int
    always_left_out: list[str]


@dataclass(frozen=True)
class Status:
    version: str
    enabled: bool
    read_only: bool
    mode: str
    model: str
    project: str
    home: str
    cache: str
    notes: int
    shelves: list[ShelfState]
    unembedded: int
    without_cues: int
    rules: RulesState
    staged: int
    resident_pid: int | None
    sessions: list[SessionState]
    past_sessions: Holdings
    capture_by_model: Spending
    audit: list[AuditEntry]
    other_files: list[str]  # on a shelf, but no text
    problems: list[Message]


def _resident(scope: Scope) -> int | None:
    try:
        return process.resident_pid(run_folder(scope.env))
    except OSError:
        return None


def _rules(snapshot: Snapshot) -> RulesState:
    book, standing = snapshot.corpus.rules, standing_block(snapshot)
    left_out = [*standing.recall.leads, *(hit for hit, _ in standing.recall.misses)]
    inferred = sum(rule.inferred for rule in book.rules.values())
    return RulesState(
        written=len(book.rules) - inferred,
        inferred=inferred,
        enforced=len(book.enforced),
        always_notes=len(standing.recall.direct),
        always_characters=size(standing.text),
        always_budget=standing_budget(snapshot.settings),
        always_left_out=[hit.note.name for hit in left_out],
    )


def status(context: Context) -> Status:
    scope, ledger = context.scope, context.ledger
    corpus, encoder = context.snapshot.corpus, context.snapshot.encoder
    counts = Counter(corpus.shelves)
    sessions = [
        SessionState(
            session.id,
            timestamp(session.seen_at),
            session.window().spent,
            session.spent,
            ledger.written_by(session.id),
        )
        for session in ledger.active_sessions(scope.key, context.now)
    ]
    audit = ledger.audit_trail(scope.key, 20)
    return Status(
        version=__version__,
        enabled=scope.settings.enabled,
        read_only=scope.read_only,
        mode="full" if encoder else "keyword",
        model=model_state(scope, encoder),
        project=str(scope.project.root),
        home=str(scope.home),
        cache=str(scope.cache),
        notes=len(corpus),
        shelves=[ShelfState(shelf.kind, str(shelf.root), counts[shelf]) for shelf in scope.shelves],
        unembedded=corpus.unembedded if encoder else 0,
        without_cues=sum(note.lacks_cues for note in corpus.notes),
        rules=_rules(context.snapshot),
        staged=len(Queue(scope.home).waiting(scope.key)),
        resident_pid=_resident(scope),
        sessions=sessions,
        past_sessions=holdings(context),
        capture_by_model=ledger.spending(context.now),
        audit=[AuditEntry(timestamp(at), session, action) for at, session, action in audit],
        other_files=corpus.other_files,
        problems=problems(context),
    )


class Position(StrEnum):
    ON = "on"
    OFF = "off"
    READ_WRITE = "read-write"
    READ_ONLY = "read-only"


class Extent(StrEnum):
    SESSION = "session"
    PROJECT = "project"


class SwitchRequest(Request):
    position: Position
    extent: Extent | None = None  # the session or, to lift a restriction, wherever that is


def _write_project_switch(scope: Scope, position: Position, name: str, value: bool) -> None:
    try:
        write_switch(scope.project_config, name, value)
    except OSError as error:
        raise OrreryError(
            f"{scope.project_config} cannot be written ({error.strerror}), so nothing has "
            "changed. `",
            Command(Verb.SWITCH, f"{position} session"),
            "` works even so.",
        ) from None


def _switch_project(context: Context, position: Position, name: str, value: bool) -> None:
    """Set a switch for all sessions. Unless the user surely did it, the next other one says so."""
    scope, caller = context.scope, context.caller
    if caller.actor == Actor.UNATTENDED and not scope.settings.unattended_approval:
        raise OrreryError(
            f"Only the user can switch the whole project, and this came from {caller.origin}. "
            "The user can type `",
            Command(Verb.SWITCH, f"{position} project"),
            f"` in an interactive session, or set `{name}` in {scope.project_config}.",
        )
    _write_project_switch(scope, position, name, value)
    if value is CAUTIOUS[name]:
        tag_project(scope.project)
    news = None
    if caller.actor != Actor.USER:
        news = [caller.session, f"was switched to {position} for this project from {caller.origin}"]
    with contextlib.suppress(apsw.Error):  # a full disk must not keep Orrery on
        writing.set_fact(context.ledger, notices.switch_key(scope.project.key, name), news)


def _mark_privacy(context: Context, extent: Extent) -> None:
    """Keeps what is said from now on out of the index of sessions, or lets it in again."""
    old, now = context.scope, context.now
    scope, session = (
        load_scope(old.host, old.env, old.folder),
        context.ledger.session(context.session.id),
    )
    own = scope.for_session(session.id).restricted(off=session.off, read_only=session.read_only)
    with contextlib.suppress(OSError):  # the switch itself also keeps the session out
        mark_privacy(own, session.id, now if context.session.seen_at else 0, now)
        if extent == Extent.PROJECT:
            mark_privacy(scope, scope.project.key, now, now)


def switch(context: Context, request: SwitchRequest) -> Done:
    scope, position = context.scope, request.position
    restricts = position in (Position.OFF, Position.READ_ONLY)
    if position in (Position.ON, Position.OFF):
        which, name, value = Switch.OFF, "enabled", not restricts
    else:
        which, name, value = Switch.READ_ONLY, "read_only", restricts
    if position == Position.ON and scope.unreadable:
        scope.require_enabled()

    def settings_disagree() -> bool:
        return bool(
            getattr(load_scope(scope.host, scope.env, scope.folder).settings, name) != value
        )

    extent = request.extent or Extent.SESSION
    if request.extent is None and not restricts and settings_disagree():
        extent = Extent.PROJECT
    if extent == Extent.PROJECT:
        _switch_project(context, position, name, value)
    for_session = restricts and extent == Extent.SESSION
    set_switch(scope.env, context.caller.session, which, to=for_session)
    # A resident of the first release looks in the ledger. It may be full, and the file is enough.
    with (
        contextlib.suppress(apsw.Error),
        writing.editing_session(context.ledger, context.session.id) as session,
    ):
        if which == Switch.OFF:
            session.off = for_session
        else:
            session.read_only = for_session
        session.project, session.seen_at = scope.key, context.now
    _mark_privacy(context, extent)
    if not for_session and settings_disagree():
        still = f"`{name}` is still set for this project, by ORRERY_{name.upper()} or its settings."
        return Done(Message(still))
    return Done(Message(f"Orrery is {position} for this {extent}."))


def allow_next_call(context: Context) -> Done:
    """Let one call of this session past `ask` and `deny`. Switching it off would allow more."""
    with writing.editing_session(context.ledger, context.session.id) as session:
        session.allow_until(context.now + _ALLOWED_MINUTES * 60)
        session.project, session.seen_at = context.scope.key, context.now
        names = one_line(" or ".join(session.refused_by.values()), 120)
    rule = f"your rule {names}" if names else "a rule"
    within = f"in the next {_ALLOWED_MINUTES} minutes"
    return Done(Message(f"The next call that {rule} would refuse {within} goes through, once."))
