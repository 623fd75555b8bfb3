"""The slow checks of `health`: whether a note's own words recall it, and whether it has a twin.

An outcome is kept under a digest of what it depends on, so only what has changed is checked again.
"""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from orrery import __version__
from orrery.core.files import digest
from orrery.index.reader import highest
from orrery.notes.note import Note
from orrery.recall_core.query import literal
from orrery.recall_core.scoring import score
from orrery.recall_core.snapshot import Snapshot
from orrery.review.likeness import compare
from orrery.text.terms import terms

_PAIR_CLOSENESS = 0.5
_RIVALS = 8  # the nearest notes, which may take a note's place in recall
_GROWTH = 1.2  # the bars rise with the shelf, so all is checked again when it has grown this much


def _own_words(note: Note) -> list[str]:
    return [text for text in (note.description, *note.cues) if text]


def _neighbours(snapshot: Snapshot, row: int) -> dict[int, float]:
    """Find the nearest rows. One that scores above zero may say the same."""
    corpus = snapshot.corpus
    if snapshot.encoder:
        centres = corpus.centres(snapshot.encoder.profile.dimensions)
        [own] = centres.of([row])
        others = [other for other in centres.nearest(own, _RIVALS + 1) if other != row]
        scores = snapshot.encoder.closeness(centres.of(others) @ own) - _PAIR_CLOSENESS
    else:
        shared = np.zeros(corpus.size)
        for term in sorted(set(terms(corpus.notes[row].description))):
            rows, _ = corpus.postings(term)
            shared[rows] += 1 / max(len(rows), 1)
        others = [other for other in highest(shared, _RIVALS + 1) if other != row]
        scores = shared[others]
    return dict(sorted(zip(others, scores.tolist(), strict=True)))


class NoteChecks:
    """`outcomes` begins as those of the last run. They hold none of a note's text."""

    def __init__(self, snapshot: Snapshot, outcomes: dict[str, str]) -> None:
        self._snapshot, self._corpus = snapshot, snapshot.corpus
        self.outcomes = dict(outcomes)
        self.unfindable: list[tuple[Note, str]] = []  # with the words that do not recall it
        self.alike: list[tuple[Note, Note, str]] = []  # with the kind of their `Likeness`
        self.unchecked = len(snapshot.corpus)
        self._needed: set[str] = set()
        self._compared: set[frozenset[int]] = set()
        settings, encoder = snapshot.settings, snapshot.encoder
        method = __version__, snapshot.weights, encoder.profile.identity if encoder else ""
        size = round(math.log(self._corpus.size + 1, _GROWTH))
        self._setting = digest(
            repr((method, settings.strictness, settings.direct_slot_count, size))
        )

    def _outcome(self, check: Callable[..., str], rows: list[int], *arguments: int) -> str:
        """Return what `check` says, which depends on the files of `rows`."""
        notes = (self._corpus.file_at(row).note for row in rows)
        key = digest(repr((self._setting, check.__name__, [(n.path, n.revision) for n in notes])))
        self._needed.add(key)
        if key not in self.outcomes:
            self.outcomes[key] = check(*arguments)
        return self.outcomes[key]

    def _ask(self, row: int) -> str:
        """Return the place of the first of a note's own words that does not recall it, if any."""
        slots = self._snapshot.settings.direct_slot_count
        for place, text in enumerate(_own_words(self._corpus.notes[row])):
            ranked = score(self._snapshot, literal(text), [row]).ranked()[:slots]
            if not any(hit.note_row == row and hit.breakdown.margin > 0 for hit in ranked):
                return str(place)
        return ""

    def _compare(self, row: int, other: int) -> str:
        encoder = self._snapshot.encoder
        texts = self._corpus.text(row), self._corpus.text(other)
        likeness = compare(*texts, encoder.comparer() if encoder else None)
        return likeness.kind if likeness else ""

    def _check(self, row: int) -> None:
        notes, near = self._corpus.notes, _neighbours(self._snapshot, row)
        if place := self._outcome(self._ask, [row, *near], row):
            self.unfindable.append((notes[row], _own_words(notes[row])[int(place)]))
        other = max(near, key=near.__getitem__, default=None)
        if other is None or near[other] <= 0 or other >= len(notes):
            return
        if other in self._snapshot.relations.successors or {row, other} in self._compared:
            return
        self._compared.add(frozenset((row, other)))
        if kind := self._outcome(self._compare, [row, other], row, other):
            self.alike.append((notes[row], notes[other], kind))

    def run(self, seconds: float | None = None) -> Iterator[tuple[int, int]]:
        """Check the notes. After each that took work, yield the number done and the total."""
        deadline = math.inf if seconds is None else time.monotonic() + seconds
        for row in range(len(self._corpus)):
            if time.monotonic() >= deadline:
                return
            known = len(self.outcomes)
            if row not in self._snapshot.relations.successors and not self._snapshot.is_foreign(
                row
            ):
                self._check(row)
            self.unchecked -= 1
            if len(self.outcomes) > known:
                yield row + 1, len(self._corpus)
        self.outcomes = {key: self.outcomes[key] for key in self._needed}
