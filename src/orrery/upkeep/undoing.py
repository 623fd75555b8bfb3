"""Changes to several notes that one command takes back, and those that nobody here made."""

import itertools
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.core.printing import counted
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.ledger import writing
from orrery.ledger.reading import Ledger
from orrery.notes.document import keys_and_body
from orrery.notes.note import parse_note, read_bytes
from orrery.notes.revisions import GONE, OUTSIDE, Revision, Revisions, revision_of, text_of
from orrery.notes.shelves import shelf_of
from orrery.notes.writing import open_for_change
from orrery.review import superseding
from orrery.upkeep.housekeeping import archived_copy, update_listing

_ONE_SITTING_SECONDS = 3_600
_LEAST_LOSS = 80  # characters; a note has shrunk if it lost these, and half of its text


class Cause(StrEnum):
    TIDY = "tidied"
    FORGET = "forgotten"
    LOSS = "deleted or cut from outside"


@dataclass(frozen=True)
class Change:
    """What became of one note. The changes that share an id are undone together."""

    id: str
    cause: Cause
    at: float
    path: str
    name: str
    before: str
    after: str
    was_listed: bool  # in MEMORY.md


def new_id(now: float) -> str:
    return f"u{digest(str(now), 4)}"


def _key(scope: Scope, change: Change) -> str:
    """Each note has a fact of its own, since a purge drops every fact that names its note."""
    return f"undo:{scope.key}:{change.id}:{digest(change.path, 12)}"


def record(scope: Scope, ledger: Ledger, changes: list[Change]) -> None:
    """Call before the changes are made, so that half of them can be undone too."""
    with ledger.db.transaction():
        for change in changes:
            writing.set_fact(ledger, _key(scope, change), change)


def recorded(scope: Scope, ledger: Ledger) -> list[Change]:
    """Return the changes that have not been undone, the latest first."""
    changes = ledger.facts(f"undo:{scope.key}:", Change).values()
    return sorted(changes, key=lambda change: (-change.at, change.id, change.name))


def last_tidying(changes: list[Change]) -> list[Change]:
    """Return what the latest tidying did, in however many dialogs."""
    tidied = [change for change in changes if change.cause == Cause.TIDY]
    return [change for change in tidied if tidied[0].at - change.at < _ONE_SITTING_SECONDS]


def _take_back(scope: Scope, corpus: Corpus, revisions: Revisions, change: Change) -> bool:
    path, data = Path(change.path), revisions.read(change.before)
    if data is None:
        raise OrreryError(f"The earlier text of {change.name} is no longer in its history.")
    with open_for_change(scope.home, revisions, path) as file:
        if file.revision not in (change.after, change.before):
            return False
        file.write(data, change.name)
    archived_copy(scope, path).unlink(missing_ok=True)
    if change.was_listed:
        update_listing(scope, revisions, path, data)
    replaces = parse_note(change.path, data)[0].targets("supersedes")
    for older in superseding.named_rows(corpus, replaces):
        superseding.set_listed(scope, corpus, revisions, older, to=False)
    return True


def undo(
    scope: Scope, corpus: Corpus, ledger: Ledger, revisions: Revisions, changes: list[Change]
) -> str:
    """Put each note back as it was. One that has been edited since is left, and named."""
    restored, remarks = set(), []
    for change in changes:
        try:
            if _take_back(scope, corpus, revisions, change):
                restored.add(change.path)
            else:
                note = shlex.quote(Path(change.path).stem)
                remarks.append(
                    f"{change.name} has changed since, and stays as it is. "
                    f"`orrery history {note} --restore {change.before[:8]}` overwrites it."
                )
        except OrreryError as error:
            remarks.append(str(error))
        else:
            writing.drop_fact(ledger, _key(scope, change))
    return "\n".join([f"Restored {counted(len(restored), 'note')}.", *remarks])


def _length(revisions: Revisions, revision: str) -> int:
    return len(keys_and_body(text_of(revisions.read(revision)))[1].strip())


def _fullest_before(revisions: Revisions, last: Revision, since: float) -> Revision | None:
    """Return the longest version among those that outside changes have replaced since then."""
    history = revisions.history(last.path)[::-1]
    outside = list(
        itertools.takewhile(lambda one: one.author == OUTSIDE and one.at > since, history)
    )
    earlier = [one for one in history[1 : len(outside) + 1] if one.revision != GONE]
    return max(earlier, key=lambda one: _length(revisions, one.revision), default=None)


def losses(
    scope: Scope, corpus: Corpus, revisions: Revisions, root: Path, since: float, now: float
) -> Iterator[Change]:
    """Yield the notes under `root` that vanished or shrank by no hand that Orrery saw."""
    for last in revisions.latest(root, since):
        path = Path(last.path)
        shelf = shelf_of(scope, path) if last.author == OUTSIDE else None
        if shelf is None or shelf.is_by_teammates(path):
            continue
        before = _fullest_before(revisions, last, since)
        if before is None or revision_of(read_bytes(path)) != last.revision:
            continue
        if last.revision == GONE:
            moved = any(note.revision == before.revision for note in corpus.notes)
            namesakes = (corpus.shelves[row] for row in corpus.named(before.name))
            is_lost = not moved and shelf not in namesakes
        else:
            had, has = _length(revisions, before.revision), _length(revisions, last.revision)
            is_lost = had - has >= max(_LEAST_LOSS, had / 2)
        if is_lost:
            name = before.name or path.stem
            yield Change(
                new_id(now), Cause.LOSS, now, last.path, name, before.revision, last.revision, True
            )
