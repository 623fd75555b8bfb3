"""What memory did and cost, from the journal, the uses and the lessons that were approved."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from orrery.core.messages import Command, Message, Verb
from orrery.ledger.journal import Delivery, Moment, Role, Sequel
from orrery.ledger.records import Use
from orrery.notes.provenance import timestamp
from orrery.recall_core.snapshot import Snapshot
from orrery.text.scripts import WIDTH_OF_A_TOKEN

_ALWAYS_OVERRIDDEN = 3  # holds, all of them followed by the same call
_OFTEN_SHOWN = 5
_COUNTED_AS = {
    Moment.HELD: "held",
    Moment.ASKED: "asked",
    Moment.DENIED: "refused",
    Moment.SENT_BACK: "sent_back",
}


@dataclass
class NoteReport:
    name: str
    path: str
    recalled: int = 0  # given to the model without stopping anything; a lead does not count
    used: int = 0
    held: int = 0
    asked: int = 0
    refused: int = 0
    sent_back: int = 0
    changed: int = 0  # after it stopped the agent; for some stops neither of these is known
    repeated: int = 0
    last: str = ""
    remedy: Message | None = None

    @property
    def stops(self) -> int:
        return self.held + self.asked + self.refused + self.sent_back


@dataclass(frozen=True)
class Lesson:
    name: str
    saved: str
    is_new: bool  # saved within the report's period
    said_before: int
    said_since: int | None  # None until an errand has read prompts typed after it was saved


@dataclass
class Report:
    since: str
    sessions: int = 0
    tokens: int = 0  # estimated from characters
    errand_tokens: int = 0  # the part of them that errands took
    recalled: int = 0
    used: int = 0
    held: int = 0  # these four count calls and turns, however many rules spoke
    asked: int = 0
    refused: int = 0
    sent_back: int = 0
    lessons: list[Lesson] = field(default_factory=list)
    notes: list[NoteReport] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.notes or self.lessons or self.tokens)

    def recalled_notes(self) -> list[NoteReport]:
        """Return the notes that were recalled or used, the most used first."""
        found = [note for note in self.notes if note.recalled or note.used]
        return sorted(found, key=lambda note: (-note.used, -note.recalled))


def _count(counts: Report | NoteReport, moment: Moment) -> None:
    name = _COUNTED_AS[moment]
    setattr(counts, name, getattr(counts, name) + 1)


def _remedy(snapshot: Snapshot, note: NoteReport) -> Message | None:
    row = snapshot.corpus.row_of.get(note.path)
    if row is None or row in snapshot.learning.mutes or row in snapshot.relations.successors:
        return None
    book, mute = snapshot.corpus.rules, Command(Verb.MUTE, note.name)
    if row in book.rules:
        if note.changed or note.refused or note.repeated < _ALWAYS_OVERRIDDEN:
            return None
        if book.rules[row].conditions:
            advice = "Narrow its condition, give it `enforce: ask`, or silence it: "
            return Message(f"The agent always went ahead. {advice}", mute)
        # A plain reminder invites the same call again, so the journal cannot show a breach.
        return Message(
            "The agent always made the same call again, which may have kept the rule. "
            "With a condition, only a breach would be held."
        )
    if row in book.always or note.recalled < _OFTEN_SHOWN or snapshot.usage_of(row).uses:
        return None
    forget = Command(Verb.FORGET, note.name)
    return Message("Often shown and never opened or named. Sharpen its cues, or ", forget)


class _Notes:
    """The rows of a report. A note that was renamed is found again by its name."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._corpus = snapshot.corpus
        self.by_path: dict[str, NoteReport] = {}

    def touched(self, path: str, name: str, at: float) -> NoteReport:
        corpus = self._corpus
        rows = [corpus.row_of[path]] if path in corpus.row_of else corpus.named(name)
        if len(rows) == 1:
            path, name = corpus.notes[rows[0]].path, corpus.notes[rows[0]].name
        note = self.by_path.setdefault(path, NoteReport(name, path))
        note.last = max(note.last, timestamp(at))
        return note


def summarize(
    snapshot: Snapshot, since: float, deliveries: list[Delivery], uses: Iterable[Use]
) -> Report:
    """Count a period's deliveries and uses. The busiest notes come first."""
    report, notes = Report(timestamp(since)), _Notes(snapshot)
    for delivery in deliveries:
        if delivery.moment in _COUNTED_AS:
            _count(report, delivery.moment)
        for path, role in delivery.roles.items():
            if role == Role.LEAD:
                continue
            note = notes.touched(path, delivery.notes[path], delivery.at)
            if role == Role.ENTRY:
                note.recalled += 1
            else:
                _count(note, delivery.moment)
                note.changed += delivery.sequel == Sequel.CHANGED
                note.repeated += delivery.sequel == Sequel.REPEATED
    for use in uses:
        if use.at >= since:
            notes.touched(use.path, use.name, use.at).used += 1
    report.notes = sorted(notes.by_path.values(), key=lambda n: (-n.stops, -n.used, -n.recalled))
    for note in report.notes:
        note.remedy = _remedy(snapshot, note)
    errands = [one for one in deliveries if one.moment == Moment.ERRAND]
    report.sessions = len({one.session for one in deliveries} - {""})
    report.tokens = round(sum(one.size for one in deliveries) / WIDTH_OF_A_TOKEN)
    report.errand_tokens = round(sum(one.size for one in errands) / WIDTH_OF_A_TOKEN)
    report.recalled = sum(note.recalled for note in report.notes)
    report.used = sum(note.used for note in report.notes)
    return report
