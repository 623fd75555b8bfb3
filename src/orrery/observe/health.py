"""What is wrong with a shelf, and what to do about each thing."""

import dataclasses
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from orrery.ledger.records import Trace
from orrery.plain import counted, one_line
from orrery.recall_core.details import edge_warnings, stale_notes
from orrery.recall_core.memory import Memory
from orrery.recall_core.query import literal
from orrery.recall_core.result import SLOTS
from orrery.recall_core.scoring import score
from orrery.review.likeness import compare
from orrery.text.terms import terms

_UPDATE = "Ask Claude to stage an update (/memory_stage)"
_REMEDIES = {
    "unreadable": "Mend the file; until then it is not recalled.",
    "secret": "Take it out of the file, and change it. Orrery hides it, but others read the file.",
    "stale": f"{_UPDATE}, or /memory_forget the note.",
    "conflict": "Stage a note that supersedes the wrong one, or /memory_forget that one.",
    "duplicate": f"{_UPDATE} that merges the two, then /memory_forget the other.",
    "unfindable": f"{_UPDATE} with a more specific description or cues.",
    "broken link": f"{_UPDATE} that corrects or drops the link.",
    "never used": "Keep it from such prompts (/memory_recall mute NOTE), or /memory_forget it.",
    "no provenance": "`orrery backfill` adds what the note already implies.",
    "no cues": "/memory_enrich stages them.",
}
_OFTEN, _TRACES, _PAIR_CLOSENESS, _LISTED = 5, 2_000, 0.5, 8


@dataclass(frozen=True)
class Finding:
    kind: str
    note: str
    detail: str = ""


def _of_structure(memory: Memory) -> Iterator[Finding]:
    corpus = memory.corpus
    yield from (Finding("unreadable", path, why) for path, why in corpus.problems.items())
    for row, note in enumerate(corpus.notes):
        warnings = edge_warnings(memory, row)
        for warning in warnings:
            yield Finding(
                "conflict" if warning.startswith("conflicts") else "stale", note.name, warning
            )
        for target in (*note.links, *(target for _, target in note.edges)):
            outside = "/" in target and target.lower().endswith(".md")  # a file of the project
            if corpus.resolve(target, row) is None and not outside and target != "MEMORY.md":
                yield Finding("broken link", note.name, f"nothing is called {target}")
        if corpus.entries[row].has_secret:
            yield Finding("secret", note.name, f"{note.path} seems to hold a password or token")
        if not note.provenance.known:
            yield Finding("no provenance", note.name)
        if note.lacks_cues:
            yield Finding("no cues", note.name)


def _of_staleness(memory: Memory) -> Iterator[Finding]:
    corpus = memory.corpus
    for path, items in stale_notes(memory, range(len(corpus))).items():
        yield from (Finding("stale", corpus.notes[corpus.row_of[path]].name, str(i)) for i in items)


def _nearest(memory: Memory, row: int) -> int | None:
    corpus = memory.corpus
    if memory.encoder:
        centres = corpus.centres(memory.encoder.profile.dimensions)
        scores = memory.encoder.closeness(centres @ centres[row]) - _PAIR_CLOSENESS
    else:
        scores = np.zeros(len(corpus))
        for term in set(terms(corpus.notes[row].description)):
            rows, _ = corpus.postings(term)
            scores[rows] += 1 / max(len(rows), 1)
    scores[row] = 0
    return int(scores.argmax()) if scores.max() > 0 else None


def _of_note(memory: Memory, row: int, compared: set[frozenset[int]]) -> Iterator[Finding]:
    corpus, note = memory.corpus, memory.corpus.notes[row]
    for text in filter(None, (note.description, *note.cues)):
        ranked = score(memory, literal(text), [row]).ranked()[
            : memory.scope.settings.direct_slot_count
        ]
        if not any(hit.row == row and hit.breakdown.margin > 0 for hit in ranked):
            yield Finding("unfindable", note.name, f"{one_line(text, 80)!r} does not recall it")
            break
    other = _nearest(memory, row)
    if other is None or other in memory.relations.successors or {row, other} in compared:
        return
    compared.add(frozenset((row, other)))
    first, second = corpus.text(row), corpus.text(other)
    if likeness := compare(first, second, memory.encoder.comparer() if memory.encoder else None):
        kind = "duplicate" if likeness.kind == "duplicate" else "conflict"
        verb = "is close to" if kind == "duplicate" else "may contradict"
        yield Finding(kind, note.name, f"{verb} {corpus.notes[other].name}")


def _of_use(memory: Memory, traces: list[Trace]) -> Iterator[Finding]:
    shown = Counter(n.path for trace in traces for n in trace.notes if n.outcome in SLOTS)
    for path, count in shown.most_common():
        row = memory.corpus.row_of.get(path)
        if count >= _OFTEN and row is not None and not memory.body_of(row).uses:
            yield Finding("never used", memory.corpus.notes[row].name, f"shown {count} times")


def health(memory: Memory, seconds: float | None = None) -> dict[str, Any]:
    """With `seconds`, the checks that need the encoder stop when time is up, and say so."""
    started, traces = time.monotonic(), memory.stores.ledger.traces(memory.scope.key, _TRACES)
    found = [*_of_structure(memory), *_of_staleness(memory), *_of_use(memory, traces)]
    compared: set[frozenset[int]] = set()
    unchecked = 0
    for row in range(len(memory.corpus)):
        if seconds is not None and time.monotonic() - started > seconds:
            unchecked += 1
        elif row not in memory.relations.successors and not memory.is_foreign(row):
            found += _of_note(memory, row, compared)
    found.sort(key=lambda finding: list(_REMEDIES).index(finding.kind))
    return {
        "notes": len(memory.corpus),
        "unchecked": unchecked,
        "prompts": len(traces),
        "prompts_with_recall": sum(bool(trace.block) for trace in traces),
        "findings": [dataclasses.asdict(f) | {"remedy": _REMEDIES[f.kind]} for f in found],
    }


def health_text(data: dict[str, Any]) -> str:
    if not data["notes"] and not data["findings"]:
        return "There are no notes here yet, so there is nothing to check."
    prompts, fired = data["prompts"], data["prompts_with_recall"]
    rate = (
        f"recall fired on {fired} of {counted(prompts, 'prompt')}" if prompts else "no prompts yet"
    )
    lines = [
        f"{counted(data['notes'], 'note')}, {counted(len(data['findings']), 'finding')}; {rate}."
    ]
    for kind, remedy in _REMEDIES.items():
        if own := [finding for finding in data["findings"] if finding["kind"] == kind]:
            lines += ["", f"{kind} ({len(own)}). {remedy}"]
            lines += [
                "  " + one_line(f"{f['note']}: {f['detail']}".rstrip(": "), 300)
                for f in own[:_LISTED]
            ]
            lines += [f"  and {len(own) - _LISTED} more (--json lists all)"] * (len(own) > _LISTED)
    if data["unchecked"]:
        lines += [
            "",
            f"{data['unchecked']} notes were not checked in depth; `orrery health` does all.",
        ]
    return "\n".join(lines)
