"""Everything that recall reads, gathered for one caller at one moment."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from orrery.database import Database
from orrery.field.dynamics import UNUSED, Body, Event, bodies
from orrery.index.corpus import Corpus
from orrery.index.library import Library
from orrery.ledger.reading import Ledger
from orrery.ledger.records import Mute, Use
from orrery.notes.revisions import Revisions
from orrery.notes.staleness import Stale
from orrery.recall_core.gate import Gate, shipped_gate
from orrery.recall_core.neighbours import Neighbours
from orrery.recall_core.relations import Relations
from orrery.scope import Scope
from orrery.text.encoder import Encoder, Vector
from orrery.text.lexicon import Lexicon

_DRAWN = 4  # notes that join the shortlist for their displacement alone
_CACHE_LIMIT = 32


def row_of(corpus: Corpus, record: Use | Mute) -> int | None:
    """The note that a record is about, even if its file has been renamed since."""
    if record.path in corpus.row_of:
        return corpus.row_of[record.path]
    rows = [r for r in corpus.named(record.name) if str(corpus.shelves[r].root) == record.shelf]
    return rows[0] if len(rows) == 1 else None


class Field:
    """The ledger's uses and mutes, by row."""

    def __init__(self, corpus: Corpus, uses: Iterable[Use], mutes: Iterable[Mute]) -> None:
        placed = ((row_of(corpus, use), use) for use in uses)
        self.events = [
            Event(corpus.notes[row].path, use.turn, use.at, use.prompt)
            for row, use in placed
            if row is not None
        ]
        self.bodies = {corpus.row_of[path]: body for path, body in bodies(self.events).items()}
        self.mutes: dict[int | None, list[str]] = {}
        for mute in mutes:
            self.mutes.setdefault(row_of(corpus, mute), []).append(mute.prompt)
        self.pulls: dict[int, Vector] = {}  # the weighted sum of a body's prompts' vectors
        self.unpulled = [row for row, body in self.bodies.items() if body.pulls]


@dataclass
class Memory:
    scope: Scope
    stores: "Stores"
    corpus: Corpus
    relations: Relations
    field: Field
    encoder: Encoder | None
    gate: Gate
    now: float
    foreign_sessions: frozenset[str]
    known_stale: Callable[["Memory"], Mapping[str, list[Stale]]] | None = None  # else git is asked

    @property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.scope.cache, self.corpus.note_count, self.relations.card_terms)

    @property
    def retrieval_version(self) -> str:
        model = self.encoder.profile.identity[:8] if self.encoder else "none"
        return f"gate {self.gate.version}, model {model}"

    def find(self, reference: str) -> int:
        return self.corpus.find(reference, self.scope.folder)

    def body_of(self, row: int) -> Body:
        return self.field.bodies.get(row, UNUSED)

    def mass(self, row: int) -> float:
        return self.field.bodies[row].mass_at(self.now) if row in self.field.bodies else 1.0

    def is_foreign(self, row: int) -> bool:
        """Whether another project with the same slug left the note in the shared folder."""
        on_project_shelf = self.corpus.shelves[row].kind == "project"
        return on_project_shelf and self.corpus.notes[row].session in self.foreign_sessions

    def prompt_vector(self, prompt: str) -> Vector:
        """Zeros for a prompt that expired under another model."""
        assert self.encoder
        if kept := self.stores.ledger.fingerprint(prompt):
            if kept.model != self.encoder.profile.identity:
                return np.zeros(self.encoder.profile.dimensions, np.float32)
            return np.array(kept.vector, np.float32)
        vector = self.corpus.store.prompt_vector(prompt)
        if vector is None:
            vector = self.encoder.encode(prompt)
            self.corpus.store.save_prompt_vector(prompt, vector)
        return vector

    def embed_pulls(self, patience: float | None) -> None:
        started = time.monotonic()
        while self.encoder and (waiting := self.field.unpulled[-1:]):
            weighted = (w * self.prompt_vector(p) for p, w in self.field.bodies[waiting[0]].pulls)
            self.field.pulls[waiting[0]] = np.sum(list(weighted), axis=0)
            self.field.unpulled = [row for row in self.field.unpulled if row != waiting[0]]
            if patience is not None and time.monotonic() - started > patience:
                break

    def displacement(
        self, rows: list[int], vector: Vector
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For each row, the share by which it has moved, and the closeness of `vector` to
        the prompts that moved it."""
        assert self.encoder
        shares, likeness = np.zeros(len(rows)), np.zeros(len(rows))
        for at, row in enumerate(rows):
            if (pull := self.field.pulls.get(row)) is not None:
                body = self.field.bodies[row]
                weight = sum(weight for _, weight in body.pulls)
                shares[at] = weight * body.pull_at(self.now)
                likeness[at] = self.encoder.closeness(float(pull @ vector) / weight)
        return shares, likeness

    def drawn_toward(self, vector: Vector) -> list[int]:
        pulls = dict(self.field.pulls)
        if len(pulls) <= _DRAWN:
            return list(pulls)
        matrix = np.array(list(pulls.values()))
        cosines = matrix @ vector / np.maximum(np.linalg.norm(matrix, axis=1), 1e-12)
        rows: list[int] = np.array(list(pulls))[np.argsort(-cosines)[:_DRAWN]].tolist()
        return rows


class Stores:
    """A process's open databases and caches for one home."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.ledger, self.revisions = Ledger(home), Revisions(home)
        self.neighbours = Neighbours(self.ledger)
        self.libraries: dict[tuple[Path, str], Library] = {}
        self._views: dict[object, tuple[Relations, object, Field]] = {}
        self._lock = threading.Lock()

    def _databases(self) -> list[Database]:
        indexes = [library.store.db for library in list(self.libraries.values())]
        return [self.ledger.db, self.revisions.db, *indexes]

    def is_sound(self) -> bool:
        return all(db.is_sound() for db in self._databases())

    def has_set_aside(self) -> bool:
        return any(db.was_set_aside for db in self._databases())

    def revive(self) -> None:
        for db in self._databases():
            db.revive()

    def close(self) -> None:
        for db in self._databases():
            db.close()

    def library(self, scope: Scope) -> Library:
        key = (scope.cache, scope.settings.model)
        with self._lock:
            if key not in self.libraries:
                self.libraries[key] = Library(self.home, *key, self.revisions)
            return self.libraries[key]

    def memory(
        self, scope: Scope, patience: float | None = None, now: float | None = None
    ) -> Memory:
        """`patience` bounds, in seconds, the wait for indexing; see `Library.corpus`."""
        library = self.library(scope)
        corpus, edition = library.corpus(scope.shelves, patience), self.ledger.edition()
        key = (id(library), scope.shelves)
        relations, known, field = self._views.get(key, (None, None, None))
        if relations is None or relations.corpus is not corpus:
            relations, field = Relations(corpus), None
        if field is None or known != edition:
            roots = [str(shelf.root) for shelf in scope.shelves]
            field = Field(corpus, self.ledger.uses(roots), self.ledger.mutes(roots))
            if len(self._views) > _CACHE_LIMIT:
                self._views = {}
            self._views[key] = relations, edition, field
        memory = Memory(
            scope,
            self,
            corpus,
            relations,
            field,
            library.encoder(),
            shipped_gate(),
            time.time() if now is None else now,
            self.neighbours.of(scope).sessions,
        )
        memory.embed_pulls(None if patience is None else patience / 4)
        return memory
