"""Cut text into sentences, and into the passages that are embedded."""

from collections.abc import Iterator

from orrery.core.patterns import lazy_pattern
from orrery.text.scripts import width

Span = tuple[int, int]

_AFTER_STOP = r"(?<=[.!?])"
_AFTER_WIDE_STOP = r"(?<=[。！？])"  # no space follows one
_NEW_BLOCK = r"\n\s*\n|\n(?=[ \t]*(?:[-*#|]|\d+\.))"
_GAP = rf"{_AFTER_STOP}\s+|{_AFTER_WIDE_STOP}|{_NEW_BLOCK}"
_QUOTATION = r'"[^"\n]{0,600}"|“[^“”\n]*”|「[^「」\n]*」|`[^`\n]*`'
_ABBREVIATION = r"\b(?:e\.g|i\.e|vs|cf|etc|approx|Dr|Mrs?|Ms|Prof)\.[ \n]"

_ANY_GAP = lazy_pattern(f"(?P<gap>{_GAP})")
_GAP_OUTSIDE_QUOTES = lazy_pattern(f"(?P<gap>{_GAP})|{_QUOTATION}|{_ABBREVIATION}")
# Where a text that is too long may be cut: as a pattern, and as marks to look back for.
CUT_MARKS = ("\n", ". ", "。")
LINE_OR_SENTENCE_GAP = lazy_pattern(rf"\n|{_AFTER_STOP} +|{_AFTER_WIDE_STOP}")
QUESTION = lazy_pattern(
    r"[?？]\W*$|(?:[吗嗎呢]|[すの]か|っけ|나요|까요?)[。.]?$"
)  # of one sentence
_CODE_OR_EMPHASIS = lazy_pattern(r"`[^`\n]*`|[*_]+")

_WIDTH = 160
_OVERRUN = 1.2  # a sentence this much too long is still better whole


def sentence_spans(text: str, *, whole_quotes: bool = False) -> Iterator[Span]:
    """Yield where each sentence lies. A blank line or a list item ends one too.

    With `whole_quotes`, a stop in a quotation, a code span or an abbreviation ends nothing.
    """
    start = 0
    for match in (_GAP_OUTSIDE_QUOTES if whole_quotes else _ANY_GAP).finditer(text):
        if match["gap"] is not None:
            if text[start : match.start()].strip():
                yield start, match.start()
            start = match.end()
    if text[start:].strip():
        yield start, len(text)


def sentences(text: str) -> list[str]:
    """Return the sentences of a text. A quotation or a code span is never cut."""
    return [text[start:end].strip() for start, end in sentence_spans(text, whole_quotes=True)]


def has_question(text: str) -> bool:
    """Tell whether any line or sentence of some Markdown asks something, outside a quotation."""
    lines = _CODE_OR_EMPHASIS.sub("", text).splitlines()
    return any(QUESTION.search(sentence) for line in lines for sentence in sentences(line))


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
    """Cut a text into spans of a sentence or two, each of which gets its own vectors."""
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
