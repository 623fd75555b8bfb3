"""Remove a note and all that Orrery holds of it, and nothing of any other note."""

import contextlib
import dataclasses
import os
import shutil
from pathlib import Path

from orrery.core.database import set_aside_files
from orrery.core.scope import INDEX_FILE, Scope
from orrery.core.serializing import to_json
from orrery.index.corpus import Corpus
from orrery.index.indexer import index_files
from orrery.index.tables import IndexTables
from orrery.ledger import erasing, writing
from orrery.ledger.reading import Ledger
from orrery.notes.document import keys_and_body
from orrery.notes.header import lines_of
from orrery.notes.listing_file import is_line_for
from orrery.notes.revisions import GONE, Revisions, text_of
from orrery.notes.shelves import shelf_of
from orrery.notes.writing import open_for_change
from orrery.review.evidence import erase_sayings
from orrery.review.items import Fate
from orrery.review.queue import Queue
from orrery.sessions.privacy import erase
from orrery.sessions.store import SessionStore, every_store
from orrery.text.secrets import redact
from orrery.upkeep.housekeeping import archived_copy, find_path, update_listing
from orrery.upkeep.migrating import move_deliveries

_LEAST_LINE = 16
_MOST_LINES = 200
_ANSWERS = (
    "session = ?1 AND kind = 'agent' AND number > ?2 AND number < "
    "(SELECT ifnull(min(number), 9e99) "
    "FROM messages WHERE session = ?1 AND kind = 'user' AND number > ?2)"
)


def _bodies(revisions: Revisions, ids: set[str]) -> set[str]:
    texts = (text_of(revisions.read(revision)) for revision in ids)
    return {redact(keys_and_body(text)[1]) for text in texts}


def _own_lines(corpus: Corpus, path: Path, bodies: set[str]) -> list[str]:
    """The lines by which the note's text is known elsewhere: those that no other text has."""
    lines = {line for body in bodies for line in body.splitlines() if len(line) >= _LEAST_LINE}
    longest = sorted((line for line in lines if not line.startswith("#")), key=len)[-_MOST_LINES:]
    for row, note in enumerate(corpus.notes):
        if note.path != str(path):
            text = corpus.text(row)
            longest = [line for line in longest if line not in text]
    return longest


def _purge_items(scope: Scope, path: Path, ids: set[str], bodies: set[str]) -> set[str]:
    """Erase the note from the queue. Returns the ids and paths under which it was known."""

    def is_the_note(place: str, *its_revisions: str) -> bool:
        has_left = bool(place) and not os.path.exists(place)
        return place == str(path) or (has_left and not ids.isdisjoint(its_revisions))

    queue, known = Queue(scope.home), {str(path)}
    for item in queue.everything():
        place = item.saved_to or item.target
        rest = [cues for cues in item.batch if not is_the_note(cues.path, cues.revision)]
        is_refused_copy = item.outcome == Fate.REJECTED and not place and item.body in bodies
        if is_the_note(place, item.base, item.planned) or is_refused_copy:
            queue.erase(item.id)
            known |= {item.id, place} - {""}
            continue
        others = [one for one in item.notes if not (one.saved_to and one.body in bodies)]
        steps = [
            step
            for step in item.steps
            if not any(is_the_note(one.path, one.revision) for one in step.subjects)
        ]
        if item.steps and not steps:
            queue.erase(item.id)
        elif (rest, others, steps) != (item.batch, item.notes, item.steps):
            queue.save(dataclasses.replace(item, batch=rest, notes=others, steps=steps))
    return known


def _former_paths(scope: Scope, revisions: Revisions, path: Path) -> set[str]:
    """Where the note lay if it was moved: a place with no file, and no history of its own."""
    shelf = shelf_of(scope, path)
    if shelf is None:
        return set()
    places = (str(other.root / path.relative_to(shelf.root)) for other in scope.shelves)
    return {p for p in places if not (os.path.exists(p) or revisions.history(p))}


