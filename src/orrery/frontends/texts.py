"""Results as text for people. The command line and the slash commands both print these."""

import itertools
from collections.abc import Iterable

from orrery.app.operations.reviewing import QueuePage, WrittenNote
from orrery.core.messages import Action, Command, Message, Speller
from orrery.core.printing import clip, counted, indent, one_line
from orrery.ledger.records import TracedNote
from orrery.observe.health import HealthReport
from orrery.observe.why import Explanation
from orrery.recall_core.result import SLOTS
from orrery.review.approval import Outcome, Verdict
from orrery.review.items import ItemKind
from orrery.review.listing import ListedItem

_BRIEF, _LISTED_FINDINGS = 1_200, 8


def joined(separator: str, parts: Iterable[str | Message]) -> Message:
    pieces: list[str | Message] = []
    for part in parts:
        pieces += [separator, part]
    return Message(*pieces[1:])


def _tidy(message: Message, speller: Speller, limit: int) -> str:
    return one_line(message.spelled(speller), limit)


def item_text(item: ListedItem, speller: Speller, *, whole: bool) -> str:
    what = {ItemKind.NOTE: "new note ", ItemKind.UPDATE: "update to ", ItemKind.CUES: ""}[item.kind]
    lines = [f"[{item.id}] {what}{one_line(item.name, 80)} ({item.shelf} shelf)"]
    if item.description and item.kind == ItemKind.NOTE and item.description != item.body:
        lines.append(f"    {one_line(item.description, 500)}")
    lines.append(indent(item.content if whole else clip(item.content, _BRIEF), "    │ "))
    if len(item.content) > _BRIEF and not whole:
        lines.append(f"    (cut short; {speller(Command(Action.REVIEW, item.id))} shows it whole)")
    source = item.provenance.label
    if item.provenance.source_type in ("file", "url"):
        source += f" ({item.provenance.source_ref})"
    lines.append(f"    source: {one_line(source, 400)}")
    lines += [f"    ! {_tidy(finding.message, speller, 500)}" for finding in item.findings]
    if item.days_left:
        lines.append(f"    ! expires to the archive in {counted(item.days_left, 'day')}")
    return "\n".join(lines)


def written_text(note: WrittenNote) -> str:
    return f"[{note.id}] {one_line(note.name, 80)}: {one_line(note.description, 120)}"


def queue_text(page: QueuePage, speller: Speller, *, whole: bool) -> str:
    yes, no = speller(Command(Action.APPROVE)), speller(Command(Action.REJECT))
    parts = ["Nothing is staged."]
    if page.items:
        parts = [f"{counted(len(page.items), 'staged item')}:"]
        parts += [item_text(item, speller, whole=whole) for item in page.items]
        parts.append(f"{yes} ID… (or all) saves; {no} ID… (or all) discards.")
    if page.written:
        head = f"Written by the model itself, already recalled ({yes} ID keeps, {no} ID forgets):"
        parts.append("\n".join([head, *map(written_text, page.written)]))
    if page.more:
        parts.append(f"{page.more} more will be listed once these are decided.")
    return "\n\n".join([*parts, *page.problems, *page.peer_reviews])


def outcomes_text(outcomes: Iterable[Outcome]) -> Message:
    lines = []
    for outcome in outcomes:
        mark = "refused. " if outcome.outcome == Verdict.REFUSED else ""
        lines.append(Message(f"{outcome.id}: {mark}", outcome.message))
    return joined("\n", lines)


def _traced_text(note: TracedNote) -> str:
    verdict = note.outcome if note.outcome in SLOTS else f"kept out: {note.outcome}"
    head = f"  {one_line(note.name, 80)} ({verdict}; confidence {note.confidence:.2f})"
    return f"{head}\n    {one_line(note.reason)}"


def why_text(data: Explanation, speller: Speller) -> str:
    lines = [f"Turn {one_line(data['turn_id'])[:8]}: {one_line(data['prompt'], 120)}"]
    if "note" in data:
        lines.append(_traced_text(data["note"]))
        lines += [f"  {_tidy(advice, speller, 300)}" for advice in data["advice"]]
    elif data["skipped"]:
        lines.append(f"Nothing was looked up: the prompt was {data['skipped']}.")
    else:
        lines.append("Recalled:" if data["recalled"] else "Nothing was recalled.")
        lines += map(_traced_text, data["recalled"])
        if data["near_misses"]:
            lines += ["Near misses (the gate is at 0.50):", *map(_traced_text, data["near_misses"])]
            lines.append("Give a note's name to learn what would bring it up.")
    return "\n".join(lines)


def health_text(report: HealthReport, speller: Speller) -> str:
    found = report["findings"]
    if not report["notes"] and not found:
        return "There are no notes here yet, so there is nothing to check."
    rate = "no prompts yet"
    if report["prompts"]:
        prompts = counted(report["prompts"], "prompt")
        rate = f"recall fired on {report['prompts_with_recall']} of {prompts}"
    lines = [f"{counted(report['notes'], 'note')}, {counted(len(found), 'finding')}; {rate}."]
    for kind, group in itertools.groupby(found, lambda finding: finding.kind):
        own = list(group)
        lines += ["", f"{kind} ({len(own)}). {own[0].remedy.spelled(speller)}"]
        for finding in own[:_LISTED_FINDINGS]:
            lines.append("  " + one_line(f"{finding.note}: {finding.detail}".rstrip(": "), 300))
        if len(own) > _LISTED_FINDINGS:
            lines.append(f"  and {len(own) - _LISTED_FINDINGS} more (--json lists all)")
    if report["unchecked"]:
        lines += [
            "",
            f"{report['unchecked']} notes were not checked in depth; `orrery health` does all.",
        ]
    return "\n".join(lines)
