"""Gather what the timeline and the map show."""

import dataclasses
import os
from typing import Any, TypedDict

from orrery.core.errors import OrreryError
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.formatter.rules import standing_block
from orrery.index.corpus import Corpus
from orrery.ledger.journal import Journal, Moment
from orrery.ledger.reading import Ledger
from orrery.ledger.records import Capture, Trace, Use
from orrery.notes.links import EDGE_KINDS
from orrery.notes.revisions import Revisions
from orrery.observe.report import Report
from orrery.observe.rule_effects import rule_effects
from orrery.observe.stale import stale_notes
from orrery.recall_core.dynamics import co_use
from orrery.recall_core.snapshot import Snapshot
from orrery.review.queue import Queue
from orrery.rules.judge import Rules
from orrery.text.secrets import redact
from orrery.upkeep.ageing import activities

_TURNS_SEARCHED = 1_000


class Timeline(TypedDict):
    report: Report
    turns: list[dict[str, Any]]


class ShelfMap(TypedDict):
    title: str
    notes: list[dict[str, Any]]
    links: list[dict[str, Any]]


def _capture(scope: Scope, corpus: Corpus, capture: Capture) -> dict[str, Any]:
    item = Queue(scope.home).find(capture.item)
    status = (item.outcome or "waiting") if item else ""
    indexed = bool(item and item.saved_to in corpus.row_of)
    return {**dataclasses.asdict(capture), "status": status, "indexed": indexed}


def _later_deliveries(ledger: Ledger, trace: Trace) -> list[dict[str, Any]]:
    found = ledger.journal.of_turn(trace.session, trace.turn_id)
    return [dataclasses.asdict(one) for one in found if one.moment != Moment.PROMPT]


def _turn_meant(ledger: Ledger, traces: list[Trace], mark: Use) -> str:
    """Return the turn to show a mark from a terminal under. `traces` come newest first.

    Of the session that was then the latest, it is the last turn in which the note came up, or else
    the last turn.
    """
    earlier = [trace for trace in traces if trace.at <= mark.at]
    if not earlier:
        return ""
    session = earlier[0].session
    given = {one.turn for one in ledger.journal.of_session(session) if mark.path in one.notes}
    return next((trace for trace in earlier if trace.turn_id in given), earlier[0]).turn_id


def _uses_by_turn(scope: Scope, ledger: Ledger, since: float) -> dict[str, list[dict[str, str]]]:
    uses, _ = ledger.uses([str(shelf.root) for shelf in scope.shelves])
    marks = [use for use in uses if use.kind == "marked" and use.at >= since]
    turnless = {mark for mark in marks if not ledger.traces_of_turn(mark.turn)}
    traces = ledger.traces(scope.key, _TURNS_SEARCHED) if turnless else []
    found: dict[str, list[dict[str, str]]] = {}
    for use in uses:
        turn, kind = use.turn, use.kind
        if use in turnless:
            turn, kind = _turn_meant(ledger, traces, use), "marked later"
        found.setdefault(turn, []).append({"name": use.name, "path": use.path, "kind": kind})
    return found


def turns_data(
    scope: Scope, corpus: Corpus, ledger: Ledger, turn_id: str, latest: int
) -> list[dict[str, Any]]:
    """Describe one turn, by the start of its id, or else the latest ones."""
    traces = ledger.traces_of_turn(turn_id) if turn_id else ledger.traces(scope.key, latest)
    traces = [trace for trace in traces if trace.turn_id == turn_id] or traces
    if turn_id and len(traces) != 1:
        raise OrreryError(
            f"{'More than one' if traces else 'No'} turn's id begins with {one_line(turn_id, 40)}. "
            "`orrery timeline --latest 5` shows recent turns with their ids."
        )
    for trace in traces:
        if (prompt := redact(trace.prompt)) != trace.prompt:  # an earlier release missed a secret
            trace.prompt, trace.query = prompt, redact(trace.query)
            trace.terms, trace.dropped = [], []
    used = _uses_by_turn(scope, ledger, min((trace.at for trace in traces), default=0))
    return [
        dataclasses.asdict(trace)
        | {"captures": [_capture(scope, corpus, capture) for capture in trace.captures]}
        | {"deliveries": _later_deliveries(ledger, trace)}
        | {"used": used.get(trace.turn_id, [])}
        for trace in traces
    ]


def _links(corpus: Corpus, row: int) -> dict[str, int]:
    found = ((target, corpus.resolve(target, row)) for target in corpus.notes[row].links)
    return {target: other for target, other in found if other is not None}


def _address(corpus: Corpus, row: int) -> str:
    shelf = corpus.shelves[row]
    return f"{shelf.kind}/{os.path.relpath(corpus.notes[row].path, shelf.root)}"


def map_data(
    scope: Scope, snapshot: Snapshot, rules: Rules, journal: Journal, revisions: Revisions
) -> ShelfMap:
    corpus, relations = snapshot.corpus, snapshot.relations
    stale = stale_notes(scope.project.worktree, corpus, range(len(corpus)))
    activity = activities(snapshot, journal)
    standing = {hit.note_row for hit in standing_block(snapshot).recall.direct}
    notes = [
        {
            "name": note.name,
            "path": note.path,
            "description": note.description,
            "type": note.type,
            "shelf": corpus.shelves[row].kind,
            "is_card": note.is_card,
            "aliases": list(note.aliases),
            "mass": round(snapshot.mass(row), 3),
            "uses": snapshot.usage_of(row).uses,
            "in_use": activity[row].is_in_use,
            "superseded_by": corpus.notes[relations.successors[row]].name
            if row in relations.successors
            else "",
            "source": note.provenance.label,
            "address": _address(corpus, row),
            "title": note.title,
            "tags": list(note.tags),
            "cues": list(note.cues),
            "rule": rule_effects(snapshot, rules, row, standing),
            "stale": [str(item) for item in stale.get(note.path, ())],
            "text": corpus.body(row),
            "links": _links(corpus, row),
            "history": [r.summary() for r in revisions.history(note.path)[-20:]],
        }
        for row, note in enumerate(corpus.notes)
    ]
    pairs = {kind: relations.pairs(kind) for kind in ("link", *EDGE_KINDS)}
    pairs["mention"] = relations.mentions
    pairs["co_use"] = [
        (corpus.row_of[a], corpus.row_of[b]) for a, b in co_use(snapshot.learning.events)
    ]
    links = [
        {"source": a, "target": b, "kind": kind} for kind, found in pairs.items() for a, b in found
    ]
    return {"title": scope.project.root.name, "notes": notes, "links": links}
