"""Which of the remote's projects a checkout is.

Products made from one starter share their first commit, so each folder of the remote also has a
record of where its repository lives and of that repository's latest commits. A checkout is matched
against the records once, and then stays with its project until its origin changes.
"""

import contextlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from orrery.core.errors import OrreryError
from orrery.core.files import digest, write_atomic
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.core.serializing import from_json, to_json
from orrery.notes.document import keys_and_body
from orrery.notes.note import read_bytes
from orrery.notes.revisions import text_of
from orrery.notes.shelves import list_shelf
from orrery.sync import projects
from orrery.sync.projects import KnownProject, earlier_names
from orrery.sync.replica import has_synced, unsent_notes
from orrery.sync.repository import FOLDER, Repository

_RECORD_FILE = ".orrery-project"
_COMMITS_KEPT = 200
_ID_LENGTH = 8


@dataclass
class _Record:
    """A project of the remote. A folder from before there were records has no addresses."""

    id: str
    commits: dict[str, list[str]] = field(default_factory=dict)  # by address, the newest first


@dataclass(frozen=True)
class _Membership:
    """What was settled for a checkout, and the origin that it had then."""

    folder: str
    id: str
    origin: str


def _membership_file(home: Path, known: KnownProject) -> Path:
    return home / FOLDER / "members" / digest(f"{known.shelf}\0{known.first_commit}")


