"""Find, start and end the resident process from outside."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from orrery.bootstrap import environment, progress
from orrery.core.paths import RESIDENT_LOCK, home_folder, run_folder

READY = "ready"
_MODULE = "orrery.resident.main"
_STARTING_SECONDS = 30
_LIMITS = {"MALLOC_ARENA_MAX": "2", "OPENBLAS_NUM_THREADS": "1", "VECLIB_MAXIMUM_THREADS": "1"}


def namespace() -> str:
    """Name this process's space of ids; a container that shares the home has its own."""
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return "-"


def _record(folder: Path) -> list[str]:
    lock = folder / RESIDENT_LOCK
    return lock.read_text().split() if progress.is_locked(lock) else []


def write_record(lock: int, state: str) -> None:
    """Write this resident's id and state into its lock file."""
    with contextlib.suppress(OSError):  # a full disk must not keep the resident from serving
        os.pwrite(lock, f"{os.getpid()} {namespace()} {state}".ljust(64).encode(), 0)


def is_running(folder: Path) -> bool:
    return progress.is_locked(folder / RESIDENT_LOCK)


def _is_resident_of(folder: Path, pid: int) -> bool:
    try:
        if os.path.exists("/proc/self/cwd"):
            in_folder = os.path.samefile(f"/proc/{pid}/cwd", folder)
            return in_folder and _MODULE.encode() in Path(f"/proc/{pid}/cmdline").read_bytes()
        return _MODULE.encode() in subprocess.check_output(["ps", "-wwo", "args=", "-p", str(pid)])
    except (OSError, subprocess.CalledProcessError):
        return False


def resident_pid(folder: Path) -> int | None:
    """Return the resident's id; None if it runs on another machine, or not at all."""
    record = _record(folder)
    if record[1:2] == [namespace()] and _is_resident_of(folder, int(record[0])):
        return int(record[0])
    return None


def runs_elsewhere(folder: Path) -> bool:
    """Tell whether another machine or a container has the home's resident."""
    return READY in _record(folder) and resident_pid(folder) is None and is_running(folder)


def own_variables(env: Mapping[str, str]) -> dict[str, str]:
    """Return the resident's environment, without settings: each request brings its own."""
    kept = ("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "TZ")
    return {**{name: env[name] for name in kept if name in env}, **_LIMITS}


def start(python: Path, env: Mapping[str, str]) -> None:
    argv = environment.command(python, _MODULE, str(home_folder(env)))
    environment.detach(argv, own_variables(env), run_folder(env))


def is_starting(folder: Path) -> bool:
    age = time.time() - (folder / RESIDENT_LOCK).stat().st_mtime
    return READY not in _record(folder) and 0 <= age < _STARTING_SECONDS


def is_computing(folder: Path) -> bool:
    """Whether a thread of the resident is running, or waiting for a processor or a disk."""
    pid = resident_pid(folder)
    for _ in range(5 if pid else 0):
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            if os.path.exists("/proc/self/task"):
                threads = Path(f"/proc/{pid}/task").glob("*/stat")
                states = [thread.read_text().rpartition(") ")[2][0] for thread in threads]
            else:
                said = subprocess.check_output(["ps", "-o", "state=", "-p", str(pid)], text=True)
                states = [said.strip()[:1]]
            if {"R", "D", "U"}.intersection(states):
                return True
        time.sleep(0.005)
    return False


def kill(folder: Path) -> None:
    """End the resident at once. Its every write is atomic, so this loses nothing."""
    if pid := resident_pid(folder):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def stop(folder: Path) -> bool:
    """Ask the resident to leave, then insist. False if none was running."""
    if not (pid := resident_pid(folder)):
        return False
    for how, seconds in ((signal.SIGTERM, 3), (signal.SIGKILL, 2)):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, how)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if _record(folder)[:1] != [str(pid)]:
                return True
            time.sleep(0.01)
    return True
