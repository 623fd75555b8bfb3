"""What the ledger holds. A new field needs a default, so that older rows still open."""

from msgspec import Struct, field


class Use(Struct, frozen=True):
    """A note was opened, named in an answer, or marked useful."""

    path: str
    shelf: str
    name: str  # finds the note again after a rename
    turn: str
    at: float
    kind: str
    prompt: str  # redacted; once it has expired, the key of its `Fingerprint`


class Mute(Struct, frozen=True):
    path: str
    shelf: str
    name: str
    prompt: str


FINGERPRINT = "fingerprint:"


class Fingerprint(Struct):
    """All that learning needs of a prompt, without its text."""

    model: str = ""
    vector: list[float] = []
    term_digests: list[str] = []  # for a mute, which also works without a model


class Window(Struct):
    """What one context window has been given."""

    shown: dict[str, str] = {}  # path: revision
    leads: list[str] = []  # offered in one line only, so they may still come in full
    spent: int = 0
    edited: list[str] = []  # files of the project


class Turn(Struct):
    """The turn under way. Uses and capture are settled when it ends."""

    id: str = ""
    started_at: float = 0
    prompt: str = ""
    requests: list[str] = []
    opened: list[str] = []
    worked_on: list[str] = []  # notes edited or staged for, which is no use of them
    saved: list[str] = []  # texts that the turn wrote to memory
    housekeeping: bool = False
    early_findings: dict[str, str] = {}  # by reviewer, if it stopped before its launch was reported


class Session(Struct):
    id: str
    root: str = ""
    project: str = ""
    seen_at: float = 0
    ended: bool = False
    off: bool = False
    read_only: bool = False
    windows: dict[str, Window] = {}  # by agent id; the main window's is empty
    delegated: list[str] = []  # notes handed to this turn's subagents
    prompts: list[str] = []
    familiar: list[str] = []  # notes shown or used so far
    turn: Turn = field(default_factory=Turn)
    parked: str = ""
    parked_window: Window = field(default_factory=Window)
    told: list[str] = []
    spent: int = 0

    def window(self, agent: str = "") -> Window:
        return self.windows.setdefault(agent, Window())


class Spending(Struct):
    """What capture by model has cost."""

    day: str = ""
    calls_today: int = 0
    calls: int = 0
    cost_usd: float = 0.0
    last_error: str = ""


class TracedTerm(Struct):
    text: str
    weight: float
    notes: int  # how many notes hold it


class TracedNote(Struct):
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
    via: list[str] = []  # an association's path, from the card to the note


class Capture(Struct):
    decision: str  # staged, skipped or refused
    why: str
    item: str = ""
    digest: str = ""


class Trace(Struct):
    """One turn's recall, redacted."""

    turn_id: str
    session: str
    project: str
    at: float
    prompt: str
    query: str = ""
    skipped: str = ""  # why there was no recall at all
    retrieval_version: str = ""
    terms: list[TracedTerm] = []
    dropped: list[str] = []
    notes: list[TracedNote] = []
    block: str = ""
    later_blocks: list[str] = []  # injected while the agent worked
    timings_ms: dict[str, float] = {}
    captures: list[Capture] = []
