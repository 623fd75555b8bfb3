"""Everything that recall reads, gathered for one caller at one moment."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from orrery.core.files import digest
from orrery.core.serializing import from_json, to_json
from orrery.core.settings import Settings
from orrery.index.corpus import Corpus
from orrery.recall_core.dynamics import UNUSED, NoteUsage
from orrery.recall_core.learning import Learning
from orrery.recall_core.relations import Relations
from orrery.recall_core.result import Breakdown, Hit
from orrery.text.encoder import Encoder, Vector
from orrery.text.lexicon import Lexicon

WEIGHTS_FILE = Path(__file__).with_name("gate.json")

_DRAWN = 4  # notes that join the shortlist for their displacement alone


@dataclass(frozen=True)
class Bars:
    """The scores from which a note is an entry, and a lead."""

    entry: float
    lead: float


@dataclass(frozen=True)
class Fit:
    weights: dict[str, float]  # by the names in `rank.features`
    plain: Bars
    cued: Bars  # never lower: cues lie closer to any prompt than passages do


@dataclass(frozen=True)
class Weights:
    full: Fit
    keyword: Fit  # for a note that has no vectors

    @functools.cached_property
    def version(self) -> str:
        return digest(to_json([self.full, self.keyword]), 8)


@functools.cache
def shipped_weights() -> Weights:
    return from_json(Weights, WEIGHTS_FILE.read_bytes())


@dataclass(frozen=True)
class Snapshot:
    settings: Settings
    cache: Path
    corpus: Corpus
    relations: Relations
    learning: Learning
    encoder: Encoder | None
    weights: Weights
    now: float
    foreign_sessions: frozenset[str]
    has_team_shelf: bool
    # By row, where the line that a rule quotes stands now; None if it has changed or gone.
    quoted_files: Mapping[int, Path | None] = field(default_factory=dict)

    @property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.cache, self.corpus.note_count, self.relations.card_terms)

    @property
    def retrieval_version(self) -> str:
        model = self.encoder.profile.identity[:8] if self.encoder else "none"
        return f"gate {self.weights.version}, model {model}"

    def hit(self, row: int, breakdown: Breakdown) -> Hit:
        corpus = self.corpus
        note, section = corpus.file_at(row).note, corpus.sections.get(row)
        breakdown.mass = self.mass(row)
        key = section.key if section else note.path
        shelf = corpus.shelf_at(row).kind
        return Hit(row, note, shelf, breakdown, corpus.note_row(row), key, section)

    def usage_of(self, row: int) -> NoteUsage:
        return self.learning.usage.get(self.corpus.note_row(row), UNUSED)

    def mass(self, row: int) -> float:
        usage = self.usage_of(row)
        return usage.mass_at(self.now) if usage.uses else 1.0

    def is_foreign(self, row: int) -> bool:
        """Whether another project with the same slug left the note in the shared folder."""
        on_project_shelf = self.corpus.shelf_at(row).kind == "project"
        return on_project_shelf and self.corpus.file_at(row).note.session in self.foreign_sessions

    def has_lost_its_line(self, row: int) -> bool:
        return row in self.quoted_files and self.quoted_files[row] is None

    def displacement(
        self, rows: list[int], vector: Vector
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For each row, the share by which it has moved, and the closeness of `vector` to
        the prompts that moved it."""
        assert self.encoder
        shares, likeness = np.zeros(len(rows)), np.zeros(len(rows))
        for at, row in enumerate(rows):
            if (pull := self.learning.pulls.get(row)) is not None:
                usage = self.learning.usage[row]
                weight = sum(weight for _, weight in usage.pulls)
                shares[at] = weight * usage.pull_at(self.now)
                likeness[at] = self.encoder.closeness(float(pull @ vector) / weight)
        return shares, likeness

    def drawn_toward(self, vector: Vector) -> list[int]:
        return self.learning.pulled_toward(vector, _DRAWN)
