"""What recall hands to the formatter and the views."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

from orrery.index.corpus import SectionRow
from orrery.notes.note import Note
from orrery.sessions.records import Excerpt
from orrery.text.lexicon import Term

SLOTS = ("direct", "lensing", "whisper", "associations")


class Obstacle(StrEnum):
    """What kept a note out."""

    GATE = "gate"
    LEAD = "lead"  # offered in one line instead
    OFFERED = "already offered"  # as a lead, earlier in this window
    CARD = "a card"
    BUDGET = "budget"
    SHOWN = "already shown"
    SUPERSEDED = "superseded"
    MUTED = "muted"
    OTHER_PROJECT = "other project"
    QUOTATION = "in an instruction file"


@dataclass(slots=True)
class Breakdown:
    """Why a note scored as it did. The reason line is a function of this alone."""

    margin: float  # log-odds above the gate
    closeness: float = 0.0
    keyword: float = 0.0  # BM25 over the query's total idf
    bm25: float = 0.0
    mass: float = 1.0
    by_cue: bool = False
    embedded: bool = False
    lensing_gap: float | None = None
    dormant_days: int | None = None
    mass_percentile: int | None = None
    via_entity: str | None = None
    spread_score: float | None = None
    replaces: str | None = None
    names_file: str | None = None
    trigger: str | None = None  # the command or glob by which a rule came up
    trigger_inferred: bool | None = None
    always: bool | None = None
    asked_for: str | None = None  # a rule's trigger, when the prompt asks for that action

    @property
    def confidence(self) -> float:
        """The margin as a probability, which is 0.5 at the gate."""
        return 1 / (1 + math.exp(-min(max(self.margin, -30), 30)))


@dataclass(slots=True)
class Hit:
    row: int
    note: Note
    shelf: str
    breakdown: Breakdown
    note_row: int  # differs from `row` for a section
    key: str  # under which a context window remembers it: the path, or the section's key
    section: SectionRow | None = None
    body: str = ""
    focus: int = 0  # where the best passage begins in the body
    superseded_by: str | None = None
    breach: str = ""  # what breaks it, for a rule with a condition
    warnings: list[str] = field(default_factory=list)
    via: list[str] = field(default_factory=list)


@dataclass
class Recall:
    direct: list[Hit] = field(default_factory=list)
    lensing: list[Hit] = field(default_factory=list)
    whisper: list[Hit] = field(default_factory=list)
    associations: list[Hit] = field(default_factory=list)
    leads: list[Hit] = field(default_factory=list)  # unsure, and so no entries; not among `hits`
    misses: list[tuple[Hit, Obstacle]] = field(default_factory=list)
    past: list[Excerpt] = field(default_factory=list)  # of earlier sessions
    changes: list[str] = field(default_factory=list)  # news of notes shown earlier
    name_shelves: bool = False
    query: str = ""
    terms: list[Term] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    timings_ms: dict[str, float] = field(default_factory=dict)

    def slots(self) -> dict[str, list[Hit]]:
        return {slot: getattr(self, slot) for slot in SLOTS}

    def hits(self) -> list[Hit]:
        return [hit for hits in self.slots().values() for hit in hits]
