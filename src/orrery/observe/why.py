"""Why the last prompt recalled what it did, and why not another note."""

from typing import Any

import msgspec

from orrery.errors import OrreryError
from orrery.formatter.block import render
from orrery.ledger.records import Trace, TracedNote
from orrery.observe.tracing import traced_notes
from orrery.plain import one_line
from orrery.recall_core.memory import Memory
from orrery.recall_core.query import literal
from orrery.recall_core.result import SLOTS
from orrery.recall_core.slots import Context, recall

_REMEDIES = {
    "already shown": "It is still in this context window; it can come again after compaction.",
    "superseded": "Its successor comes up in its place. Remove the `supersedes` edge to undo that.",
    "muted": "`/memory_recall unmute {name}` lets it through again.",
    "other project": "It is from another project that shares this folder. See /memory_status.",
    "budget": "Better notes, now or earlier, took the room. `direct_slot_count` makes more.",
    "gate": "`/memory_recall useful {name}` draws it toward prompts like this one.",
}


def no_turns(memory: Memory) -> str:
    if not memory.scope.settings.traces_enabled or memory.scope.read_only:
        return "Turns are not traced here (`traces_enabled` is off, or memory is read-only)."
    return "No turn has been traced in this project yet. Type a prompt in Claude Code first."


def _about(memory: Memory, trace: Trace, reference: str) -> tuple[TracedNote, list[str]]:
    row = memory.find(reference)
    note = memory.corpus.notes[row]
    traced = next((found for found in trace.notes if found.path == note.path), None)
    if traced is None:
        again = recall(memory, literal(trace.query or trace.prompt), Context(), also=[row])
        found = traced_notes(memory, render(again, memory.scope.settings).recall)
        traced = next(f for f in found if f.path == note.path)
        if traced.outcome in SLOTS:
            traced.outcome = "skipped" if trace.skipped else "not indexed then"
            return traced, [
                f"The prompt was {trace.skipped}." if trace.skipped else "It would come up now."
            ]
    advice = (
        [_REMEDIES[traced.outcome].format(name=note.name)] if traced.outcome in _REMEDIES else []
    )
    if traced.outcome == "gate":
        lacking = [t.text for t in trace.terms if row not in memory.corpus.postings(t.text)[0]]
        if lacking:
            advice.append(f"It has none of these terms of the prompt: {', '.join(lacking[:8])}.")
        cue = f"Add a cue such as {one_line(trace.query, 60)!r}"
        advice.append(f"{cue}." if note.cues else f"{cue}; it has none yet (/memory_enrich).")
    return traced, advice


def why(memory: Memory, session: str, reference: str = "") -> dict[str, Any]:
    traces = memory.stores.ledger.traces(memory.scope.key, 1, session)
    if not traces:
        raise OrreryError(no_turns(memory))
    trace = traces[0]
    data: dict[str, Any] = {
        "turn_id": trace.turn_id,
        "prompt": trace.prompt,
        "skipped": trace.skipped,
    }
    data["recalled"] = [note for note in trace.notes if note.outcome in SLOTS]
    data["near_misses"] = [note for note in trace.notes if note.outcome not in SLOTS]
    if reference:
        data["note"], data["advice"] = _about(memory, trace, reference)
    result: dict[str, Any] = msgspec.to_builtins(data)
    return result


def _line(note: dict[str, Any]) -> str:
    verdict = note["outcome"] if note["outcome"] in SLOTS else f"kept out: {note['outcome']}"
    head = f"  {one_line(note['name'], 80)} ({verdict}; confidence {note['confidence']:.2f})"
    return f"{head}\n    {one_line(note['reason'])}"


def why_text(data: dict[str, Any]) -> str:
    lines = [f"Turn {one_line(data['turn_id'])[:8]}: {one_line(data['prompt'], 120)}"]
    if "note" in data:
        lines += [_line(data["note"]), *(f"  {one_line(line, 300)}" for line in data["advice"])]
    elif data["skipped"]:
        lines.append(f"Nothing was looked up: the prompt was {data['skipped']}.")
    else:
        lines += ["Recalled:" if data["recalled"] else "Nothing was recalled."]
        lines += map(_line, data["recalled"])
        if data["near_misses"]:
            lines += ["Near misses (the gate is at 0.50):", *map(_line, data["near_misses"])]
            lines += ["Give a note's name to learn what would bring it up."]
    return "\n".join(lines)
