"""Know a project by its repository, and not by its path."""

import contextlib
import dataclasses
import os
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from orrery.core.errors import OrreryError
from orrery.core.files import write_atomic
from orrery.core.project import GitError, git_lines
from orrery.core.scope import Scope
from orrery.core.serializing import from_json, to_json

_FILE = "project.json"
_LOCAL_LINES = ("refs/heads/main", "refs/heads/master")
_MAIN_LINES = (
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    *_LOCAL_LINES,
    "refs/remotes/origin/HEAD",
)
_COMMIT_LENGTH = 12
_URL = re.compile(r"[\w+.-]+://(?:[^/]*@)?(?P<host>[^/]*?)(?::\d*)?/(?P<path>[^?#]*)")
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/:]+):(?P<path>.*)")


@dataclass(frozen=True)
class KnownProject:
    root: str
    shelf: str
    inode: int  # it stays the same when a folder is renamed
    first_commit: str  # the same in every clone; empty without history, or in a shallow clone
    origin: str | None = None  # an address; empty if it has none, None if git was not asked
    tip: str = ""  # of its own main line

    @property
    def address(self) -> str:
        """Where the repository lives: what a clone of it has, or would have, as its origin."""
        return self.origin or self.root


def address_of(url: str, root: Path) -> str:
    """A remote's URL without credentials, and the same over every transport."""
    found = _URL.match(url) or _SCP.match(url)
    if found and found["host"]:
        return f"{found['host']}/{found['path'].strip('/')}".lower().removesuffix(".git")
    return os.path.realpath(root / url.removeprefix("file://")).removesuffix("/.git")


def _ask(root: Path, *arguments: str) -> list[str]:
    try:
        return list(git_lines(root, *arguments))
    except GitError as error:
        raise OrreryError(f"git cannot read {root} ({error})") from None


def remote_addresses(root: Path) -> dict[str, str]:
    """Return the address of each remote, by its name."""
    listed = (re.match(r"(.*?)\t(.*) \(fetch\)", line) for line in _ask(root, "remote", "-v"))
    return {found[1]: address_of(found[2], root) for found in listed if found}


def _existing(root: Path, names: tuple[str, ...]) -> list[str]:
    """Those of these branches that exist, or else HEAD, which may be an orphan such as gh-pages."""
    existing = _ask(root, "for-each-ref", "--format=%(refname)", *names)
    return [name for name in names if name in existing] or ["HEAD"]


def latest_commits(root: Path, count: int) -> list[str]:
    """List the latest commits of the checkout's own main line, the newest first."""
    line = _existing(root, _LOCAL_LINES)[0]
    commits = _ask(root, "rev-list", "--first-parent", f"-n{count}", line, "--")
    return [commit[:_COMMIT_LENGTH] for commit in commits]


def main_line_commits(root: Path) -> set[str]:
    """Every commit of its own main line and of its origin's."""
    lines = _existing(root, _LOCAL_LINES) + _existing(root, _MAIN_LINES)
    return {commit[:_COMMIT_LENGTH] for commit in _ask(root, "rev-list", *lines, "--")}


def has_commit(root: Path, commit: str) -> bool:
    try:
        return bool(_ask(root, "rev-parse", "--quiet", "--verify", f"{commit}^{{commit}}"))
    except OrreryError:
        return False


def _with_repository(known: KnownProject, root: Path) -> KnownProject:
    if "true" in _ask(root, "rev-parse", "--is-shallow-repository"):
        return known
    line = _existing(root, _MAIN_LINES)[0]
    [first] = _ask(root, "rev-list", "--first-parent", "--max-parents=0", line, "--")
    [tip] = latest_commits(root, 1)
    remotes = remote_addresses(root)
    origin = remotes.get("origin", "")
    if len(remotes) == 1 and "upstream" not in remotes:
        [origin] = remotes.values()
    return dataclasses.replace(known, first_commit=first, origin=origin, tip=tip)


def known_projects(home: Path) -> list[KnownProject]:
    """List the projects that this home has seen."""
    found = []
    for path in sorted(home.glob(f"projects/*/{_FILE}")):
        with contextlib.suppress(OSError, ValidationError):
            found.append(from_json(KnownProject, path.read_bytes()))
    return found


def without_asking_git(scope: Scope) -> KnownProject:
    """Describe the project by its folder alone."""
    root = scope.project.root
    return KnownProject(
        str(root), str(scope.client_memory), root.stat().st_ino if root.exists() else 0, ""
    )


def remember(scope: Scope) -> KnownProject:
    """Describe the project and store that. Git is asked each time, since another repository may
    have come to lie at this path."""
    known, worktree = without_asking_git(scope), scope.project.worktree
    if (worktree / ".git").exists():
        with contextlib.suppress(OrreryError):  # it has no commit yet, or git is missing
            known = _with_repository(known, worktree)
    file = scope.project_config.with_name(_FILE)
    with contextlib.suppress(OSError, TypeError):  # a full disk, or a path that is not UTF-8
        if scope.home_writable and (not file.exists() or file.read_bytes() != to_json(known)):
            write_atomic(file, to_json(known))
    return known


def _was(other: KnownProject, own: KnownProject, worktree: Path) -> bool:
    if not (other.first_commit and own.first_commit):
        return other.inode == own.inode
    if other.first_commit != own.first_commit:
        return False
    if other.origin is None or (other.origin and other.origin == own.origin):
        return True
    is_alike = other.inode == own.inode or other.origin == own.origin
    return is_alike and has_commit(worktree, other.tip)


def earlier_names(scope: Scope, own: KnownProject) -> list[KnownProject]:
    """This project as it was known in folders that are gone."""
    return [
        other
        for other in known_projects(scope.home)
        if other.shelf != own.shelf
        and not os.path.exists(other.root)
        and _was(other, own, scope.project.worktree)
    ]
