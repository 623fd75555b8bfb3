"""The notes of a caller's shelves at one moment, arranged for scoring."""

import difflib
import functools
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from orrery.core.errors import OrreryError
from orrery.core.messages import Command, Verb
from orrery.core.printing import one_line
from orrery.core.scope import Shelf
from orrery.index.reader import Centres, IndexedNote, IndexReader
from orrery.index.shelf import ShelfIndex
from orrery.notes.links import link_key
from orrery.notes.note import Note
from orrery.rules.book import RuleBook
from orrery.text.encoder import Vector

Rows = NDArray[np.int64]

_K1 = 2.0
_B = 0.75
_CACHED_TERMS = 10_000
_LEAST_PART = 3
_SUGGESTIONS = 5


def _loose_key(name: str) -> str:
    return re.sub(r"[\W_]+", "-", link_key(name)).strip("-")


def path_in(key: str) -> str:
    """The path of the file, given the key of a note (its path) or of a section."""
    return re.sub(r"#[0-9a-f]{12}$", "", key)


@dataclass(frozen=True, slots=True)
class SectionRow:
    key: str
    heading: str
    line: int
    file: IndexedNote
    shelf: Shelf


def _is_list(entry: IndexedNote) -> bool:
    return bool(entry.outline and entry.outline.loaded_lines is not None)


def _lines_in_context(shelf: Shelf, entry: IndexedNote) -> int:
    """How much of a file the client loads by itself."""
    if shelf.list_is_loaded and entry.outline and Path(entry.note.path).parent == shelf.root:
        return entry.outline.loaded_lines or 0
    return 0


def _sections(
    shelf: Shelf, file: IndexedNote, indexed: dict[str, IndexedNote]
) -> dict[str, tuple[SectionRow, IndexedNote]]:
    found, loaded = {}, _lines_in_context(shelf, file)
    for key, (first, last) in file.outline.lines.items() if file.outline else ():
        if last > loaded and (entry := indexed.get(key)):
            row = SectionRow(f"{file.note.path}#{key}", entry.note.description, first, file, shelf)
            found[row.key] = row, entry
    return found


