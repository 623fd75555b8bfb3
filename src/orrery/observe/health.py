"""What is wrong with a shelf, and what to do about each thing."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

import numpy as np

from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.index.reader import highest
from orrery.ledger.reading import Ledger
from orrery.ledger.records import Trace
from orrery.notes.document import keys_and_body
from orrery.notes.note import CARD_TYPES, read_bytes
from orrery.notes.revisions import Revisions, text_of
from orrery.observe.stale import stale_notes
from orrery.recall_core.details import edge_warnings
from orrery.recall_core.dynamics import DAY
from orrery.recall_core.query import literal
from orrery.recall_core.result import SLOTS
from orrery.recall_core.scoring import score
from orrery.recall_core.snapshot import Snapshot
from orrery.review.likeness import compare
from orrery.text.terms import terms
from orrery.upkeep.ageing import SETTLED_DAYS, Activity, activities, day, written_at

_UPDATE = Message("Ask the model to stage an update (", Command(Verb.STAGE), ")")
_FORGET = Command(Verb.FORGET)
_TIDY = Command(Verb.ENRICH, "tidy")
ROUTINE = ("no provenance", "no cues")  # one command mends them all, with nothing to decide
# In the order in which they are shown.
_REMEDIES = {
    "unreadable": Message("Mend the file; until then it is not recalled."),
    "secret": Message(
        "Take it out of the file, and change it. Orrery hides it, but others read the file."
    ),
    "conflict": Message(_TIDY, " proposes which one holds; or ", _FORGET, " the wrong one."),
    "idle": Message(
        "Long unchanged and unused. ", _TIDY, " has a model pick out those about finished work."
    ),
    "duplicate": Message(_TIDY, " proposes a merged text."),
    "stale": Message(_UPDATE, ", or ", _FORGET, " the note."),
    "unfindable": Message(_UPDATE, " with a more specific description or cues."),
    "broken link": Message(_UPDATE, " that corrects or drops the link."),
    "never used": Message(
        "Keep it from such prompts (", Command(Verb.MUTE, "NOTE"), "), or ", _FORGET, " it."
    ),
    "no provenance": Message(
        "`orrery backfill --apply` records where each came from, if that shows."
    ),
    "no cues": Message(
        "Cues are example prompts, by which a note is found more often. ",
        Command(Verb.ENRICH),
        " writes them.",
    ),
}
_OFTEN, _TRACES, _PAIR_CLOSENESS = 5, 2_000, 0.5

_IDLE_DAYS = 60
_LASTING_TYPES = ("feedback", "user", "reference", "decision", *CARD_TYPES)


@dataclass
class HealthFinding:
    kind: str
    note: str
    detail: str = ""
    remedy: Message = field(init=False)

    def __post_init__(self) -> None:
        self.remedy = _REMEDIES[self.kind]


class HealthReport(TypedDict):
    notes: int
    unchecked: int
    prompts: int
    prompts_with_recall: int
    findings: list[HealthFinding]


def _can_be_backfilled(corpus: Corpus, row: int) -> bool:
    """Once a note says that its source is unknown, there is nothing more to do about it."""
    keys, _ = keys_and_body(text_of(read_bytes(corpus.notes[row].path)))
    return corpus.shelves[row].kind == "project" and "source_type" not in keys


def _of_structure(snapshot: Snapshot) -> Iterator[HealthFinding]:
    corpus = snapshot.corpus
    yield from (HealthFinding("unreadable", path, why) for path, why in corpus.problems.items())
    for row, note in enumerate(corpus.notes):
        warnings = edge_warnings(snapshot.relations, row)
        for warning in warnings:
            yield HealthFinding(
                "conflict" if warning.startswith("conflicts") else "stale", note.name, warning
            )
        for target in (*note.links, *(target for _, target in note.edges)):
            outside = "/" in target and target.lower().endswith(".md")  # a file of the project
            if corpus.resolve(target, row) is None and not outside and target != "MEMORY.md":
                yield HealthFinding("broken link", note.name, f"nothing is called {target}")
        for kind, target in note.edges:
            if corpus.resolve_edge(target, row) != corpus.resolve(target, row):
                why = f"several notes are called {target}, so `{kind}` needs that note's folder too"
                yield HealthFinding("broken link", note.name, why)
        if corpus.entries[row].has_secret:
            yield HealthFinding(
                "secret", note.name, f"{note.path} seems to hold a password or token"
            )
        if not note.provenance.known and _can_be_backfilled(snapshot.corpus, row):
            yield HealthFinding("no provenance", note.name)
        if note.lacks_cues:
            yield HealthFinding("no cues", note.name)


def _of_staleness(worktree: Path, corpus: Corpus) -> Iterator[HealthFinding]:
    for path, items in stale_notes(worktree, corpus, range(len(corpus))).items():
        for item in items:
            yield HealthFinding("stale", corpus.notes[corpus.row_of[path]].name, str(item))


def _nearest(snapshot: Snapshot, row: int) -> int | None:
    corpus = snapshot.corpus
    if snapshot.encoder:
        centres = corpus.centres(snapshot.encoder.profile.dimensions)
        [own] = centres.of([row])
        others = [other for other in centres.nearest(own, 2) if other != row]
        scores = snapshot.encoder.closeness(centres.of(others) @ own) - _PAIR_CLOSENESS
    else:
        shared = np.zeros(corpus.size)
        for term in set(terms(corpus.notes[row].description)):
            rows, _ = corpus.postings(term)
            shared[rows] += 1 / max(len(rows), 1)
        others = [other for other in highest(shared, 2) if other != row]
        scores = shared[others]
    if not others or scores.max() <= 0:
        return None
    nearest = others[int(scores.argmax())]
    return nearest if nearest < len(corpus) else None


def _of_note(
    snapshot: Snapshot, row: int, compared: set[frozenset[int]]
) -> Iterator[HealthFinding]:
    corpus, note = snapshot.corpus, snapshot.corpus.notes[row]
    for text in filter(None, (note.description, *note.cues)):
        ranked = score(snapshot, literal(text), [row]).ranked()[
            : snapshot.settings.direct_slot_count
        ]
        if not any(hit.note_row == row and hit.breakdown.margin > 0 for hit in ranked):
            yield HealthFinding(
                "unfindable", note.name, f"{one_line(text, 80)!r} does not recall it"
            )
            break
    other = _nearest(snapshot, row)
    if other is None or other in snapshot.relations.successors or {row, other} in compared:
        return
    compared.add(frozenset((row, other)))
    first, second = corpus.text(row), corpus.text(other)
    if likeness := compare(
        first, second, snapshot.encoder.comparer() if snapshot.encoder else None
    ):
        kind = "duplicate" if likeness.kind == "duplicate" else "conflict"
        verb = "is close to" if kind == "duplicate" else "may contradict"
        yield HealthFinding(kind, note.name, f"{verb} {corpus.notes[other].name}")


def _of_age(
    snapshot: Snapshot, revisions: Revisions, activity: list[Activity], tidied_at: float
) -> Iterator[HealthFinding]:
    """Yield the notes that may be about finished work, the oldest first. Only a model can tell."""
    corpus, idle = snapshot.corpus, []
    for row, note in enumerate(corpus.notes):
        shelf = corpus.shelves[row]
        if note.type in _LASTING_TYPES or note.rule or row in snapshot.relations.successors:
            continue
        if shelf.kind == "team" or shelf.is_by_teammates(note.path) or snapshot.is_foreign(row):
            continue
        written = written_at(revisions, note, snapshot.now)
        was_judged = tidied_at - written > SETTLED_DAYS * DAY
        if not was_judged and snapshot.now - max(written, activity[row].last_at) > _IDLE_DAYS * DAY:
            idle.append((written, row))
    for written, row in sorted(idle):
        note = corpus.notes[row]
        gist = one_line(note.description or corpus.body(row), 100)
        yield HealthFinding("idle", note.name, f"{gist} (written {day(written)})")


def _of_use(
    snapshot: Snapshot, traces: list[Trace], activity: list[Activity]
) -> Iterator[HealthFinding]:
    shown = Counter(n.path for trace in traces for n in trace.notes if n.outcome in SLOTS)
    for path, count in shown.most_common():
        row = snapshot.corpus.row_of.get(path)
        if row is None or row in snapshot.corpus.sections_of:  # each time it was another section
            continue
        if count >= _OFTEN and not (row < len(activity) and activity[row].is_in_use):
            yield HealthFinding(
                "never used", snapshot.corpus.notes[row].name, f"shown {count} times"
            )


def health(
    scope: Scope,
    snapshot: Snapshot,
    ledger: Ledger,
    revisions: Revisions,
    seconds: float | None = None,
) -> HealthReport:
    """With `seconds`, the checks that need the encoder stop when time is up, and say so."""
    started, traces = time.monotonic(), ledger.traces(scope.key, _TRACES)
    activity = activities(snapshot, ledger.journal)
    found = [
        *_of_structure(snapshot),
        *_of_staleness(scope.project.worktree, snapshot.corpus),
        *_of_use(snapshot, traces, activity),
        *_of_age(snapshot, revisions, activity, ledger.journal.last_errand_at(scope.key, "tidy")),
    ]
    compared: set[frozenset[int]] = set()
    unchecked = 0
    with snapshot.corpus.keeping_postings():
        for row in range(len(snapshot.corpus)):
            if seconds is not None and time.monotonic() - started > seconds:
                unchecked += 1
            elif row not in snapshot.relations.successors and not snapshot.is_foreign(row):
                found += _of_note(snapshot, row, compared)
    found.sort(key=lambda finding: list(_REMEDIES).index(finding.kind))
    return {
        "notes": len(snapshot.corpus),
        "unchecked": unchecked,
        "prompts": len(traces),
        "prompts_with_recall": sum(
            any(note.outcome in SLOTS for note in trace.notes) for trace in traces
        ),
        "findings": found,
    }
