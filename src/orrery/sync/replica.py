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
from orrery.ledger import writing
from orrery.ledger.reading import Ledger
from orrery.notes.links import link_key
from orrery.notes.locking import exclusive
from orrery.notes.note import SIZE_LIMIT, parse_note, read_bytes
from orrery.notes.revisions import OUTSIDE, Revisions, text_of
from orrery.notes.shelves import is_note_path, list_shelf
from orrery.notes.writing import open_for_change
from orrery.rules.authority import Authority, force_claim, retiring_claim
from orrery.sync import conflicts, news, renames
from orrery.sync.repository import FOLDER, Repository, blob_id
from orrery.text.secrets import secret_spans
from orrery.upkeep.migrating import carry_approvals

# In each shelf. It tells a folder that was emptied from one that was lost and made anew.
_MARK_FILE = ".orrery-synced"
_ANOTHER_MACHINE = "a sync"
_TEAM_MEMORY = "team/"  # in the client's memory folder: teammates write it, and the client syncs it
_NAME_TAKEN = "this disk takes its name for another note's; rename one of the two"


@dataclass
class ShelfReport:
    """Paths on this machine."""

    sent: list[str] = field(default_factory=list)
    received: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)  # those of `sent` and `received` that went
    conflicts: list[str] = field(default_factory=list)
    held_back: dict[str, str] = field(default_factory=dict)  # with the reason
    notices: list[str] = field(default_factory=list)  # sentences, such as that a rule has come


@dataclass
class _Agreed:
    """The files that the shelf and the remote last had in common, and at which commit."""

    commit: str = ""
    blobs: dict[str, str] = field(default_factory=dict)


def _state_file(home: Path, root: Path, prefix: str) -> Path:
    return home / FOLDER / "agreed" / digest(f"{root}\0{prefix}")


def has_synced(home: Path, root: Path, prefix: str) -> bool:
    """Whether a shelf was ever exchanged with that folder of the remote."""
    return _state_file(home, root, prefix).exists()


