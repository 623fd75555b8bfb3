"""One shelf against the remote: what to take, what to send, and what to do when both changed.

Each file is judged by three versions: the shelf's, the remote's, and the one that both last had.
Whatever is replaced goes to the note's history first, so a sync killed at any step loses nothing.
"""

import contextlib
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from orrery.core.errors import OrreryError
from orrery.core.files import digest, write_atomic
from orrery.core.scope import INDEX_FILE, Scope, Shelf
from orrery.core.serializing import from_json, to_json
from orrery.ledger.reading import Ledger
from orrery.notes.note import SIZE_LIMIT, parse_note, read_bytes
from orrery.notes.revisions import OUTSIDE, Revisions, text_of
from orrery.notes.shelves import is_note_path, list_shelf
from orrery.notes.writing import open_for_change
from orrery.review.authority import is_users_word
from orrery.sync.conflicts import merged_listing, stage_other_version
from orrery.sync.repository import FOLDER, Repository, blob_id
from orrery.text.secrets import secret_spans

# In each shelf. It tells a folder that was emptied from one that was lost and made anew.
_MARK_FILE = ".orrery-synced"
_ANOTHER_MACHINE = "a sync"


@dataclass
class Report:
    """Paths on this machine."""

    sent: list[str] = field(default_factory=list)
    received: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)  # those of `sent` and `received` that went
    conflicts: list[str] = field(default_factory=list)
    held_back: dict[str, str] = field(default_factory=dict)  # with the reason


@dataclass
class _Agreed:
    """The files that the shelf and the remote last had in common, and at which commit."""

    commit: str = ""
    blobs: dict[str, str] = field(default_factory=dict)


def _state_file(home: Path, root: Path, prefix: str) -> Path:
    return home / FOLDER / "agreed" / digest(f"{root}\0{prefix}")


def unsent_notes(home: Path, root: Path, prefix: str) -> list[str]:
    """Those of a shelf that was synced which have changed since."""
    try:
        agreed = from_json(_Agreed, _state_file(home, root, prefix).read_bytes()).blobs
        return [
            path
            for path in list_shelf(root).stamps
            if _id_of(read_bytes(path)) != agreed.get(os.path.relpath(path, root))
        ]
    except (OSError, ValidationError):
        return []


