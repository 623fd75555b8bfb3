"""Gather what the timeline and the map show."""

from typing import Any

import msgspec

from orrery.errors import OrreryError
from orrery.field.dynamics import co_use
from orrery.ledger.records import Capture
from orrery.notes.links import EDGE_KINDS
from orrery.plain import clip, one_line
from orrery.recall_core.memory import Memory
from orrery.review.queue import Queue

_TEXT_LIMIT = 20_000


def _capture(memory: Memory, capture: Capture) -> dict[str, Any]:
    item = Queue(memory.scope.home).find(capture.item)
    status = (item.outcome or "waiting") if item else ""
    indexed = bool(item and item.saved_to in memory.corpus.row_of)
    return {**msgspec.to_builtins(capture), "status": status, "indexed": indexed}


def timeline_data(memory: Memory, turn_id: str, latest: int) -> dict[str, Any]:
    ledger = memory.stores.ledger
    traces = ledger.traces_of_turn(turn_id) if turn_id else ledger.traces(memory.scope.key, latest)
    traces = [trace for trace in traces if trace.turn_id == turn_id] or traces
    if turn_id and len(traces) != 1:
        raise OrreryError(
            f"{'More than one' if traces else 'No'} turn's id begins with {one_line(turn_id, 40)}. "
            "`orrery timeline --latest 5` shows recent turns with their ids."
        )
    uses = ledger.uses([str(shelf.root) for shelf in memory.scope.shelves])
    turns = [
        msgspec.to_builtins(trace)
        | {"captures": [_capture(memory, capture) for capture in trace.captures]}
        | {
            "used": [
                {"name": u.name, "path": u.path, "kind": u.kind}
                for u in uses
                if u.turn == trace.turn_id
            ]
        }
        for trace in traces
    ]
    return {"turns": turns}


def map_data(memory: Memory) -> dict[str, Any]:
    corpus, relations = memory.corpus, memory.relations
    notes = [
        {
            "name": note.name,
            "path": note.path,
            "description": note.description,
            "type": note.type,
            "shelf": corpus.shelves[row].kind,
            "is_card": note.is_card,
            "aliases": list(note.aliases),
            "mass": round(memory.mass(row), 3),
            "uses": memory.body_of(row).uses,
            "superseded_by": corpus.notes[relations.successors[row]].name
            if row in relations.successors
            else "",
            "source": note.provenance.label,
            "text": clip(corpus.body(row), _TEXT_LIMIT),
            "history": [r.summary() for r in memory.stores.revisions.history(note.path)[-20:]],
        }
        for row, note in enumerate(corpus.notes)
    ]
    pairs = {kind: relations.pairs(kind) for kind in ("link", *EDGE_KINDS)}
    pairs["mention"] = relations.mentions
    pairs["co_use"] = [(corpus.row_of[a], corpus.row_of[b]) for a, b in co_use(memory.field.events)]
    links = [
        {"source": a, "target": b, "kind": kind} for kind, found in pairs.items() for a, b in found
    ]
    return {"title": memory.scope.project.root.name, "notes": notes, "links": links}
