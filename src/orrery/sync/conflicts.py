"""What becomes of a file that was changed on two machines."""

import time
from pathlib import Path

from orrery.core.scope import Scope, Shelf
from orrery.notes.provenance import Provenance, timestamp
from orrery.notes.revisions import OUTSIDE, Revisions, text_of
from orrery.review.items import Item, ItemKind
from orrery.review.staging import enqueue, read_draft
from orrery.sync.repository import Repository


def merged_listing(repository: Repository, base: bytes, own: bytes, theirs: bytes) -> bytes:
    """MEMORY.md with the lines that either side added, and without those that either removed."""
    base, own, theirs = (
        data.rstrip(b"\n") + b"\n" if data else b"" for data in (base, own, theirs)
    )
    merged = repository.merge(base, own, theirs, "--union") or theirs
    before, *sides = ({line.strip() for line in data.splitlines()} for data in (base, own, theirs))
    left_out = before - (sides[0] & sides[1]) - {b""}
    lines = []
    for line in merged.splitlines(keepends=True):
        if line.strip() not in left_out:
            lines.append(line)
        if b"](" in line:  # both sides may have added the same note's line
            left_out.add(line.strip())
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
        provenance=Provenance("sync conflict", "this machine's version", timestamp(now)),
        description=draft.description,
        type=draft.type,
        body=draft.body,
        keys=draft.keys,
        target=str(path),
        base=revisions.store(theirs),
        kept_secrets=[],
    )
    enqueue(scope, item)
