"""Find other projects to which the client gives our memory folder, and part from them."""

import os
from dataclasses import dataclass
from pathlib import Path

from orrery.core.files import mode_of
from orrery.core.host import Host, format_of
from orrery.core.printing import counted
from orrery.core.project import Project, find_project
from orrery.core.scope import Scope
from orrery.ledger.reading import Ledger
from orrery.notes.listing_file import set_line
from orrery.notes.note import read_bytes
from orrery.notes.revisions import Revisions
from orrery.notes.writing import open_for_change
from orrery.recall_core.snapshot import Snapshot


@dataclass(frozen=True)
class Collision:
    roots: tuple[str, ...] = ()
    sessions: frozenset[str] = frozenset()


class Neighbours:
    """Evidence comes from the ledger's sessions and from the client's transcripts."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._known: dict[str, tuple[str, object, Collision]] = {}
        self._roots: dict[Path, str] = {}

    def forget(self) -> None:
        self._known = {}

    def of(self, scope: Scope) -> Collision:
        key = f"{scope.project.root}\0{scope.shelves[0].root}"
        if key not in self._known:
            folder = os.path.realpath(scope.host.transcript_folder(scope.project, scope.env))
            shared = str(scope.shelves[0].root.parent) == folder
            self._known[key] = (folder if shared else "", None, Collision())
        folder, stamp, collision = self._known.get(key, ("", None, Collision()))
        try:
            current = os.stat(folder).st_mtime_ns
        except OSError:
            return collision
        if current != stamp:
            collision = self._look(scope, Path(folder))
            self._known[key] = (folder, current, collision)
        return collision

    def _root_of(self, host: Host, transcript: Path) -> str:
        path = str(transcript)
        if transcript not in self._roots and (folder := format_of(host, path).head(path).folder):
            self._roots[transcript] = str(find_project(Path(folder)).root)
        return self._roots.get(transcript, "")

    def _look(self, scope: Scope, folder: Path) -> Collision:
        host, project = scope.host, scope.project
        ours = host.transcript_folder(project, scope.env)

        def collides(root: str) -> bool:
            # A root that is gone is more likely our own earlier name than a rival.
            rival = root != str(project.root) and os.path.isdir(root)
            return (
                rival and host.transcript_folder(Project(Path(root), Path(root)), scope.env) == ours
            )

        owners = {path.stem: self._root_of(host, path) for path in folder.glob("*.jsonl")}
        roots = sorted(filter(collides, {*owners.values(), *self._ledger.session_roots()}))
        sessions = {session for session, root in owners.items() if root in roots}
        sessions.update(session for root in roots for session in self._ledger.sessions_at(root))
        return Collision(tuple(roots), frozenset(sessions))


def separate(scope: Scope, snapshot: Snapshot, revisions: Revisions) -> str:
    """Give the project a folder of its own. Notes are copied: some may be the other's too."""
    corpus, old = snapshot.corpus, scope.shelves[0]
    new = scope.host.own_memory_folder(scope.project, scope.env)
    rows = [row for row, shelf in enumerate(corpus.shelves) if shelf == old]
    notes = [corpus.notes[row] for row in rows if not snapshot.is_foreign(row)]
    for note in notes:
        path = new / Path(note.path).relative_to(old.root)
        with open_for_change(scope.home, revisions, path) as copy:
            if not copy.data:
                copy.write(read_bytes(note.path), note.name, mode=mode_of(Path(note.path)))
        set_line(scope.home, revisions, new, path, note.label)
    file = scope.host.set_memory_folder(scope.project, new)
    return (
        f"Copied {counted(len(notes), 'note')} to {new} and named that folder in {file}. "
        f"Restart {scope.host.title} in this project for it to follow."
    )
