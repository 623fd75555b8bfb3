"""Render a Recall as the block that is injected. Every hook comes through `render`."""

import dataclasses
import re
from dataclasses import dataclass

from orrery.core.printing import indent, one_line, printable
from orrery.core.settings import Settings
from orrery.formatter import past
from orrery.formatter.reason import reason_line
from orrery.notes.note import headline
from orrery.recall_core.result import SLOTS, Hit, Obstacle, Recall
from orrery.sessions.records import Excerpt, local_time
from orrery.text.sentences import CUT_MARKS

_OPENING = "<orrery-recall>"
_PREAMBLE = (
    "Notes from earlier work. They may be out of date, and the user's prompt "
    "comes first. Name a note when you rely on it."
)
_ABOUT_UPDATES = "If the user contradicts a note, stage an update."
_ABOUT_LEADS = "A lead may be unrelated: open it only if it fits."
_CLOSING = "</orrery-recall>"
_HEADINGS = {
    "whisper": "dormant",
    "associations": "associations (leads, for you to judge)",
}
_TAG = re.compile(r"<(?=\s*/?\s*(?:orrery|system)[-_])", re.IGNORECASE)
_IN_LIST = re.compile(r"[-*+] |\d+[.)] |\s|$")
_SHORT_NOTE, _PASSAGE, _LEAD_IN = 700, 600, 120
_MATCHED_PASSAGE, _LEAST_PASSAGE = 200, 60  # the second only for a best note in a tiny block
_MOST_LEADS = 2
_EXCERPT_ROOMS = (700, 450, 250, 100)
_HANDOVER_ROOMS = (1_400, 1_000, *_EXCERPT_ROOMS)  # for one that comes alone


@dataclass(frozen=True)
class Block:
    text: str
    recall: Recall  # what is really in the text; notes that did not fit are among its misses


@dataclass(frozen=True)
class Budget:
    """In characters."""

    block: int
    whole_note: int = _SHORT_NOTE
    passage: int = _PASSAGE  # of a note that is longer than that


def size(text: str) -> int:
    """In UTF-16 units, as the client counts."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def defused(text: str) -> str:
    """Text that can neither close our envelope nor open one of the client's."""
    return _TAG.sub("&lt;", text)


def _name(hit: Hit) -> str:
    return re.sub(r"[\[\],=]", "_", one_line(hit.note.name, 80))


def _path(hit: Hit) -> str:
    return printable(" ".join(hit.note.path.splitlines()))


def _one_for_each_file(hits: list[Hit]) -> list[Hit]:
    return list({hit.note.path: hit for hit in hits}.values())


def place(hit: Hit) -> str:
    """Where in its file a section is; empty for a whole note."""
    if not hit.section:
        return ""
    heading, line = one_line(hit.section.heading, 120), f"line {hit.section.line}"
    return f"{heading} ({line})" if heading else line


def gist(hit: Hit, limit: int) -> str:
    """What a note or a section says, in one line."""
    if hit.section:
        said = hit.body.rpartition("\n")[2] if hit.body.startswith("|") else hit.body  # a table row
        return f"{place(hit)}: {one_line(said, limit // 2 + 20)}"
    return one_line(hit.note.description or headline(hit.body), limit)


def _list_opening(body: str, start: int) -> str:
    """If `start` lies within a list, a line such as "Never run these:" that opens it."""
    line_start = body.rfind("\n", 0, start + 1) + 1
    above = reversed(body[:line_start].split("\n"))
    opening = next((line for line in above if not _IN_LIST.match(line)), "")
    if not _IN_LIST.match(body, line_start) or not opening.rstrip(" *").endswith((":", "：")):
        return ""
    return f"{opening[-_LEAD_IN:]}\n"


def excerpt(hit: Hit, limit: int, passage: int = _PASSAGE) -> str:
    """A short note whole; of a long one, the best passage and what follows it."""
    body = hit.body
    if len(body) <= limit:
        return body
    limit = min(limit, passage)
    start = max(min(hit.focus, len(body) - limit), 0)
    paragraph = body.rfind("\n\n", 0, start + 2) + 1
    if start - paragraph <= _LEAD_IN and hit.focus - paragraph < limit // 2:
        start = paragraph
    elif start < hit.focus:
        start = body.find("\n", start, hit.focus) + 1 or hit.focus
    text = body[start : start + limit]
    if start + limit < len(body):
        cut = max(text.rfind(mark) for mark in CUT_MARKS)
        text = text[: cut + 1 if cut > limit * 0.6 else None].rstrip() + " …"
    return (f"{_list_opening(body, start)}… " if start else "") + text.lstrip("\n")


