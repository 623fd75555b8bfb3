"""Results as text for people. The command line and the slash commands both print these."""

import itertools
import time
from collections.abc import Iterable

from orrery.app.operations.reviewing import QueuePage, WrittenNote
from orrery.core.messages import Command, Message, Speller, Verb
from orrery.core.printing import clip, counted, indent, one_line
from orrery.ledger.journal import Delivery
from orrery.ledger.records import TracedNote
from orrery.observe.health import ROUTINE, HealthReport
from orrery.observe.why import Explanation
from orrery.recall_core.result import SLOTS, Obstacle
from orrery.review.approval import Outcome, Verdict
from orrery.review.items import ItemKind
from orrery.review.listing import ListedItem
from orrery.review.trials import Trial

_BRIEF, _LISTED_FINDINGS, _LISTED_DELIVERIES = 1_200, 8, 30
_PLAIN_VERDICTS: dict[str, str] = {
    "lensing": "it helped with prompts like this",
    "whisper": "long unused",
    Obstacle.LEAD: "offered as a lead",
    Obstacle.OFFERED: "offered as a lead earlier",
    Obstacle.GATE: "kept out: too weak a match",
}


def joined(separator: str, parts: Iterable[str | Message]) -> Message:
    pieces: list[str | Message] = []
    for part in parts:
        pieces += [separator, part]
    return Message(*pieces[1:])


def _tidy(message: Message, speller: Speller, limit: int) -> str:
    return one_line(message.spelled(speller), limit)


def trial_lines(trials: list[Trial], *, whole: bool = False) -> list[str]:
    """Say what each rule would have done, the most talkative first."""
    lines = []
    shown = sorted(trials, key=lambda trial: -trial.calls)[: None if whole else _LISTED_FINDINGS]
    for trial in shown:
        lines.append(f"{one_line(trial.name, 80)} {trial.summary}")
        lines += [f"  {example}" for example in trial.examples]
    if len(shown) < len(trials):
        lines.append(f"and {counted(len(trials) - len(shown), 'quieter rule')}")
    return lines


def item_text(item: ListedItem, speller: Speller, *, whole: bool) -> str:
    what = {ItemKind.NOTE: "new note ", ItemKind.UPDATE: "update to "}.get(item.kind, "")
    lines = [f"[{item.id}] {what}{one_line(item.name, 80)} ({item.shelf} shelf)"]
    if item.evidence:
        lines.append(f"    {item.evidence}")
    if item.description and item.kind == ItemKind.NOTE and item.description != item.body:
        lines.append(f"    {one_line(item.description, 500)}")
    whole = whole or item.kind == ItemKind.TIDY  # a yes must not retire a note that was not shown
    lines.append(indent(item.content if whole else clip(item.content, _BRIEF), "    │ "))
    if len(item.content) > _BRIEF and not whole:
        lines.append(f"    (cut short; {speller(Command(Verb.REVIEW, item.id))} shows it whole)")
    lines.append(f"    source: {one_line(item.source, 400)}")
    lines += [f"    {line}" for line in trial_lines(item.replay, whole=whole)]
    lines += [f"    ! {_tidy(finding.message, speller, 500)}" for finding in item.findings]
    if item.days_left:
        lines.append(f"    ! expires to the archive in {counted(item.days_left, 'day')}")
    return "\n".join(lines)


def written_text(note: WrittenNote) -> str:
    text = f"[{note.id}] {one_line(note.name, 80)}: {one_line(note.description, 120)}"
    if note.rule:
        text += f"\n    Once kept, it {one_line(note.rule, 500)}."
    lines = [*trial_lines(note.replay), *(f"! {finding.message}" for finding in note.findings)]
    return "\n    ".join([text, *lines])


def queue_text(page: QueuePage, speller: Speller, *, whole: bool) -> str:
    yes, no = speller(Command(Verb.APPROVE)), speller(Command(Verb.REJECT))
    parts = ["Nothing is staged."]
    if page.items:
        parts = [f"{counted(len(page.items), 'staged item')}:"]
        parts += [item_text(item, speller, whole=whole) for item in page.items]
        parts.append(f"{yes} ID… (or all) saves; {no} ID… (or all) discards.")
        if any(item.steps for item in page.items):
            parts[-1] += f" {yes} ID --except 2,5 leaves out those steps."
        if any(item.force for item in page.items):
            parts[-1] += " With --enforce remind, ask or deny, you pick what a rule does."
    if page.written:
        head = f"Written by the model itself, already recalled ({yes} ID keeps, {no} ID forgets):"
        parts.append("\n".join([head, *map(written_text, page.written)]))
    if page.more:
        parts.append(f"{page.more} more will be listed once these are decided.")
    return "\n\n".join([*parts, *page.problems, *page.peer_reviews])