class Corpus:
    """A note's *row* is its place in `entries`, which are in order of shelf and path.

    Rows from `len(corpus)` up to `size` are sections, of long notes and of MEMORY.md. Only
    recall sees those: whatever lists, checks or changes notes deals in whole files.
    """

    def __init__(self, reader: IndexReader, shelves: Sequence[tuple[Shelf, ShelfIndex]]) -> None:
        self.reader = reader
        self._indexes = [index for _, index in shelves]
        self.entries: list[IndexedNote] = []
        self.shelves: list[Shelf] = []
        self.row_of: dict[str, int] = {}
        self.versions = []
        sections: dict[str, tuple[SectionRow, IndexedNote]] = {}
        for shelf, index in shelves:
            with index.lock:
                self.versions.append(index.text_version)
                for path in sorted(index.entries):
                    entry = index.entries[path]
                    if entry.outline:
                        sections |= _sections(shelf, entry, index.sections.get(path, {}))
                    if not _is_list(entry) and path not in self.row_of:
                        self.row_of[path] = len(self.entries)
                        self.entries.append(entry)
                        self.shelves.append(shelf)
        self.notes: list[Note] = [entry.note for entry in self.entries]
        self.indexed = self.entries + [entry for _, entry in sections.values()]  # by row
        self.size = len(self.indexed)
        self.sections = {row: pair[0] for row, pair in enumerate(sections.values(), len(self))}
        self._section_rows = {section.key: row for row, section in self.sections.items()}
        self.sections_of: dict[int, list[int]] = {}
        for row in self.sections:
            self.sections_of.setdefault(self.note_row(row), []).append(row)
        numbers = np.array([entry.id for entry in self.indexed], np.int64)
        # One slot past the end, where the ids of newer notes land.
        self._row_by_id = np.full(numbers.max(initial=0) + 2, -1, np.int32)
        self._row_by_id[numbers] = np.arange(len(numbers))
        self.lengths = np.array([entry.length for entry in self.indexed] or [1], np.float32)
        # How much each row counts toward what is usual here. One long file must not drown the rest.
        self.shares = np.ones(max(self.size, 1), np.float32)
        per_file = Counter(section.file.id for section in self.sections.values())
        for row, section in self.sections.items():
            self.shares[row] = per_file[section.file.id] ** -0.5
        self.shares[[row for row in self.sections_of if row < len(self)]] = 0
        self.total_share = float(self.shares.sum())
        usual_length = max(float(self.lengths @ self.shares) / self.total_share, 1)
        self._damping = _K1 * (1 - _B + _B * self.lengths / usual_length)
        self._postings: dict[str, tuple[Rows, Vector]] = {}
        self._centres: tuple[object, Centres] = (None, Centres([], 1))

    def __len__(self) -> int:
        return len(self.entries)

    @functools.cached_property
    def _running_share(self) -> NDArray[np.float64]:
        return self.shares.cumsum(dtype=np.float64)

    def sample(self, count: int) -> list[int]:
        """Rows that are evenly spread, by their shares."""
        marks = np.linspace(0.5, self.total_share - 0.5, min(count, self.size))
        found: list[int] = self._running_share.searchsorted(marks).tolist()
        return found

    def rivals(self, rows: Rows) -> NDArray[np.float64]:
        """For each row, among how many it is: a note among notes, a section among all rows."""
        return np.where(rows < len(self), max(self.total_share, 1.0), float(self.size))

    def note_row(self, row: int) -> int:
        """The row of the note that `row` is, or is part of. A fact of MEMORY.md stands alone."""
        if section := self.sections.get(row):
            return self.row_of.get(section.file.note.path, row)
        return row

    def file_at(self, row: int) -> IndexedNote:
        return self.sections[row].file if row in self.sections else self.entries[row]

    def shelf_at(self, row: int) -> Shelf:
        return self.sections[row].shelf if row in self.sections else self.shelves[row]

    def row_by_key(self, key: str) -> int | None:
        """Find a row by a note's path or a section's key."""
        return self.row_of.get(key, self._section_rows.get(key))

    @property
    def other_files(self) -> list[str]:
        """The files on the shelves that are no text, such as images."""
        return sorted(path for index in self._indexes for path in index.others)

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
        return RuleBook((entry.note, entry.inferred, entry.forbids) for entry in self.entries)

    def postings(self, term: str) -> tuple[Rows, Vector]:
        """The rows that hold `term`, each with BM25's saturated frequency."""
        if (known := self._postings.get(term)) is not None:
            return known
        keys = [index.key for index in self._indexes if index.entries]
        numbers, counts = self.reader.postings(keys, term, prefix=len(term) == 1)
        rows = self._row_by_id.take(numbers, mode="clip")
        ours = rows >= 0
        rows, counts = rows[ours], counts[ours]
        if len(term) == 1:  # one character, met in several bigrams
            rows, places = np.unique(rows, return_inverse=True)
            counts = np.bincount(places, counts).astype(np.float32)
        found = rows, counts * (_K1 + 1) / (counts + self._damping[rows])
        if len(self._postings) >= _CACHED_TERMS:
            self._postings = {}
        self._postings[term] = found
        return found

    def note_count(self, term: str) -> int:
        return len(self.postings(term)[0])

    def centres(self, dimensions: int) -> Centres:
        version = (dimensions, [index.vector_version for index in self._indexes])
        if version != self._centres[0]:
            known: dict[int, bytes] = {}
            for index in self._indexes:
                known |= index.centres
            blank = bytes(dimensions)
            data = [known.get(entry.id, blank) for entry in self.indexed]
            self._centres = version, Centres(data, dimensions)
        return self._centres[1]

    def body(self, row: int) -> str:
        return self.reader.body(self.indexed[row].id)

    def text(self, row: int) -> str:
        return f"{self.indexed[row].note.description}\n\n{self.body(row)}"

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

    @functools.cached_property
    def _rows_by_other_name(self) -> dict[str, list[int]]:
        """The rows by title and alias, by which Obsidian and basic-memory also link."""
        found: dict[str, list[int]] = {}
        for row, note in enumerate(self.notes):
            for name in filter(None, (note.title, *note.aliases)):
                found.setdefault(link_key(name), []).append(row)
        return found

    def _at_end_of_path(self, target: str) -> list[int]:
        """The rows whose paths end in the folders and the name that `target` gives."""
        ending = "/" + link_key(os.path.normpath(target)).lstrip("/")
        namesakes = self.named(target.rpartition("/")[2])
        return [row for row in namesakes if link_key(self.notes[row].path).endswith(ending)]

    def _linked_rows(self, target: str, folder: str) -> list[int]:
        if "/" not in target:
            return self.named(target) or self._rows_by_other_name.get(link_key(target), [])
        rows = self._at_end_of_path(os.path.join(folder, target)) or self._at_end_of_path(target)
        if rows or self.named(target):
            return rows or self.named(target)
        # The target may spell out more folders than the shelf has, but never other ones.
        return [
            row
            for row in self.named(target.rpartition("/")[2])
            if f"/{link_key(target)}".endswith(
                link_key(self.notes[row].path.removeprefix(str(self.shelves[row].root)))
            )
            and not os.path.isdir(self.shelves[row].root / os.path.dirname(target))
        ]

    def resolve_edge(self, target: str, source: int) -> int | None:
        """As `resolve`, but an edge acts on its target, so a tie leads nowhere."""
        rows = self._nearest_linked(target, source)
        return rows[0] if len(rows) == 1 else None

    def resolve(self, target: str, source: int) -> int | None:
        """Where a link in the note at `source` leads. Of namesakes, the nearest one wins."""
        return next(iter(self._nearest_linked(target, source)), None)

    def _nearest_linked(self, target: str, source: int) -> list[int]:
        folder = os.path.dirname(self.notes[source].path)
        exact = self.row_of.get(os.path.normpath(os.path.join(folder, target)))
        if exact is not None:
            return [exact]
        distances = {
            row: (
                row == source,
                self.shelves[row] != self.shelves[source],
                os.path.dirname(self.notes[row].path) != folder,
            )
            for row in self._linked_rows(target, folder)
        }
        least = min(distances.values(), default=None)
        return [row for row, distance in distances.items() if distance == least]

    def find(self, reference: str, folder: Path) -> int:
        """The row of the note that a user means by a name, a stem or a path."""
        for base in (*(index.root for index in self._indexes), folder):
            path = os.path.realpath(base / reference.replace("\0", ""))
            if path in self.row_of:
                return self.row_of[path]
        rows = self.named(reference) or self._at_end_of_path(reference)
        if len(rows) == 1:
            return rows[0]
        if rows:
            paths = ", ".join(self.notes[row].path for row in rows)
            raise OrreryError(f"Several notes are called {reference}. Give one path: {paths}")
        for section in self.sections.values() if link_key(reference) == "memory" else ():
            if _is_list(section.file):
                raise OrreryError(
                    f"{section.file.note.path} is the client's list and no note, though its facts "
                    "are recalled. Open the file to read, change or remove one."
                )
        missing = f"There is no note called {one_line(reference, 80)!r}."
        if len(partly := self._partly_named(reference)) > 1:
            missing = f"Several notes have {one_line(reference, 80)!r} in their name."
        if near := partly or self._nearly_named(reference):
            names = ", ".join(one_line(self.notes[row].name, 80) for row in near[:_SUGGESTIONS])
            raise OrreryError(f"{missing} Did you mean {names}?")
        raise OrreryError(f"{missing} `", Command(Verb.SEARCH, "WORDS"), "` finds its name.")

    def _partly_named(self, reference: str) -> list[int]:
        """Find the notes with `reference` in their name, however Orrery shortened or respelt it."""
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
