"""Which project a folder belongs to, and where Claude Code keeps its memory for it."""

import functools
import json
import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from orrery.files import digest, is_inside
from orrery.git import GitError, git_lines
from orrery.places import client_folder, expand

_SLUG_LIMIT = 200


@dataclass(frozen=True)
class Project:
    root: Path  # the main checkout, which all worktrees share
    worktree: Path

    @property
    def key(self) -> str:
        """Unlike the slug, this differs for every root."""
        return digest(str(self.root), 12)

    @property
    def slug(self) -> str:
        """The client's folder name for the root; it counts in UTF-16 units."""
        text = unicodedata.normalize("NFC", str(self.root))
        units = memoryview(text.encode("utf-16-le", "surrogatepass")).cast("H")
        slug = re.sub("[^a-zA-Z0-9]", "-", "".join(map(chr, units)))
        if len(slug) <= _SLUG_LIMIT:
            return slug
        code = 0
        for unit in units:
            code = (code * 31 + unit + 2**31) % 2**32 - 2**31
        suffix, code = "", abs(code)
        while code:
            code, digit = divmod(code, 36)
            suffix = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + suffix
        return f"{slug[:_SLUG_LIMIT]}-{suffix}"


def git_folder(worktree: Path) -> Path:
    """The worktree's own git folder; in a linked worktree `.git` is a file that names it."""
    marker = worktree / ".git"
    try:
        return worktree / os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()
    except OSError:
        return marker


def find_project(folder: Path) -> Project:
    folder = Path(os.path.realpath(folder))
    worktree = next((p for p in (folder, *folder.parents) if os.path.exists(p / ".git")), folder)
    own = git_folder(worktree)
    try:
        common = (own / os.fsdecode((own / "commondir").read_bytes()).strip()).resolve()
    except OSError:
        return Project(worktree, worktree)
    return Project(common.parent if common.name == ".git" else common, worktree)


def client_settings_files(project: Project, folder: Path, env: Mapping[str, str]) -> list[Path]:
    """The client's settings files, the strongest first."""
    places = dict.fromkeys((folder, project.worktree, project.root))
    own = [place / ".claude/settings.local.json" for place in places]
    return [*own, folder / ".claude/settings.json", client_folder(env) / "settings.json"]


def transcript_folder(project: Project, env: Mapping[str, str]) -> Path:
    return client_folder(env) / "projects" / project.slug


@functools.lru_cache(maxsize=64)
def _may_be_committed(path: Path, _changed_at: int) -> bool:
    """Asked once for each state of the file: a checkout that brings another one changes that."""
    try:
        return any(git_lines(path.parent, "ls-files", "--", f":(icase){path.name}", seconds=3))
    except GitError:
        return True


def _is_the_repositorys(path: Path, project: Project, env: Mapping[str, str]) -> bool:
    """Whether a settings file may have come with the repository, and not from the user."""
    if path == client_folder(env) / "settings.json":
        return False
    if path.name != "settings.local.json":
        return True
    real = Path(os.path.realpath(path))
    in_checkout = is_inside(real, project.worktree) or is_inside(real, project.root)
    if not in_checkout or not (project.worktree / ".git").exists():
        return False
    return _may_be_committed(real, real.stat().st_ctime_ns)


def memory_folder(
    project: Project, folder: Path, env: Mapping[str, str], *, trusted: bool
) -> tuple[Path, Path | None]:
    """The client's memory folder, and a folder that the repository named in vain, if any."""
    refused = None
    for path in client_settings_files(project, folder, env):
        try:
            chosen = json.loads(path.read_bytes())["autoMemoryDirectory"]
        except (OSError, ValueError, KeyError, TypeError):
            continue
        if not isinstance(chosen, str) or not chosen.startswith(("/", "~/")) or "\0" in chosen:
            continue
        target = expand(chosen, env, folder)
        is_own = is_inside(target, project.worktree) or is_inside(target, project.root)
        if trusted or is_own or not _is_the_repositorys(path, project, env):
            return target, refused
        refused = refused or target
    return transcript_folder(project, env) / "memory", refused
