"""Codex's transcripts. They are filed by day, and their first row names the project."""

import shlex
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from orrery.core.host import Environment, Speaker, TranscriptHead, TranscriptRow
from orrery.core.paths import expand
from orrery.core.serializing import parse_foreign_json
from orrery.hosts.claude.transcripts import without_wrappers
from orrery.hosts.reading import MISSHAPEN, first_row, transcripts_in
from orrery.hosts.typed import typed_command


def codex_folder(env: Environment) -> Path:
    return expand(env.get("CODEX_HOME") or "~/.codex", env, Path())


def _row(data: dict[str, Any]) -> TranscriptRow | None:
    """Other rows repeat what these completed items say, among the client's own texts."""
    if data["type"] != "event_msg" or data["payload"]["type"] != "item_completed":
        return None
    item = data["payload"]["item"]
    row = TranscriptRow(item["id"].strip(), datetime.fromisoformat(data["timestamp"]).timestamp())
    if item["type"] in ("UserMessage", "AgentMessage"):
        row.speaker = Speaker.USER if item["type"] == "UserMessage" else Speaker.AGENT
        row.text = without_wrappers(
            "\n".join(part.get("text", "") for part in item["content"])
        ).strip()
    elif item["type"] == "CommandExecution":
        row.commands = [item["command"][-1].strip()]
    elif item["type"] == "FileChange":
        row.files = [path.strip() for path in item["changes"]]
    return None if typed_command(row.text) else row


class CodexTranscripts:
    def paths(self, places: list[Path] | None, env: Environment) -> Iterator[str]:
        return transcripts_in(codex_folder(env).glob("sessions/*/*/*/"))

    def is_own(self, path: str) -> bool:
        return path.rpartition("/")[2].startswith("rollout-")

    def head(self, path: str) -> TranscriptHead:
        try:
            meta = first_row(path)["payload"]
            is_subagent = meta.get("session_id", meta["id"]) != meta["id"]
            is_subagent = is_subagent or isinstance(meta.get("source"), dict)
            branch = (meta.get("git") or {}).get("branch") or ""
            return TranscriptHead(
                str(meta["id"]), "" if is_subagent else meta["cwd"].strip(), str(branch)
            )
        except (OSError, *MISSHAPEN):
            return TranscriptHead(Path(path).stem, "")

    def read_row(self, line: bytes) -> TranscriptRow | None:
        try:
            return _row(parse_foreign_json(line)) if b"item_completed" in line else None
        except MISSHAPEN:
            return None

    def resume_command(self, session: str) -> str:
        return f"codex resume {shlex.quote(session)}"
