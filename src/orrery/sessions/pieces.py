"""Cut a message into the pieces that are searched, and spell a piece for the keyword index."""

import re
from collections.abc import Iterator

from orrery.text.scripts import CJK, CJK_CLASS, width
from orrery.text.sentences import CUT_MARKS
from orrery.text.terms import bigrams, normalize

_PIECE_WIDTH = 900  # about what the encoder reads of a text
_BREAKS = ("\n\n", *CUT_MARKS, " ")
_CJK_RUN = re.compile(f"[{CJK_CLASS}]+")


def pieces(text: str) -> Iterator[tuple[int, int]]:
    """Spans that cover the text, each ending at the best break in its second half."""
    length = _PIECE_WIDTH
    if not text.isascii() and CJK.search(text):
        length = int(length * len(text) / width(text))
    start = 0
    while len(text) - start > length:
        cuts = (text.rfind(mark, start + length // 2, start + length) + 1 for mark in _BREAKS)
        end = next(filter(None, cuts), start + length)
        yield start, end
        start = end
    yield start, len(text)


def searchable(text: str) -> str:
    """FTS5 splits and stems words itself, but would take a run of CJK for one word."""
    if text.isascii() or not CJK.search(text):
        return text
    return _CJK_RUN.sub(lambda run: f" {' '.join(bigrams(run[0]))} ", normalize(text))