def learning_text(offer: str) -> Message:
    return Message(f"{offer} ", Command(Verb.STAGE, "past auto"), " turns that on.")


def outcomes_text(outcomes: Iterable[Outcome]) -> Message:
    lines = []
    for outcome in outcomes:
        mark = "refused. " if outcome.outcome == Verdict.REFUSED else ""
        lines.append(Message(f"{outcome.id}: {mark}", outcome.message))
    return joined("\n", lines)


def _traced_text(note: TracedNote) -> str:
    verdict = note.outcome if note.outcome in SLOTS else f"kept out: {note.outcome}"
    verdict = _PLAIN_VERDICTS.get(note.outcome, verdict)
    name = ": ".join(filter(None, [one_line(note.name, 80), one_line(note.section)]))
    head = f"  {name} ({verdict}; confidence {note.confidence:.2f})"
    return f"{head}\n    {one_line(note.reason)}"


def _delivery_text(delivery: Delivery) -> str:
    when = time.strftime("%H:%M", time.localtime(delivery.at))
    names = ", ".join(one_line(name, 60) for name in delivery.notes.values())
    action = f": {one_line(delivery.action, 80)}" if delivery.action else ""
    return f"  {when} {names} — {delivery.moment}{action}"


def _session_text(data: Explanation, speller: Speller) -> list[str]:
    deliveries = data["session"]
    lines = [_tidy(line, speller, 500) for line in data.get("as_rule", [])]
    if deliveries:
        lines += ["In this session:", *map(_delivery_text, deliveries[-_LISTED_DELIVERIES:])]
    elif "note" in data:
        lines.append("It has not been delivered in this session.")
    return lines


def why_text(data: Explanation, speller: Speller) -> str:
    if not data["prompt"]:
        return "\n".join(_session_text(data, speller))
    lines = [f"Turn {one_line(data['turn_id'])[:8]}: {one_line(data['prompt'], 120)}"]
    if data.get("has_triggers"):  # a rule needs no cue for the last prompt
        lines.append(_traced_text(data["note"]))
        if data["note"].outcome not in (Obstacle.GATE, Obstacle.LEAD, Obstacle.OFFERED):
            lines += [f"  {_tidy(advice, speller, 300)}" for advice in data["advice"]]
        return "\n".join([*_session_text(data, speller), *lines])
    if "note" in data:
        lines.append(_traced_text(data["note"]))
        lines += [f"  {_tidy(advice, speller, 300)}" for advice in data["advice"]]
    elif data["skipped"]:
        lines.append(f"Nothing was looked up: the prompt was {data['skipped']}.")
    else:
        lines.append("Recalled:" if data["recalled"] else "No note was recalled.")
        lines += map(_traced_text, data["recalled"])
        if data["near_misses"]:
            lines += [
                "Near misses (a note needs a confidence of 0.50):",
                *map(_traced_text, data["near_misses"]),
            ]
            lines.append("Give a note's name to learn what would bring it up.")
    return "\n".join(lines + _session_text(data, speller))


def health_text(report: HealthReport, speller: Speller) -> str:
    found = report["findings"]
    if not report["notes"] and not found:
        return "There are no notes here yet, so there is nothing to check."
    rate = "no prompts yet"
    if report["prompts"]:
        prompts = counted(report["prompts"], "prompt")
        rate = f"recall fired on {report['prompts_with_recall']} of {prompts}"
    decisions = [finding for finding in found if finding.kind not in ROUTINE]
    count = (
        f"{counted(len(decisions), 'finding')} to decide on" if decisions else "nothing to decide"
    )
    lines = [f"{counted(report['notes'], 'note')}, {count}; {rate}."]
    for kind, group in itertools.groupby(decisions, lambda finding: finding.kind):
        own = list(group)
        lines += ["", f"{kind} ({len(own)}). {own[0].remedy.spelled(speller)}"]
        for finding in own[:_LISTED_FINDINGS]:
            lines.append("  " + one_line(f"{finding.note}: {finding.detail}".rstrip(": "), 300))
        if len(own) > _LISTED_FINDINGS:
            lines.append(f"  and {len(own) - _LISTED_FINDINGS} more (--json lists all)")
    if len(decisions) < len(found):
        lines.append("")
    for kind in ROUTINE:
        if own := [finding for finding in found if finding.kind == kind]:
            lines.append(f"{kind} ({len(own)}). {own[0].remedy.spelled(speller)}")
    if report["unchecked"]:
        lines += [
            "",
            f"{report['unchecked']} notes were not checked in depth; `orrery health` does all.",
        ]
    return "\n".join(lines)
