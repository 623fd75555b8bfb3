"""Cut a note into pieces of a sentence or two, each of which gets its own vectors."""

from collections.abc import Iterator

from orrery.text.scripts import width
from orrery.text.sentences import Span, sentence_spans

_WIDTH = 160
_OVERRUN = 1.2  # a sentence this much too long is still better whole


def _pieces(text: str) -> Iterator[tuple[int, int, float]]:
    for start, end in sentence_spans(text):
        size = width(" ".join(text[start:end].split()))
        if size <= _WIDTH * _OVERRUN:
            yield start, end, size
            continue
        step = int(_WIDTH * (end - start) / size)
        for at in range(start, end, step):
            stop = min(at + step, end)
            yield at, stop, size * (stop - at) / (end - start)


def passages(text: str) -> list[Span]:
    found: list[Span] = []
    used = float(_WIDTH)
    for start, end, size in _pieces(text):
        if used + size > _WIDTH:
            found.append((start, end))
            used = size
        else:
            found[-1] = (found[-1][0], end)
            used += size + 1
    return found
