"""Changes to several notes that one command takes back."""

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
from orrery.notes.listing_file import restore_line
from orrery.notes.note import parse_note
from orrery.notes.revisions import Revisions
from orrery.notes.shelves import is_list_name
from orrery.notes.writing import open_for_change
from orrery.review import superseding
from orrery.upkeep import housekeeping

_ONE_SITTING_SECONDS = 3_600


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
        # An empty file holds no edit: a missing MEMORY.md is soon made anew.
        is_untouched = file.data == b"" or file.revision in (change.after, change.before)
        if not is_untouched:
            return False
        if file.data and change.cause == Cause.TIDY:
            housekeeping.reword_listing(scope, revisions, path, file.data, data)
        housekeeping.write_back(scope, file, data)
    housekeeping.archived_copy(scope, path).unlink(missing_ok=True)
    if change.was_listed:
        restore_line(scope.home, revisions, scope.shelves[0].root, path, None)
    replaces = parse_note(change.path, data)[0].targets("supersedes")
    for older in superseding.named_rows(corpus, replaces):
        superseding.set_listed(scope, corpus, revisions, older, to=False)
    return True


def undo(
    scope: Scope, corpus: Corpus, ledger: Ledger, revisions: Revisions, changes: list[Change]
) -> str:
    """Put each note back as it was. One that has been edited since is left, and named."""
    restored, remarks = set(), []
    # MEMORY.md goes first, since a note that returns changes it.
    for change in sorted(changes, key=lambda change: not is_list_name(Path(change.path).name)):
        try:
            if _take_back(scope, corpus, revisions, change):
                restored.add(change.path)
            else:
                note = housekeeping.name_to_type(corpus, Path(change.path))
                remarks.append(
                    f"{change.name} has changed since, and stays as it is. "
                    f"`orrery history {note} --restore {change.before[:8]}` overwrites it."
                )
        except OrreryError as error:
            remarks.append(str(error))
        else:
            writing.drop_fact(ledger, _key(scope, change))
    return "\n".join([f"Restored {counted(len(restored), 'note')}.", *remarks])
