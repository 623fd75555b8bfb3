"""Which project a folder belongs to, and what git says of it without fetching or locking."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orrery.core.files import digest, write_atomic

_OPTIONS = (
    *("-c", "core.quotePath=false", "-c", "core.fsmonitor=false"),
    *("-c", "color.ui=never", "-c", "submodule.recurse=false"),
)
# A partial clone fetches what it lacks. The first variable stops that; a git too old to know it
# is stopped by the second, which leaves it no transport.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_TERMINAL_PROMPT": "0"}

# What the file HEAD names, whatever the branch, where git keeps its references in a reftable.
_REFTABLE_BRANCH = ".invalid"


class GitError(Exception):
    """Git failed, is missing or took too long, so the answer is unknown."""


def git_lines(folder: Path, *arguments: str, seconds: float = 20) -> Iterator[str]:
    """Lines of output as they come. Exit status 1 is git's "no match", and no failure."""
    try:
        process = subprocess.Popen(
            ["git", "--no-optional-locks", *_OPTIONS, *arguments],
            cwd=folder,
            env=os.environ | _OFFLINE,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise GitError(str(error)) from error
    with process:
        timer = threading.Timer(seconds, process.kill)
        timer.daemon = True
        timer.start()
        try:
            for line in process.stdout or ():
                yield line.rstrip("\n")
            if process.wait() not in (0, 1):
                raise GitError(f"git {arguments[0]} ended with status {process.returncode}")
        finally:
            timer.cancel()
            process.kill()


@dataclass(frozen=True)
class Project:
    root: Path  # the main checkout, which all worktrees share
    worktree: Path

    @property
    def key(self) -> str:
        """Identify the project. Unlike a client's name for it, this differs for every root."""
        return digest(str(self.root), 12)


def git_folder(worktree: Path) -> Path:
    """The worktree's own git folder; in a linked worktree `.git` is a file that names it."""
    marker = worktree / ".git"
    try:
        return worktree / os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()
    except OSError:
        return marker


def own_files(root: Path, name: str) -> tuple[Path, Path]:
    """Where a clone has a file of Orrery's: in its git folder or, without git, hidden in itself."""
    is_bare = (root / "HEAD").is_file() and (root / "objects").is_dir()
    is_bare = is_bare and not os.path.lexists(root / ".git")
    folder = root if is_bare else git_folder(root)
    return folder / name, root / f".{name}"


def write_own_file(root: Path, name: str, data: bytes) -> None:
    """Write the first of `own_files` that the project has a folder for."""
    in_git, in_project = own_files(root, name)
    path = in_git if in_git.parent.is_dir() else in_project
    path.unlink(missing_ok=True)  # never write through a link that came with the project
    write_atomic(path, data)


def find_project(folder: Path) -> Project:
    """Find the checkout around `folder`; outside git, the folder is its own project."""
    folder = Path(os.path.realpath(folder))
    worktree = next((p for p in (folder, *folder.parents) if os.path.exists(p / ".git")), folder)
    own = git_folder(worktree)
    try:
        common = (own / os.fsdecode((own / "commondir").read_bytes()).strip()).resolve()
    except OSError:
        return Project(worktree, worktree)
    return Project(common.parent if common.name == ".git" else common, worktree)


def has_moved_unnoticed(project: Project) -> bool:
    """Whether a linked worktree was moved without `git worktree move`."""
    own = git_folder(project.worktree)
    try:
        marker = own / os.fsdecode((own / "gitdir").read_bytes()).strip()
    except OSError:
        return False
    return Path(os.path.realpath(marker.parent)) != project.worktree


def is_surely_untracked(path: Path) -> bool:
    """Tell from git's index, without waiting for git, that a file is untracked. False in doubt."""
    own = git_folder(find_project(path.parent).worktree)
    try:
        index = (own / "index").read_bytes()
    except FileNotFoundError:
        return (own / "HEAD").exists()
    except OSError:
        return False
    # Version 4 abbreviates names, and a split index keeps most of them in another file.
    is_spelt_out = index[4:8] in (b"\0\0\0\2", b"\0\0\0\3") and not any(own.glob("sharedindex.*"))
    return is_spelt_out and os.fsencode(path.name).lower() not in index.lower()


def worktrees(project: Project) -> list[Path]:
    """The main checkout and every linked one that git still knows."""
    found = [project.root, project.worktree]
    for git in (project.root / ".git", project.root):  # the second for a bare repository
        for pointer in git.glob("worktrees/*/gitdir"):
            with contextlib.suppress(OSError):
                marker = pointer.parent / os.fsdecode(pointer.read_bytes()).strip()
                found.append(Path(os.path.realpath(marker.parent)))
    return list(dict.fromkeys(found))


def head_moved_at(worktree: Path) -> int:
    """A time that changes with each commit or checkout; 0 outside a repository."""
    for name in ("reftable/tables.list", "logs/HEAD"):
        with contextlib.suppress(OSError):
            return (git_folder(worktree) / name).stat().st_mtime_ns
    return 0


def current_branch(project: Project) -> str:
    """Name the branch; empty outside a repository, or with a detached head."""
    try:
        head = os.fsdecode((git_folder(project.worktree) / "HEAD").read_bytes())
    except OSError:
        return ""
    branch = head.partition("refs/heads/")[2].strip()
    if branch != _REFTABLE_BRANCH:
        return branch
    try:
        return "".join(git_lines(project.worktree, "branch", "--show-current", seconds=1))
    except GitError:
        return ""
