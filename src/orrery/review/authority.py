"""Whether a rule's `ask` or `deny` is the user's own word. Only then does it count."""

from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.core.scope import Shelf
from orrery.ledger.reading import Ledger
from orrery.notes.note import Note, parse_note
from orrery.notes.revisions import OUTSIDE, Revisions

_BY_SESSION = "session "  # how the guard names a model as an author


def approval_key(note: Note) -> str:
    """The ledger's key for the user's yes to this rule, as it is written now, on any shelf."""
    return f"rule approved:{digest(repr((note.name, note.rule, note.targets('supersedes'))))}"


def _key_at(revisions: Revisions, path: str, revision: str) -> str:
    try:
        return approval_key(parse_note(path, revisions.read(revision) or b"")[0])
    except OrreryError:
        return ""


def is_users_word(ledger: Ledger, revisions: Revisions, note: Note, shelf: Shelf) -> bool:
    """Who brought in the note's rule keys as they stand? Later edits to its text do not matter."""
    history = revisions.history(note.path)
    if not history:
        return False
    key, origin = _key_at(revisions, note.path, history[-1].revision), len(history) - 1
    if ledger.fact(key, str, ""):
        return True
    while origin and _key_at(revisions, note.path, history[origin - 1].revision) == key:
        origin -= 1
    author = history[origin].author
    # A note that appears with the client's stamp on it was written by a model that we did not see.
    is_stamped = (
        origin == 0 and author == OUTSIDE and bool(note.session) and shelf.kind == "project"
    )
    return not (author.startswith(_BY_SESSION) or is_stamped)