@dataclass
class Replica:
    scope: Scope
    shelf: Shelf
    prefix: str  # its folder in the remote
    repository: Repository
    ledger: Ledger
    revisions: Revisions
    report: Report
    _agreed: _Agreed = field(default_factory=_Agreed)

    @property
    def _state_file(self) -> Path:
        return _state_file(self.scope.home, self.shelf.root, self.prefix)

    def _marked_commits(self) -> list[str]:
        return text_of(read_bytes(self.shelf.root / _MARK_FILE)).split()

    def _load(self, commit: str) -> None:
        """A shelf that was lost or put back from a backup, like a replaced remote, is a fresh
        start and not the deletion of every note."""
        self._agreed = _Agreed()
        with contextlib.suppress(FileNotFoundError, ValidationError):
            known = from_json(_Agreed, self._state_file.read_bytes())
            if (
                commit
                and known.commit in self._marked_commits()
                and self.repository.descends_from(commit, known.commit)
            ):
                self._agreed = known

    def _save(self, commit: str) -> None:
        if self._agreed.blobs and commit not in self._marked_commits():
            both = f"{self._agreed.commit} {commit}\n"  # a kill may come before the next write
            with contextlib.suppress(OSError):
                write_atomic(self.shelf.root / _MARK_FILE, both.encode())
        self._agreed.commit = commit
        if read_bytes(self._state_file) != (data := to_json(self._agreed)):
            write_atomic(self._state_file, data)

    def _is_allowed(self, name: str) -> bool:
        path = self.shelf.root / name
        return ".." not in path.parts and (
            name == INDEX_FILE or is_note_path(path, self.shelf.root)
        )

    def _why_held_back(self, path: Path, data: bytes) -> str:
        try:
            note, _ = parse_note(str(path), data)
        except OrreryError as error:
            return f"it is {error}"
        if secret_spans(text_of(data)):
            return "it seems to hold a password or token; take that out"
        if note.is_enforced:  # on arrival it would count as the user's word
            self.revisions.keep(str(path), data, OUTSIDE, time.time())
            if not is_users_word(self.ledger, self.revisions, note, self.shelf):
                return "a model wrote this rule; keep it in review first"
        return ""

    def _take(self, name: str, own: bytes | None, theirs: bytes | None, base: bytes | None) -> None:
        """Raises if the file must be left as it is for now."""
        path = self.shelf.root / name
        if path.resolve() != path or len(theirs or b"") > SIZE_LIMIT:
            raise OrreryError("it would lie behind a link, or be over 1 MB")
        wanted, is_disputed = theirs, False
        if own not in (None, base):  # an edit outranks a deletion
            assert own is not None
            if why := self._why_held_back(path, own):
                raise OrreryError(why)
            if theirs is None:
                return
            if name == INDEX_FILE:
                wanted = merged_listing(self.repository, base or b"", own, theirs)
            else:
                merged = None if base is None else self.repository.merge(base, own, theirs)
                wanted, is_disputed = merged or theirs, merged is None
        with open_for_change(self.scope.home, self.revisions, path) as file:
            if file.data != own:
                raise OrreryError("it changed during the sync; the next one takes it")
            if is_disputed:
                assert own is not None and theirs is not None
                stage_other_version(self.scope, self.shelf, self.revisions, path, own, theirs)
                self.report.conflicts.append(str(path))
            file.write(wanted, author=_ANOTHER_MACHINE)
        if wanted is None:
            self.report.deleted.append(str(path))
        self.revisions.accept(str(path))
        self.report.received.append(str(path))

    def exchange(self, commit: str, remote: Mapping[str, str]) -> dict[str, bytes | None]:
        """Bring the remote's changes to the shelf. Returns what to send, by path in the remote."""
        self._load(commit)
        root, agreed = self.shelf.root, self._agreed.blobs
        listing = list_shelf(root)
        if unreadable := [folder for folder in listing.folders if folder in listing.problems]:
            self.report.held_back[unreadable[0]] = listing.problems[unreadable[0]]
            return {}  # its notes would look deleted
        self.report.held_back |= {
            path: f"it is {why}" for path, why in listing.problems.items() if os.path.islink(path)
        }
        theirs = {
            p.removeprefix(self.prefix): blob
            for p, blob in remote.items()
            if p.startswith(self.prefix)
        }
        own = {path[len(str(root)) + 1 :] for path in listing.stamps} | {INDEX_FILE}
        names = own | set(filter(self._is_allowed, (theirs.keys() | agreed.keys()) - own))
        incoming = [name for name in names if theirs.get(name) != agreed.get(name)]
        texts = self.repository.read(
            {b for n in incoming for b in (theirs.get(n), agreed.get(n)) if b}
        )
        outgoing: dict[str, bytes | None] = {}
        for name in sorted(names):
            path, blob = f"{root}/{name}", theirs.get(name)
            try:
                if os.path.islink(path):
                    continue
                data = read_bytes(path)
                if blob != agreed.get(name) and blob != _id_of(data):
                    self._take(name, data, texts.get(blob or ""), texts.get(agreed.get(name, "")))
                    data = read_bytes(path)
                self._agree(name, blob)
                if _id_of(data) != blob:
                    if data is not None and (why := self._why_held_back(Path(path), data)):
                        raise OrreryError(why)
                    outgoing[self.prefix + name] = data
            except (OrreryError, OSError) as error:
                self.report.held_back[path] = str(error)
        self._save(commit)
        return outgoing

    def _agree(self, name: str, blob: str | None) -> None:
        if blob is None:
            self._agreed.blobs.pop(name, None)
        else:
            self._agreed.blobs[name] = blob

    def confirm(self, commit: str, sent: Mapping[str, bytes | None]) -> None:
        for path, data in sent.items():
            name = path.removeprefix(self.prefix)
            self._agree(name, _id_of(data))
            self.report.sent.append(str(self.shelf.root / name))
            if data is None:
                self.report.deleted.append(str(self.shelf.root / name))
        self._save(commit)


def _id_of(data: bytes | None) -> str | None:
    return None if data is None else blob_id(data)
