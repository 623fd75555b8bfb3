"""Remove a note and all that Orrery holds of it, and nothing of any other note."""

import contextlib
import os
import shutil
from pathlib import Path

import msgspec

from orrery.database import set_aside_files
from orrery.index.library import index_files
from orrery.index.store import Store
from orrery.ledger import erasing, writing
from orrery.notes.frontmatter import lines_of
from orrery.notes.listing_file import is_line_for
from orrery.notes.note import keys_and_body
from orrery.notes.revisions import GONE, text_of
from orrery.notes.shelves import shelf_of
from orrery.notes.writing import open_for_change
from orrery.recall_core.memory import Memory
from orrery.review.housekeeping import archived_copy, find_path, update_listing
from orrery.review.queue import Queue
from orrery.scope import INDEX_FILE
from orrery.text.secrets import redact

_LEAST_LINE, _MOST_LINES = 16, 200


def _bodies(memory: Memory, revisions: set[str]) -> set[str]:
    texts = (text_of(memory.stores.revisions.read(revision)) for revision in revisions)
    return {redact(keys_and_body(text)[1]) for text in texts}


def _own_lines(memory: Memory, path: Path, bodies: set[str]) -> list[str]:
    """The lines by which the note's text is known elsewhere: those that no other text has."""
    corpus = memory.corpus
    lines = {line for body in bodies for line in body.splitlines() if len(line) >= _LEAST_LINE}
    longest = sorted((line for line in lines if not line.startswith("#")), key=len)[-_MOST_LINES:]
    for row, note in enumerate(corpus.notes):
        if note.path != str(path):
            text = corpus.text(row)
            longest = [line for line in longest if line not in text]
    return longest


def _purge_items(memory: Memory, path: Path, revisions: set[str], bodies: set[str]) -> set[str]:
    """Returns the ids and paths under which the note was known; it may have moved since."""

    def is_the_note(place: str, *its_revisions: str) -> bool:
        has_left = bool(place) and not os.path.exists(place)
        return place == str(path) or (has_left and not revisions.isdisjoint(its_revisions))

    queue, known = Queue(memory.scope.home), {str(path)}
    for item in queue.everything():
        place = item.saved_to or item.target
        rest = [cues for cues in item.batch if not is_the_note(cues.path, cues.revision)]
        is_refused_copy = item.outcome == "rejected" and not place and item.body in bodies
        if is_the_note(place, item.base, item.planned) or is_refused_copy:
            queue.erase(item.id)
            known |= {item.id, place} - {""}
        elif rest != item.batch:
            queue.save(msgspec.structs.replace(item, batch=rest))
    return known


def _former_paths(memory: Memory, path: Path) -> set[str]:
    """Where the note lay if it was moved: a place with no file, and no history of its own."""
    shelf = shelf_of(memory.scope, path)
    if shelf is None:
        return set()
    places = (str(other.root / path.relative_to(shelf.root)) for other in memory.scope.shelves)
    return {p for p in places if not (os.path.exists(p) or memory.stores.revisions.history(p))}


def _purge_listing_history(memory: Memory, path: Path) -> None:
    """Earlier revisions of MEMORY.md lose the note's line, and keep the others."""
    revisions, root = memory.stores.revisions, memory.scope.shelves[0].root
    if not path.is_relative_to(root):
        return
    listing, relative = str(root / INDEX_FILE), path.relative_to(root).as_posix()
    for revision in {old.revision for old in revisions.history(listing)}:
        lines = lines_of(text_of(revisions.read(revision)))
        kept = [line for line in lines if not is_line_for(line, relative)]
        if kept != lines:
            new = revisions.rewrite(listing, revision, "".join(kept).encode())
            writing.replace_seen(memory.stores.ledger, listing, revision, new)


def _purge_damaged_files(home: Path) -> list[str]:
    """They cannot be searched or edited with any certainty, so they go whole."""
    names = [path.name for path in set_aside_files(home)]
    for path in home.glob("*.db.damaged-*"):
        path.unlink()
    return names


def purge(memory: Memory, reference: str) -> str:
    """The note's history goes last, so a purge that was killed still finds it by name."""
    scope, stores = memory.scope, memory.stores
    scope.require_writable()
    path = find_path(memory, reference)
    revisions = {old.revision for old in stores.revisions.history(str(path))} - {GONE}
    bodies = _bodies(memory, revisions)
    lines = _own_lines(memory, path, bodies)
    with open_for_change(scope.home, stores.revisions, path):
        path.unlink(missing_ok=True)
    update_listing(memory, path, None)
    archived_copy(memory, path).unlink(missing_ok=True)
    known = _purge_items(memory, path, revisions, bodies) | _former_paths(memory, path)
    paths = set(filter(os.path.isabs, known))
    for review in (scope.home / "reviews").glob("*.json"):
        data = review.read_bytes()
        if any(msgspec.json.encode(key) in data for key in known):
            review.unlink()
    for derived in ("work", "pages"):
        shutil.rmtree(scope.home / derived, ignore_errors=True)
    for file in index_files(scope.home):
        store = Store(file)
        with contextlib.closing(store.db):
            store.purge(paths)
    for place in paths:
        _purge_listing_history(memory, Path(place))
    erasing.purge_note(stores.ledger, paths, lines)
    damaged = _purge_damaged_files(scope.home)
    stores.revisions.purge(str(path))
    stores.revisions.db.scrub()
    message = f"Purged {path.stem}, with its revisions, uses, traces and index entries."
    if damaged:
        message += f" Also deleted, since the text may have been in there: {', '.join(damaged)}."
    return message
