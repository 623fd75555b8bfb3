"""One writer a file: a lock for Orrery's own writes, and a lease for the client's."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.core.serializing import from_json, to_json

LEASE_SECONDS = 5.0
WAIT_SECONDS = 12.0
_POLL_SECONDS = 0.004


class BusyError(OrreryError):
    """Another writer has the file; trying again will do."""


@dataclass
class Lease:
    tool_use_id: str
    holder: str
    since: float

    def is_live(self) -> bool:
        # A start in the future means that the clock was set back.
        return 0 <= time.time() - self.since < LEASE_SECONDS


def _file(home: Path, name: str | Path, suffix: str) -> Path:
    return home / "locks" / f"{digest(str(name))}.{suffix}"


@contextlib.contextmanager
def locked(home: Path, name: str | Path, wait: float = WAIT_SECONDS) -> Iterator[None]:
    """Hold the lock called `name`. Raises BusyError after `wait` seconds."""
    from filelock import FileLock, Timeout  # 70 ms that a first prompt does not need

    path = _file(home, name, "lock")
    path.parent.mkdir(exist_ok=True)
    try:
        held = FileLock(path).acquire(timeout=max(wait, 0), poll_interval=_POLL_SECONDS)
    except Timeout:
        raise BusyError(f"Another process is working on {name}. Try again.") from None
    with held:
        yield


def lease_on(home: Path, path: Path) -> Lease | None:
    try:
        return from_json(Lease, _file(home, path, "lease").read_bytes())
    except (OSError, ValidationError):
        return None


@contextlib.contextmanager
def exclusive(
    home: Path, path: Path, wait: float = WAIT_SECONDS, holder: str | None = None
) -> Iterator[None]:
    """Hold the file's lock at a moment when nobody but `holder` has a lease on it."""
    deadline = time.monotonic() + wait

    def is_free() -> bool:
        lease = lease_on(home, path)
        return not lease or not lease.is_live() or lease.holder == holder

    while True:
        if is_free():
            with locked(home, path, deadline - time.monotonic()):
                if is_free():
                    yield
                    return
        if time.monotonic() >= deadline:
            raise BusyError(f"Another session is writing {path} right now. Try again.")
        time.sleep(_POLL_SECONDS)


def take_lease(home: Path, path: Path, tool_use_id: str, holder: str) -> None:
    """Reserve a file for a tool call that is about to write it. Call inside `exclusive`."""
    lease = Lease(tool_use_id, holder, time.time())
    _file(home, path, "lease").write_bytes(to_json(lease))


def end_lease(home: Path, path: Path, tool_use_id: str) -> None:
    """Give up a tool call's lease, if it still has it. Call inside `locked`."""
    lease = lease_on(home, path)
    if lease and lease.tool_use_id == tool_use_id:
        _file(home, path, "lease").unlink(missing_ok=True)
