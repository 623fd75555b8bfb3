"""What the ledger holds. A new field needs a default, so that older rows still open."""

from dataclasses import dataclass, field
from enum import StrEnum


@dataclass(frozen=True)
class Use:
    """A note was opened, named in an answer, or marked useful."""

    path: str
    shelf: str
    name: str  # finds the note again after a rename
    turn: str
    at: float
    kind: str
    prompt: str  # redacted; once it has expired, the key of its `Fingerprint`


@dataclass(frozen=True)
class Mute:
    path: str
    shelf: str
    name: str
    prompt: str


FINGERPRINT = "fingerprint:"


@dataclass
class Fingerprint:
    """All that learning needs of a prompt, without its text."""

    model: str = ""
    vector: list[float] = field(default_factory=list)
    term_digests: list[str] = field(
        default_factory=list
    )  # for a mute, which also works without a model


@dataclass
class Window:
    """What one context window has been given."""

    shown: dict[str, str] = field(default_factory=dict)  # path: revision
    leads: list[str] = field(
        default_factory=list
    )  # offered in one line only, so they may still come in full
    spent: int = 0
    edited: list[str] = field(default_factory=list)  # files of the project
    held: list[str] = field(default_factory=list)  # rules that have had their one hold
    guessed_holds: int = 0  # holds for inferred triggers alone


@dataclass
class Turn:
    """The turn under way. Uses and capture are settled when it ends."""

    id: str = ""
    started_at: float = 0
    prompt: str = ""
    requests: list[str] = field(default_factory=list)
    opened: list[str] = field(default_factory=list)
    worked_on: list[str] = field(
        default_factory=list
    )  # notes edited or staged for, which is no use of them
    saved: list[str] = field(default_factory=list)  # texts that the turn wrote to memory
    housekeeping: bool = False
    asked: dict[str, str] = field(default_factory=dict)  # a rule's path: the call asked about
    early_findings: dict[str, str] = field(
        default_factory=dict
    )  # by reviewer, if it stopped before its launch was reported


@dataclass
class Session:
    id: str
    root: str = ""
    project: str = ""
    seen_at: float = 0
    ended: bool = False
    off: bool = False
    read_only: bool = False
    windows: dict[str, Window] = field(
        default_factory=dict
    )  # by agent id; the main window's is empty
    delegated: list[str] = field(default_factory=list)  # notes handed to this turn's subagents
    prompts: list[str] = field(default_factory=list)
    expected: list[str] = field(default_factory=list)  # notes that the last answer touched on
    familiar: list[str] = field(default_factory=list)  # notes shown or used so far
    turn: Turn = field(default_factory=Turn)
    parked: str = ""
    parked_window: Window = field(default_factory=Window)
    told: list[str] = field(default_factory=list)
    spent: int = 0
    title: str = ""  # the start of its first prompt; it expires with the prompts
    branch: str = ""

    @property
    def description(self) -> str:
        """What a person knows it by, if anything is known."""
        title = f"“{self.title}”" if self.title else ""
        return " ".join(filter(None, [title, f"on {self.branch}" if self.branch else ""]))

    def window(self, agent: str = "") -> Window:
        return self.windows.setdefault(agent, Window())


@dataclass
class Spending:
    """What capture by model has cost."""

    day: str = ""
    calls_today: int = 0
    calls: int = 0
    cost_usd: float = 0.0
    last_error: str = ""


@dataclass
class TracedTerm:
    text: str
    weight: float
    notes: int  # how many notes hold it
    word: str = ""  # as it was typed, where `text` is its stem


@dataclass
class TracedNote:
    name: str
    path: str
    confidence: float  # 0.5 is the gate
    closeness: float
    keyword: float
    mass: float
    # The slot (direct, lensing, whisper, associations), or what kept it out: gate,
    # already shown, superseded, muted, other project, budget.
    outcome: str
    reason: str = ""
    via: list[str] = field(default_factory=list)  # an association's path, from the card to the note
    section: str = ""  # its heading and line, for a part of a long file


@dataclass
class Capture:
    decision: str  # staged, skipped or refused
    why: str
    item: str = ""
    digest: str = ""


class Moment(StrEnum):
    """When, and how, notes reached the model."""

    PROMPT = "recalled for the prompt"
    START = "given at the session's start"
    COMPACTION = "given after a compaction"
    SUBAGENT = "given to a subagent"
    FAILURE = "recalled after a failure"
    EDIT = "recalled after an edit"
    EARLY = "given ahead of its action"
    UNHELD = "given without a hold"
    HELD = "held once"
    ASKED = "asked you"
    DENIED = "refused"


@dataclass
class Delivery:
    at: float
    moment: Moment
    action: str  # the prompt, command or file
    notes: dict[str, str]  # path: name


@dataclass
class Trace:
    """One turn's recall, redacted."""

    turn_id: str
    session: str
    project: str
    at: float
    prompt: str
    query: str = ""
    skipped: str = ""  # why there was no recall at all
    retrieval_version: str = ""
    terms: list[TracedTerm] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    notes: list[TracedNote] = field(default_factory=list)
    block: str = ""
    later_blocks: list[str] = field(default_factory=list)  # injected while the agent worked
    deliveries: list[Delivery] = field(default_factory=list)  # what each of those was
    timings_ms: dict[str, float] = field(default_factory=dict)
    captures: list[Capture] = field(default_factory=list)
    previous_prompt: str = ""  # a follow-up was also searched with it
