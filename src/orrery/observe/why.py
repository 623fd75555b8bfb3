"""Why the last prompt recalled what it did, and why not another note."""

import dataclasses
from typing import NotRequired, TypedDict

from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.formatter.block import render
from orrery.ledger.journal import Delivery, Moment, Role
from orrery.ledger.records import Trace, TracedNote
from orrery.observe.tracing import traced_notes
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.pipeline import recall
from orrery.recall_core.query import literal
from orrery.recall_core.result import SLOTS, Obstacle
from orrery.recall_core.snapshot import Snapshot


class Explanation(TypedDict):
    turn_id: str
    prompt: str
    skipped: str
    recalled: list[TracedNote]
    near_misses: list[TracedNote]
    session: list[Delivery]  # all that it was given, or that one note; oldest first
    note: NotRequired[TracedNote]  # these four when a note was asked about
    has_triggers: NotRequired[bool]
    as_rule: NotRequired[list[Message]]
    advice: NotRequired[list[Message]]


def _remedy(outcome: str, name: str) -> Message | None:
    remedies: dict[str, Message] = {
        Obstacle.SHOWN: Message(
            "It is still in this context window; it can come again after compaction."
        ),
        Obstacle.LEAD: Message(
            "It was offered in one line. `", Command(Verb.USEFUL, name), "` makes it surer."
        ),
        Obstacle.OFFERED: Message(
            "It was offered in one line earlier. `",
            Command(Verb.USEFUL, name),
            "` makes it surer.",
        ),
        Obstacle.CARD: Message("It is a card, which leads to the notes that it links to."),
        Obstacle.SUPERSEDED: Message(
            "Its successor comes up in its place. Remove the `supersedes` edge to undo that."
        ),
        Obstacle.MUTED: Message("`", Command(Verb.UNMUTE, name), "` lets it through again."),
        Obstacle.OTHER_PROJECT: Message(
            "It is from another project that shares this folder. See ", Command(Verb.STATUS), "."
        ),
        Obstacle.QUOTATION: Message("The client sends its text, so it comes only with its action."),
        Obstacle.BUDGET: Message(
            "Better notes, now or earlier, took the room. `direct_slot_count` makes more."
        ),
        Obstacle.GATE: Message(
            "`", Command(Verb.USEFUL, name), "` draws it toward prompts like this one."
        ),
    }
    return remedies.get(outcome)


def no_turns(scope: Scope) -> str:
    if not scope.settings.traces_enabled or scope.read_only:
        return "Turns are not traced here (`traces_enabled` is off, or memory is read-only)."
    return "No turn has been traced in this project yet. Only prompts in a session with hooks are."


def _words_lacking(snapshot: Snapshot, query: str, row: int) -> list[str]:
    held: dict[str, bool] = {}
    rows = {row, *snapshot.corpus.sections_of.get(row, ())}
    for term in snapshot.lexicon.weigh(query)[0]:
        has_it = not rows.isdisjoint(snapshot.corpus.postings(term.text)[0].tolist())
        held[term.word] = held.get(term.word, False) or has_it
    return [word for word, is_held in held.items() if word and not is_held]


def _about(snapshot: Snapshot, trace: Trace, row: int) -> tuple[TracedNote, list[Message]]:
    note = snapshot.corpus.notes[row]
    traced = next((found for found in trace.notes if found.path == note.path), None)
    if traced is None:
        again = recall(snapshot, literal(trace.query or trace.prompt), WindowState(), also=[row])
        found = traced_notes(snapshot.settings, render(again, snapshot.settings).recall)
        unscored = TracedNote(note.name, note.path, 0, 0, 0, snapshot.mass(row), "skipped")
        traced = next((other for other in found if other.path == note.path), unscored)
        if traced.outcome in SLOTS and trace.skipped:
            traced.outcome = "skipped"
            return traced, [Message(f"The prompt was {trace.skipped}.")]
        if traced.outcome in SLOTS:
            traced.outcome = "not indexed then"
            return traced, [Message("It would come up now.")]
    remedy = _remedy(traced.outcome, note.name)
    advice = [remedy] if remedy else []
    if traced.outcome in (Obstacle.GATE, Obstacle.LEAD, Obstacle.OFFERED):
        lacking = _words_lacking(snapshot, trace.query, row)
        if lacking:
            advice.append(
                Message(f"It has none of these words of the prompt: {', '.join(lacking[:8])}.")
            )
        cue = f"Add a cue such as {one_line(trace.query, 60)!r}, as an example of when it applies"
        if note.cues:
            advice.append(Message(f"{cue}."))
        else:
            advice.append(Message(f"{cue}; it has none yet (", Command(Verb.ENRICH), ")."))
    return traced, advice


def _entries(deliveries: list[Delivery], traces: list[Trace]) -> list[Delivery]:
    """Return the deliveries without their leads and blocks, and each prompt's with its text."""
    prompts = {trace.turn_id: one_line(trace.prompt) for trace in traces}
    found = []
    for one in deliveries:
        notes = {path: name for path, name in one.notes.items() if one.roles[path] != Role.LEAD}
        action = prompts.get(one.turn, "") if one.moment == Moment.PROMPT else one.action
        if notes:
            found.append(dataclasses.replace(one, action=action, notes=notes, block=""))
    return found


def explain(
    snapshot: Snapshot, traces: list[Trace], deliveries: list[Delivery], row: int | None
) -> Explanation:
    """Explain a session by its deliveries, and by its traces, which come newest first."""
    trace = next((trace for trace in traces if trace.prompt), traces[0])
    data: Explanation = {
        "turn_id": trace.turn_id,
        "prompt": trace.prompt,
        "skipped": trace.skipped,
        "recalled": [note for note in trace.notes if note.outcome in SLOTS],
        "near_misses": [note for note in trace.notes if note.outcome not in SLOTS],
        "session": _entries(deliveries, traces),
    }
    if row is not None:
        data["note"], data["advice"] = _about(snapshot, trace, row)
        path = snapshot.corpus.notes[row].path
        data["session"] = [delivery for delivery in data["session"] if path in delivery.notes]
    return data
