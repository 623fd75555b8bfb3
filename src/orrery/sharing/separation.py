"""Give a project a memory folder of its own when its slug collides with another's."""

from pathlib import Path

from orrery.core.printing import counted
from orrery.core.scope import Scope
from orrery.notes.listing_file import set_line
from orrery.notes.note import read_bytes
from orrery.notes.revisions import Revisions
from orrery.notes.writing import open_for_change
from orrery.recall_core.snapshot import Snapshot


def separate(scope: Scope, snapshot: Snapshot, revisions: Revisions) -> str:
    """Notes are copied, not moved: some may be the other project's too."""
    corpus, old = snapshot.corpus, scope.shelves[0]
    new = scope.host.own_memory_folder(scope.project, scope.env)
    rows = [row for row, shelf in enumerate(corpus.shelves) if shelf == old]
    notes = [corpus.notes[row] for row in rows if not snapshot.is_foreign(row)]
    for note in notes:
        path = new / Path(note.path).relative_to(old.root)
        with open_for_change(scope.home, revisions, path) as copy:
            copy.write(copy.data or read_bytes(note.path), note.name)
        set_line(scope.home, revisions, new, path, (note.name, note.description))
    file = scope.host.set_memory_folder(scope.project, new)
    return (
        f"Copied {counted(len(notes), 'note')} to {new} and named that folder in {file}. "
        f"Restart {scope.host.title} in this project for it to follow."
    )
