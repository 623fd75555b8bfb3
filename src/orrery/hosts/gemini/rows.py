"""Gemini CLI's transcripts. A message is written again, under the same id, as it grows."""

import contextlib
import os
import shlex
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from orrery.core.host import Environment, Speaker, TranscriptHead, TranscriptRow
from orrery.core.paths import expand
from orrery.core.serializing import parse_foreign_json
from orrery.hosts.claude.transcripts import rows_in, without_wrappers
from orrery.hosts.reading import MISSHAPEN, first_row, transcripts_in
from orrery.hosts.typed import typed_command

EDITORS = ("write_file", "replace")
_SPEAKERS = {"user": Speaker.USER, "gemini": Speaker.AGENT}


def gemini_folder(env: Environment) -> Path:
    return expand(env.get("GEMINI_CLI_HOME") or "~", env, Path()) / ".gemini"


def _row(data: dict[str, Any]) -> TranscriptRow | None:
    speaker = _SPEAKERS[data["type"]]
    content = data.get("displayContent") or data["content"]  # the first lacks files read with @
    if not isinstance(content, str):
        content = "\n".join(part.get("text", "") for part in content if not part.get("thought"))
    at = datetime.fromisoformat(data["timestamp"]).timestamp()
    row = TranscriptRow(data["id"].strip(), at, "", speaker, without_wrappers(content).strip())
    for call in data.get("toolCalls", ()):
        if call["name"] in EDITORS:
            row.files.append(call["args"]["file_path"].strip())
        elif call["name"] == "run_shell_command":
            row.commands.append(call["args"]["command"].strip())
    return None if typed_command(row.text) else row


def last_prompt(transcript: Path) -> str:
    """The last words that a transcript shows as the user's; empty if there are none."""
    words = ""
    for data in rows_in(transcript, tail=True):
        with contextlib.suppress(*MISSHAPEN):
            row = _row(data)
            if row and row.speaker == Speaker.USER and row.text:
                words = row.text
    return words


class GeminiTranscripts:
    def paths(self, places: list[Path] | None, env: Environment) -> Iterator[str]:
        return transcripts_in(gemini_folder(env).glob("tmp/*/chats/"))

    def is_own(self, path: str) -> bool:
        return "/chats/session-" in path

    def head(self, path: str) -> TranscriptHead:
        with contextlib.suppress(OSError, *MISSHAPEN):
            root = (Path(path).parent.parent / ".project_root").read_bytes()
            return TranscriptHead(first_row(path)["sessionId"].strip(), os.fsdecode(root).strip())
        return TranscriptHead(Path(path).stem, "")

    def read_row(self, line: bytes) -> TranscriptRow | None:
        try:
            return _row(parse_foreign_json(line))
        except MISSHAPEN:
            return None

    def resume_command(self, session: str) -> str:
        return f"gemini --resume {shlex.quote(session)}"
