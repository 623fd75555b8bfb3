"""Read one line of a Claude Code transcript. Most are bookkeeping or tool output."""

import re
import shlex
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from orrery.core.host import Environment, Speaker, TranscriptHead, TranscriptRow
from orrery.core.serializing import parse_foreign_json
from orrery.hosts.claude.folders import transcript_folders
from orrery.hosts.claude.transcripts import read_prompt, starting_folder, text_in, without_wrappers
from orrery.hosts.reading import MISSHAPEN, transcripts_in

_EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_NOT_SAID = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage")
_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
# Made of another session's first prompt, which may be private; it even outlasts a /clear.
_BRANCH_TITLE = re.compile(r"\((?:Branch|Fork)(?: \d+)?\)$")
_TASK_RESULT = re.compile(r"<result>(.*)</result>", re.DOTALL)
_TEAMMATE = re.compile(r"<teammate-message[^>]*>\s*+(?!\{)(.*?)</teammate-message>", re.DOTALL)
_REFUSAL = re.compile(
    r"Error: The user doesn't want to proceed.{0,300}? the user said:\n(.*?)(?:\n\nNote: |\Z)",
    re.DOTALL,
)
_PLAN_OPENING = "Implement the following plan:"
_PLAN_ENDING = "If you need specific details from before exiting plan mode"
_CLIENT_COMMAND = re.compile(r"/[\w:-]+|/(?:model|config|effort|resume|rename|plugin|mcp) .*")

Said = tuple[Speaker, str]


def _in_users_place(text: str) -> Said:
    """Subagents and the client also write rows of the type `user`."""
    text = text.strip()
    if text.startswith("<task-notification>"):
        result = _TASK_RESULT.search(text)
        return Speaker.SUBAGENT, result[1] if result else ""
    if text.startswith("<teammate-message"):
        return Speaker.SUBAGENT, "\n".join(_TEAMMATE.findall(text))
    words = read_prompt(text).words
    if words.startswith("[Request interrupted") or _CLIENT_COMMAND.fullmatch(words):
        return Speaker.USER, ""
    if words.startswith(_PLAN_OPENING):
        words = words.removeprefix(_PLAN_OPENING).partition(_PLAN_ENDING)[0]
    return Speaker.USER, words


def _in_tool_result(result: object) -> Said:
    """A subagent's conclusion, or what the user typed into a dialog."""
    if isinstance(result, str) and (refusal := _REFUSAL.match(result)):
        return Speaker.USER, refusal[1]
    if isinstance(result, dict) and "agentId" in result:
        return Speaker.SUBAGENT, text_in(result.get("content"))
    if isinstance(result, dict) and "questions" in result:
        answers = result["answers"].items()
        return Speaker.USER, "\n".join(f"{question} → {answer}" for question, answer in answers)
    return Speaker.USER, ""


def _add_tool_call(row: TranscriptRow, tool: str, given: dict[str, Any]) -> None:
    if tool in _EDITORS:
        row.files.append((given.get("file_path") or given["notebook_path"]).strip())
    elif tool == "Bash":
        row.commands.append(given["command"].strip())
    elif tool == "ExitPlanMode":
        row.text += given.get("plan", "")


def _row(data: dict[str, Any]) -> TranscriptRow | None:
    kind = data["type"]
    if kind in _TITLES:
        title = data[_TITLES[kind]].strip()
        return None if _BRANCH_TITLE.search(title) else TranscriptRow(title=title)
    if kind not in ("user", "assistant", "attachment") or any(map(data.get, _NOT_SAID)):
        return None
    row = TranscriptRow()
    if kind == "attachment":
        if data["attachment"]["type"] == "queued_command":  # typed while the agent was working
            row.speaker, row.text = _in_users_place(text_in(data["attachment"]["prompt"]))
    elif kind == "user" and "toolUseResult" in data:
        row.speaker, row.text = _in_tool_result(data["toolUseResult"])
    elif kind == "user":
        row.speaker, row.text = _in_users_place(text_in(data["message"]["content"]))
    elif data["message"].get("model") != "<synthetic>":
        content = data["message"]["content"]
        row.text = text_in(content)
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                _add_tool_call(row, block["name"], block["input"])
    if not (row.text or row.files or row.commands):
        return None
    row.text = without_wrappers(row.text).strip()
    row.id = data["uuid"].strip()
    row.at = datetime.fromisoformat(data["timestamp"]).timestamp()
    branch = (data.get("gitBranch") or "").strip()
    row.branch = "" if branch == "HEAD" else branch  # detached, or outside a repository
    return row


def _is_surely_silent(line: bytes) -> bool:
    """Most bytes are in such rows, and a look at their start is far cheaper than parsing them."""
    start = line[:500]
    if b'"type":"tool_result"' in start:
        return not (b'"agentId"' in line or b'"answers"' in line or b"the user said:" in line)
    if b'"attachment":{"type":' in start:
        return b"queued_command" not in start
    return b'"type":"progress"' in start


def read_row(line: bytes) -> TranscriptRow | None:
    """None for a row that says nothing, and for one that is broken or of an unknown shape."""
    if _is_surely_silent(line):
        return None
    try:
        return _row(parse_foreign_json(line))
    except MISSHAPEN:
        return None


class ClaudeTranscripts:
    read_row = staticmethod(read_row)

    def paths(self, places: list[Path] | None, env: Environment) -> Iterator[str]:
        return transcripts_in(transcript_folders(places, env))

    def is_own(self, path: str) -> bool:
        return True

    def head(self, path: str) -> TranscriptHead:
        return TranscriptHead(Path(path).stem, starting_folder(Path(path)))

    def resume_command(self, session: str) -> str:
        return f"claude --resume {shlex.quote(session)}"
