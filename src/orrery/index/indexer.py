"""One index file with its encoder, serving any number of shelves."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from orrery.core.files import digest
from orrery.core.scope import Shelf
from orrery.core.settings import NO_MODEL
from orrery.index.corpus import Corpus
from orrery.index.shelf import ShelfIndex
from orrery.index.tables import IndexTables
from orrery.notes.revisions import Revisions
from orrery.text.encoder import Encoder, model_folder, read_profile

log = logging.getLogger(__name__)

# Raise it when tables, terms or passages change: the index is then made anew.
_FORMAT = ".4"
_SHELF_LIMIT = 32
_SECONDS_PER_PASSAGE = 0.012
_SECONDS_PER_NOTE = 0.004
_BYTES_PER_SECOND = 60_000
_WARM_EMBEDDING_SECONDS = 0.35
_LONGEST_RETRY_SECONDS = 300


def index_files(home: Path) -> list[Path]:
    return sorted(home.glob("index*.db"))


class Indexer:
    def __init__(self, home: Path, cache: Path, model: str, revisions: Revisions) -> None:
        self._cache, self._model, self._revisions = cache, model, revisions
        own = f"-{digest(model, 8)}" if model not in ("", NO_MODEL) else ""
        self.tables = IndexTables(home / f"index{_FORMAT}{own}.db")
        self._shelves: dict[Path, ShelfIndex] = {}
        self._corpora: dict[tuple[Shelf, ...], Corpus] = {}
        self._lock, self._loading = threading.Lock(), threading.Lock()
        self._encoder: Encoder | None = None
        self._failures, self._retry_at = 0, 0.0
        self._checked_opening = 0

    def encoder(self) -> Encoder | None:
        """Load the encoder once. None until the model has been prepared, or if it cannot be run."""
        if self._encoder is None and self._model != NO_MODEL:
            with self._loading:
                self._encoder = self._encoder or self._load_encoder()
        if self._encoder and self._checked_opening != self.tables.db.opened:
            self.tables.use_model(self._encoder.profile.identity)
            self._checked_opening = self.tables.db.opened
        return self._encoder

    @property
    def loaded_encoder(self) -> Encoder | None:
        return self._encoder

    @property
    def is_loaded(self) -> bool:
        return self._encoder is not None or self._model == NO_MODEL

    def _load_encoder(self) -> Encoder | None:
        folder = model_folder(self._cache, self._model)
        profile = read_profile(folder)
        if profile is None or time.monotonic() < self._retry_at:
            return None
        try:
            return Encoder(folder, profile)
        except Exception:  # perhaps a passing shortage of memory; set-up mends a lasting fault
            log.exception("the model in %s does not load", folder)
            pause = min(0.01 * (4**self._failures - 1), _LONGEST_RETRY_SECONDS)
            self._retry_at = time.monotonic() + pause
            self._failures = min(self._failures + 1, 10)
            return None

    def indexes(self, shelves: tuple[Shelf, ...]) -> list[ShelfIndex]:
        """The shelves' indexes, knowing what has changed on disk."""
        with self._lock:
            if len(self._shelves) > _SHELF_LIMIT:
                self._shelves, self._corpora = {}, {}
            for shelf in shelves:
                if shelf.root not in self._shelves:
                    self._shelves[shelf.root] = ShelfIndex(shelf.root, self.tables, self._revisions)
            found = [self._shelves[shelf.root] for shelf in shelves]
        for index in found:
            index.refresh()
        return found

    def corpus(
        self, shelves: tuple[Shelf, ...], patience: float | None, encoder: Encoder | None = None
    ) -> Corpus:
        """The shelves as they are now. With `patience`, in seconds, only work that fits is done.

        Keywords are always complete without it; vectors are left to `complete`, but
        for a few new notes, if an `encoder` is given.
        """

        indexes = self.indexes(shelves)
        started = time.monotonic()
        backlog = sum(len(index.unread) for index in indexes) * _SECONDS_PER_NOTE
        # A backlog far past the wait would be paid for by every prompt and finished by none.
        if patience is None or backlog < 2 * patience or not any(i.entries for i in indexes):
            largest = math.inf if patience is None else patience * _BYTES_PER_SECOND
            for index in indexes:
                while index.read_next(largest):
                    if patience is not None and time.monotonic() - started > patience:
                        break
        if encoder and patience:
            spare = max(patience - 1, _WARM_EMBEDDING_SECONDS)
            self._embed_if_quick(
                indexes, encoder, min(spare, started + patience - time.monotonic())
            )
        known = self._corpora.get(shelves)
        if known is None or not known.is_current(indexes):
            known = Corpus(self.tables.reader, list(zip(shelves, indexes, strict=True)))
            self._corpora[shelves] = known
        return known

    def _embed_if_quick(self, indexes: list[ShelfIndex], encoder: Encoder, seconds: float) -> None:
        """Embed what is new if it fits in `seconds`, so that a fresh note is found by its
        meaning."""
        room = seconds / _SECONDS_PER_PASSAGE
        if not 0 < sum(len(index.unembedded) for index in indexes) <= room:
            return
        numbers = [number for index in indexes for number in list(index.unembedded)]
        if sum(len(self.tables.unembedded(number)) for number in numbers) <= room:
            deadline = time.monotonic() + seconds
            for index in indexes:
                while time.monotonic() < deadline and index.embed_next(encoder):
                    pass

    def complete(self, shelves: tuple[Shelf, ...]) -> Iterator[tuple[int, int]]:
        """Index everything, vectors included, yielding the steps done and their number."""
        encoder, indexes = self.encoder(), self.indexes(shelves)
        done = 0
        while self._step(indexes, encoder, lambda: None):
            done += 1
            left = sum(len(i.unread) * (2 if encoder else 1) for i in indexes)
            yield done, done + left + sum(len(i.unembedded) for i in indexes if encoder)

    def work(self, pause: Callable[[], object]) -> bool:
        """One step for the shelf that has the least left to do; False when all are up to date."""
        pause()
        indexes = sorted(self._shelves.values(), key=lambda i: len(i.unread) + len(i.unembedded))
        return self._step(indexes, self._encoder, pause)

    @property
    def has_work(self) -> bool:
        return any(
            i.unread or (self._encoder and i.unembedded) for i in list(self._shelves.values())
        )

    @staticmethod
    def _step(
        indexes: list[ShelfIndex], encoder: Encoder | None, pause: Callable[[], object]
    ) -> bool:
        return any(index.read_next() for index in indexes) or (
            encoder is not None and any(index.embed_next(encoder, pause) for index in indexes)
        )
