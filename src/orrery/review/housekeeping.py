"""Forget, restore and move notes. Killed at any step, each finishes when it is run again."""

import contextlib
from pathlib import Path

from orrery.errors import ConflictError, OrreryError
from orrery.files import digest, is_writable, write_atomic
from orrery.ledger import writing
from orrery.notes.links import link_key
from orrery.notes.listing_file import set_line
from orrery.notes.note import parse_note
from orrery.notes.revisions import GONE, USER, Revision
from orrery.notes.shelves import shelf_of
from orrery.notes.writing import open_for_change
from orrery.recall_core.memory import Memory
from orrery.review.queue import Queue
from orrery.scope import Shelf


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


def update_listing(memory: Memory, path: Path, data: bytes | None) -> str:
    shelf = shelf_of(memory.scope, path)
    if shelf is None or shelf.kind != "project":
        return ""
    note = None if data is None else parse_note(str(path), data)[0]
    label = (note.name, note.description) if note else None
    return set_line(memory.scope.home, memory.stores.revisions, shelf.root, path, label)


def archived_copy(memory: Memory, path: Path) -> Path:
    return Queue(memory.scope.home).archive_folder / f"{digest(str(path), 8)}-{path.name}"


def forget(memory: Memory, reference: str) -> str:
    memory.scope.require_writable()
    path = find_path(memory, reference)
    row = memory.corpus.row_of.get(str(path))
    name = path.stem if row is None else memory.corpus.notes[row].name
    with open_for_change(memory.scope.home, memory.stores.revisions, path) as file:
        if file.data is not None:
            write_atomic(archived_copy(memory, path), file.data)
        file.write(None, name)
        memory.stores.revisions.keep(str(path), None, USER, memory.now)
    update_listing(memory, path, None)
    return f"Forgot {name}. `orrery history {path.stem} --restore last` brings it back."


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
        was_gone = file.data is None or archived_copy(memory, path).exists()
        file.write(data)
    remark = update_listing(memory, path, data) if was_gone else ""
    archived_copy(memory, path).unlink(missing_ok=True)
    return f"Restored {path}.\n{remark}".strip()


def _row_to_move(memory: Memory, reference: str, shelf: Shelf) -> int:
    """A move that was killed leaves two equal notes; the one not yet on `shelf` is meant."""
    corpus = memory.corpus
    rows = corpus.named(reference)
    elsewhere = [row for row in rows if corpus.shelves[row] != shelf]
    if len(elsewhere) == 1 and len({corpus.notes[row].revision for row in rows}) == 1:
        return elsewhere[0]
    return memory.find(reference)


def _hand_over(memory: Memory, old: Path, new: Path, shelf: Shelf, data: bytes) -> str:
    """Give `new` the history, the uses and the line in MEMORY.md that `old` had."""
    memory.stores.revisions.carry(str(old), str(new))
    writing.move_note(memory.stores.ledger, str(old), str(new), str(shelf.root))
    return update_listing(memory, old, None) + update_listing(memory, new, data)


def move(memory: Memory, reference: str, shelf_kind: str) -> str:
    """The original goes last, so a crash leaves two rather than none."""
    scope, revisions = memory.scope, memory.stores.revisions
    scope.require_writable()
    shelf = scope.shelf(shelf_kind)
    row = _row_to_move(memory, reference, shelf)
    note, origin = memory.corpus.notes[row], memory.corpus.shelves[row]
    if origin == shelf:
        return f"{note.name} is already on the {shelf.kind} shelf."
    old = Path(note.path)
    new = shelf.root / old.relative_to(origin.root)
    if new.resolve() != new:
        raise OrreryError(f"{new} leads out of the shelf through a link. Remove the link first.")
    if not is_writable(old.parent):
        raise OrreryError(
            f"{old.parent} is read-only, so nothing was moved. Check its permissions."
        )
    with contextlib.ExitStack() as held:
        files = {
            path: held.enter_context(open_for_change(scope.home, revisions, path))
            for path in sorted((old, new))
        }
        if (data := files[old].data) is None:
            raise ConflictError(f"{old} has just been deleted; there is nothing to move.")
        if files[new].data not in (None, data):
            raise ConflictError(f"{new} already exists. Rename or forget one of the two first.")
        files[new].write(data, note.name)
        try:
            remarks = _hand_over(memory, old, new, shelf, data)
            revisions.accept(str(new))
            old.unlink()
        except (OSError, OrreryError):
            new.unlink()
            _hand_over(memory, new, old, origin, data)
            raise
    return f"Moved {note.name} to the {shelf.kind} shelf: {new}\n{remarks}".strip()
