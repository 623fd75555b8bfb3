"""The files that one call of Codex's `apply_patch` changes."""

import re
from collections.abc import Iterator

from orrery.sharing.guard import FileChange

_FILE = re.compile(
    r"^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): (.+?)[ \t\r]*$", re.M
)


def _side(lines: list[str], marks: str) -> str:
    return "\n".join(line[1:] for line in lines if line[:1] in marks)


def changes_in(patch: str, call: str) -> Iterator[tuple[str, FileChange]]:
    """A deleted file, or one that is moved away, counts as written with nothing."""
    _, *parts = _FILE.split(patch)
    for verb, path, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        hunks = [
            hunk.strip("\n").split("\n") for hunk in re.split(r"(?m)^@@.*$", text) if hunk.strip()
        ]
        edits = [(_side(lines, " -"), _side(lines, " +")) for lines in hunks]
        if verb == "Add File":
            yield path, FileChange(call, _side(text.strip("\n").split("\n"), "+") + "\n")
        elif verb == "Delete File" or not edits:
            yield path, FileChange(call, "")
        else:
            yield path, FileChange(call, None, *edits[0], further=tuple(edits[1:]))
