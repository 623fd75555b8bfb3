"""Render a Recall as the block that is injected. Every hook comes through `render`."""

import dataclasses
import re
from dataclasses import dataclass

from orrery.core.printing import indent, one_line, printable
from orrery.core.settings import Settings
from orrery.formatter.reason import reason_line
from orrery.notes.note import headline
from orrery.recall_core.result import SLOTS, Hit, Obstacle, Recall

_OPENING = (
    "<orrery-recall>\nNotes from earlier work. They may be out of date, and the user's prompt "
    "comes first. Name a note when you rely on it."
)
_CLOSING = "</orrery-recall>"
_HEADINGS = {"whisper": "dormant", "associations": "associations (leads, for you to judge)"}
_TAG = re.compile(r"<(?=\s*/?\s*(?:orrery|system)[-_])", re.IGNORECASE)
_SHORT_NOTE, _PASSAGE, _LEAST_PASSAGE, _LEAD_IN = 700, 450, 100, 120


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
        cut = max(text.rfind(mark) for mark in ("\n", ". ", "。"))
        text = text[: cut + 1 if cut > limit * 0.6 else None].rstrip() + " …"
    return ("… " if start else "") + text.lstrip("\n")


class _Layout:
    def __init__(
        self, recall: Recall, settings: Settings, budget: Budget, *, pointers: bool
    ) -> None:
        self.recall = recall
        self.settings = settings
        self.budget = budget
        self.pointers = pointers
        self.entries: dict[str, list[Hit]] = {slot: [] for slot in SLOTS}
        self.room: dict[int, int] = {}  # characters of its body that each row may show

    def _facts(self, slot: str, hit: Hit) -> tuple[list[str], list[str]]:
        """The lines before the note's text, and those after it."""
        why, label = hit.breakdown, hit.note.provenance.label
        before = [f"source: {one_line(label, 60)}"] if label else []
        if hit.shelf != "project" or self.recall.name_shelves:
            before.append(f"shelf: {hit.shelf}")
        if slot == "whisper":
            before.append(f"dormant: mass {why.mass:.1f}, {why.dormant_days} days")
        if slot == "associations":
            card = one_line(why.via_entity or "", 60)
            before.insert(0, f"via_entity={card} spread_score={why.spread_score or 0:.2f}")
        after = [f"warning: {one_line(warning, 160)}" for warning in hit.warnings]
        after.append(f"file: {printable(' '.join(hit.note.path.splitlines()))}")
        if self.settings.expose_reason:
            after.append(reason_line(why, self.settings))
        return before, after

    def _entry(self, slot: str, hit: Hit) -> str:
        brief = self.pointers or slot == "associations"
        room = self.room.get(hit.row, 0)
        summary = hit.note.description or ("" if room else headline(hit.body))
        title = f"- [{_name(hit)}] {one_line(summary, 100 if brief else 180)}".rstrip()
        before, after = self._facts(slot, hit)
        if brief:
            return " | ".join([title, *before, *after])
        text = re.sub(r"\n\s*\n", "\n", excerpt(hit, room, self.budget.passage)) if room else ""
        lines = [indent("\n".join(before), "  "), indent(text, "  > ")]
        return "\n".join(filter(None, [title, *lines, indent("\n".join(after), "  ")]))

    def text(self) -> str:
        lines = []
        for slot, hits in self.entries.items():
            if hits:
                lines += [f"▼ {_HEADINGS.get(slot, slot)}", *(self._entry(slot, h) for h in hits)]
        if self.recall.changes:
            lines += ["▼ changed", *(f"- {one_line(c, 400)}" for c in self.recall.changes[:3])]
        if not lines:
            return ""
        ids = {s: ",".join(_name(h).replace(" ", "-") for h in e) for s, e in self.entries.items()}
        lines.append("ids: direct={direct} lensing={lensing} dormant={whisper}".format(**ids))
        return "\n".join([_OPENING, defused("\n".join(lines)), _CLOSING])

    def spare(self) -> int:
        return self.budget.block - size(self.text())

    def add(self, slot: str) -> None:
        for hit in getattr(self.recall, slot):
            self.entries[slot].append(hit)
            if self.spare() < 0:
                self.entries[slot].pop()

    def share_out(self, hits: list[Hit]) -> None:
        """The best note is served first, but leaves something for each of the others."""
        for place, hit in enumerate(hits):
            spare, others = self.spare(), len(hits) - place - 1
            room = (
                min(self.budget.whole_note, max(spare - others * 2 * _LEAST_PASSAGE, spare // 2))
                - 20
            )
            while room >= min(_LEAST_PASSAGE, len(hit.body)) and room > 0:
                self.room[hit.row] = room
                if (over := -self.spare()) <= 0:
                    break
                del self.room[hit.row]
                room = min(room, len(hit.body)) - over - 10


def render(
    recall: Recall, settings: Settings, spent: int = 0, budget: Budget | None = None
) -> Block:
    """`spent` is what this context window has already been given, in characters."""
    pointers = budget is None and spent >= settings.window_characters
    layout = _Layout(
        recall, settings, budget or Budget(settings.block_characters), pointers=pointers
    )
    if not recall.hits() and not recall.changes:
        return Block("", recall)
    for slot in ("direct", "lensing", "associations"):
        layout.add(slot)
    entries = layout.entries
    if not layout.pointers:
        layout.share_out(entries["direct"] + entries["lensing"])
    if entries["direct"] and recall.whisper:  # last, so that it takes no room from the others
        layout.add("whisper")
    kept = {hit.row for hits in entries.values() for hit in hits}
    cut = [(hit, Obstacle.BUDGET) for hit in recall.hits() if hit.row not in kept]
    fitted = dataclasses.replace(recall, misses=[*cut, *recall.misses])
    fitted.direct, fitted.lensing, fitted.whisper, fitted.associations = entries.values()
    return Block(layout.text(), fitted)


def summary(recall: Recall) -> str:
    """The one line that the user sees."""
    names = [one_line(hit.note.name, 40) for hit in recall.hits()]
    more = f" +{len(names) - 3}" if len(names) > 3 else ""
    return f"Orrery recalled {', '.join(names[:3])}{more}" if names else ""
