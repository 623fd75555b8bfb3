"""What a Reply asks to have recorded once it has been delivered. `recording` carries these out."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from orrery.formatter.block import Block
from orrery.ledger.records import Delivery, Trace, Turn, Window

if TYPE_CHECKING:  # a prompt never needs review, which is slow to import
    from orrery.review.listing import ListedItem


@dataclass(frozen=True)
class Told:
    """A notice that this session need not get again."""

    key: str


@dataclass(frozen=True)
class Delivered:
    agent: str
    window: Window


@dataclass(frozen=True)
class Delegated:
    window: Window


@dataclass(frozen=True)
class Outdated:
    """Notes in the main window that have changed, and so may be shown anew."""

    paths: list[str]


@dataclass(frozen=True)
class NoteOpened:
    agent: str
    path: str
    revision: str
    is_use: bool


@dataclass(frozen=True)
class MemoryWritten:
    agent: str
    path: str
    revision: str | None  # None for a guarded file that is no note
    text: str


@dataclass(frozen=True)
class FileEdited:
    agent: str
    relative: str


@dataclass(frozen=True)
class Asked:
    """The rules' files that the user was asked about, each with the call that would change it."""

    calls: dict[str, str]


@dataclass(frozen=True)
class TurnBegun:
    turn: Turn
    prompt: str = ""  # if it said something that may be kept


@dataclass(frozen=True)
class TurnSettled:
    used: list[str]


@dataclass(frozen=True)
class Expected:
    """Notes to offer as leads with the next prompt."""

    paths: list[str]


@dataclass(frozen=True)
class EarlyFindings:
    reviewer: str
    findings: str


@dataclass(frozen=True)
class Parked:
    text: str
    window: Window


@dataclass(frozen=True)
class WindowCleared:
    agent: str


@dataclass(frozen=True)
class Opened:
    """The session has begun, or goes on."""


@dataclass(frozen=True)
class Closed:
    pass


SessionRecord = (
    Told | Delivered | Delegated | Outdated | NoteOpened | MemoryWritten | FileEdited | TurnBegun
    | TurnSettled | Expected | EarlyFindings | Parked | WindowCleared | Opened | Closed | Asked
)  # fmt: skip


@dataclass(frozen=True)
class Fact:
    key: str
    value: str | None  # None removes it


@dataclass(frozen=True)
class Traced:
    trace: Trace
    block: Block


@dataclass(frozen=True)
class TracedLater:
    delivery: Delivery
    text: str


@dataclass(frozen=True)
class RevisionSeen:
    agent: str
    path: str
    revision: str
    refused: str


@dataclass(frozen=True)
class QueueShown:
    items: "list[ListedItem]"


@dataclass(frozen=True)
class Announced:
    """The items that a notice showed whole, by id, each with its digest."""

    items: dict[str, str]


@dataclass(frozen=True)
class ExpiryWarned:
    ids: list[str]


@dataclass(frozen=True)
class FindingsDelivered:
    review: str


Record = (
    SessionRecord | Fact | Traced | TracedLater | RevisionSeen | QueueShown | Announced
    | ExpiryWarned | FindingsDelivered
)  # fmt: skip
