"""What is wrong with a shelf, and what to do about each thing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.ledger.reading import Ledger
from orrery.ledger.records import Trace
from orrery.notes.document import keys_and_body
from orrery.notes.note import CARD_TYPES, read_bytes
from orrery.notes.revisions import Revisions, text_of
from orrery.observe.note_checks import NoteChecks
from orrery.observe.stale import stale_notes
from orrery.recall_core.details import edge_warnings
from orrery.recall_core.dynamics import DAY
from orrery.recall_core.result import SLOTS
from orrery.recall_core.snapshot import Snapshot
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
_OFTEN = 5
_TRACES = 2_000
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
    if corpus.shelves[row].kind != "project":
        return False
    text = text_of(read_bytes(corpus.notes[row].path))
    return "source" not in text.lower() or "source_type" not in keys_and_body(text)[0]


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


def _of_checks(checks: NoteChecks) -> Iterator[HealthFinding]:
    for note, words in checks.unfindable:
        yield HealthFinding("unfindable", note.name, f"{one_line(words, 80)!r} does not recall it")
    for note, other, kind in checks.alike:
        if kind == "duplicate":
            yield HealthFinding("duplicate", note.name, f"is close to {other.name}")
        else:
            yield HealthFinding("conflict", note.name, f"may contradict {other.name}")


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
    checks: NoteChecks,
) -> HealthReport:
    """Gather all findings, with those of `checks` as far as these have been run."""
    traces = ledger.traces(scope.key, _TRACES)
    activity = activities(snapshot, ledger.journal)
    found = [
        *_of_structure(snapshot),
        *_of_staleness(scope.project.worktree, snapshot.corpus),
        *_of_use(snapshot, traces, activity),
        *_of_age(snapshot, revisions, activity, ledger.journal.last_errand_at(scope.key, "tidy")),
        *_of_checks(checks),
    ]
    found.sort(key=lambda finding: list(_REMEDIES).index(finding.kind))
    return {
        "notes": len(snapshot.corpus),
        "unchecked": checks.unchecked,
        "prompts": len(traces),
        "prompts_with_recall": sum(
            any(note.outcome in SLOTS for note in trace.notes) for trace in traces
        ),
        "findings": found,
    }
