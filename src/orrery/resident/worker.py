"""Index notes and past sessions in the background, standing still while a hook is answered."""

import contextlib
import logging
import os
import sys
import threading
from collections.abc import Iterator

from orrery.app.storage import Storage
from orrery.core.scope import Scope
from orrery.sessions.indexing import Indexing
from orrery.text import secrets

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 0.25  # so that eight busy sessions cannot starve it
_NICENESS = 10


class Worker:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._wanted = threading.Event()
        self._calm = threading.Condition()
        self._answering = 0
        self._warmed = self.busy = False
        threading.Thread(target=self._run, name="index", daemon=True).start()

    @contextlib.contextmanager
    def standing_still(self) -> Iterator[None]:
        with self._calm:
            self._answering += 1
        try:
            yield
        finally:
            with self._calm:
                self._answering -= 1
                self._calm.notify_all()

    @property
    def is_warm(self) -> bool:
        """Whether the model and the rules for secrets, which are slow to load, are there."""
        indexers = list(self._storage.indexers.values())
        return self._warmed and any(indexer.is_loaded for indexer in indexers)

    def wake(self) -> None:
        indexers = list(self._storage.indexers.values())
        if not self._warmed or any(indexer.has_work for indexer in indexers):
            self._wanted.set()

    def pause(self) -> None:
        if not self._answering:
            return
        with self._calm:
            self._calm.wait_for(lambda: not self._answering, _LONGEST_PAUSE)

    def _run(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            self.busy = True
            try:
                secrets.rules()
                self._warmed = True
                while any(x.work(self.pause) for x in list(self._storage.indexers.values())):
                    pass
            except Exception:
                log.exception("indexing stopped; it goes on after the next prompt")
            self.busy = False


class Archivist:
    def __init__(self, storage: Storage, worker: Worker) -> None:
        self._storage = storage
        self._worker = worker
        self._asked: dict[str, Scope] = {}
        self._wanted = threading.Event()
        threading.Thread(target=self._run, name="sessions", daemon=True).start()

    def ask(self, scope: Scope) -> None:
        self._asked[scope.project.key] = scope
        self._wanted.set()

    def _vectors(self, indexing: Indexing) -> Iterator[object]:
        indexer = self._storage.indexer(indexing.scope)
        if indexing.store.unembedded_count() and (encoder := indexer.encoder()):
            yield from indexing.vectors(encoder)

    def _work(self, unfinished: dict[str, Indexing]) -> None:
        """Index all keywords, then vectors, which a new request interrupts."""
        while self._asked:
            key, scope = self._asked.popitem()
            store = self._storage.sessions(scope)
            if store.db.on_disk:
                unfinished[key] = Indexing(
                    scope, store, self._storage.ledger, pause=self._worker.pause
                )
                list(unfinished[key].words())
                store.scrub()
        for key in reversed(list(unfinished)):
            for _ in self._vectors(unfinished[key]):
                if self._wanted.is_set():
                    return
            del unfinished[key]

    def _run(self) -> None:
        if sys.platform == "linux":  # elsewhere the priority is the whole process's
            os.setpriority(os.PRIO_PROCESS, 0, max(_NICENESS, os.getpriority(os.PRIO_PROCESS, 0)))
        unfinished: dict[str, Indexing] = {}
        while self._wanted.wait():
            self._wanted.clear()
            try:
                self._work(unfinished)
            except Exception:
                log.exception("indexing sessions stopped; it goes on after the next turn")
                unfinished.clear()
