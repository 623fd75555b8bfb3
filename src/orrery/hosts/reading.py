"""What the readers of all clients' transcripts share."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from orrery.core.actions import Action, Task
from orrery.core.files import bounded_lines, digest
from orrery.core.serializing import parse_foreign_json, to_json
from orrery.core.transcripts import Mark, Row
from orrery.hosts.actions import actions_of, text_at
from orrery.hosts.tools import tool_name

Data = dict[str, Any]
# What a row of an unexpected shape raises on the way through it.
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, OverflowError)
_CLOSED = ("completed", "cancelled", "deleted")


def transcripts_in(folders: Iterable[Path], *suffixes: str) -> Iterator[str]:
    for folder in folders:
        with contextlib.suppress(OSError):
            yield from (
                f"{folder}/{name}" for name in os.listdir(folder) if name.endswith(suffixes)
            )


def open_lines(path: str) -> IO[bytes]:
    return open(path, "rb", buffering=1 << 18)


def objects_in(stream: IO[bytes]) -> Iterator[Data]:
    """The lines that are JSON objects."""
    for line in bounded_lines(stream):
        with contextlib.suppress(ValueError):
            if isinstance(data := parse_foreign_json(line), dict):
                yield data


def read_each(lines: Iterable[bytes], read: Callable[[Data], Iterable[Row]]) -> Iterator[Row]:
    """Parse and read each line. One that is broken, or of an unexpected shape, is only marked."""
    for line in lines:
        try:
            yield from read(parse_foreign_json(line))
        except MISSHAPEN:
            if not line.isspace():
                yield Mark.NOT_UNDERSTOOD


def time_of(data: Data) -> float:
    """A row's time; 0 if it gives none that can be read."""
    try:
        return datetime.fromisoformat(data["timestamp"]).timestamp()
    except MISSHAPEN:
        return 0.0


def made_up_id(*parts: object) -> str:
    """An id for a row that has none, the same at every reading."""
    return digest(to_json(parts), 32)


def _task(given: Mapping[str, Any]) -> Task:
    is_change = "taskId" in given  # its description is no subject
    subject = text_at(given, "subject", *(() if is_change else ("content", "step", "description")))
    return Task(subject, str(given.get("taskId", "")), given.get("status") not in _CLOSED)


def _tasks(tool: str, given: Mapping[str, Any]) -> tuple[Task, ...] | Task | None:
    """What a call does to the agent's list of tasks, in any client's spelling."""
    if tool == "TaskCreate" or (tool == "TaskUpdate" and "status" in given):
        return _task(given)
    entries = given.get("todos", given.get("plan")) if tool == "TodoWrite" else None
    if not isinstance(entries, list):
        return None
    return tuple(_task(entry) for entry in entries if isinstance(entry, dict))


def past_actions(
    tool: str, given: Mapping[str, Any], call: str, *, folder: str, at: float, branch: str
) -> tuple[Action, ...]:
    """The Actions of a tool call, with the time, branch and folder that a transcript gives."""
    tasks = _tasks(tool_name(tool), given)
    return tuple(
        Action(
            one.kind, one.text, one.tool, one.path, one.folder or folder, call, at, branch,
            tasks=tasks,
        )
        for one in actions_of(tool, given, folder, call)
    )  # fmt: skip
