"""How old a note is, and whether it is in use. It only reads, and has no bearing on mass."""

import contextlib
import os
from dataclasses import dataclass
from datetime import datetime

from orrery.core.printing import counted
from orrery.ledger.journal import Journal, Moment
from orrery.notes.document import keys_and_body
from orrery.notes.header import as_text
from orrery.notes.note import Note
from orrery.notes.provenance import timestamp
from orrery.notes.revisions import GONE, Revisions, text_of
from orrery.recall_core.by_rule import is_in_force
from orrery.recall_core.snapshot import Snapshot

SETTLED_DAYS = 30  # after which a note on work in progress no longer tells how things stand
_FOR_AN_ACTION = (Moment.EARLY, Moment.UNHELD, Moment.HELD)


def day(moment: float) -> str:
    return timestamp(moment)[:10]


@dataclass(frozen=True)
class Activity:
    """What a note has done."""

    uses: int
    deliveries: int  # as a rule
    recalls: int  # all other times that its text was given to a model
    stands_guard: bool  # it works by being there: `ask`, `deny`, a condition or `always`
    last_at: float  # of a use, or a delivery as a rule; 0 for never

    @property
    def is_in_use(self) -> bool:
        return bool(self.uses or self.deliveries or self.stands_guard)

    @property
    def summary(self) -> str:
        parts = ["stands guard"] if self.stands_guard else []
        if self.deliveries:
            parts.append(f"delivered {counted(self.deliveries, 'time')}")
        if self.uses:
            parts.append(f"used {counted(self.uses, 'time')}")
        if self.last_at:
            parts.append(f"last on {day(self.last_at)}")
        return ", ".join(parts) or "never used"


def _stands_guard(snapshot: Snapshot, row: int) -> bool:
    rule = snapshot.corpus.notes[row].rule
    if rule is None or not is_in_force(snapshot, row):
        return False
    is_watching = rule.always or bool(rule.triggers and rule.conditions)
    return rule.is_enforced or (is_watching and row not in snapshot.learning.mutes)


def activities(snapshot: Snapshot, journal: Journal) -> list[Activity]:
    """Return each note's activity, by row."""
    corpus, tallies, found = snapshot.corpus, journal.tallies(), []
    for row, note in enumerate(corpus.notes):
        usage, rule = snapshot.usage_of(row), corpus.rules.rules.get(row)
        deliveries, recalls, last_at = 0, 0, usage.used_at
        for moment, count, at in tallies.get(note.path, ()):
            # A note whose trigger is only inferred is a rule only when that trigger brought it.
            if rule and (not rule.inferred or moment in _FOR_AN_ACTION):
                deliveries, last_at = deliveries + count, max(last_at, at)
            else:
                recalls += count
        found.append(
            Activity(usage.uses, deliveries, recalls, _stands_guard(snapshot, row), last_at)
        )
    return found


def _moment(text: str | None) -> float | None:
    try:
        return datetime.fromisoformat(text or "").timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def written_at(revisions: Revisions, note: Note, now: float) -> float:
    """Return when a note's text last changed. New cues, or an undo, do not make it younger."""
    history = [one for one in revisions.history(note.path) if one.revision != GONE]
    stamp = None
    if len(history) > 1:
        parsed = [keys_and_body(text_of(revisions.read(one.revision))) for one in history]
        bodies = [body.split() for _, body in parsed]
        if first := bodies.index(bodies[-1]):
            return history[first].at
        stamp = _moment(as_text(parsed[0][0].get("modified")))  # the client's
    # Orrery first saw it with this text, which may be much older.
    known = [history[0].at if history else now, stamp or _moment(note.provenance.captured_at)]
    with contextlib.suppress(OSError):
        known.append(os.stat(note.path).st_mtime)
    return min(filter(None, known))
