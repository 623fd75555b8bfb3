"""A note's line in MEMORY.md, the list that the client loads into every session."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from orrery.core.decoding import decode
from orrery.core.errors import OrreryError
from orrery.core.printing import one_line
from orrery.core.scope import INDEX_FILE
from orrery.notes.document import newline_of
from orrery.notes.header import lines_of
from orrery.notes.revisions import Revisions
from orrery.notes.writing import open_for_change

LINE_LIMIT = 200
CHARACTER_LIMIT = 25_000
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


def set_line(
    home: Path, revisions: Revisions, root: Path, path: Path, label: tuple[str, str] | None
) -> str:
    """Add or replace the line with `label` (name, description), or remove it for None.

    Returns what the user should be told, if anything.
    """
    relative = path.relative_to(root).as_posix()
    if os.path.lexists(root / INDEX_FILE) and not os.path.isfile(root / INDEX_FILE):
        return f"{INDEX_FILE} was left alone: it is not a regular file."
    with open_for_change(home, revisions, root / INDEX_FILE) as file:
        try:
            saved = decode(file.data or b"")
        except OrreryError as error:
            return f"{INDEX_FILE} was left alone: it is {error}."
        lines, newline = lines_of(saved.text), newline_of(saved.text)
        own = next((i for i, line in enumerate(lines) if is_line_for(line, relative)), None)
        if label is None:
            lines = [line for line in lines if not is_line_for(line, relative)]
        elif own is not None:
            lines[own] = _line(relative, *label) + lines[own][len(lines[own].rstrip("\r\n")) :]
        elif relative not in _targets(saved.text):
            gap = newline if lines and not lines[-1].endswith("\n") else ""
            lines.append(gap + _line(relative, *label) + newline)
            if loaded_lines("".join(lines)) < len(lines_of("".join(lines))):
                return (
                    f"{INDEX_FILE} is at the client's limit ({LINE_LIMIT} lines or "
                    f"{CHARACTER_LIMIT:,} characters), so the note has no line there. "
                    "Orrery recalls it all the same."
                )
        if "".join(lines) != saved.text:
            file.write(saved.encode("".join(lines)))
    return ""
