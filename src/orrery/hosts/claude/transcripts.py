"""What was said, in Claude Code's prompts and transcripts, without what it wraps around that."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orrery.core.files import bounded_lines
from orrery.core.host import Prompt, Utterance
from orrery.core.serializing import parse_foreign_json

_TAIL_BYTES = 4_000_000
_WRAPPER = re.compile(
    r"<(system-reminder|orrery-recall|ide_\w{1,20}|local-command-\w{1,10}|bash-\w{1,10}"
    r"|command-message|task-notification|user-prompt-submit-hook|(?:hook|session)_context"
    r"|state_snapshot|teammate-message)(?:>| teammate_id=).*?(?:</\1>|\Z)",
    re.DOTALL,
)
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>\s*(?:<command-args>([^<]*))?")


_OWN_COMMAND = re.compile(r"\s*/(?:orrery:)?memory_[a-z_]+(?:\s|$)")


def without_wrappers(text: str) -> str:
    return _WRAPPER.sub("", text) if "<" in text else text


def own_words(prompt: str) -> str:
    """A prompt without what the client, or Orrery, wrapped around it."""
    text = without_wrappers(prompt)
    if command := _COMMAND.search(text):
        text = f"{command[1]} {command[2] or ''}"
    return text.strip()


def _from_agent(prompt: str) -> str:
    """What a prompt is, if an agent sent it in the user's place."""
    if prompt.lstrip().startswith("<task-notification>"):
        return "a task notification"
    if prompt.lstrip().startswith("<teammate-message"):
        return "a teammate agent's message"
    return ""


def read_prompt(text: str) -> Prompt:
    if kind := _from_agent(text):
        return Prompt(text, "", kind)
    words = own_words(text)
    if _OWN_COMMAND.match(words):
        return Prompt(text, "", "one of Orrery's own commands")
    return Prompt(text, words)


def rows_in(path: Path, *, tail: bool) -> Iterator[dict[str, Any]]:
    """The rows of a transcript that can be read: all of them, or those near its end."""
    if not os.path.isfile(path):
        return
    with contextlib.suppress(OSError), path.open("rb") as stream:
        if tail:
            stream.seek(max(os.fstat(stream.fileno()).st_size - _TAIL_BYTES, 0))
        for line in bounded_lines(stream):
            try:
                row = parse_foreign_json(line)
            except ValueError:
                continue
            if isinstance(row, dict):
                yield row


def text_in(content: object) -> str:
    blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
    texts = (b.get("text") for b in blocks if isinstance(b, dict) and b.get("type") == "text")
    return "\n".join(text for text in texts if isinstance(text, str))


def utterances(path: Path) -> list[Utterance]:
    """The latest prompts and answers: no tool output, injected context or summaries."""
    found = []
    for row in rows_in(path, tail=True):
        role, message = row.get("type"), row.get("message")
        made_up = any(row.get(mark) for mark in ("isMeta", "isCompactSummary", "isSidechain"))
        if role in ("user", "assistant") and isinstance(message, dict) and not made_up:
            text = text_in(message.get("content"))
            text = "" if _from_agent(text) else own_words(text)
            if text and not text.startswith("[Request interrupted"):
                found.append(Utterance(str(row.get("uuid")), role == "user", text))
    return found


def starting_folder(path: Path) -> str:
    folders = (row.get("cwd") for row in rows_in(path, tail=False))
    return next((folder for folder in folders if isinstance(folder, str)), "")
