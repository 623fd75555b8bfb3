"""Index past sessions in the background, at low priority, for whichever projects have asked."""

import logging
import os
import sys
import threading
from collections.abc import Iterator

from orrery.app.storage import Storage
from orrery.core.scope import Scope
from orrery.resident.worker import Worker
from orrery.sessions.indexing import Indexing

log = logging.getLogger(__name__)

_NICENESS = 10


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
        """All keywords come before any vector, so a new request interrupts the vectors."""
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
