"""Which session follows which, so that a switch outlasts /clear. Standard library only, Python 3.9.

No client says what a cleared session was. So each session leaves a file, named after its client's
process, its folder and itself, and touched by each of its hooks. The hook hands a switch over
by itself, since that must not depend on a resident.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orrery.core.files import LINE_LIMIT, digest
from orrery.core.paths import run_folder
from orrery.core.switches import hand_over

_KEPT_SECONDS = 30 * 86_400
_ENDED = ".ended"


def _records(env: Mapping[str, str]) -> Path:
    return run_folder(env) / "clients"


def _record(env: Mapping[str, str], pid: int, folder: str, session: str) -> Path:
    return _records(env) / f"{pid}_{digest(folder)}_{digest(session)}"


def _oldest_first(env: Mapping[str, str], pattern: str) -> list[Path]:
    found = []
    for record in _records(env).glob(pattern):
        with contextlib.suppress(FileNotFoundError):  # another hook has just removed it
            found.append((record.stat().st_mtime_ns, record))
    return [record for _, record in sorted(found)]


def note_session(
    env: Mapping[str, str], pid: int, folder: str, session: str, *, has_ended: bool = False
) -> None:
    """Record that the client with this process id is, or was until now, holding a session."""
    record = _record(env, pid, folder, session)
    ended = record.with_suffix(_ENDED)
    with contextlib.suppress(OSError, ValueError):
        record.parent.mkdir(exist_ok=True)
        record.touch()
        if has_ended:
            record.replace(ended)
            return
        ended.unlink(missing_ok=True)
        if not record.stat().st_size:
            record.write_bytes(os.fsencode(folder))


def folder_of(env: Mapping[str, str], session: str) -> str:
    """The folder that an open session was last seen in; empty if it is not known."""
    with contextlib.suppress(OSError):
        for record in reversed(_oldest_first(env, f"*_{digest(session)}")):
            return os.fsdecode(record.read_bytes())
    return ""


def _session_key(record: Path) -> str:
    return record.stem.rpartition("_")[2]


def _made_at(session: str) -> float:
    """Codex's ids begin with the time, in milliseconds. It reports a session only at its prompt."""
    try:
        id_ = uuid.UUID(session)
    except ValueError:
        return 0
    return (id_.int >> 80) / 1000 if id_.version == 7 else 0


def _forked_from(transcript: str) -> str:
    try:
        with open(transcript, "rb") as stream:
            return str(json.loads(stream.readline(LINE_LIMIT))["payload"]["forked_from_id"])
    except (OSError, ValueError, LookupError, TypeError):
        return ""


def _cleared_in_codex(env: Mapping[str, str], pid: int, folder: str, session: str) -> list[Path]:
    """One process serves all terminals, so any of its open sessions in the folder may be it."""
    return [
        record
        for record in _oldest_first(env, f"{pid}_{digest(folder)}_*")
        if record.suffix != _ENDED or record.stat().st_mtime >= _made_at(session)
    ]


def _take_over(
    env: Mapping[str, str], role: str, pid: int, session: str, payload: Mapping[str, Any]
) -> None:
    is_fork = payload.get("source") == "fork"
    if role != "codex":
        earlier = _oldest_first(env, f"{pid}_*")[-1:]
    elif is_fork and (parent := _forked_from(str(payload.get("transcript_path")))):
        hand_over(env, digest(parent), session)
        return
    else:
        earlier = _cleared_in_codex(env, pid, str(payload.get("cwd")), session)
    for record in earlier:
        hand_over(env, _session_key(record), session)
    if len(earlier) == 1 and not is_fork:
        earlier[0].unlink(missing_ok=True)  # it is surely over, and has no second successor


def begin_session(env: Mapping[str, str], role: str, pid: int, payload: Mapping[str, Any]) -> None:
    """Record the session that a SessionStart payload announces, with the switches it inherits.

    `role` is the hook's argument. Calling this again for the same session changes nothing.
    """
    session = str(payload.get("session_id"))[:200]
    is_new = not _oldest_first(env, f"*_{digest(session)}")
    if is_new and payload.get("source") in ("clear", "fork"):
        _take_over(env, role, pid, session, payload)
    note_session(env, pid, str(payload.get("cwd")), session)
    for record in _records(env).glob("*"):
        with contextlib.suppress(OSError):
            if time.time() - record.stat().st_mtime > _KEPT_SECONDS:
                record.unlink()
