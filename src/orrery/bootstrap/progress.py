"""How the last set-up went, and whether one is under way."""

from __future__ import annotations

import contextlib
import fcntl
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orrery.core.files import digest, write_atomic

_RETRY_SECONDS = 600


class SetUpResult(NamedTuple):
    failed: bool
    message: str
    at: float
    background: bool


def result_file(cache: Path, model: str = "") -> Path:
    """Return where a set-up's result lies. Homes share a cache but not their `model` setting."""
    return cache / (f"setup-{digest(model, 8)}.json" if model else "setup.json")


def read(cache: Path, model: str = "") -> SetUpResult | None:
    try:
        return SetUpResult(**json.loads(result_file(cache, model).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def report(cache: Path, message: str, *, failed: bool, background: bool, model: str = "") -> None:
    """Store how a set-up went, for the next hook to tell."""
    with contextlib.suppress(OSError):
        result = SetUpResult(failed, message, time.time(), background)
        write_atomic(result_file(cache, model), json.dumps(result._asdict()).encode())


def failed_lately(cache: Path, model: str = "") -> bool:
    """Tell whether set-up has just failed, so that an offline machine does not try at once
    again."""
    known = read(cache, model)
    return bool(known and known.failed and 0 <= time.time() - known.at < _RETRY_SECONDS)


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False


def is_under_way(cache: Path) -> bool:
    return is_locked(cache / "setup.lock")


@contextlib.contextmanager
def running(cache: Path) -> Iterator[None]:
    """Hold the lock on set-up. Set-ups take turns, and a later one finds the work done."""
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "setup.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
