"""The times whose talk is never indexed: Orrery was off or read-only, or the session is forgotten.

These must outlive the index, a damaged ledger and a full disk, so each mark is an empty file,
named OWNER_TIME_STATE. The owner is a session or a project. Standard library only, Python 3.9.
"""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Mapping
from pathlib import Path

from orrery.core.files import digest
from orrery.core.paths import home_folder, make_private, spare_folder

FOLDER = "unindexed"
OFF = "off"
ON = "on"
FORGOTTEN = "forgotten"


def _folders(env: Mapping[str, str]) -> list[Path]:
    return [home_folder(env) / FOLDER, spare_folder(env) / FOLDER]


class Marks:
    """All marks, as they stood when this was made."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._marks: dict[str, list[tuple[float, str]]] = {}
        for folder in filter(os.path.isdir, _folders(env)):
            for name in os.listdir(folder):
                with contextlib.suppress(ValueError):
                    owner, at, state = name.split("_")
                    self._marks.setdefault(owner, []).append((float(at), state))

    def _of(self, owner: str) -> list[tuple[float, str]]:
        return sorted(self._marks.get(digest(owner), ())) if self._marks else []

    def spans(self, owner: str) -> list[tuple[float, float]]:
        """From when to when. A span that has not ended goes on for ever."""
        spans: list[tuple[float, float]] = []
        for at, state in self._of(owner):
            is_open = bool(spans) and spans[-1][1] == math.inf
            if state == FORGOTTEN:
                return [(0, math.inf)]
            if state == OFF and not is_open:
                spans.append((at, math.inf))
            elif state == ON and is_open:
                spans[-1] = (spans[-1][0], at)
        return spans

    def set(self, owner: str, state: str, at: float) -> None:
        """Leave a mark, unless the owner is in that state already."""
        last_at, last_state = max(self._of(owner), default=(-1.0, ON))
        if state == last_state:
            return
        self._leave(owner, state, max(at, last_at + 0.001))

    def copy(self, owner: str, heir: str) -> None:
        """Give `heir` the marks of `owner`."""
        for at, state in self._of(owner):
            self._leave(heir, state, at)

    def _leave(self, owner: str, state: str, at: float) -> None:
        name = f"{digest(owner)}_{at:.3f}_{state}"
        own, spare = _folders(self._env)
        try:
            own.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            own.mkdir(exist_ok=True)
            (own / name).touch()
        except OSError:
            make_private(spare.parent)
            spare.mkdir(exist_ok=True)
            (spare / name).touch()
        self._marks.setdefault(digest(owner), []).append((at, state))
