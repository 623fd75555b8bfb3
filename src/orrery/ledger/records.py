"""What the ledger holds. A new field needs a default, so that older rows still open."""

from dataclasses import dataclass, field

from orrery.core.printing import one_line
from orrery.rules.conditions import Deed, Work

_FAMILIAR_NOTES = 40
_KEPT_PROMPTS = 4
_EDITED_FILES = 500
_TITLE_CHARACTERS = 40
RETRY_WITHIN = 5  # other calls; after these, a stopped call that comes again is a new one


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
    stopped: dict[str, int] = field(default_factory=dict)  # a call's digest: calls left to retry it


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
    sent_back: str = ""  # the journal's digest of that, once it has happened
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
    work: Work = field(default_factory=Work)
    allows_until: float = 0  # the user lets one call past `ask` and `deny` before this time
    allowed: list[str] = field(default_factory=list)  # past these rules only, if any are named
    refused_by: dict[str, str] = field(default_factory=dict)  # the last refusal's rules; path: name

    @property
    def description(self) -> str:
        """What a person knows it by, if anything is known."""
        title = f"“{self.title}”" if self.title else ""
        return " ".join(filter(None, [title, f"on {self.branch}" if self.branch else ""]))

    def window(self, agent: str = "") -> Window:
        return self.windows.setdefault(agent, Window())

    def note_told(self, key: str) -> None:
        """Remember a notice that this session need not get again."""
        self.told.append(key)

    def _make_familiar(self, paths: list[str]) -> None:
        earlier = [path for path in self.familiar if path not in paths]
        self.familiar = [*earlier, *paths][-_FAMILIAR_NOTES:]

    def receive(self, agent: str, given: Window) -> None:
        window = self.window(agent)
        window.shown |= given.shown
        window.leads += given.leads
        window.held += given.held
        window.guessed_holds += given.guessed_holds
        window.spent += given.spent
        self.spent += given.spent
        self._make_familiar(list(given.shown))

    def delegate(self, given: Window) -> None:
        self.delegated += given.shown
        self.spent += given.spent

    def unshow(self, paths: list[str]) -> None:
        """Let notes of the main window that have changed be shown anew."""
        for path in paths:
            self.window().shown.pop(path, None)

    def clear_window(self, agent: str) -> None:
        self.windows.pop(agent, None)

    def park(self, text: str, window: Window) -> None:
        self.parked, self.parked_window = text, window

    def note_opened(self, agent: str, path: str, revision: str, is_use: bool) -> None:
        self.window(agent).shown[path] = revision
        if is_use and path not in self.turn.opened:
            self.turn.opened.append(path)

    def note_edited(self, agent: str, relative: str) -> None:
        window = self.window(agent)
        window.edited = [*window.edited, relative][-_EDITED_FILES:]

    def note_asked(self, calls: dict[str, str]) -> None:
        self.turn.asked = calls

    def note_stopped(self, agent: str, call: str) -> None:
        self.window(agent).stopped[call] = RETRY_WITHIN

    def note_passed(self, agent: str, call: str) -> None:
        window = self.window(agent)
        if window.stopped.pop(call, None) is None:
            window.stopped = {key: left - 1 for key, left in window.stopped.items() if left > 1}

    def note_sent_back(self, call: str) -> None:
        self.turn.sent_back = call

    def note_refused(self, rules: dict[str, str]) -> None:
        self.refused_by = rules

    def allow_until(self, moment: float) -> None:
        """Let one call past the rules of the last refusal or, if there was none, past any."""
        self.allows_until, self.allowed = moment, list(self.refused_by)

    def allows(self, now: float, path: str) -> bool:
        return now < self.allows_until and (path in self.allowed or not self.allowed)

    def add_work(self, deeds: list[Deed]) -> None:
        self.work.add(deeds)

    def close_work(self) -> None:
        """Count what has been done so far as an earlier turn's."""
        self.work.begin_turn()

    def expect(self, paths: list[str]) -> None:
        """Keep notes to offer as leads with the next prompt."""
        self.expected = paths

    def begin_turn(self, turn: Turn, prompt: str = "") -> None:
        """Start a turn. `prompt` is given if it said something that may be kept."""
        if prompt:
            self.title = self.title or one_line(prompt, _TITLE_CHARACTERS)
            self.prompts = [*self.prompts, prompt][-_KEPT_PROMPTS:]
        self.turn = turn
        self.delegated = []
        self.expected = []

    def settle_turn(self, used: list[str]) -> None:
        self.turn.requests, self.turn.opened = [], []
        self._make_familiar(used)

    def open(self) -> None:
        self.ended = False

    def close(self) -> None:
        self.ended = True
        self.prompts = []
        self.turn = Turn()
        self.windows = {"": self.window()}


ROUTINE = "routine:"


@dataclass
class Routine:
    """The inferred triggers that meet too many of a project's calls to be worth a hold."""

    at: float = 0
    triggers: list[str] = field(default_factory=list)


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
    outcome: str  # its slot (direct, lensing, whisper, associations), or an `Obstacle`
    reason: str = ""
    via: list[str] = field(default_factory=list)  # an association's path, from the card to the note
    section: str = ""  # its heading and line, for a part of a long file


@dataclass
class TracedSession:
    """An earlier session of which a prompt was given an excerpt."""

    id: str
    title: str
    at: float  # of the excerpt


@dataclass
class Capture:
    decision: str  # staged, skipped or refused
    why: str
    item: str = ""
    digest: str = ""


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
    timings_ms: dict[str, float] = field(default_factory=dict)
    captures: list[Capture] = field(default_factory=list)
    previous_prompt: str = ""  # a follow-up was also searched with it
    past: list[TracedSession] = field(default_factory=list)
