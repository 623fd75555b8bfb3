"""Cut a note into pieces small enough for one vector each."""

import re
from collections.abc import Iterator

from orrery.text.scripts import CJK

_WIDTH = 500  # in Latin characters; a CJK character says about twice as much
_CJK_EXTRA = 500 / 240 - 1
PASSAGE_LIMIT = 200
_BREAKS = (r"(?<=\n\n)", r"(?<=\n)", r"(?<=[.!?;] )|(?<=[。！？；])", r"(?<= )")


def width(text: str) -> float:
    return len(text) if text.isascii() else len(text) + _CJK_EXTRA * len(CJK.findall(text))


def _pieces(text: str, level: int = 0) -> Iterator[str]:
    """Cut at the strongest kind of break that makes the pieces fit."""
    if width(text) <= _WIDTH:
        yield text
    elif level == len(_BREAKS):
        yield from (text[at : at + 240] for at in range(0, len(text), 240))
    else:
        for part in re.split(_BREAKS[level], text):
            yield from _pieces(part, level + 1)


def passages(body: str) -> list[str]:
    found, current, used = [], "", 0.0
    for piece in _pieces(body[: PASSAGE_LIMIT * _WIDTH]):
        size = width(piece)
        if used + size > _WIDTH and current.strip():
            found.append(current.strip("\n").rstrip())
            current, used = "", 0.0
        current, used = current + piece, used + size
    if current.strip():
        found.append(current.strip("\n").rstrip())
    return found[:PASSAGE_LIMIT]
