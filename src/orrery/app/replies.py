"""What Orrery answers to an Event, as data. A host adapter renders it."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import TypeVarTuple

from orrery.core.files import digest
from orrery.core.messages import Command, Message
from orrery.ledger.records import Session

Arguments = TypeVarTuple("Arguments")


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
    # With checkboxes, each option's `command` is only arguments, and those ticked follow this.
    for_ticked: str = ""


class Chore(Enum):
    """Slow work for when the hook has gone."""

    TIDY = auto()
    EMBED_PROMPTS = auto()
    INDEX_SESSIONS = auto()


class Channel(Enum):
    """A way to the model or the user that not every client has at every moment."""

    CONTEXT = auto()
    DIALOG = auto()


@dataclass(frozen=True)
class Record:
    """A call that is made only once the hook has printed its answer."""

    function: Callable[..., object]
    arguments: tuple[object, ...]
    changes_session: bool = False  # the session's record goes before the arguments
    needs: Channel | None = None  # it is true only if the answer went that way


class Summary(Message):
    """A notice of what the model was given, which is true only if the client passed that on."""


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

    def needing(self, channel: Channel) -> "Reply":
        """Return this reply with records that count only if the client has `channel`."""
        records = (dataclasses.replace(record, needs=channel) for record in self.records)
        return dataclasses.replace(self, records=tuple(records))

    def lacking(self, channel: Channel) -> "Reply":
        """Return this reply without all that needs `channel`."""
        records = tuple(record for record in self.records if record.needs != channel)
        if channel != Channel.CONTEXT:
            return dataclasses.replace(self, records=records)
        notices = tuple(notice for notice in self.notices if not isinstance(notice, Summary))
        return dataclasses.replace(self, context=(), notices=notices, records=records)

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


def afterwards(function: Callable[[*Arguments], object], *arguments: *Arguments) -> Reply:
    return Reply(records=(Record(function, arguments),))


def change_session(
    change: Callable[[Session, *Arguments], object], *arguments: *Arguments
) -> Reply:
    return Reply(records=(Record(change, arguments, changes_session=True),))


def tell_once(session: Session, *parts: str | Command | Message) -> Reply:
    """Once in a session."""
    key = digest(str(Message(*parts)), 8)
    if key in session.told:
        return Reply()
    return tell(*parts) + change_session(Session.note_told, key)
