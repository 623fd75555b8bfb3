"""A note's line in MEMORY.md, the list that the client loads into every session."""

import difflib
import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, unquote

from orrery.core.decoding import decode
from orrery.core.errors import OrreryError
from orrery.core.printing import one_line
from orrery.core.scope import INDEX_FILE
from orrery.notes.document import newline_of
from orrery.notes.header import lines_of
from orrery.notes.revisions import Revisions, text_of
from orrery.notes.writing import open_for_change

Label = tuple[str, str]  # a note's name and description

LINE_LIMIT = 200
CHARACTER_LIMIT = 25_000
_VERSIONS_COMPARED = 200
_TARGET = re.compile(r"\]\(<?(?:\./)?([^)>\n]+)>?\)")


_POINTER = re.compile(
    r"\s*+(?:[-*+]|\d+\.)?[\s*`]*+(?:\[\[[^\]\n]*\]\]|\[[^\]\n]*\]\([^):\n]*\.md\b[^)\n]*\)|[\w./-]+\.md\b)"
    r"[\s*`]*+(?:[—–:：(（|-]|$)",
    re.IGNORECASE,
)


def loaded_lines(text: str) -> int:
    """How many whole lines of this list the client loads. It counts in UTF-16 units."""
    loaded = units = 0
    for line in lines_of(text[: CHARACTER_LIMIT + 1])[:LINE_LIMIT]:
        units += len(line.encode("utf-16-le", "surrogatepass")) // 2
        if units > CHARACTER_LIMIT:
            break
        loaded += 1
    return loaded


def without_pointers(body: str) -> str:
    """The facts that a list holds itself: a line that lists a note is left empty."""
    return "\n".join("" if _POINTER.match(line) else line for line in body.split("\n"))


def _targets(text: str) -> set[str]:
    return set(map(unquote, _TARGET.findall(text)))


def is_line_for(line: str, relative: str) -> bool:
    """Tell whether a line links to the note at `relative`, and to no other."""
    return _targets(line) == {relative}


def _line(relative: str, name: str, description: str) -> str:
    title = one_line(name, 80).replace("[", "(").replace("]", ")")
    target = re.sub(r"[\s()%<>]", lambda match: quote(match[0]), relative)
    summary = one_line(description, 150).replace("](", "] (")
    return f"- [{title}]({target})" + (f" — {summary}" if summary else "")


class _FullError(Exception):
    """The client would not load a further line."""


def _appended(lines: list[str], relative: str, label: Label) -> list[str]:
    text = "".join(lines)
    if relative in _targets(text):
        return lines
    newline = newline_of(text)
    gap = newline if text and not text.endswith("\n") else ""
    text += gap + _line(relative, *label) + newline
    if loaded_lines(text) < len(lines_of(text)):
        raise _FullError
    return lines_of(text)


def _edit(
    home: Path, revisions: Revisions, root: Path, change: Callable[[list[str]], list[str]]
) -> str:
    """Change the list's lines. Returns what the user should be told, if anything."""
    if os.path.lexists(root / INDEX_FILE) and not os.path.isfile(root / INDEX_FILE):
        return f"{INDEX_FILE} was left alone: it is not a regular file."
    with open_for_change(home, revisions, root / INDEX_FILE) as file:
        try:
            saved = decode(file.data or b"")
            text = "".join(change(lines_of(saved.text)))
        except OrreryError as error:
            return f"{INDEX_FILE} was left alone: it is {error}."
        except _FullError:
            return (
                f"{INDEX_FILE} is at the client's limit ({LINE_LIMIT} lines or "
                f"{CHARACTER_LIMIT:,} characters), so the note has no line there. "
                "Orrery recalls it all the same."
            )
        if text != saved.text:
            file.write(saved.encode(text))
    return ""


def set_line(home: Path, revisions: Revisions, root: Path, path: Path, label: Label | None) -> str:
    """Add or replace a note's line, or remove it for None. Returns any remark for the user."""
    relative = path.relative_to(root).as_posix()

    def change(lines: list[str]) -> list[str]:
        if label is None:
            return [line for line in lines if not is_line_for(line, relative)]
        own = next((i for i, line in enumerate(lines) if is_line_for(line, relative)), None)
        if own is None:
            return _appended(lines, relative, label)
        lines[own] = _line(relative, *label) + lines[own][len(lines[own].rstrip("\r\n")) :]
        return lines

    return _edit(home, revisions, root, change)


def relabel(
    home: Path, revisions: Revisions, root: Path, path: Path, old: Label, new: Label
) -> None:
    """Reword a note's line if it is the one made from `old`. Somebody's own words stay."""
    before, after = (_line(path.relative_to(root).as_posix(), *label) for label in (old, new))

    def change(lines: list[str]) -> list[str]:
        return [
            line.replace(before, after) if line.rstrip("\r\n") == before else line for line in lines
        ]

    _edit(home, revisions, root, change)


def _version_with_line(
    revisions: Revisions, root: Path, relative: str, present: set[str]
) -> list[str]:
    """Return an earlier version of the list with the note's last line; empty if it never had one.

    It is the one most like the `present` lines, so that neighbours return in any order.
    """
    history = reversed(revisions.history(str(root / INDEX_FILE)))
    versions = (lines_of(text_of(revisions.read(one.revision))) for one in history)
    for last in versions:
        if own := {line for line in last if is_line_for(line, relative)}:
            earlier = itertools.takewhile(own.issubset, versions)
            candidates = [last, *itertools.islice(earlier, _VERSIONS_COMPARED)]
            return max(candidates, key=lambda lines: len(present.intersection(lines)))
    return []


def restore_line(
    home: Path, revisions: Revisions, root: Path, path: Path, label: Label | None
) -> str:
    """Bring a note's line back as it was, in its place. If it never had one, `label` makes one."""
    relative = path.relative_to(root).as_posix()

    def change(lines: list[str]) -> list[str]:
        if any(is_line_for(line, relative) for line in lines):
            return lines
        old = _version_with_line(revisions, root, relative, set(lines))
        if not old:
            return _appended(lines, relative, label) if label else lines
        merged = []
        for _, start, end, first, last in difflib.SequenceMatcher(None, old, lines).get_opcodes():
            merged += [line for line in old[start:end] if is_line_for(line, relative)]
            merged += lines[first:last]
        newline = newline_of("".join(old))
        return [line if line.endswith("\n") else line + newline for line in merged[:-1]] + merged[
            -1:
        ]

    return _edit(home, revisions, root, change)
