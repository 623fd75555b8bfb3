"""The hook's slow path: no environment yet, no resident, or one that does not answer."""

from __future__ import annotations

import contextlib
import fcntl
import os
import time
from collections.abc import Callable
from pathlib import Path

from orrery.bootstrap import environment, launch, process, progress
from orrery.core.files import digest
from orrery.core.paths import LATE_MARK, RESIDENT_LOCK, cache_folder, run_folder

COLD_SECONDS = 4.3
_RESTART_SECONDS = 1.0
# The hooks of a burst that poll as eagerly as the starter would take the processor from the start.
_STARTER_POLL_SECONDS = 0.006
_OTHERS_POLL_SECONDS = 0.05
_TOLD_DAYS = 7
_STUCK_SECONDS = 20
_FORGIVEN_SECONDS = 600
_DYING_SECONDS = 0.5  # a killed resident holds its lock a moment longer than it has a name


def is_news(session: str, message: str) -> bool:
    """True only the first time that this is asked of a session and a message."""
    folder = run_folder(os.environ) / "told"
    folder.mkdir(exist_ok=True)
    try:
        (folder / digest(session + message)).touch(exist_ok=False)
    except FileExistsError:
        return False
    for old in folder.iterdir():
        if time.time() - old.stat().st_mtime > _TOLD_DAYS * 86_400:
            old.unlink()
    return True


def set_up_if_needed() -> None:
    if environment.is_needed(cache_folder(os.environ)):
        launch.start_in_background(os.environ)


def _not_set_up(cache: Path) -> str:
    known = progress.read(cache)
    set_up_if_needed()
    if known and known.failed:
        return f"Orrery is not running. {known.message}"
    return "Orrery is setting itself up in the background, and will say when it is ready."


def _is_starter(folder: Path) -> bool:
    """Tell whether this hook is the first to find no resident. Its lock ends with its process."""
    try:
        lock = os.open(folder / "resident.starter", os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # a full disk must not prevent the start
        return not isinstance(error, BlockingIOError)
    return True


def reach(
    attempt: Callable[[bool], bool], started: float, *, may_start: bool, is_awaited: bool
) -> str:
    """Start a resident if none runs and call `attempt` until it is answered.

    `attempt` is told whether this hook had to wait for a start. A command, which `is_awaited`,
    waits as long as the start takes. Returns what went wrong.
    """
    cache = cache_folder(os.environ)
    python = environment.usable(cache)
    if python is None:
        return _not_set_up(cache)
    folder = run_folder(os.environ)
    os.chdir(folder)
    if not may_start and not process.is_running(folder):
        return ""
    is_starter = _is_starter(folder)
    tries, waited, goes_on = 0, False, is_awaited
    last_start = -_RESTART_SECONDS if is_starter else time.monotonic()
    while goes_on or time.monotonic() - started < COLD_SECONDS:
        goes_on = is_awaited and (not process.is_running(folder) or process.is_starting(folder))
        if attempt(waited):
            return ""
        if time.monotonic() - started > _DYING_SECONDS and process.runs_elsewhere(folder):
            return (
                f"Orrery is already running from {folder} on another machine or in a container, "
                "so nothing is recalled here. Give each its own ORRERY_HOME."
            )
        if not process.is_running(folder) and time.monotonic() - last_start > _RESTART_SECONDS:
            if tries == 2:
                break
            process.start(python / "bin/python", os.environ)
            tries, last_start = tries + 1, time.monotonic()
        waited = True
        time.sleep(_STARTER_POLL_SECONDS if is_starter else _OTHERS_POLL_SECONDS)
    if process.is_running(folder) and not (
        process.is_starting(folder) or process.is_computing(folder)
    ):
        process.kill(folder)  # it holds the lock, but its socket is gone
    return "Orrery could not start, so nothing is recalled. `orrery doctor` says why."


def is_warming_up() -> bool:
    """Tell whether a new resident is loading the model, which can keep it from even greeting."""
    folder = run_folder(os.environ)
    age = time.time() - (folder / RESIDENT_LOCK).stat().st_mtime
    return 0 <= age < COLD_SECONDS and process.is_computing(folder)


def _has_long_been_silent(folder: Path) -> bool:
    """Whether an earlier hook, some seconds ago, got no greeting from this resident either."""
    mark = folder / "resident.silent"
    age = time.time() - mark.stat().st_mtime if mark.exists() else -1
    if not 0 <= age < _FORGIVEN_SECONDS:
        mark.touch()
    return _STUCK_SECONDS < age < _FORGIVEN_SECONDS


def after_silence(*, greeted: bool) -> str:
    """End a frozen resident, so that the next hook starts anew, and return what to tell the user.
    One that is at work may only be swamped, and gets a second chance."""
    folder = run_folder(os.environ)
    is_swamped = False
    with contextlib.suppress(OSError):
        (folder / LATE_MARK).touch()
        if not greeted:
            is_swamped = process.is_computing(folder) and not _has_long_been_silent(folder)
    if not (greeted or is_swamped or process.is_starting(folder)):
        process.kill(folder)
    return "Orrery did not answer in time. If that goes on, run `orrery doctor`."