class _Layout:
    def __init__(
        self, recall: Recall, settings: Settings, budget: Budget, *, pointers: bool, is_first: bool
    ) -> None:
        self.recall = recall
        self.settings = settings
        self.budget = budget
        self.pointers = pointers
        self.is_first = is_first  # in its context window
        self.entries: dict[str, list[Hit]] = {slot: [] for slot in (*SLOTS, "leads")}
        self.room: dict[int, int] = {}  # characters of its body that each row may show
        self.past: list[tuple[Excerpt, str]] = []
        self._rendered: dict[tuple[str, int, int], str] = {}

    def _facts(self, slot: str, hit: Hit) -> tuple[list[str], list[str]]:
        """The lines before the note's text, and those after it."""
        why, label = hit.breakdown, hit.note.provenance.label
        before = [f"source: {one_line(label, 60)}"] if label else []
        if hit.section and not self.pointers and slot != "associations":
            before.insert(0, f"section: {place(hit)}")
        if hit.shelf != "project" or self.recall.name_shelves:
            before.append(f"shelf: {hit.shelf}")
        if slot == "whisper":
            before.append(f"dormant: {why.dormant_days} days")
        if slot == "associations":
            card = one_line(why.via_entity or "", 60)
            before.insert(0, f"via_entity={card} spread_score={why.spread_score or 0:.2f}")
        after = [f"warning: {one_line(warning, 160)}" for warning in hit.warnings]
        if hit.breach:
            after.append(f"broken by: {hit.breach}")
        after.append(f"file: {_path(hit)}")
        if self.settings.expose_reason:
            after.append(reason_line(why, self.settings))
        return before, after

    def _entry(self, slot: str, hit: Hit) -> str:
        if slot == "leads":
            return f"- [{_name(hit)}] {gist(hit, 120)} — {_path(hit)}"
        brief = self.pointers or slot == "associations"
        room = self.room.get(hit.row, 0)
        summary = hit.note.description or ("" if room else headline(hit.body))
        if room >= len(hit.body) and summary and summary in hit.body:
            summary = ""  # the text that follows says it again
        before, after = self._facts(slot, hit)
        if brief:
            return " | ".join([f"- [{_name(hit)}] {gist(hit, 100)}".rstrip(), *before, *after])
        title = f"- [{_name(hit)}] {one_line(summary, 180)}".rstrip()
        text = re.sub(r"\n\s*\n", "\n", excerpt(hit, room, self.budget.passage)) if room else ""
        lines = [indent("\n".join(before), "  "), indent(text, "  > ")]
        return "\n".join(filter(None, [title, *lines, indent("\n".join(after), "  ")]))

    def _known_entry(self, slot: str, hit: Hit) -> str:
        """The block is measured after every change, which leaves most entries as they were."""
        key = slot, hit.row, self.room.get(hit.row, 0)
        if key not in self._rendered:
            self._rendered[key] = self._entry(slot, hit)
        return self._rendered[key]

    def text(self) -> str:
        lines = []
        for slot, hits in self.entries.items():
            if hits:
                lines.append(f"▼ {_HEADINGS.get(slot, slot)}")
                lines += [self._known_entry(slot, hit) for hit in hits]
        if self.past:
            lines += [f"▼ {past.HEADING}", *(entry for _, entry in self.past)]
        if self.recall.changes:
            lines += ["▼ changed", *(f"- {one_line(c, 400)}" for c in self.recall.changes[:3])]
        if not lines:
            return ""
        ids = {
            slot: ",".join(_name(hit).replace(" ", "-") for hit in _one_for_each_file(hits))
            for slot, hits in self.entries.items()
        }
        lines.append("ids: direct={direct} lensing={lensing} dormant={whisper}".format(**ids))
        opening = [_OPENING, _PREAMBLE] if self.is_first else [_OPENING]
        if self.is_first and self.settings.capture_enabled:
            opening[-1] += f" {_ABOUT_UPDATES}"
        if self.entries["leads"]:
            opening.append(_ABOUT_LEADS)
        return "\n".join([*opening, defused("\n".join(lines)), _CLOSING])

    def spare(self) -> int:
        return self.budget.block - size(self.text())

    def add(self, slot: str, hit: Hit, room: int = 0) -> bool:
        """With `room` characters of its text, or not at all."""
        self.entries[slot].append(hit)
        self.room[hit.row] = 0 if self.pointers else room
        if self.spare() < 0:
            self.entries[slot].pop()
            return False
        return True

    def add_excerpt(self, excerpt: Excerpt) -> None:
        is_whole_answer = excerpt.is_handover and len(self.recall.past) == 1
        rooms = _HANDOVER_ROOMS if is_whole_answer else _EXCERPT_ROOMS
        for room in rooms[-2:] if self.pointers else rooms:
            self.past.append((excerpt, past.entry(excerpt, room)))
            if self.spare() >= 0:
                return
            self.past.pop()

    def grow(self, hit: Hit, most: int) -> None:
        """Show as much more of its text as fits."""
        if self.pointers:
            return
        least = self.room[hit.row]
        self.room[hit.row] = min(most, least + self.spare() + _LEAD_IN)
        while self.room[hit.row] > least and (over := -self.spare()) > 0:
            self.room[hit.row] = min(self.room[hit.row], len(hit.body)) - over - 10
        self.room[hit.row] = max(self.room[hit.row], least)

    def fill(self) -> None:
        """The best note gets its room first. No other entry comes without its matched passage."""
        recall, whole = self.recall, self.budget.whole_note
        for hit in recall.direct[:1]:
            if self.add("direct", hit, _MATCHED_PASSAGE) or self.add("direct", hit, _LEAST_PASSAGE):
                self.grow(hit, min(whole, _SHORT_NOTE))
        crowded_out = [
            hit for hit in recall.direct[1:] if not self.add("direct", hit, _MATCHED_PASSAGE)
        ]
        for said in recall.past:
            self.add_excerpt(said)
        for hit in recall.lensing:
            self.add("lensing", hit, _MATCHED_PASSAGE)
        for hit in recall.associations:
            self.add("associations", hit)
        for hit in (crowded_out + recall.leads)[:_MOST_LEADS]:
            self.add("leads", hit)
        for hit in self.entries["direct"] + self.entries["lensing"]:
            self.grow(hit, whole)
        if self.entries["direct"]:
            for hit in recall.whisper:  # last, so that it takes no room from the others
                self.add("whisper", hit)