def _membership(home: Path, known: KnownProject) -> _Membership | None:
    try:
        return from_json(_Membership, _membership_file(home, known).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def remote_folder(home: Path, known: KnownProject) -> str:
    """The folder of the remote with which this project's shelf was last exchanged."""
    member = _membership(home, known)
    return member.folder if member else _first_folder(known)


def _first_folder(known: KnownProject) -> str:
    """That of the first project with this first commit."""
    return f"projects/{known.first_commit}/"


class Identity:
    """One checkout against the remote's files, at one commit."""

    def __init__(
        self, scope: Scope, known: KnownProject, repository: Repository, files: Mapping[str, str]
    ) -> None:
        self._scope = scope
        self._known = known
        self._repository = repository
        self._files = files
        self._records = self._read_records()
        self._member = self._earlier_membership()
        self.founded_beside = ""  # the projects from which it was told apart unasked

    def _read_records(self) -> dict[str, _Record]:
        """By folder, the projects that have this checkout's first commit."""
        first = self._known.first_commit
        pattern = re.compile(rf"projects/{first}(?:-(\w+))?/")
        records = {}
        for path in self._files:
            if found := pattern.match(path):
                records[found[0]] = _Record(found[1] or first[:_ID_LENGTH])
        blobs = {folder: self._files.get(folder + _RECORD_FILE, "") for folder in records}
        texts = self._repository.read(set(blobs.values()) - {""})
        for folder, blob in blobs.items():
            with contextlib.suppress(ValidationError):
                records[folder] = from_json(_Record, texts.get(blob, b""))
        return records

    def _earlier_membership(self) -> _Membership | None:
        """Its own, or the one that it had before its folder was renamed."""
        names = [self._known]
        for earlier in projects.earlier_names(self._scope, self._known):
            if earlier.tip and projects.has_commit(self._scope.project.worktree, earlier.tip):
                names.append(earlier)
        for known in names:
            if member := _membership(self._scope.home, known):
                record = self._records.get(member.folder)
                # In a remote that was replaced, another project may have taken the folder.
                if record is None or not record.commits or record.id == member.id:
                    return member
        return None

    @cached_property
    def _history(self) -> set[str]:
        return projects.main_line_commits(self._scope.project.worktree)

    def _continues(self, commits: list[str]) -> bool:
        """Whether this checkout is behind those commits or ahead of them, and has not diverged."""
        return not commits or self._known.tip in commits or commits[0] in self._history

    def _is_surely(self, record: _Record) -> bool:
        commits = record.commits.get(self._known.address)
        return commits is not None and self._continues(commits)

    def _is_surely_not(self, folder: str, record: _Record) -> bool:
        """Another home, another history, and nothing that ties the two."""
        remotes = projects.remote_addresses(self._scope.project.worktree).values()
        return bool(
            record.commits
            and record.commits.keys().isdisjoint({self._known.address, *remotes})
            and not any(map(self._continues, record.commits.values()))
            and not has_synced(self._scope.home, Path(self._known.shelf), folder)
        )

    def _may_claim(self, folder: str) -> bool:
        """A folder without a record is this checkout's, unless another here may as well own it."""
        home, own = self._scope.home, self._known
        rivals = [
            other
            for other in projects.known_projects(home)
            if other.first_commit == own.first_commit
            and other.address != own.address
            and os.path.isdir(other.root)
            and not _membership(home, other)
        ]
        if has_synced(home, Path(own.shelf), folder):
            return not any(has_synced(home, Path(other.shelf), folder) for other in rivals)
        return not rivals

    def _described(self, folder: str) -> str:
        addresses = self._records[folder].commits
        return one_line(" or ".join(addresses), 300) or "a project whose origin was not recorded"

    def _question(self, reason: str, folders: list[str]) -> OrreryError:
        joins = ", ".join(
            f"`orrery sync --join {one_line(self._records[folder].id, 40)}` to share the notes of "
            f"{self._described(folder)}"
            for folder in folders
        )
        return OrreryError(
            f"{reason}. In {self._known.root}, run {joins}, or `orrery sync --separate` if this "
            "is a project of its own"
        )

    def _belong(self, folder: str, project_id: str) -> str:
        self._member = _Membership(folder, project_id, self._known.origin or "")
        return folder

    def _found(self) -> str:
        project_id = os.urandom(_ID_LENGTH // 2).hex()
        if not self._records:
            return self._belong(_first_folder(self._known), project_id)
        return self._belong(f"projects/{self._known.first_commit}-{project_id}/", project_id)

    def _stay(self, member: _Membership) -> str:
        record = self._records.get(member.folder)
        has_moved = member.origin not in ("", self._known.origin)
        if record and has_moved and self._known.address not in record.commits:
            raise self._question("its origin has changed", [member.folder])
        return self._belong(member.folder, member.id)

    def folder(self) -> str:
        """The checkout's folder in the remote. Where that is unclear, the error is the question."""
        if self._member:
            return self._stay(self._member)
        records = self._records
        matches = [folder for folder, record in records.items() if self._is_surely(record)]
        if not matches and len(records) == 1:
            matches = [f for f, r in records.items() if not r.commits and self._may_claim(f)]
        if len(matches) == 1:
            return self._belong(matches[0], records[matches[0]].id)
        if any(not self._is_surely_not(folder, record) for folder, record in records.items()):
            reason = "it may be a fork or a copy of a project in the remote, or share its starter"
            raise self._question(reason, matches or list(records))
        self.founded_beside = ", ".join(
            f"{self._described(folder)} ({one_line(record.id, 40)})"
            for folder, record in records.items()
        )
        return self._found()

    def join(self, project_id: str) -> None:
        """Take the user's word that this is that project."""
        for folder, record in self._records.items():
            if record.id == project_id:
                if self._member and self._member.folder == folder:
                    # It has moved, and the next clone of its old origin may be another product.
                    record.commits.pop(self._member.origin, None)
                record.commits.setdefault(self._known.address, [])
                self._belong(folder, project_id)
                return
        choices = "; ".join(f"{r.id} is {self._described(f)}" for f, r in self._records.items())
        raise OrreryError(
            f"The remote has no project {one_line(project_id, 40)} with this one's first commit. "
            + (f"Choose from these: {choices}." if choices else "Sync without --join.")
        )

    def separate(self) -> None:
        """Take the user's word that this is none of the remote's projects."""
        self._found()

    def record(self, *, sends_notes: bool) -> dict[str, bytes | None]:
        """The project's record by its path in the remote, if that has to be sent."""
        assert self._member
        folder, address = self._member.folder, self._known.address
        if folder not in self._records and not sends_notes:
            return {}
        record = self._records.setdefault(folder, _Record(self._member.id))
        record.id = self._member.id
        commits = record.commits.get(address)
        if commits is None and record.commits and self._known.origin:
            was = _membership(self._scope.home, self._known)
            if was and was.origin == self._known.origin:
                return {}  # the project has moved on from the origin that this clone still has
        if commits and self._known.tip in commits:
            return {}
        latest = projects.latest_commits(self._scope.project.worktree, _COMMITS_KEPT)
        if commits and commits[0] not in latest and not sends_notes:
            return {}  # two clones that have diverged would overwrite each other at every sync
        record.commits[address] = latest
        return {folder + _RECORD_FILE: to_json(record)}

    def settle(self, *, is_answer: bool) -> bool:
        """Keep the decision, unless another project may still take a folder that is not there."""
        assert self._member
        is_settled = is_answer or self._member.folder in self._records
        if is_settled and self._member != _membership(self._scope.home, self._known):
            write_atomic(_membership_file(self._scope.home, self._known), to_json(self._member))
        return is_settled


def _body(path: str) -> str:
    return keys_and_body(text_of(read_bytes(path)))[1]


def _has_more(scope: Scope, earlier: KnownProject) -> bool:
    ours = list_shelf(scope.shelves[0].root).stamps
    names = {os.path.basename(path) for path in ours}
    if any(os.path.basename(path) not in names for path in list_shelf(Path(earlier.shelf)).stamps):
        return True
    unsent = unsent_notes(scope.home, Path(earlier.shelf), remote_folder(scope.home, earlier))
    return bool(unsent and set(map(_body, unsent)).difference(map(_body, ours)))


def stranded_shelves(scope: Scope, own: KnownProject) -> list[KnownProject]:
    """This project under earlier names, where it left notes or edits that its shelf now lacks."""
    return [earlier for earlier in earlier_names(scope, own) if _has_more(scope, earlier)]
