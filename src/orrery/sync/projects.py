"""Know a project by its repository, and not by its path."""

import contextlib
import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from orrery.core.files import write_atomic
from orrery.core.git import GitError, git_lines
from orrery.core.scope import Scope
from orrery.core.serializing import from_json, to_json

_FILE = "project.json"
_MAIN_LINES = (
    *("refs/remotes/origin/main", "refs/remotes/origin/master"),
    *("refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD"),
)


@dataclass(frozen=True)
class KnownProject:
    root: str
    shelf: str
    inode: int  # it stays the same when a folder is renamed
    first_commit: str  # the same in every clone; empty without history, or in a shallow clone

    @property
    def remote_folder(self) -> str:
        return f"projects/{self.first_commit}/"


def _first_commit(root: Path) -> str:
    """Of the main line, since the branch at hand may be an orphan such as gh-pages."""
    try:
        if "true" in git_lines(root, "rev-parse", "--is-shallow-repository"):
            return ""
        existing = set(git_lines(root, "for-each-ref", "--format=%(refname)", *_MAIN_LINES))
        tip = next((name for name in _MAIN_LINES if name in existing), "HEAD")
        return "".join(git_lines(root, "rev-list", "--first-parent", "--max-parents=0", tip))
    except GitError:
        return ""


def known_projects(home: Path) -> list[KnownProject]:
    found = []
    for path in sorted(home.glob(f"projects/*/{_FILE}")):
        with contextlib.suppress(OSError, ValidationError):
            found.append(from_json(KnownProject, path.read_bytes()))
    return found


def without_asking_git(scope: Scope) -> KnownProject:
    root = scope.project.root
    return KnownProject(
        str(root), str(scope.client_memory), root.stat().st_ino if root.exists() else 0, ""
    )


def remember(scope: Scope) -> KnownProject:
    """Git is asked each time, since another repository may have come to lie at this path."""
    known, worktree = without_asking_git(scope), scope.project.worktree
    if (worktree / ".git").exists():
        known = dataclasses.replace(known, first_commit=_first_commit(worktree))
    file = scope.project_config.with_name(_FILE)
    with contextlib.suppress(OSError, TypeError):  # a full disk, or a path that is not UTF-8
        if scope.home_writable and (not file.exists() or file.read_bytes() != to_json(known)):
            write_atomic(file, to_json(known))
    return known


def earlier_names(scope: Scope, own: KnownProject) -> list[KnownProject]:
    """This project as it was known in folders that are gone."""
    found = []
    for other in known_projects(scope.home):
        if other.first_commit and own.first_commit:
            is_same = other.first_commit == own.first_commit
        else:
            is_same = other.inode == own.inode
        if is_same and other.shelf != own.shelf and not os.path.exists(other.root):
            found.append(other)
    return found
