"""What becomes of a file that was changed on two machines."""

import re
import time
from pathlib import Path

from orrery.core.project import Project
from orrery.core.scope import Scope, Shelf
from orrery.notes.provenance import Provenance, timestamp
from orrery.notes.revisions import OUTSIDE, Revisions, text_of
from orrery.review.items import SYNC_CONFLICT, Item, ItemKind
from orrery.review.queue import Queue
from orrery.review.staging import enqueue, read_draft
from orrery.sync.projects import KnownProject
from orrery.sync.repository import Repository

_ENTRY = re.compile(rb"- \[[^\]]*\]\(([^)]+)\)")


def merged_listing(repository: Repository, base: bytes, own: bytes, theirs: bytes) -> bytes:
    """MEMORY.md with the lines that either side added, and without those that either removed."""
    base, own, theirs = (
        data.rstrip(b"\n") + b"\n" if data else b"" for data in (base, own, theirs)
    )
    merged = repository.merge(base, own, theirs, "--union") or theirs
    before, *sides = ({line.strip() for line in data.splitlines()} for data in (base, own, theirs))
    left_out = before - (sides[0] & sides[1]) - {b""}
    lines, listed = [], set()
    for line in merged.splitlines(keepends=True):
        entry = _ENTRY.match(line)
        # Both sides may have added, or reworded, the same note's line.
        is_second = entry and entry[1] in listed and line.strip() not in before
        if line.strip() not in left_out and not is_second:
            lines.append(line)
            listed.add(entry and entry[1])
    return b"".join(lines)


def stage_other_version(
    scope: Scope, shelf: Shelf, revisions: Revisions, path: Path, own: bytes, theirs: bytes
) -> None:
    """The shelf gets the remote's text, and this machine's waits as an update to that."""
    draft, now = read_draft(text_of(own), path.stem), time.time()
    revisions.keep(str(path), own, OUTSIDE, now)
    item = Item(
        id="",
        kind=ItemKind.UPDATE,
        project=scope.key,
        shelf=shelf.kind,
        root=str(shelf.root),
        name=draft.name,
        staged_at=now,
        provenance=Provenance(SYNC_CONFLICT, "this machine's version", timestamp(now)),
        description=draft.description,
        type=draft.type,
        body=draft.body,
        keys=draft.keys,
        target=str(path),
        base=revisions.store(theirs),
        kept_secrets=[],
    )
    enqueue(scope, item)


def take_over_waiting(scope: Scope, earlier: KnownProject) -> None:
    """What waited for review under a project's earlier name now waits under this one."""
    queue, root = Queue(scope.home), scope.shelf("project").root
    for waiting in queue.waiting(Project(Path(earlier.root), Path(earlier.root)).key):
        with queue.holding(waiting.id) as item:
            item.project = scope.key
            for one in (item, *item.notes):
                if one.root == earlier.shelf:
                    one.target = one.target.replace(earlier.shelf, str(root), 1)
                    one.root = str(root)
            queue.save(item)