def _purge_listing_history(ledger: Ledger, revisions: Revisions, path: Path) -> None:
    """Take the note's line out of the earlier revisions of each MEMORY.md above it."""
    for folder in path.parents:
        listing, relative = str(folder / INDEX_FILE), path.relative_to(folder).as_posix()
        for revision in {old.revision for old in revisions.history(listing)}:
            lines = lines_of(text_of(revisions.read(revision)))
            kept = [line for line in lines if not is_line_for(line, relative)]
            if kept != lines:
                new = revisions.rewrite(listing, revision, "".join(kept).encode())
                writing.replace_seen(ledger, listing, revision, new)


def _phrases(lines: list[str]) -> list[str]:
    """Return a note's lines as a prompt would have them: no bullet, capital or full stop."""
    phrases = (line.strip(" -*>.。…") for line in lines)
    return [phrase for phrase in phrases if len(phrase) >= _LEAST_LINE // 2]


def _purge_sayings(home: Path, lines: list[str]) -> None:
    """Erase the user's words that other lessons quote, where they hold these lines."""
    phrases = [phrase.lower() for phrase in _phrases(lines)]
    erase_sayings(home, lambda saying: any(phrase in saying.quote.lower() for phrase in phrases))


def _purge_messages(scope: Scope, store: SessionStore, lines: list[str]) -> None:
    """Erase the messages of past sessions that hold these lines, whatever their case."""
    condition = "EXISTS (SELECT 1 FROM json_each(?) WHERE instr(lower(text), lower(value)))"
    if phrases := _phrases(lines):
        # The answer to such a prompt says the same in other words.
        prompts = f"SELECT session, number FROM messages WHERE kind = 'user' AND {condition}"
        for session, prompt in store.db.rows(prompts, to_json(phrases).decode()):
            erase(store, scope.home, _ANSWERS, session, prompt)
        erase(store, scope.home, condition, to_json(phrases).decode())
        titled = condition.replace("text", "title")
        store.db.write(f"UPDATE sessions SET title = '' WHERE {titled}", to_json(phrases).decode())


def _purge_damaged_files(home: Path) -> list[str]:
    """Delete damaged databases whole, since they cannot be searched with any certainty."""
    names = [path.name for path in set_aside_files(home)]
    for path in home.glob("*.db.damaged-*"):
        path.unlink()
    return names


def purge(
    scope: Scope, corpus: Corpus, ledger: Ledger, revisions: Revisions, reference: str
) -> str:
    """Erase a note everywhere. Its history goes last, so a killed purge still finds it by name."""
    scope.require_writable()
    path = find_path(scope, corpus, revisions, reference, exact=True)
    ids = {old.revision for old in revisions.history(str(path))} - {GONE}
    bodies = _bodies(revisions, ids)
    lines = _own_lines(corpus, path, bodies)
    with open_for_change(scope.home, revisions, path):
        path.unlink(missing_ok=True)
    update_listing(scope, revisions, path, None)
    archived_copy(scope, path).unlink(missing_ok=True)
    known = _purge_items(scope, path, ids, bodies) | _former_paths(scope, revisions, path)
    paths = set(filter(os.path.isabs, known))
    for review in (scope.home / "reviews").glob("*.json"):
        data = review.read_bytes()
        if any(to_json(key) in data for key in known):
            review.unlink()
    for derived in ("work", "pages"):
        shutil.rmtree(scope.home / derived, ignore_errors=True)
    for file in index_files(scope.home):
        tables = IndexTables(file)
        with contextlib.closing(tables.db):
            tables.purge(paths)
    for store in every_store(scope.home):
        _purge_messages(scope, store, lines)
    _purge_sayings(scope.home, lines)
    for place in paths:
        _purge_listing_history(ledger, revisions, Path(place))
    move_deliveries(ledger)
    erasing.purge_note(ledger, paths, lines)
    damaged = _purge_damaged_files(scope.home)
    revisions.purge(str(path))
    revisions.db.scrub()
    message = f"Purged {path.stem}, with its revisions, uses, traces and index entries."
    if scope.settings.sessions_enabled:
        message += " A past session may say it in other words: see `orrery sessions search`."
    if (scope.home / "sync.git").exists():
        message += " If it was ever synced, it stays in the git history of the remote and sync.git."
    if damaged:
        message += f" Also deleted, since the text may have been in there: {', '.join(damaged)}."
    return message
