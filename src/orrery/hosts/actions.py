"""Turn any client's tool call into Actions, whether a hook or a transcript tells of it."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from orrery.core.actions import Action, ActionKind, Ending
from orrery.core.decoding import unix_lines
from orrery.hosts.codex.patches import changes_in
from orrery.hosts.tools import EDITORS, PATCH, tool_name
from orrery.sharing.guard import FileChange


def text_at(given: Mapping[str, Any], *keys: str) -> str:
    """The first text under one of these keys. A value of another type counts as missing."""
    return next((given[key] for key in keys if isinstance(given.get(key), str)), "")


def path_in(given: Mapping[str, Any], folder: str) -> str:
    """The file that a tool's input names; empty if it names none."""
    name = text_at(given, "file_path", "notebook_path")
    return os.path.join(folder, name) if name and "\0" not in name else ""


def _change(tool: str, given: Mapping[str, Any], call: str) -> FileChange:
    if tool == "Write":
        return FileChange(call, text_at(given, "content"))
    edits = given.get("edits")
    several = edits if isinstance(edits, list) else []
    first, *further = (
        (text_at(edit, "old_string"), text_at(edit, "new_string", "new_source"))
        for edit in [one for one in several if isinstance(one, Mapping)] or [given]
    )
    everywhere = given.get("replace_all") is True or given.get("allow_multiple") is True
    return FileChange(call, None, *first, everywhere, tuple(further))


def changes_of(
    tool: str, given: Mapping[str, Any], folder: str, call: str
) -> Iterator[tuple[str, FileChange]]:
    """The files that a call changes, and how. `tool` is in Claude Code's spelling."""
    command = text_at(given, "command").replace("\0", "")
    if tool in EDITORS and (path := path_in(given, folder)):
        yield path, _change(tool, given, call)
    elif tool == PATCH or (tool == "Bash" and PATCH in command):  # a shell can hand it a patch
        for name, change in changes_in(command, call):
            yield os.path.join(folder, name), change


def _new_lines(old: str, new: str) -> list[str]:
    known = set(unix_lines(old).split("\n"))
    return [line for line in unix_lines(new).split("\n") if line not in known]


def _added(path: str, change: FileChange, read: Callable[[str], str]) -> str:
    if change.content is not None:
        return "\n".join(_new_lines(read(path), change.content))
    pieces = ((change.old, change.new), *change.further)
    return "\n".join(line for old, new in pieces for line in _new_lines(old, new))


def actions_of(
    name: str,
    given: Mapping[str, Any],
    folder: str,
    call: str = "",
    ending: Ending = Ending.UNKNOWN,
    read: Callable[[str], str] = lambda path: "",
) -> tuple[Action, ...]:
    """What a call of the tool `name`, with the input `given`, does when made in `folder`.

    `call` is its id. `read` gives a file's text before the call: lines that a file has already
    are not added by writing it whole.
    """
    tool = tool_name(name)

    def action(kind: ActionKind, text: str = "", path: str = "", start: str = "") -> Action:
        return Action(kind, text, tool, path, start, call, ending=ending)

    edits = tuple(
        action(ActionKind.EDIT, _added(path, change, read), path)
        for path, change in changes_of(tool, given, folder, call)
    )
    if tool == "Bash":
        below = text_at(given, "dir_path")
        start = os.path.join(folder, below) if below else folder
        return (action(ActionKind.COMMAND, text_at(given, "command"), start=start), *edits)
    if tool == "Read" and (path := path_in(given, folder)):
        return (action(ActionKind.READ, path=path),)
    return edits or (action(ActionKind.TOOL, json.dumps(given, ensure_ascii=False)),)
