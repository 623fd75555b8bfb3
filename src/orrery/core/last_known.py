"""The `ask` and `deny` rules last known in a project, for when a call cannot be judged.

Standard library only, Python 3.9: a hook reads these when no resident answers.
"""

from __future__ import annotations

import contextlib
import fnmatch
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from orrery.core.files import digest, write_atomic
from orrery.core.paths import home_folder
from orrery.core.printing import one_line
from orrery.core.quoting import read_quotable

_USER_SHELF = "user"
_PATCHED_FILE = re.compile(r"^[ \t]*\*\*\* (?:\w+ File|Move to): (.+)$", re.MULTILINE)


class KnownRule(NamedTuple):
    name: str
    path: str
    programs: list[str]
    globs: list[list[str]]  # of each, its literal pieces in lower case
    tools: Sequence[str] = ()  # globs in lower case, with `_` for a hyphen or a dot
    quoted: Sequence[str] = ()  # the instruction file that it rests on, and its words there

    def has_stopped(self) -> bool:
        return bool(self.quoted) and not read_quotable(self.quoted[0]).has_lines(self.quoted[1])

    def is_named_in(self, command: str) -> bool:
        text = command.lower()
        for program in self.programs:
            if re.search(rf"(?<![\w.-]){re.escape(program.lower())}(?![a-z_])", text):
                return True
        for pieces in filter(None, self.globs):
            top_folder = rf"(?<![\w.-]){re.escape(pieces[0])}/?(?![\w./-])"
            if max(pieces, key=len) in text or re.search(top_folder, text):
                return True
        return os.path.basename(self.path) in command

    def covers_tool(self, tool: str) -> bool:
        name = re.sub(r"[-. ]", "_", tool.lower())
        return bool(name) and any(fnmatch.fnmatchcase(name, glob) for glob in self.tools)

    def may_cover(self, path: str) -> bool:
        has_pieces = (all(piece in path.lower() for piece in pieces) for pieces in self.globs)
        return any(has_pieces) or os.path.realpath(path.replace("\0", "")) == self.path


def _file(env: Mapping[str, str], key: str) -> Path:
    return home_folder(env) / "enforcing" / key


def _read(file: Path) -> tuple[list[KnownRule], bool]:
    """The rules in a file, and whether those of the user shelf count beside them."""
    try:
        known = json.loads(file.read_bytes())
        return [KnownRule(*rule) for rule in known["rules"]], known["with_user_shelf"]
    except (OSError, ValueError, LookupError, TypeError):
        return [], True


def _write(file: Path, rules: list[KnownRule], *, with_user_shelf: bool) -> None:
    if not file.exists() or _read(file) != (rules, with_user_shelf):
        with contextlib.suppress(OSError):
            content = {"rules": rules, "with_user_shelf": with_user_shelf}
            write_atomic(file, json.dumps(content).encode())


def remember(
    env: Mapping[str, str], worktree: Path, own: list[KnownRule], users: list[KnownRule] | None
) -> None:
    """Keep a project's rules and, unless `users` is None, those that count in every project."""
    _write(_file(env, digest(str(worktree))), own, with_user_shelf=users is not None)
    if users is not None:
        _write(_file(env, _USER_SHELF), users, with_user_shelf=True)


def watch_actions(env: Mapping[str, str], worktree: Path, *, wanted: bool) -> None:
    """Switch the hooks on other tools, and on the end of each call, on or off for this home.

    `hooks/run` starts Python for those only while some checkout has a file in `watching/`.
    """
    marker = home_folder(env) / "watching" / digest(str(worktree))
    with contextlib.suppress(OSError):
        if not wanted:
            marker.unlink(missing_ok=True)
        elif not marker.exists():
            write_atomic(marker, os.fsencode(worktree))
        for other in marker.parent.iterdir():
            if not os.path.exists(other.read_bytes()):  # its checkout is gone
                other.unlink()


def known_rules(env: Mapping[str, str], folder: str | Path) -> list[KnownRule]:
    start = Path(os.path.realpath(folder))
    worktree = next((up for up in (start, *start.parents) if os.path.exists(up / ".git")), start)
    rules, with_user_shelf = _read(_file(env, digest(str(worktree))))
    rules += _read(_file(env, _USER_SHELF))[0] if with_user_shelf else []
    return [rule for rule in rules if not rule.has_stopped()]


def question_about(
    rules: Iterable[KnownRule], command: str = "", path: str = "", tool: str = ""
) -> str:
    """What to ask the user about a command or an edit; empty if it names none of the rules."""
    paths = [path] if path else []
    if command.lstrip().startswith("*** Begin Patch"):  # its lines are no command
        command, paths = "", _PATCHED_FILE.findall(command)
    names = [
        f"“{one_line(rule.name, 80)}”"
        for rule in rules
        if (command and rule.is_named_in(command))
        or any(map(rule.may_cover, paths))
        or rule.covers_tool(tool)
    ]
    if not names:
        return ""
    return f"Orrery could not check this call, and your rule {', '.join(names[:3])} may cover it."
