"""A process's open databases and caches for one home. Snapshots for recall come from here."""

import math
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from orrery.core.database import Database
from orrery.core.files import digest
from orrery.core.last_known import KnownRule
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.index.indexer import Indexer
from orrery.ledger.reading import Ledger
from orrery.notes.instructions import quoted_files
from orrery.notes.links import link_key
from orrery.notes.revisions import GONE, Revisions
from orrery.notes.rule_keys import Enforce
from orrery.recall_core.learning import Learning, MutedPrompt, row_of
from orrery.recall_core.relations import Relations
from orrery.recall_core.snapshot import Snapshot, shipped_weights
from orrery.rules.authority import Authority
from orrery.sessions import store
from orrery.sharing.neighbours import Neighbours
from orrery.text.encoder import Encoder, Vector
from orrery.text.terms import term_digests
from orrery.upkeep.migrating import update_files

_CACHE_LIMIT = 32


@dataclass
class _Derived:
    """What is worked out from a corpus and the ledger, and holds until either changes."""

    relations: Relations
    learning: Learning
    stamp: object
    last_use: int = 0


@dataclass
class Enforcement:
    """What the `ask` and `deny` of a corpus amount to. Notes go by their rows."""

    forces: dict[int, Enforce] = field(default_factory=dict)
    unapproved: list[int] = field(default_factory=list)
    would_retire: dict[int, list[int]] = field(default_factory=dict)  # if the user agreed
    unreadable: list[KnownRule] = field(default_factory=list)
    stamp: object = None
    is_written_down: bool = False


class Storage:
    def __init__(self, home: Path) -> None:
        update_files(home)
        self.home = home
        self.ledger = Ledger(home)
        self.revisions = Revisions(home)
        self.authority = Authority(home, self.revisions)
        self.enforcements: dict[object, Enforcement] = {}
        self.neighbours = Neighbours(self.ledger)
        self.indexers: dict[tuple[Path, str], Indexer] = {}
        self._sessions: dict[str, store.SessionStore] = {}
        self._derived: dict[object, _Derived] = {}
        self._lock = threading.Lock()
        self._learning_lock = threading.Lock()

    def _databases(self) -> list[Database]:
        indexes = [indexer.tables.db for indexer in list(self.indexers.values())]
        sessions = [one.db for one in list(self._sessions.values())]
        return [self.ledger.db, self.ledger.journal.db, self.revisions.db, *indexes, *sessions]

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

    def indexer(self, scope: Scope) -> Indexer:
        key = (scope.cache, scope.settings.model)
        with self._lock:
            if key not in self.indexers:
                self.indexers[key] = Indexer(self.home, *key, self.revisions)
            return self.indexers[key]

    def sessions(self, scope: Scope, transcripts: Path | None = None) -> store.SessionStore:
        """A folder of transcripts that the user names gets a store of its own."""
        name = digest(f"transcripts:{transcripts}", 12) if transcripts else scope.project.key
        with self._lock:
            if name not in self._sessions:
                self._sessions[name] = store.SessionStore(self.home / store.FOLDER / f"{name}.db")
            return self._sessions[name]

    def _relations(self, scope: Scope, corpus: Corpus) -> Relations:
        forgotten = set()
        if any(note.edges for note in corpus.notes):
            for shelf in scope.shelves:
                for last in self.revisions.latest(shelf.root):
                    if last.revision == GONE:
                        forgotten |= {link_key(last.name), link_key(Path(last.path).name)}
        return Relations(corpus, forgotten)

    def _prompt_vector(self, indexer: Indexer, encoder: Encoder, prompt: str) -> Vector:
        """Zeros for a prompt that expired under another model."""
        if kept := self.ledger.fingerprint(prompt):
            if kept.model != encoder.profile.identity:
                return np.zeros(encoder.profile.dimensions, np.float32)
            return np.array(kept.vector, np.float32)
        vector = indexer.tables.prompt_vector(prompt)
        if vector is None:
            vector = encoder.encode(prompt)
            indexer.tables.save_prompt_vector(prompt, vector)
        return vector

    def _learning(
        self, scope: Scope, corpus: Corpus, indexer: Indexer, encoder: Encoder | None
    ) -> Learning:
        roots = [str(shelf.root) for shelf in scope.shelves]
        learning = Learning(corpus)
        for mute in self.ledger.mutes(roots):
            kept = self.ledger.fingerprint(mute.prompt)
            muted = MutedPrompt(
                mute.prompt, kept.term_digests if kept else term_digests(mute.prompt)
            )
            if encoder and mute.prompt:
                muted.vector = self._prompt_vector(indexer, encoder, mute.prompt)
            learning.mutes.setdefault(row_of(corpus, mute), []).append(muted)
        return learning

    def _embed_pulls(
        self, learning: Learning, indexer: Indexer, encoder: Encoder, seconds: float
    ) -> None:
        started = time.monotonic()
        for row in reversed(list(learning.unpulled)):
            usage = learning.usage[row]
            weighted = [w * self._prompt_vector(indexer, encoder, p) for p, w in usage.pulls]
            with self._learning_lock:
                if learning.usage[row] is usage:
                    learning.set_pull(row, np.sum(weighted, axis=0))
            if time.monotonic() - started > seconds:
                break

    def snapshot(
        self,
        scope: Scope,
        patience: float | None = None,
        now: float | None = None,
        *,
        with_model: bool = True,
    ) -> Snapshot:
        """`patience` bounds, in seconds, the wait for indexing; see `Indexer.corpus`."""
        indexer = self.indexer(scope)
        encoder = indexer.encoder() if with_model else indexer.loaded_encoder
        corpus = indexer.corpus(scope.shelves, patience, encoder if with_model else None)
        key, stamp = (indexer, scope.shelves), (self.ledger.edition(), encoder)
        derived = self._derived.get(key)
        if derived is None or derived.relations.corpus is not corpus:
            learning = self._learning(scope, corpus, indexer, encoder)
            derived = _Derived(self._relations(scope, corpus), learning, stamp)
        elif derived.stamp != stamp:
            learning = self._learning(scope, corpus, indexer, encoder)
            derived = _Derived(derived.relations, learning, stamp)
        if len(self._derived) > _CACHE_LIMIT:
            self._derived, self.enforcements = {}, {}
        self._derived[key] = derived
        with self._learning_lock:
            roots = [str(shelf.root) for shelf in scope.shelves]
            uses, derived.last_use = self.ledger.uses(roots, derived.last_use)
            derived.learning.add(uses)
        if with_model and encoder and derived.learning.unpulled:
            seconds = math.inf if patience is None else patience / 4
            self._embed_pulls(derived.learning, indexer, encoder, seconds)
        return Snapshot(
            settings=scope.settings,
            cache=scope.cache,
            corpus=corpus,
            relations=derived.relations,
            learning=derived.learning,
            encoder=encoder,
            weights=shipped_weights(),
            now=time.time() if now is None else now,
            foreign_sessions=self.neighbours.of(scope).sessions,
            has_team_shelf=any(shelf.kind == "team" for shelf in scope.shelves),
            quoted_files=quoted_files(scope, corpus.rules.quotations),
        )
