"""What Orrery answers to an Event, as data. A host adapter renders it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from orrery.app.records import Record, Told
from orrery.core.files import digest
from orrery.core.messages import Command, Message
from orrery.ledger.records import Session


class Permission(IntEnum):
    """A higher one outranks a lower."""

    ALLOW = 1
    ASK = 2
    DENY = 3


@dataclass(frozen=True)
class Decision:
    permission: Permission
    reason: Message


@dataclass(frozen=True)
class Task:
    """What a subagent is given in place of the task that it was launched with."""

    text: str
    for_reviewer: bool = False


@dataclass(frozen=True)
class Option:
    label: str
    command: str = ""  # what choosing it amounts to having typed, if anything


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[Option, ...]
    for_own_words: str = ""  # the command that an answer in the user's own words is appended to


class Chore(Enum):
    """Slow work for when the hook has gone."""

    TIDY = auto()
    EMBED_PROMPTS = auto()
    INDEX_SESSIONS = auto()


@dataclass(frozen=True)
class Reply:
    context: tuple[Message, ...] = ()  # for the model
    notices: tuple[Message, ...] = ()  # for the user
    answer: Message | None = None  # to a typed command, in place of the model's
    decision: Decision | None = None
    task: Task | None = None
    records: tuple[Record, ...] = ()
    chores: tuple[Chore, ...] = ()
    questions: tuple[Question, ...] = ()  # asked in turn; `answer` is shown if none is answered
    send_back: Message | None = None  # why the agent must go on, at the end of its turn

    def __add__(self, other: "Reply") -> "Reply":
        return Reply(
            self.context + other.context,
            self.notices + other.notices,
            self.answer or other.answer,
            _stronger(self.decision, other.decision),
            self.task or other.task,
            self.records + other.records,
            self.chores + other.chores,
            self.questions + other.questions,
            _both(self.send_back, other.send_back),
        )


def _both(one: Message | None, other: Message | None) -> Message | None:
    if one is None or other is None:
        return one or other
    return Message(one, "\n\n", other)


def _stronger(one: Decision | None, other: Decision | None) -> Decision | None:
    """Deny outranks ask, and ask outranks allow. Equals keep both reasons."""
    if one is None or other is None:
        return one or other
    if one.permission == other.permission:
        return Decision(one.permission, Message(one.reason, "\n\n", other.reason))
    return max(one, other, key=lambda decision: decision.permission)


Replies = Iterator[Reply]


def inject(*parts: str | Command | Message) -> Reply:
    return Reply(context=(Message(*parts),))


def tell(*parts: str | Command | Message) -> Reply:
    return Reply(notices=(Message(*parts),))


def decide(permission: Permission, *reason: str | Command | Message) -> Reply:
    return Reply(decision=Decision(permission, Message(*reason)))


def record(*what: Record) -> Reply:
    return Reply(records=what)


def tell_once(session: Session, *parts: str | Command | Message) -> Reply:
    """Once in a session."""
    key = digest(str(Message(*parts)), 8)
    if key in session.told:
        return Reply()
    return tell(*parts) + record(Told(key))
