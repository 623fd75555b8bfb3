"""Keep what git says of the notes at hand, so that a prompt never has to ask it."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from orrery.core.project import head_moved_at
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.notes.staleness import Stale
from orrery.observe.stale import stale_notes

_FRESH_SECONDS = 600  # an uncommitted deletion is noticed within this time
_QUICK_SECONDS = 0.15
_Found = Mapping[str, list[Stale]]


@dataclass
class _Survey:
    stamp: object
    started: float
    future: Future[_Found]
    earlier: _Found
    was_quick: bool
    seconds: float = 0.0


class StaleCache:
    def __init__(self, pause: Callable[[], object]) -> None:
        """`pause` returns when no hook is being answered."""
        self._pause = pause
        self._surveys: dict[object, _Survey] = {}
        self._pool = ThreadPoolExecutor(1, "survey")

    def _rows(self, count: int) -> Iterator[int]:
        """A prompt may wait for a quick survey. A long one must not slow every prompt."""
        started = time.monotonic()
        for row in range(count):
            if time.monotonic() - started > _QUICK_SECONDS:
                self._pause()
            yield row

    def refresh(self, scope: Scope, corpus: Corpus) -> _Survey:
        """Start a survey if the notes or the repository's HEAD have moved."""
        worktree, now = scope.project.worktree, time.monotonic()
        key, stamp = (worktree, scope.shelves), (head_moved_at(worktree), corpus.versions)
        old = self._surveys.get(key)
        if old and (
            not old.future.done() or (old.stamp == stamp and now - old.started < _FRESH_SECONDS)
        ):
            return old
        future = self._pool.submit(stale_notes, worktree, corpus, self._rows(len(corpus)))
        earlier = old.future.result() if old and not old.future.exception() else {}
        new = _Survey(stamp, now, future, earlier, not old or old.seconds < _QUICK_SECONDS)
        future.add_done_callback(lambda _: setattr(new, "seconds", time.monotonic() - now))
        self._surveys[key] = new
        return new

    def get(self, scope: Scope, corpus: Corpus) -> _Found:
        survey = self.refresh(scope, corpus)
        wait = survey.started + _QUICK_SECONDS - time.monotonic() if survey.was_quick else 0
        with contextlib.suppress(Exception):  # a warning is never worth a failed prompt
            return survey.future.result(max(wait, 0))
        return survey.earlier
