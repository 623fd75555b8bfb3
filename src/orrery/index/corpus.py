"""The notes of a caller's shelves at one moment, arranged for scoring."""

import difflib
import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from orrery.core.errors import OrreryError
from orrery.core.messages import Action, Command
from orrery.core.printing import one_line
from orrery.core.scope import Shelf
from orrery.index.reader import IndexedNote, IndexReader
from orrery.index.shelf import ShelfIndex
from orrery.notes.links import link_key
from orrery.notes.note import Note
from orrery.rules.book import RuleBook
from orrery.text.encoder import Vector

Rows = NDArray[np.int64]

_K1, _B = 2.0, 0.75
_CACHED_POSTINGS = 400_000
_LEAST_PART, _SUGGESTIONS = 3, 5


def _loose_key(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.casefold()).strip("-")


class Corpus:
    """A note's *row* is its place in `entries`, which are in order of shelf and path."""

    def __init__(self, reader: IndexReader, shelves: Sequence[tuple[Shelf, ShelfIndex]]) -> None:
        self.reader = reader
        self._indexes = [index for _, index in shelves]
        self.entries: list[IndexedNote] = []
        self.shelves: list[Shelf] = []
        self.row_of: dict[str, int] = {}
        versions = []
        for shelf, index in shelves:
            with index.lock:
                versions.append(index.text_version)
                found = sorted(index.entries.items())
            for path, entry in found:
                if self.row_of.setdefault(path, len(self.entries)) == len(self.entries):
                    self.entries.append(entry)
                    self.shelves.append(shelf)
        self.versions = versions
        self.notes: list[Note] = [entry.note for entry in self.entries]
        numbers = np.array([entry.id for entry in self.entries], np.int64)
        # One slot past the end, where the ids of other shelves' newer notes land.
        self._row_by_id = np.full(numbers.max(initial=0) + 2, -1)
        self._row_by_id[numbers] = np.arange(len(numbers))
        self.lengths = np.array([entry.length for entry in self.entries] or [1], np.float32)
        self._damping = _K1 * (1 - _B + _B * self.lengths / max(float(self.lengths.mean()), 1))
        self._postings: dict[str, tuple[Rows, Vector]] = {}
        self._postings_size = 0
        self._centres: tuple[object, Vector] = (None, np.zeros((0, 0), np.float32))

    def __len__(self) -> int:
        return len(self.entries)

    def is_current(self, indexes: Sequence[ShelfIndex]) -> bool:
        return [index.text_version for index in indexes] == self.versions

    @property
    def problems(self) -> dict[str, str]:
        """Files that are not recalled, and why."""
        return dict(sorted(item for index in self._indexes for item in index.problems.items()))

    @property
    def unembedded(self) -> int:
        return sum(len(index.unembedded) + len(index.unread) for index in self._indexes)

    @property
    def unread(self) -> int:
        return sum(len(index.unread) for index in self._indexes)

    @functools.cached_property
    def rules(self) -> RuleBook:
        return RuleBook((entry.note, entry.inferred) for entry in self.entries)

    def postings(self, term: str) -> tuple[Rows, Vector]:
        """The rows that hold `term`, each with BM25's saturated frequency."""
        if (known := self._postings.get(term)) is not None:
            return known
        numbers, counts = self.reader.postings(term, prefix=len(term) == 1)
        rows = self._row_by_id.take(numbers, mode="clip")
        ours = rows >= 0
        rows, counts = rows[ours], counts[ours]
        if len(term) == 1:  # one character, met in several bigrams
            rows, places = np.unique(rows, return_inverse=True)
            counts = np.bincount(places, counts).astype(np.float32)
        found = rows, counts * (_K1 + 1) / (counts + self._damping[rows])
        self._postings_size += len(rows) + 100
        if self._postings_size > _CACHED_POSTINGS:
            self._postings, self._postings_size = {}, 0
        self._postings[term] = found
        return found

    def note_count(self, term: str) -> int:
        return len(self.postings(term)[0])

    def centres(self, dimensions: int) -> Vector:
        """A unit vector for each row, or zeros while the note is not yet embedded."""
        version = (dimensions, [index.vector_version for index in self._indexes])
        if version != self._centres[0]:
            known: dict[int, bytes] = {}
            for index in self._indexes:
                known |= index.centres
            blank = bytes(4 * dimensions)
            data = b"".join([known.get(entry.id, blank) for entry in self.entries])
            self._centres = version, np.frombuffer(data, np.float32).reshape(-1, dimensions)
        return self._centres[1]

    def body(self, row: int) -> str:
        return self.reader.body(self.entries[row].id)

    def text(self, row: int) -> str:
        return f"{self.notes[row].description}\n\n{self.body(row)}"

    @functools.cached_property
    def _rows_by_key(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for row, note in enumerate(self.notes):
            for key in {link_key(note.stem), link_key(note.name)}:
                found.setdefault(key, []).append(row)
        return found

    def named(self, name: str) -> list[int]:
        """The rows with this name or stem; case, `-` and `_` are alike."""
        return self._rows_by_key.get(link_key(name), [])

    def resolve(self, target: str, source: int) -> int | None:
        """Where a link in the note at `source` leads. Of namesakes, the nearest one wins."""
        folder = os.path.dirname(self.notes[source].path)
        exact = self.row_of.get(os.path.normpath(os.path.join(folder, target)))
        if exact is not None:
            return exact
        rows = self.named(target) or self.named(target.rpartition("/")[2])
        return min(
            rows,
            key=lambda row: (
                row == source,
                self.shelves[row] != self.shelves[source],
                os.path.dirname(self.notes[row].path) != folder,
            ),
            default=None,
        )

    def find(self, reference: str, folder: Path) -> int:
        """The row of the note that a user means by a name, a stem or a path."""
        for base in (*(index.root for index in self._indexes), folder):
            path = os.path.realpath(base / reference.replace("\0", ""))
            if path in self.row_of:
                return self.row_of[path]
        rows = self.named(reference)
        if len(rows) == 1:
            return rows[0]
        if rows:
            paths = ", ".join(self.notes[row].path for row in rows)
            raise OrreryError(f"Several notes are called {reference}. Give one path: {paths}")
        missing = f"There is no note called {one_line(reference, 80)!r}."
        if len(partly := self._partly_named(reference)) > 1:
            missing = f"Several notes have {one_line(reference, 80)!r} in their name."
        if near := partly or self._nearly_named(reference):
            names = ", ".join(one_line(self.notes[row].name, 80) for row in near[:_SUGGESTIONS])
            raise OrreryError(f"{missing} Did you mean {names}?")
        raise OrreryError(f"{missing} `", Command(Action.SEARCH, "WORDS"), "` finds its name.")

    def _partly_named(self, reference: str) -> list[int]:
        """Orrery shortens a long name with …, and spells some signs in one as `_`."""
        part = _loose_key(reference.strip(" …").removesuffix(".md"))
        if len(part.encode()) < _LEAST_PART:
            return []
        keys = self._rows_by_key.items()
        return sorted({row for key, rows in keys if part in _loose_key(key) for row in rows})

    def _nearly_named(self, reference: str) -> list[int]:
        keys = difflib.get_close_matches(link_key(reference[:200]), self._rows_by_key, _SUGGESTIONS)
        return list(dict.fromkeys(row for key in keys for row in self._rows_by_key[key]))

    def find_loosely(self, reference: str, folder: Path) -> int:
        """As `find`, but any part of a name will do if only one note has it."""
        try:
            return self.find(reference, folder)
        except OrreryError:
            rows = [] if self.named(reference) else self._partly_named(reference)
            if len(rows) != 1:
                raise
            return rows[0]
