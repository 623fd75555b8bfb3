"""The review desk as text and as JSON data."""

import dataclasses
from typing import Any

import msgspec

from orrery.errors import OrreryError
from orrery.notes.note import Note
from orrery.notes.revisions import diff, text_of
from orrery.plain import clip, counted, indent, one_line, printable
from orrery.recall_core.memory import Memory
from orrery.review.approval import Outcome, updated_note
from orrery.review.desk import Listing, days_left
from orrery.review.findings import Finding
from orrery.review.items import Item
from orrery.text.secrets import redact

_BRIEF = 1_200


def content(memory: Memory, item: Item) -> str:
    """What approval would write: a new note's text, an update's diff, or a batch's cues."""
    if item.kind == "cues":
        return "\n".join(f"{entry.name}: {' | '.join(entry.cues)}" for entry in item.batch)
    if item.kind == "update" and (old := memory.stores.revisions.read(item.base)):
        try:
            return redact(diff(text_of(old), text_of(updated_note(item, old)))) or "(no change)"
        except OrreryError as error:
            return str(error)
    keys = (f"{k}: {v if isinstance(v, str) else ' | '.join(v)}" for k, v in item.keys.items())
    return "\n".join([item.body, *keys])


def item_text(memory: Memory, item: Item, found: list[Finding], *, whole: bool) -> str:
    what = {"note": "new note ", "update": "update to ", "cues": ""}[item.kind]
    text = content(memory, item)
    lines = [f"[{item.id}] {what}{one_line(item.name, 80)} ({item.shelf} shelf)"]
    if item.description and item.kind == "note" and item.description != item.body:
        lines.append(f"    {one_line(item.description, 500)}")
    lines.append(indent(text if whole else clip(text, _BRIEF), "    │ "))
    if len(text) > _BRIEF and not whole:
        lines.append(f"    (cut short; /memory_review {item.id} shows it whole)")
    source = item.provenance
    whole_ref = f" ({source.source_ref})" * (source.source_type in ("file", "url"))
    lines.append(f"    source: {one_line(source.label + whole_ref, 400)}")
    lines += [f"    ! {one_line(finding.message, 500)}" for finding in found]
    if left := days_left(memory, item):
        lines.append(f"    ! expires to the archive in {counted(left, 'day')}")
    return "\n".join(lines)


def written_text(note_id: str, note: Note) -> str:
    return f"[{note_id}] {one_line(note.name, 80)}: {one_line(note.description, 120)}"


def listing_text(memory: Memory, listing: Listing, *, slash: bool, whole: bool = False) -> str:
    yes, no = (
        ("/memory_approve", "/memory_review reject")
        if slash
        else ("orrery approve", "orrery reject")
    )
    parts = [item_text(memory, item, found, whole=whole) for item, found in listing.items]
    if parts:
        parts.insert(0, f"{counted(len(parts), 'staged item')}:")
        parts.append(f"{yes} ID… (or all) saves; {no} ID… (or all) discards.")
    else:
        parts.append("Nothing is staged.")
    if listing.written:
        head = f"Written by Claude Code, already recalled ({yes} ID keeps, {no} ID forgets):"
        parts.append("\n".join([head, *(written_text(*pair) for pair in listing.written.items())]))
    if listing.more:
        parts.append(f"{listing.more} more will be listed once these are decided.")
    return "\n\n".join([*parts, *map(printable, listing.problems)])


def listing_data(memory: Memory, listing: Listing) -> dict[str, Any]:
    shown = ("id", "kind", "name", "description", "type", "body", "shelf", "target", "provenance")
    items = [
        {key: msgspec.to_builtins(getattr(item, key)) for key in shown}
        | {"cues": item.cues, "diff": content(memory, item) if item.kind == "update" else None}
        | {"findings": [dataclasses.asdict(finding) for finding in found]}
        for item, found in listing.items
    ]
    written = [{"id": key, "name": n.name, "path": n.path} for key, n in listing.written.items()]
    return {"items": items, "written": written, "problems": listing.problems}


def outcomes_text(outcomes: list[Outcome]) -> str:
    lines = (f"{o.id}: {'refused. ' * (o.outcome == 'refused')}{o.message}" for o in outcomes)
    return printable("\n".join(lines))


def fit(memory: Memory, listing: Listing, room: int, *, whole: bool) -> None:
    """Leave out the items past `room` characters, so that `all` cannot mean one unseen."""
    for place, (item, found) in enumerate(listing.items):
        room -= len(item_text(memory, item, found, whole=whole))
        if room < 0 and place:
            listing.more += len(listing.items) - place
            del listing.items[place:]
            return
