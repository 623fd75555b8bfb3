"""What the hook prints when the resident gives no answer. Standard library only, Python 3.9."""

from __future__ import annotations

import contextlib
import json
import os
import re
import time
from collections.abc import Callable
from typing import Any

from orrery.bootstrap.recovery import after_silence, is_news, is_warming_up, reach, set_up_if_needed
from orrery.core.errors import OrreryError
from orrery.core.last_known import known_rules, question_about
from orrery.core.switches import Switch, is_set
from orrery.core.unindexed import OFF, Marks
from orrery.hosts.dialects import dialect_of, hook_output, moment_of
from orrery.hosts.succession import begin_session, folder_of
from orrery.hosts.tools import EDITORS, PATCH, tool_name

__all__ = [
    "after_silence",
    "answer_to_huge_input",
    "answer_without_resident",
    "is_warming_up",
    "mark_as_off",
    "notice_of_off",
    "reach_resident",
    "start_session",
]


_FIELD = re.compile(rb'"(\w+)": ?"((?:[^"\\]|\\.){0,4096})"')


def _payload(data: bytes) -> dict[str, Any]:
    try:
        payload = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _start_of_payload(data: bytes) -> dict[str, Any]:
    """What the first bytes of an input past the limit tell. All of it stands for its command."""
    found = reversed(_FIELD.findall(data[:20_000]))
    fields = {key.decode(): os.fsdecode(value) for key, value in found}
    command = data.partition(b'"command"')[2].decode("utf-8", "replace").replace("\\n", "\n")
    return {**fields, "tool_input": {**fields, "command": command}}


def _tool(payload: dict[str, Any]) -> str:
    return tool_name(str(payload.get("tool_name")))


def _question(payload: dict[str, Any], role: str) -> str:
    """What to ask about a tool call that names the program or path of a rule last known."""
    env, session, given = os.environ, str(payload.get("session_id")), payload.get("tool_input")
    if not isinstance(given, dict) or is_set(env, session, Switch.OFF):
        return ""
    variable = dialect_of(role).folder_variable
    folder = env.get(variable) if variable else folder_of(env, session)
    cwd = str(payload.get("cwd"))
    rules = known_rules(env, folder or cwd)
    if _tool(payload) in ("Bash", PATCH):
        return question_about(rules, command=str(given.get("command")))
    if _tool(payload) in EDITORS:
        path = os.path.join(cwd, str(given.get("file_path") or given.get("notebook_path")))
        return question_about(rules, path=path)
    return question_about(rules, tool=_tool(payload))


def _answer_to_call(payload: dict[str, Any], role: str, trouble: str) -> dict[str, Any]:
    """Ask about a call that a rule may cover, or refuse it where the client cannot ask."""
    question = _question(payload, role)
    if not question:
        return {}
    dialect, event, reason = dialect_of(role), payload["hook_event_name"], f"{question} {trouble}"
    if dialect.can_ask:
        return hook_output(dialect, event, permission=("ask", reason))
    refusal = f"{reason} The call did not run. Try it again in a moment, or tell the user."
    return hook_output(dialect, event, permission=("deny", refusal), notice=reason)


def _is_markdown_write(payload: dict[str, Any]) -> bool:
    given = payload.get("tool_input")
    is_markdown = isinstance(given, dict) and str(given.get("file_path")).lower().endswith(".md")
    return is_markdown and _tool(payload) in EDITORS


def answer_to_huge_input(data: bytes, role: str) -> bytes:
    payload = _start_of_payload(data)
    if moment_of(payload.get("hook_event_name")) != "PreToolUse":
        return b""
    answer = _answer_to_call(payload, role, "It is over 32 MB.")
    return json.dumps(answer).encode() if answer else b""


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


def reach_resident(
    attempt: Callable[[bool], bool], data: bytes, started: float, *, is_awaited: bool
) -> str:
    is_worth_a_start = _payload(data).get("hook_event_name") not in (None, "SessionEnd")
    return reach(attempt, started, may_start=is_worth_a_start, is_awaited=is_awaited)


def answer_without_resident(
    data: bytes, role: str, trouble: str, *, unknown: bool = False
) -> bytes:
    """A slash command is never left to the model. `unknown`: the request may have been served."""
    payload = _payload(data)
    event = moment_of(payload.get("hook_event_name"))
    answer: dict[str, Any] = {}
    if role == "mcp":
        answer = {"reason": trouble + (" The outcome is unknown." if unknown else "")}
    elif event == "UserPromptExpansion" and "memory_" in str(payload.get("command_name")):
        if unknown:
            trouble += " The outcome is unknown; /memory_review shows the queue as it is."
        answer = hook_output(dialect_of(role), event, block=trouble)
    elif event == "PreToolUse":
        answer = _answer_to_call(payload, role, trouble)
        if unknown and _is_markdown_write(payload):
            unchecked = f"This write was not checked against other sessions. {trouble}"
            answer.setdefault("systemMessage", unchecked)
    elif event in ("SessionStart", "UserPromptSubmit"):
        with contextlib.suppress(OSError):
            if is_news(str(payload.get("session_id")), trouble):
                answer = {"systemMessage": trouble}
    return json.dumps(answer).encode() if answer else b""