def unsent_notes(home: Path, root: Path, prefix: str) -> list[str]:
    """Those of a shelf that was synced which have changed since."""
    try:
        agreed = from_json(_Agreed, _state_file(home, root, prefix).read_bytes()).blobs
        return [
            path
            for path in list_shelf(root).stamps
            if _id_of(read_bytes(path)) != agreed.get(os.path.relpath(path, root))
            and not path.startswith(f"{root}/{_TEAM_MEMORY}")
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
    report: ShelfReport
    _agreed: _Agreed = field(default_factory=_Agreed)
    _own: set[str] = field(default_factory=set)  # the shelf's files, as its disk spells them
    _theirs: dict[str, str] = field(default_factory=dict)  # the remote's, with their blobs
    _renamed: dict[str, str] = field(default_factory=dict)  # on this machine only, old to new
    _texts: dict[str, bytes] = field(default_factory=dict)  # by blob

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
        if name.startswith(_TEAM_MEMORY) and self.shelf.root == self.scope.client_memory:
            return False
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
        # On arrival, either claim would count as the user's word.
        claims = [force_claim] if note.is_enforced else []
        if self._names_a_rule(note.targets("supersedes")):
            claims.append(retiring_claim)
        if claims:
            self.revisions.keep(str(path), data, OUTSIDE, time.time())
            authority = Authority(self.scope.home, self.revisions)
            carry_approvals(self.ledger, authority, [note] if note.is_enforced else [])
            if not all(authority.is_users_word(note, self.shelf, claim) for claim in claims):
                return "a model wrote or retired a rule with it; keep it in review first"
        return ""

    def _names_a_rule(self, references: list[str]) -> bool:
        wanted = {link_key(Path(reference).name) for reference in references}
        wanted |= set(map(link_key, references))
        for shelf in self.scope.shelves if wanted else ():
            for path in list_shelf(shelf.root).stamps:
                data = read_bytes(path) or b""
                with contextlib.suppress(OrreryError):
                    if "enforce" in text_of(data).lower():
                        note, _ = parse_note(path, data)
                        names = map(link_key, (note.name, note.stem, note.title, *note.aliases))
                        if note.is_enforced and wanted.intersection(names):
                            return True
        return False

    def _tell(self, notice: str) -> None:
        if notice:
            news.leave(self.ledger, notice)
            self.report.notices.append(notice)

    def _take(self, name: str, own: bytes | None, theirs: bytes | None, base: bytes | None) -> None:
        """Take the remote's version of a file. Raises if it must be left as it is for now."""
        path = self.shelf.root / name
        if path.resolve() != path or len(theirs or b"") > SIZE_LIMIT:
            raise OrreryError("it would lie behind a link, or be over 1 MB")
        wanted, disputed = theirs, None
        if own not in (None, base):  # an edit outranks a deletion
            assert own is not None
            if why := self._why_held_back(path, own):
                raise OrreryError(why)
            if theirs is None:
                return
            if name == INDEX_FILE:
                wanted = conflicts.merged_listing(self.repository, base or b"", own, theirs)
            elif (merged := conflicts.merged_note(self.repository, base, own, theirs)) is not None:
                wanted = merged
            else:
                disputed = conflicts.own_side(self.repository, base, own, theirs)
        with open_for_change(self.scope.home, self.revisions, path) as file:
            if file.data != own:
                raise OrreryError("it changed during the sync; the next one takes it")
            if disputed is not None:
                assert theirs is not None
                conflicts.stage_other_version(
                    self.scope, self.shelf, self.revisions, path, disputed, theirs
                )
                self.report.conflicts.append(str(path))
            self._tell(news.about_rule(path, own, wanted))  # first, in case the sync is killed
            file.write(wanted, author=_ANOTHER_MACHINE)
        if wanted is None:
            self.report.deleted.append(str(path))
        self.revisions.accept(str(path))
        if str(path) not in self.report.received:
            self.report.received.append(str(path))

    def _text(self, blob: str | None) -> bytes | None:
        return self._texts.get(blob or "")

    def _move(self, old: str, new: str) -> bool:
        """Give a note the name that it has in the remote. False if that name is not free."""
        root, home = self.shelf.root, self.scope.home
        source, target = root / old, root / new
        try:
            with exclusive(home, source), exclusive(home, target):
                is_taken = os.path.lexists(target) and not renames.is_same_entry(source, target)
                if is_taken or target.resolve() != target:
                    return False
                self.revisions.carry(str(source), str(target))
                renames.rename(root, old, new)
        except (OrreryError, OSError):
            self.revisions.carry(str(target), str(source))
            return False
        writing.move_note(self.ledger, str(source), str(target), str(root))
        conflicts.follow_rename(self.scope, source, target)
        self._tell(news.about_renamed_rule(source, target, self._own_texts({new}).get(new)))
        self._own.remove(old)
        self._own.add(new)
        self.report.received.append(str(target))
        return True

    def _own_texts(self, names: set[str]) -> dict[str, bytes]:
        found = {}
        for name in names:
            with contextlib.suppress(OSError):  # it is reported when its turn comes
                found[name] = read_bytes(self.shelf.root / name) or b""
        return found

    def _follow_renames(self) -> None:
        """Repeat the remote's renames on the shelf, and find those that were made here."""
        agreed = self._agreed.blobs
        before = agreed.keys() - {INDEX_FILE}
        own_new = self._own - before - {INDEX_FILE}
        their_new = self._theirs.keys() - before - {INDEX_FILE}

        def texts(blobs: Mapping[str, str], names: set[str]) -> dict[str, bytes]:
            return {name: self._text(blobs[name]) or b"" for name in names}

        self._renamed = {}
        if gone := before - self._own:
            self._renamed = renames.find_renames(texts(agreed, gone), self._own_texts(own_new))
        renamed_there = renames.find_renames(
            texts(agreed, before - self._theirs.keys()), texts(self._theirs, their_new)
        )
        for old, new in renamed_there.items():
            here = self._renamed.pop(old, old)
            if here == new or (here in self._own and self._move(here, new)):
                agreed[new] = agreed.pop(old)
        # A note that was made on both sides, under two spellings of one name.
        unmatched = {renames.folded(name): name for name in their_new - self._own - agreed.keys()}
        for name in sorted((own_new & self._own) - their_new - set(self._renamed.values())):
            if spelling := unmatched.pop(renames.folded(name), None):
                self._move(name, spelling)

    def _to_send(self, name: str, data: bytes | None) -> dict[str, bytes | None]:
        if data is not None and (why := self._why_held_back(self.shelf.root / name, data)):
            raise OrreryError(why)
        return {self.prefix + name: data}

    def _exchange_renamed(self, old: str, new: str) -> dict[str, bytes | None]:
        """The remote's edits go into the note under its new name, which replaces the old."""
        path, blob, base = self.shelf.root / new, self._theirs.get(old), self._agreed.blobs[old]
        if blob not in (None, base):
            self._take(new, read_bytes(path), self._text(blob), self._text(base))
        self._agree(old, blob)
        return ({self.prefix + old: None} if blob else {}) | self._to_send(new, read_bytes(path))

    def _is_hidden(self, name: str) -> bool:
        """Whether this name leads to a file of another, on a disk that ignores case."""
        if name in self._own or not os.path.lexists(self.shelf.root / name):
            return False
        return renames.folded(name) in map(renames.folded, self._own)

    def _exchange_file(self, name: str) -> dict[str, bytes | None]:
        path, blob, base = (
            self.shelf.root / name,
            self._theirs.get(name),
            self._agreed.blobs.get(name),
        )
        if os.path.islink(path):
            return {}
        if self._is_hidden(name):
            self._agree(name, None)  # it is not on this shelf, so it cannot be deleted from here
            if blob:
                raise OrreryError(_NAME_TAKEN)
            return {}
        data = read_bytes(path)
        if blob not in (base, _id_of(data)):
            self._take(name, data, self._text(blob), self._text(base))
            data = read_bytes(path)
        if data is None:
            self._own.discard(name)
        else:
            self._own.add(name)
        self._agree(name, blob)
        return {} if _id_of(data) == blob else self._to_send(name, data)

    def exchange(self, commit: str, remote: Mapping[str, str]) -> dict[str, bytes | None]:
        """Bring the remote's changes to the shelf. Returns what to send, by path in the remote."""
        self._load(commit)
        root = self.shelf.root
        listing = list_shelf(root)
        if unreadable := [folder for folder in listing.folders if folder in listing.problems]:
            self.report.held_back[unreadable[0]] = listing.problems[unreadable[0]]
            return {}  # its notes would look deleted
        self.report.held_back |= {
            path: f"it is {why}" for path, why in listing.problems.items() if os.path.islink(path)
        }
        self._look(remote, [*listing.stamps, *listing.lists])
        self._follow_renames()
        agreed = self._agreed.blobs
        self._renamed = {old: new for old, new in self._renamed.items() if new not in self._theirs}
        names = (self._own | self._theirs.keys() | agreed.keys()) - set(self._renamed.values())
        outgoing: dict[str, bytes | None] = {}
        # Those that are new come last, when a name that another one held may have become free.
        for name in sorted(names, key=lambda name: (name not in agreed, name)):
            try:
                if name in self._renamed:
                    outgoing |= self._exchange_renamed(name, self._renamed[name])
                else:
                    outgoing |= self._exchange_file(name)
            except (OrreryError, OSError) as error:
                self.report.held_back[f"{root}/{self._renamed.get(name, name)}"] = str(error)
        self._save(commit)
        return outgoing

    def _look(self, remote: Mapping[str, str], paths: list[str]) -> None:
        """Learn which files each side has, and read the versions of those that have changed."""
        own = {path.removeprefix(f"{self.shelf.root}/") for path in paths}
        theirs = {
            path.removeprefix(self.prefix): blob
            for path, blob in remote.items()
            if path.startswith(self.prefix)
        }
        allowed = set(filter(self._is_allowed, own | theirs.keys() | self._agreed.blobs.keys()))
        agreed = {name: blob for name, blob in self._agreed.blobs.items() if name in allowed}
        self._agreed.blobs = agreed
        self._own = own & allowed
        self._theirs = {name: blob for name, blob in theirs.items() if name in allowed}
        changed = [n for n in allowed if n not in own or theirs.get(n) != agreed.get(n)]
        self._texts = self.repository.read(
            {blob for name in changed for blob in (theirs.get(name), agreed.get(name)) if blob}
        )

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
            if data is None and name not in self._renamed:
                self.report.deleted.append(str(self.shelf.root / name))
        self._save(commit)


def _id_of(data: bytes | None) -> str | None:
    return None if data is None else blob_id(data)
