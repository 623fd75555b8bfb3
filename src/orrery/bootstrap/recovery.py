"""The hook's slow path: no environment yet, no resident, or one that does not answer."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from orrery.bootstrap import environment, launch, process, progress
from orrery.files import digest
from orrery.places import cache_folder, run_folder

COLD_SECONDS = 4.3
_POLL_SECONDS, _RESTART_SECONDS = 0.004, 1.0
_TOLD_DAYS = 7
_DYING_SECONDS = 0.5  # a killed resident holds its lock a moment longer than it has a name


def _payload(data: bytes) -> dict[str, Any]:
    try:
        payload = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _is_news(session: str, message: str) -> bool:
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


def excuse(data: bytes, trouble: str, *, unknown: bool = False) -> bytes:
    """What to print when the resident gave no answer. A command is never left to the model."""
    payload = _payload(data)
    event, answer = payload.get("hook_event_name"), {}
    if event == "UserPromptExpansion" and "memory_" in str(payload.get("command_name")):
        outcome = " The outcome is unknown; /memory_review shows the queue as it is." * unknown
        hidden = {"hookEventName": event, "suppressOriginalPrompt": True}
        return json.dumps(
            {"decision": "block", "reason": trouble + outcome, "hookSpecificOutput": hidden}
        ).encode()
    if event == "PreToolUse" and payload.get("tool_name") in ("Edit", "Write") and unknown:
        answer = {"systemMessage": f"This write was not checked against other sessions. {trouble}"}
    elif event in ("SessionStart", "UserPromptSubmit"):
        with contextlib.suppress(OSError):
            if _is_news(str(payload.get("session_id")), trouble):
                answer = {"systemMessage": trouble}
    return json.dumps(answer).encode() if answer else b""


def set_up_if_needed() -> None:
    if environment.is_needed(cache_folder(os.environ)):
        launch.start_in_background(os.environ)


def _not_set_up(cache: Path) -> str:
    known = progress.read(cache)
    set_up_if_needed()
    if known and known.failed:
        return f"Orrery is not running. {known.message}"
    return "Orrery is setting itself up in the background, and will say when it is ready."


def reach(attempt: Callable[[bool], bool], data: bytes, started: float) -> str:
    """Start a resident if none runs and call `attempt` until it is answered.

    `attempt` is told whether this hook had to wait for a start. Returns what went wrong.
    """
    cache = cache_folder(os.environ)
    python = environment.usable(cache)
    if python is None:
        return _not_set_up(cache)
    folder = run_folder(os.environ)
    os.chdir(folder)
    if not process.is_running(folder) and _payload(data).get("hook_event_name") in (
        None,
        "SessionEnd",
    ):
        return ""
    tries, last_start, waited = 0, -_RESTART_SECONDS, False
    while time.monotonic() - started < COLD_SECONDS:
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
        time.sleep(_POLL_SECONDS)
    if process.is_running(folder) and not process.is_starting(folder):
        process.kill(folder)  # it holds the lock, but its socket is gone
    return "Orrery could not start, so nothing is recalled. `orrery doctor` says why."


def after_silence(*, greeted: bool) -> str:
    """A resident that does not even greet is frozen; ending it lets the next hook start anew."""
    folder = run_folder(os.environ)
    if not greeted and not process.is_starting(folder):
        process.kill(folder)
    return "Orrery did not answer in time. If that goes on, run `orrery doctor`."
