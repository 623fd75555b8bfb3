"""Cut a file that holds many facts (lessons, a dated log, MEMORY.md) into one piece for each."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from orrery.core.files import digest
from orrery.notes.markdown import Block, blocks
from orrery.notes.note import Note

# A note that describes itself claims to have one subject, and is believed for longer.
_LONG, _LONG_IF_DESCRIBED = 3_000, 12_000
_MANY_HEADINGS, _LONG_WITH_MANY_HEADINGS = 10, 1_200
_WHOLE, _USUAL, _LONGEST = 1_200, 600, 2_000  # characters of a section
_MOST_SECTIONS = 8_000
_LEAD_IN, _LONGEST_HEADING = 80, 160
_DATED_LINE = re.compile(r"\n(?=\W{0,3}\d{4}[-/.年]\d)")
_GAP = re.compile(r"\n|(?<=[.!?]) +|(?<=[。！？])")

Span = tuple[int, int]


@dataclass(frozen=True)
class Section:
    heading: str  # with the heading above it, if that says more than the file's title
    text: str
    lines: Span  # its first and its last in the file, its heading included

    @property
    def key(self) -> str:
        """The same wherever the section moves."""
        return digest(f"{self.heading}\n{self.text}", 12)


def _cut_long(body: str, start: int, end: int) -> Iterator[int]:
    """Where to cut one overlong block: at dated lines, or else between lines or sentences."""
    while end - start > _USUAL:
        limit = min(start + _LONGEST, end)
        gap = _DATED_LINE.search(body, start + 1, start + _USUAL)
        gap = gap or _GAP.search(body, start + _USUAL // 2, limit)
        start = gap.end() if gap else body.rfind(" ", start + _USUAL, limit) + 1 or limit
        yield start
    yield from (gap.end() for gap in _DATED_LINE.finditer(body, start + 1, end))


def _leads_in(text: str) -> bool:
    """Such as "Steps:", or a bold line that stands for a heading."""
    text = text.strip()
    is_label = len(text) < _LEAD_IN and not text.rstrip("*_").endswith((".", "。", "!", "?"))
    return is_label or text.endswith((":", "："))


def _as_meant(block: Block) -> Block:
    """Markdown takes any paragraph for a heading if a rule follows it at once."""
    if block.kind == "heading" and (len(block.title) > _LONGEST_HEADING or "\n" in block.title):
        return Block(block.line, block.end, "paragraph")
    return block


class _Cutter:
    def __init__(self, body: str, first_line: int) -> None:
        self.body = body
        self.first_line = first_line
        self.blocks = list(map(_as_meant, blocks(body)))
        self.headings = [block for block in self.blocks if block.kind == "heading"]
        self._offsets = [0, *itertools.accumulate(len(line) + 1 for line in body.split("\n"))]

    def _chapters(self) -> Iterator[tuple[list[Block], list[Block]]]:
        """Each run of blocks, with the headings over it. A heading alone is a fact too."""
        above: list[Block] = []
        content: list[Block] = []
        for block in self.blocks:
            if block.kind == "hr":
                continue
            if block.kind != "heading":
                content.append(block)
                continue
            if content or (above and block.depth <= above[-1].depth):
                yield above, content
            above = [*(heading for heading in above if heading.depth < block.depth), block]
            content = []
        yield above, content

    def _facts(self, content: list[Block]) -> list[int]:
        """Where each fact begins. Code, steps and quotations stay with what introduces them."""
        starts: list[int] = []
        is_introduced = False
        for block in content:
            start, end = self._offsets[block.line], self._offsets[block.end]
            if not starts or (block.kind in ("paragraph", "list_item") and not is_introduced):
                starts.append(start)
            if end - starts[-1] > _WHOLE:
                starts += _cut_long(self.body, start, min(end, len(self.body)))
            is_introduced = block.kind == "paragraph" and _leads_in(self.body[start:end])
        return starts

    def cuts(self, whole: int) -> Iterator[tuple[str, int, int, int]]:
        """For each section: its heading, where that begins, and its text's start and end."""
        has_title = sum(heading.depth == 1 for heading in self.headings) == 1
        for above, content in self._chapters():
            told = [heading for heading in above[:-1] if heading.depth > 1 or not has_title]
            title = " > ".join(" ".join(h.title.split()) for h in (*told[-1:], *above[-1:]))
            if not content and not above:
                continue
            said = content or above[-1:]
            start, end = self._offsets[said[0].line], self._offsets[said[-1].end]
            starts = [start] if end - start <= whole else self._facts(said)
            for one, following in itertools.pairwise([*starts, end]):
                top = self._offsets[above[-1].line] if above and len(starts) == 1 else one
                yield title, top, one, following

    def sections(self, whole: int) -> list[Section]:
        cuts = list(self.cuts(whole))
        least = len(self.body) // _MOST_SECTIONS if len(cuts) > _MOST_SECTIONS else 0
        merged: list[tuple[str, int, int, int]] = []
        for cut in cuts:
            if merged and merged[-1][3] - merged[-1][1] < least:
                merged[-1] = (*merged[-1][:3], cut[3])
            else:
                merged.append(cut)
        found = []
        line, counted = self.first_line, 0
        for heading, top, start, end in merged:
            line += self.body.count("\n", counted, top)
            counted = top
            text = self.body[start:end].rstrip()
            last = line + self.body.count("\n", top, start) + text.count("\n")
            text = text.lstrip("\n")
            if text and re.search(r"\w", text + heading):
                found.append(Section(heading, text, (line, last)))
        return found


def sections_of(note: Note, body: str) -> list[Section]:
    """None for a note that is better recalled whole."""
    if len(body) > _LONG_IF_DESCRIBED:
        return _Cutter(body, note.first_line).sections(_WHOLE)
    if len(body) <= _LONG_WITH_MANY_HEADINGS or note.is_card or note.rule:
        return []
    cutter = _Cutter(body, note.first_line)
    is_long = len(body) > _LONG and not (note.description or note.cues)
    if is_long or len(cutter.headings) >= _MANY_HEADINGS:
        return cutter.sections(_WHOLE)
    return []


def facts_of(note: Note, body: str) -> list[Section]:
    """Of a MEMORY.md, where each item is a fact and a bare heading is none."""
    found = _Cutter(body, note.first_line).sections(0)
    return [section for section in found if not section.text.startswith("#")]
