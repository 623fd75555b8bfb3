"""Find a quoted direction in an instruction file, wherever in it the lines have moved.

Standard library only, Python 3.9: a hook checks quotations when no resident answers.
"""

from __future__ import annotations

import bisect
import functools
import os
import re
import stat
from collections.abc import Iterable

_SIZE_LIMIT = 500_000
# The client drops a comment that has lines of its own, and keeps one within a line.
_COMMENT = re.compile(r"^[ \t]*<!--(?:(?!<!--).)*?-->", re.MULTILINE | re.DOTALL)
_LIST_MARK = re.compile(r"^(?:(?:[-*+>]|\d{1,3}[.)]) )+")


def wording(lines: Iterable[str]) -> str:
    """Join lines without their indentation, bullets and numbers, which change as they move."""
    return " ".join(filter(None, (_LIST_MARK.sub("", " ".join(line.split())) for line in lines)))


class Quotable:
    """A file's lines as a client gives them to its model."""

    def __init__(self, text: str) -> None:
        visible = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
        self.lines = visible.split("\n")
        self._wording = " "  # of all lines, each followed by a blank
        self._starts = []  # of each line in that
        for line in self.lines:
            self._starts.append(len(self._wording))
            if words := wording([line]):
                self._wording += f"{words} "
        self._bounds = {*self._starts, len(self._wording)}
        self._answers: dict[str, bool] = {}

    def _offsets(self, words: str) -> list[int]:
        found, offset = [], self._wording.find(words)
        while words and offset >= 0:
            found.append(offset)
            offset = self._wording.find(words, offset + 1)
        return found

    def places_of(self, words: str) -> list[tuple[int, int]]:
        """Return the first and last line, from 1, of each place where the words stand."""
        return [
            (bisect.bisect(self._starts, at), bisect.bisect(self._starts, at + len(words) - 1))
            for at in self._offsets(words)
        ]

    def has_lines(self, words: str) -> bool:
        """Tell whether some lines say exactly this. One that has gained a clause does not."""
        if words not in self._answers:
            spans = ({at, at + len(words) + 1} for at in self._offsets(words))
            self._answers[words] = any(span <= self._bounds for span in spans)
        return self._answers[words]


@functools.lru_cache(maxsize=256)
def _read(path: str, _stamp: tuple[int, int, int]) -> Quotable:
    with open(path, encoding="utf-8-sig", errors="replace") as stream:  # as the clients read it
        return Quotable(stream.read(_SIZE_LIMIT).replace("\0", ""))


def read_quotable(path: str | os.PathLike[str]) -> Quotable:
    """Read a file, again only once it has changed. What is no readable file has no lines."""
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            return _read(os.fspath(path), (status.st_ctime_ns, status.st_size, status.st_ino))
    except (OSError, ValueError):
        pass
    return Quotable("")
