"""Forget, purge, restore and move notes."""

import contextlib
import os
import shutil
from pathlib import Path

import msgspec

from orrery.errors import ConflictError, OrreryError
from orrery.files import digest, write_atomic
from orrery.index.library import index_files
from orrery.index.store import Store
from orrery.ledger import writing
from orrery.notes.links import link_key
from orrery.notes.listing_file import is_line_for, set_line
from orrery.notes.note import parse_note
from orrery.notes.revisions import GONE, Revision, text_of
from orrery.notes.shelves import shelf_of
from orrery.notes.writing import open_for_change
from orrery.recall_core.memory import Memory
from orrery.review.queue import Queue
from orrery.scope import INDEX_FILE


def find_path(memory: Memory, reference: str) -> Path:
    """The path of a note that is on a shelf, or once was."""
    try:
        return Path(memory.corpus.notes[memory.find(reference)].path)
    except OrreryError:
        if memory.corpus.named(reference):
            raise
        known = (r for s in memory.scope.shelves for r in memory.stores.revisions.latest(s.root))
        for last in sorted(known, key=lambda revision: -revision.at):
            path = Path(last.path)
            names = (link_key(last.name), link_key(path.stem), link_key(last.path))
            if link_key(reference) in names and shelf_of(memory.scope, path):
                return path
        raise


def _set_line(memory: Memory, path: Path, data: bytes | None) -> str:
    shelf = shelf_of(memory.scope, path)
    if shelf is None or shelf.kind != "project":
        return ""
    note = None if data is None else parse_note(str(path), data)[0]
    label = (note.name, note.description) if note else None
    return set_line(memory.scope.home, memory.stores.revisions, shelf.root, path, label)


def _archived_copy(memory: Memory, path: Path) -> Path:
    return Queue(memory.scope.home).archive_folder / f"{digest(str(path), 8)}-{path.name}"


def forget(memory: Memory, reference: str) -> str:
    memory.scope.require_writable()
    note = memory.corpus.notes[memory.find(reference)]
    path = Path(note.path)
    with open_for_change(memory.scope.home, memory.stores.revisions, path) as file:
        if file.data is not None:
            write_atomic(_archived_copy(memory, path), file.data)
        file.write(None, note.name)
    _set_line(memory, path, None)
    return f"Forgot {note.name}. `orrery history {path.stem} --restore last` brings it back."


def history(memory: Memory, reference: str) -> list[Revision]:
    return memory.stores.revisions.history(str(find_path(memory, reference)))


def revision_content(memory: Memory, reference: str, wanted: str) -> bytes:
    """`wanted` is the start of a revision, or `last`."""
    kept = [r.revision for r in history(memory, reference) if r.revision != GONE]
    matches = set(kept[-1:] if wanted == "last" else (r for r in kept if r.startswith(wanted)))
    data = memory.stores.revisions.read(matches.pop()) if len(matches) == 1 else None
    if data is None:
        raise OrreryError(
            f"No single revision is {wanted!r}. `orrery history {reference}` lists them."
        )
    return data


def restore(memory: Memory, reference: str, wanted: str) -> str:
    memory.scope.require_writable()
    path, data = find_path(memory, reference), revision_content(memory, reference, wanted)
    with open_for_change(memory.scope.home, memory.stores.revisions, path) as file:
        was_gone = file.data is None
        file.write(data)
    _archived_copy(memory, path).unlink(missing_ok=True)
    return f"Restored {path}.\n{_set_line(memory, path, data) if was_gone else ''}".strip()


def _purge_listing_history(memory: Memory, path: Path) -> None:
    """Earlier revisions of MEMORY.md hold the note's line."""
    revisions, root = memory.stores.revisions, memory.scope.shelves[0].root
    if path.is_relative_to(root):
        relative = path.relative_to(root).as_posix()
        for old in revisions.history(str(root / INDEX_FILE)):
            lines = text_of(revisions.read(old.revision)).splitlines()
            if any(is_line_for(line, relative) for line in lines):
                revisions.purge_revision(old.revision)


