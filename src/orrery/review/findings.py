"""What the user should know about a staged item before saying yes."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import one_line
from orrery.notes.note import Note, read_bytes
from orrery.notes.revisions import revision_of
from orrery.recall_core.result import Hit
from orrery.recall_core.search import search
from orrery.recall_core.snapshot import Snapshot
from orrery.review.corrections import may_correct
from orrery.review.items import Item, ItemKind
from orrery.review.likeness import Likeness, compare
from orrery.review.superseding import named_rows, replacement_of
from orrery.rules.book import rule_problems
from orrery.text.secrets import MASK
from orrery.text.terms import terms

_NEIGHBOURS = 3
_CUE_CLOSENESS = 0.25
_CORRECTION_CHARACTERS = 400
_ONE_FACT_CHARACTERS = 500

Closeness = Callable[[str, str], float]


class FindingKind(StrEnum):
    REPLACES = "replaces"
    CONTRADICTION = "contradiction"
    DUPLICATE = "duplicate"
    NAME = "name"
    CHANGED = "changed"
    SECRET = "secret"
    CUES = "cues"
    NEVER_MATCHES = "never matches"


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    message: Message
    note: str = ""
    summary: str = ""  # the message without its advice, if it has any
    line: int | None = None  # where it is about one section of a long file


def rival_of(found: list[Finding]) -> Finding | None:
    """Return the first finding about a note that the item could take the place of.

    A section is none: replacing would take the whole of its file.
    """
    return next((finding for finding in found if finding.note and finding.line is None), None)


def _likeness(
    hit: Hit, description: str, body: str, closeness: Closeness | None
) -> Likeness | None:
    staged = f"{description}\n\n{body}".strip()
    likeness = compare(f"{hit.note.description}\n\n{hit.body}", staged, closeness)
    if not likeness and len(body) <= _CORRECTION_CHARACTERS and may_correct(body, hit):
        return Likeness("contradiction", hit.note.description or hit.body)
    return likeness


def may_contradict_one_of(snapshot: Snapshot, fact: str, paths: Collection[str]) -> bool:
    """Tell whether review would say that `fact` may contradict a short note at one of `paths`."""
    closeness = snapshot.encoder.comparer() if snapshot.encoder else None
    for hit in search(snapshot, fact, _NEIGHBOURS):
        is_short = not hit.section and len(hit.body) <= _ONE_FACT_CHARACTERS
        if hit.note.path in paths and is_short and not hit.superseded_by:
            likeness = _likeness(hit, fact, fact, closeness)
            if likeness and likeness.kind == "contradiction":
                return True
    return False


def _argument(note: Note) -> str:
    """Return what names a note in a command."""
    return note.name if " " not in note.name else Path(note.path).name


def _contradiction(item: Item, note: Note, evidence: str) -> Finding:
    summary = f"may contradict {_argument(note)} ({one_line(evidence, 160)})"
    replace = Command(Verb.APPROVE, f"{item.id} --supersede {_argument(note)}")
    message = Message(f"{summary}. To replace it: ", replace)
    return Finding(FindingKind.CONTRADICTION, message, note.name, summary)


def _duplicate(item: Item, hit: Hit) -> Finding:
    summary = f"near-duplicate of {_argument(hit.note)}"
    advice = "To update that note"
    if len(hit.body) > 2 * len(item.body):
        advice = "That note says more, so reject this one or, to replace its whole text"
    message = Message(
        f"{summary}. {advice}: ",
        Command(Verb.APPROVE, f"{item.id} --update {_argument(hit.note)}"),
        " (or --supersede, if the two disagree)",
    )
    return Finding(FindingKind.DUPLICATE, message, hit.note.name, summary)


def _of_section(note: Note, line: int, likeness: Likeness) -> Finding:
    verb = "near-duplicate of" if likeness.kind == "duplicate" else "may contradict"
    summary = f"{verb} {_argument(note)}, line {line}"
    message = Message(f"{summary} ({one_line(likeness.evidence, 160)})")
    return Finding(FindingKind(likeness.kind), message, note.name, summary, line)


def _against_shelf(snapshot: Snapshot, item: Item, closeness: Closeness | None) -> list[Finding]:
    found = []
    corpus = snapshot.corpus
    replaced = named_rows(corpus, item.keys.get("supersedes", []))
    for row in replaced:
        name = corpus.notes[row].name
        message = Message(f"replaces {name}: {replacement_of(corpus, row, 200)}")
        found.append(Finding(FindingKind.REPLACES, message, name))
    doubted = [row for row in named_rows(corpus, item.may_contradict) if row not in replaced]
    found += [_contradiction(item, corpus.notes[row], corpus.body(row)) for row in doubted]
    for hit in search(snapshot, item.text or item.name, _NEIGHBOURS):
        if hit.note.path == item.target or hit.superseded_by or hit.note_row in replaced + doubted:
            continue
        likeness = _likeness(hit, item.description, item.body, closeness)
        if likeness is None:
            continue
        if hit.section:
            found.append(_of_section(hit.note, hit.section.line, likeness))
        elif likeness.kind == "duplicate":
            found.append(_duplicate(item, hit))
        else:
            found.append(_contradiction(item, hit.note, likeness.evidence))
    return found


def _of_cues(item: Item, closeness: Closeness | None) -> list[Finding]:
    """A cue always matches itself, so each is held against the note without it."""
    words = set(terms(f"{item.name} {item.text}"))
    astray = [
        cue
        for cue in item.cues
        if not words.intersection(terms(cue))
        and (not terms(cue) or closeness is None or closeness(cue, item.text) < _CUE_CLOSENESS)
    ]
    if len(astray) * 2 <= len(item.cues):
        return []
    message = Message(f"its cues don't recall it, for one: {one_line(astray[0], 80)!r}")
    return [Finding(FindingKind.CUES, message)]


def of_rules(notes: Iterable[Note]) -> list[Finding]:
    """Name each trigger or condition that can never match."""
    return [
        Finding(FindingKind.NEVER_MATCHES, Message(f"in {note.name}, {problem}"))
        for note in notes
        if note.rule
        for problem in rule_problems(note.rule)
    ]


def findings(snapshot: Snapshot, item: Item) -> list[Finding]:
    """Check an item against the shelves as they are now."""
    if item.is_batch:
        return []
    found = []

    def add(kind: FindingKind, text: str, note: str = "") -> None:
        found.append(Finding(kind, Message(text), note))

    if item.kind == ItemKind.UPDATE:
        if revision_of(read_bytes(item.target)) != item.base:
            add(FindingKind.CHANGED, f"{item.name} has changed since this was staged")
        if item.kept_secrets is not None and item.loses_secret:
            text = f"it has a secret that the note does not, which will be saved as {MASK}"
            add(FindingKind.SECRET, text)
    elif snapshot.corpus.named(item.name):
        text = f"the name is taken. Approve with --update {item.name}, or --name and a new one"
        add(FindingKind.NAME, text, item.name)
    if not item.body or (item.quotation and "supersedes" not in item.keys):
        return found
    closeness = snapshot.encoder.comparer() if snapshot.encoder else None
    found += _against_shelf(snapshot, item, closeness)
    # A lesson's cues are the requests that it goes with, which are on other subjects.
    return found if item.sayings else found + _of_cues(item, closeness)
