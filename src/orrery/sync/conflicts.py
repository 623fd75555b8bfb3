"""What becomes of a file that was changed on two machines."""

import re
import time
import unicodedata
from pathlib import Path

from orrery.core.decoding import decode, unix_lines
from orrery.core.project import Project
from orrery.core.scope import Scope, Shelf
from orrery.notes.document import newline_of
from orrery.notes.provenance import Provenance, timestamp
from orrery.notes.revisions import Revisions, text_of
from orrery.review.items import SYNC_CONFLICT, Item, ItemKind
from orrery.review.queue import Queue
from orrery.review.staging import enqueue, read_draft
from orrery.sync.projects import KnownProject
from orrery.sync.repository import Repository
from orrery.text.secrets import secret_spans

_ENTRY = re.compile(rb"- \[[^\]]*\]\(([^)]+)\)")


def _lines(data: bytes) -> list[str]:
    text = unix_lines(text_of(data))
    return text.removesuffix("\n").split("\n") if text else []


def _plain(data: bytes) -> bytes:
    """The text, whatever its encoding, line ends and Unicode form."""
    return unicodedata.normalize("NFC", "".join(f"{line}\n" for line in _lines(data))).encode()


def _as_written(plain: bytes, base: bytes, own: bytes, theirs: bytes) -> bytes:
    """Undo `_plain` for a merged text. A change of line ends is kept like any other change."""
    written = {unicodedata.normalize("NFC", line): line for line in _lines(own) + _lines(theirs)}
    has_new_ends = base and newline_of(text_of(own)) != newline_of(text_of(base))
    pattern = decode(own if has_new_ends else theirs)
    newline = newline_of(pattern.text)
    return pattern.encode("".join(written.get(line, line) + newline for line in _lines(plain)))


def merged_note(
    repository: Repository, base: bytes | None, own: bytes, theirs: bytes
) -> bytes | None:
    """The note with the edits of both sides; None if they disagree."""
    if _plain(own) == _plain(theirs):
        return theirs
    if base is None:
        return None
    if merged := repository.merge(base, own, theirs):
        return merged
    merged = repository.merge(_plain(base), _plain(own), _plain(theirs))
    return _as_written(merged, base, own, theirs) if merged else None


def own_side(repository: Repository, base: bytes | None, own: bytes, theirs: bytes) -> bytes:
    """The note with this machine's text where the two disagree, and both sides' other edits."""
    if base is None or secret_spans(text_of(theirs)):  # review shows this text as it is
        return own
    merged = repository.merge(_plain(base), _plain(own), _plain(theirs), "--ours")
    return _as_written(merged, base, own, theirs) if merged else own


def merged_listing(repository: Repository, base: bytes, own: bytes, theirs: bytes) -> bytes:
    """MEMORY.md with the lines that either side added, and without those that either removed."""
    texts = [_plain(data.rstrip(b"\r\n")) for data in (base, own, theirs)]
    merged = repository.merge(texts[0], texts[1], texts[2], "--union") or texts[2]
    before, *sides = ({line.strip() for line in text.splitlines()} for text in texts)
    left_out = before - (sides[0] & sides[1]) - {b""}
    lines, listed = [], set()
    for line in merged.splitlines(keepends=True):
        entry = _ENTRY.match(line)
        # Both sides may have added, or reworded, the same note's line.
        is_second = entry and entry[1] in listed and line.strip() not in before
        if line.strip() not in left_out and not is_second:
            lines.append(line)
            listed.add(entry and entry[1])
    return _as_written(b"".join(lines), base, own, theirs)


def stage_other_version(
    scope: Scope, shelf: Shelf, revisions: Revisions, path: Path, own: bytes, theirs: bytes
) -> None:
    """Stage this machine's text as an update to the remote's, which the shelf gets."""
    draft, now = read_draft(text_of(own), path.stem), time.time()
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
        own_version=text_of(own),
    )
    enqueue(scope, item)


def follow_rename(scope: Scope, old: Path, new: Path) -> None:
    """Point the updates that wait for a note at its new name."""
    queue = Queue(scope.home)
    for waiting in queue.everything():
        if waiting.target == str(old) and not waiting.outcome:
            with queue.holding(waiting.id) as item:
                item.target = str(new)
                queue.save(item)


def take_over_waiting(scope: Scope, earlier: KnownProject) -> None:
    """Move what waits for review under a project's earlier name to this one."""
    queue, root = Queue(scope.home), scope.shelf("project").root
    for waiting in queue.waiting(Project(Path(earlier.root), Path(earlier.root)).key):
        with queue.holding(waiting.id) as item:
            item.project = scope.key
            for one in (item, *item.notes):
                if one.root == earlier.shelf:
                    one.target = one.target.replace(earlier.shelf, str(root), 1)
                    one.root = str(root)
            queue.save(item)
