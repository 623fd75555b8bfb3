"""What the hook prints when the resident gives no answer. Standard library only, Python 3.9."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Callable
from typing import Any

from orrery.bootstrap.recovery import after_silence, is_news, is_warming_up, reach, set_up_if_needed
from orrery.core.errors import OrreryError
from orrery.core.paths import enforcing_mark
from orrery.core.unindexed import OFF, Marks
from orrery.hosts.succession import begin_session

__all__ = [
    "after_silence",
    "answer_without_resident",
    "is_warming_up",
    "mark_as_off",
    "notice_of_off",
    "reach_resident",
    "start_session",
]


# Codex and Gemini CLI read the same `systemMessage`.
_GOVERNED_TOOLS = (
    *("Bash", "Edit", "Write", "NotebookEdit"),
    *("apply_patch", "run_shell_command", "write_file", "replace"),
)


def _payload(data: bytes) -> dict[str, Any]:
    try:
        payload = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _unchecked(payload: dict[str, Any], *, unknown: bool) -> str:
    """What the user should know of a tool call that goes ahead without Orrery."""
    tool = payload.get("tool_name")
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or str(payload.get("cwd"))
    if tool in _GOVERNED_TOOLS and enforcing_mark(os.environ, folder).exists():
        return "This call was not checked against your `ask` and `deny` rules."
    given = payload.get("tool_input")
    is_markdown = isinstance(given, dict) and str(given.get("file_path")).lower().endswith(".md")
    if tool in ("Edit", "Write") and is_markdown and unknown:
        return "This write was not checked against other sessions."
    return ""


def mark_as_off(data: bytes) -> None:
    """So that no later session indexes this one. A resumed one keeps what it had said before."""
    payload = _payload(data)
    since = time.time() - 5 if payload.get("source") == "resume" else 0
    with contextlib.suppress(OSError):
        Marks(os.environ).set(str(payload.get("session_id")), OFF, since)


def notice_of_off(data: bytes, role: str) -> bytes:
    """Codex's daemon keeps the variables of one launch for all later ones, which must be told."""
    if role != "codex" or _payload(data).get("source") not in ("startup", "resume"):
        return b""
    notice = (
        "Orrery is off, rules included: Codex or its daemon was started with ORRERY_ENABLED=false. "
        "`codex app-server daemon stop` ends the daemon, and `$orrery:memory_status off` switches "
        "off one session only."
    )
    return json.dumps({"systemMessage": notice}).encode()


def start_session(data: bytes, role: str) -> None:
    """What must happen at a session's start whether or not a resident answers."""
    payload = _payload(data)
    if payload.get("hook_event_name") == "SessionStart":
        with contextlib.suppress(OSError, OrreryError):
            begin_session(os.environ, role, os.getppid(), payload)
        set_up_if_needed()


def reach_resident(attempt: Callable[[bool], bool], data: bytes, started: float) -> str:
    is_worth_a_start = _payload(data).get("hook_event_name") not in (None, "SessionEnd")
    return reach(attempt, started, may_start=is_worth_a_start)


def answer_without_resident(data: bytes, trouble: str, *, unknown: bool = False) -> bytes:
    """A slash command is never left to the model. `unknown`: the request may have been served."""
    payload = _payload(data)
    event = payload.get("hook_event_name")
    answer: dict[str, object] = {}
    if event == "UserPromptExpansion" and "memory_" in str(payload.get("command_name")):
        if unknown:
            trouble += " The outcome is unknown; /memory_review shows the queue as it is."
        hidden = {"hookEventName": event, "suppressOriginalPrompt": True}
        answer = {"decision": "block", "reason": trouble, "hookSpecificOutput": hidden}
    elif event in ("PreToolUse", "BeforeTool") and (
        unchecked := _unchecked(payload, unknown=unknown)
    ):
        answer = {"systemMessage": f"{unchecked} {trouble}"}
    elif event in ("SessionStart", "UserPromptSubmit", "BeforeAgent"):
        with contextlib.suppress(OSError):
            if is_news(str(payload.get("session_id")), trouble):
                answer = {"systemMessage": trouble}
    return json.dumps(answer).encode() if answer else b""