def render(
    recall: Recall, settings: Settings, spent: int = 0, budget: Budget | None = None
) -> Block:
    """`spent` is what this context window has already been given, in characters."""
    pointers = budget is None and spent >= settings.window_characters
    layout = _Layout(
        recall,
        settings,
        budget or Budget(settings.block_characters),
        pointers=pointers,
        is_first=not spent,
    )
    if not (recall.hits() or recall.leads or recall.past or recall.changes):
        return Block("", recall)
    layout.fill()
    entries = layout.entries
    kept = {hit.row for hits in entries.values() for hit in hits}
    cut = [(hit, Obstacle.BUDGET) for hit in recall.hits() + recall.leads if hit.row not in kept]
    fitted = dataclasses.replace(
        recall,
        direct=entries["direct"],
        lensing=entries["lensing"],
        whisper=entries["whisper"],
        associations=entries["associations"],
        leads=entries["leads"],
        past=[said for said, _ in layout.past],
        misses=[*cut, *recall.misses],
    )
    return Block(layout.text(), fitted)


def summary(recall: Recall) -> str:
    """The one line that the user sees."""
    names = [one_line(hit.note.name, 40) for hit in _one_for_each_file(recall.hits())]
    shown = names[:3]
    if len(names) > 3:
        shown[-1] += f" +{len(names) - 3}"
    shown += [f"your session of {local_time(said.message.at)}" for said in recall.past]
    return f"Orrery recalled {', '.join(shown)}" if shown else ""
