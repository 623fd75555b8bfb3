"""Index in the background, standing still whenever a hook is being answered."""

import contextlib
import logging
import threading
from collections.abc import Iterator

from orrery.app.storage import Storage
from orrery.text import secrets

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 0.25  # so that eight busy sessions cannot starve it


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