def _purge_items(memory: Memory, path: Path, revisions: set[str], marks: set[str]) -> set[str]:
    """Returns the ids and paths under which the note was known; it may have moved since."""
    queue, known = Queue(memory.scope.home), {str(path)}
    for item in queue.everything():
        places = {item.target, item.saved_to} - {""}
        rest = [c for c in item.batch if c.path != str(path) and c.revision not in revisions]
        if str(path) in places or item.body in marks or revisions & {item.base, item.planned}:
            queue.erase(item.id)
            known |= {item.id, *(place for place in places if not os.path.exists(place))}
        elif rest != item.batch:
            queue.save(msgspec.structs.replace(item, batch=rest))
    return known


def _former_paths(memory: Memory, path: Path) -> set[Path]:
    """Where the note lay if it was moved: a place with no file, and no history of its own."""
    shelf = shelf_of(memory.scope, path)
    places = (s.root / path.relative_to(shelf.root) for s in memory.scope.shelves if shelf)
    return {p for p in places if not (p.exists() or memory.stores.revisions.history(str(p)))}


def purge(memory: Memory, reference: str) -> str:
    """Remove the note and all that Orrery holds of it. The client's transcripts are not ours."""
    scope, stores = memory.scope, memory.stores
    scope.require_writable()
    path = find_path(memory, reference)
    marks, revisions = set(), {r.revision for r in stores.revisions.history(str(path))} - {GONE}
    for revision in revisions:
        with contextlib.suppress(OrreryError):
            note, body = parse_note(str(path), stores.revisions.read(revision) or b"")
            marks |= {f"[{note.name}]", *(line for line in body.splitlines() if len(line) >= 16)}
    with open_for_change(scope.home, stores.revisions, path):
        path.unlink(missing_ok=True)
    _set_line(memory, path, None)
    _archived_copy(memory, path).unlink(missing_ok=True)

    known = _purge_items(memory, path, revisions, marks)
    paths = {*filter(os.path.isabs, known), *map(str, _former_paths(memory, path))}
    for review in (scope.home / "reviews").glob("*.json"):
        data = review.read_bytes()
        if any(msgspec.json.encode(key) in data for key in (*known, *paths, *revisions)):
            review.unlink()
    for derived in ("work", "pages"):
        shutil.rmtree(scope.home / derived, ignore_errors=True)
    for file in index_files(scope.home):
        with contextlib.closing((store := Store(file)).db):
            store.purge(paths)
    writing.purge_note(stores.ledger, paths, sorted(marks, key=len)[-200:])
    for place in paths:
        _purge_listing_history(memory, Path(place))
    stores.revisions.purge(str(path))
    stores.revisions.db.scrub()
    return f"Purged {path.stem}, with its revisions, uses, traces and index entries."


def move(memory: Memory, reference: str, shelf_kind: str) -> str:
    """The copy is written before the original goes, so a crash leaves two rather than none."""
    scope, revisions = memory.scope, memory.stores.revisions
    scope.require_writable()
    row, shelf = memory.find(reference), scope.shelf(shelf_kind)
    note, origin = memory.corpus.notes[row], memory.corpus.shelves[row]
    if origin == shelf:
        return f"{note.name} is already on the {shelf.kind} shelf."
    old = Path(note.path)
    new = shelf.root / old.relative_to(origin.root)
    if new.resolve() != new:
        raise OrreryError(f"{new} leads out of the shelf through a link. Remove the link first.")
    with contextlib.ExitStack() as held:
        files = {
            p: held.enter_context(open_for_change(scope.home, revisions, p))
            for p in sorted((old, new))
        }
        if (data := files[old].data) is None:
            raise ConflictError(f"{old} has just been deleted; there is nothing to move.")
        if files[new].data not in (None, data):
            raise ConflictError(f"{new} already exists. Rename or forget one of the two first.")
        files[new].write(data, note.name)
        revisions.carry(str(old), str(new))
        revisions.accept(str(new))
        writing.move_note(memory.stores.ledger, str(old), str(new), str(shelf.root))
        old.unlink()
    remarks = _set_line(memory, old, None) + _set_line(memory, new, data)
    return f"Moved {note.name} to the {shelf.kind} shelf: {new}\n{remarks}".strip()
