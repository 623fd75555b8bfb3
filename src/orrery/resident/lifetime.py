"""When the resident should leave: idle with no session open, stuck, or outdated."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from orrery import __version__
from orrery.app.events import Event, SessionEnded
from orrery.bootstrap import environment
from orrery.core.paths import cache_folder, source_folder
from orrery.core.settings import Settings

_LONGEST_IDLE, _LONGEST_CALL, _LONGEST_TICK = 8 * 3600, 120, 15
_WARMING_SECONDS, _BURST_SECONDS, _BURST = 5, 2, 4


@dataclass(frozen=True)
class _Client:
    pid: int
    plugin_data: str  # the client deletes this folder when the plugin is uninstalled

    def is_there(self) -> bool:
        try:
            os.kill(self.pid, 0)
        except OSError:
            return False
        return self.pid > 1 and (not self.plugin_data or os.path.isdir(self.plugin_data))


class Lifetime:
    def __init__(self) -> None:
        self._clients: dict[str, _Client] = {}
        self._last_call = self._started = time.monotonic()
        self._idle_seconds = Settings().idle_seconds
        self.calls: dict[int, float] = {}  # under way: thread, and since when

    @property
    def tick(self) -> float:
        quiet = time.monotonic() - self._last_call
        return min(self._idle_seconds / 2, _LONGEST_TICK, max(quiet, 1))

    def is_crowded(self) -> bool:
        """Whether a call has to share the resident with a burst of others, or with its start."""
        now, calls = time.monotonic(), list(self.calls.values())
        if now - self._started < _WARMING_SECONDS:
            return len(calls) > 1 or self._last_call == self._started  # none is answered yet
        return sum(now - since < _BURST_SECONDS for since in calls) >= _BURST

    def note(self, event: Event, settings: Settings, pid: int) -> None:
        self._last_call = time.monotonic()
        self._idle_seconds = settings.idle_seconds
        session, data = event.source.caller.session, event.source.plugin_data
        known = self._clients.get(session)
        if isinstance(event, SessionEnded):
            self._clients.pop(session, None)
        elif known is None or known.pid != pid:
            self._clients[session] = _Client(pid, data if os.path.isdir(data) else "")

    def reason_to_leave(self, *, working: bool) -> str:
        now = time.monotonic()
        if any(now - since > _LONGEST_CALL for since in list(self.calls.values())):
            return "a call is stuck"
        if not os.path.exists(source_folder() / "orrery") or not os.stat(".").st_nlink:
            return "its files are gone"
        for session, client in list(self._clients.items()):
            if not client.is_there():
                self._clients.pop(session, None)
        patience = _LONGEST_IDLE if self._clients else self._idle_seconds
        return "idle" if now - self._last_call > patience and not (self.calls or working) else ""


def should_give_way(version: str, root: str, environ: dict[str, str]) -> bool:
    """Only to a newer version, and only once that one's environment works."""
    if version == __version__ or environment.version_key(version) <= environment.version_key(
        __version__
    ):
        return False
    try:
        return environment.is_ready(environment.folder_for(cache_folder(environ), Path(root)))
    except OSError:
        return False
