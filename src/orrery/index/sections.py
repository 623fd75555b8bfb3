"""Cut a file that holds many facts (lessons, a dated log, MEMORY.md) into one piece for each."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from orrery.core.files import digest
from orrery.notes.markdown import MarkdownBlock, blocks
from orrery.notes.note import Note
from orrery.text.sentences import LINE_OR_SENTENCE_GAP

# A note that describes itself claims to have one subject, and is believed for longer.
_LONG = 3_000
_LONG_IF_DESCRIBED = 12_000
_MANY_HEADINGS = 10
_LONG_WITH_MANY_HEADINGS = 1_200
_MANY_ITEMS = 25  # so many are a list of facts, and no longer the steps or details of one
_WHOLE = 1_200  # these three in characters of a section
_USUAL = 600
_LONGEST = 2_000
_MOST_SECTIONS = 8_000
_LABEL = 80
_LONGEST_HEADING = 160
_LONGEST_LEAD_IN = 240
_LISTS = ("bullet_list", "ordered_list", "table")
_DATED_LINE = re.compile(r"\n(?=\W{0,3}\d{4}[-/.年]\d)")


@dataclass(frozen=True)
class Section:
    heading: str  # with the heading above it, if that says more than the file's title
    text: str
    lines: tuple[int, int]  # its first and its last in the file


@dataclass
class _Piece:
    """A stretch of the body."""

    start: int
    end: int
    lead_in: str = ""  # what governs it: "Never run these:", a parent item, a table's header
    goes_on: bool = False
    heading: str = ""
    top: int | None = None  # where its heading begins, if it is all that stands under that


def key_of(section: Section) -> str:
    """Name a section by its content, so that the name stays wherever it moves."""
    return digest(f"{section.heading}\n{section.text}", 12)


def _cut_long(body: str, start: int, end: int) -> Iterator[int]:
    """Where to cut one overlong block: at dated lines, or else between lines or sentences."""
    while end - start > _USUAL:
        limit = min(start + _LONGEST, end)
        gap = _DATED_LINE.search(body, start + 1, start + _USUAL)
        gap = gap or LINE_OR_SENTENCE_GAP.search(body, start + _USUAL // 2, limit)
        start = gap.end() if gap else body.rfind(" ", start + _USUAL, limit) + 1 or limit
        yield start
    yield from (gap.end() for gap in _DATED_LINE.finditer(body, start + 1, end))


def _leads_in(text: str) -> bool:
    """Tell whether a paragraph introduces what follows, as "Steps:" or a bold line does."""
    is_label = len(text) < _LABEL and not text.rstrip("*_").endswith((".", "。", "!", "?"))
    return is_label or text.endswith((":", "："))


def _ending(paragraph: str) -> str:
    """As many of its last sentences as will do for a lead-in."""
    if len(paragraph) <= _LONGEST_LEAD_IN:
        return paragraph
    gap = LINE_OR_SENTENCE_GAP.search(
        paragraph, len(paragraph) - _LONGEST_LEAD_IN, len(paragraph) - 1
    )
    return paragraph[gap.end() :] if gap else f"… {paragraph[-_LONGEST_LEAD_IN:]}"


def _joined(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def _as_meant(block: MarkdownBlock) -> MarkdownBlock:
    """Turn back into a paragraph what Markdown took for a heading because a rule follows it."""
    if block.kind == "heading" and (len(block.title) > _LONGEST_HEADING or "\n" in block.title):
        return MarkdownBlock(block.line, block.end, "paragraph")
    return block


class _Cutter:
    def __init__(self, body: str, first_line: int, whole: int = _WHOLE) -> None:
        self._body = body
        self._first_line = first_line
        self._whole = whole  # what stands under one heading is cut further only beyond this
        self._blocks = [_as_meant(block) for block in blocks(body) if block.kind != "hr"]
        self._offsets = [0, *itertools.accumulate(len(line) + 1 for line in body.split("\n"))]
        self.headings = [block for block in self._blocks if block.kind == "heading"]
        self.longest_list = max((len(block.children) for block in self._blocks), default=0)

    def _span(self, block: MarkdownBlock) -> tuple[int, int]:
        return self._offsets[block.line], min(self._offsets[block.end], len(self._body))

    def _chapters(self) -> Iterator[tuple[list[MarkdownBlock], list[MarkdownBlock]]]:
        """Each run of blocks, with the headings over it. A heading alone is a fact too."""
        above: list[MarkdownBlock] = []
        content: list[MarkdownBlock] = []
        for block in self._blocks:
            if block.kind != "heading":
                content.append(block)
                continue
            if content or (above and block.depth <= above[-1].depth):
                yield above, content or above[-1:]
            above = [*(heading for heading in above if heading.depth < block.depth), block]
            content = []
        if content or above:
            yield above, content or above[-1:]

    def _is_divided(self, block: MarkdownBlock, introduction: str) -> bool:
        start, end = self._span(block)
        if block.kind == "list_item":
            return end - start > _USUAL and len(block.children) > 1
        if block.kind == "bullet_list":
            is_short = end - start <= min(_USUAL, self._whole)
            return not (is_short and introduction and _leads_in(introduction))
        if block.kind == "table":
            return end - start > min(_USUAL, self._whole) and bool(block.children)
        return block.kind == "ordered_list" and len(block.children) >= _MANY_ITEMS

    def _parts(self, piece: _Piece, introduction: str) -> list[_Piece]:
        """Cut up a piece that has grown too long."""
        cuts = [cut for cut in _cut_long(self._body, piece.start, piece.end) if cut < piece.end]
        parts: list[_Piece] = []
        for start, end in itertools.pairwise([piece.start, *cuts, piece.end]):
            lead_in = _joined(piece.lead_in, introduction) if parts else piece.lead_in
            goes_on = end < piece.end and not _DATED_LINE.match(self._body, end - 1)
            parts.append(_Piece(start, end, lead_in, goes_on))
        return parts

    def _facts(self, content: list[MarkdownBlock], lead_in: str = "") -> list[_Piece]:
        """Make a piece of each fact. Code, steps and quotations stay with what introduces them."""
        pieces: list[_Piece] = []
        paragraph, may_join = "", False  # of the block before
        for block in content:
            start, end = self._span(block)
            if self._is_divided(block, paragraph):
                introduction = _ending(paragraph) if block.kind in _LISTS else ""
                if introduction and introduction == self._text_of(pieces[-1]):
                    pieces.pop()  # each item repeats it
                header = self._body[start : self._span(block.children[0])[0]].rstrip()
                pieces += self._facts(block.children, _joined(lead_in, introduction, header))
                paragraph, may_join = "", False
                continue
            stands_alone = block.kind in ("paragraph", "list_item", "tr")
            if may_join and (not stands_alone or (paragraph and _leads_in(paragraph))):
                pieces[-1].end = end
            else:
                pieces.append(_Piece(start, end, lead_in))
            if end - pieces[-1].start > _WHOLE:
                pieces += self._parts(pieces.pop(), _ending(paragraph) if not stands_alone else "")
            paragraph = self._body[start:end].strip() if block.kind == "paragraph" else ""
            may_join = True
        return pieces

    def _text_of(self, piece: _Piece) -> str:
        return self._body[piece.start : piece.end].strip()

    def _pieces(self) -> Iterator[_Piece]:
        has_title = sum(heading.depth == 1 for heading in self.headings) == 1
        for above, content in self._chapters():
            told = [heading for heading in above[:-1] if heading.depth > 1 or not has_title]
            start, end = self._span(content[0])[0], self._span(content[-1])[1]
            pieces = [_Piece(start, end)] if end - start <= self._whole else self._facts(content)
            if above and len(pieces) == 1:
                pieces[0].top = self._span(above[-1])[0]
            for piece in pieces:
                piece.heading = " > ".join(heading.title for heading in (*told[-1:], *above[-1:]))
                yield piece

    def _few_enough(self, pieces: list[_Piece]) -> list[_Piece]:
        """Join short neighbours where there would be too many pieces."""
        if len(pieces) <= _MOST_SECTIONS:
            return pieces
        merged = pieces[:1]
        for piece in pieces[1:]:
            if merged[-1].end - merged[-1].start < len(self._body) // _MOST_SECTIONS:
                merged[-1].end = piece.end
            else:
                merged.append(piece)
        return merged

    def sections(self) -> list[Section]:
        found = []
        line, counted = self._first_line, 0
        for piece in self._few_enough(list(self._pieces())):
            top = piece.start if piece.top is None else piece.top
            line += self._body.count("\n", counted, top)
            counted = top
            own = self._body[piece.start : piece.end].rstrip()
            last = line + self._body.count("\n", top, piece.start) + own.count("\n")
            if own and re.search(r"\w", own + piece.heading):
                text = _joined(piece.lead_in, own.lstrip("\n")) + (" …" if piece.goes_on else "")
                found.append(Section(piece.heading, text, (line, last)))
        return found


def sections_of(note: Note, body: str) -> list[Section]:
    """Cut a note into sections; none if it is better recalled whole."""
    if len(body) > _LONG_IF_DESCRIBED:
        return _Cutter(body, note.first_line).sections()
    if len(body) <= _LONG_WITH_MANY_HEADINGS or note.is_card or note.rule:
        return []
    cutter = _Cutter(body, note.first_line)
    is_long = len(body) > _LONG and not (note.description or note.cues)
    headings = len(cutter.headings) + len(_DATED_LINE.findall(body))
    if is_long or headings >= _MANY_HEADINGS or cutter.longest_list >= _MANY_ITEMS:
        return cutter.sections()
    return []


def facts_of(note: Note, body: str) -> list[Section]:
    """Cut a MEMORY.md into sections: each item is a fact, and a bare heading is none."""
    found = _Cutter(body, note.first_line, whole=0).sections()
    return [section for section in found if not section.text.startswith("#")]
