"""Where Claude Code keeps a project's memory, transcripts and settings."""

import contextlib
import functools
import os
import re
import sys
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.files import is_inside, write_atomic
from orrery.core.host import ClientFolders
from orrery.core.paths import expand, user_folder
from orrery.core.project import (
    GitError,
    Project,
    git_folder,
    git_lines,
    has_moved_unnoticed,
    is_surely_untracked,
)
from orrery.core.serializing import parse_foreign_json, to_json
from orrery.core.trust import is_stray_in_home
from orrery.notes.note import read_bytes

_SLUG_LIMIT = 200
_OVERRIDE, _REMOTE = "CLAUDE_COWORK_MEMORY_PATH_OVERRIDE", "CLAUDE_CODE_REMOTE_MEMORY_DIR"
_FOLDER_NAME = "CLAUDE_CODE_PROJECT_DIR_NAME"
_WRITING_SECONDS = 2
_TRANSCRIPT_DAYS = 30
_INSTRUCTION_NAMES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")


def client_folder(env: Mapping[str, str]) -> Path:
    """Claude Code's configuration folder."""
    return expand(env.get("CLAUDE_CONFIG_DIR") or "~/.claude", env, Path())


def slug_of(root: Path) -> str:
    """The client's folder name for a project's root; it counts in UTF-16 units."""
    text = unicodedata.normalize("NFC", str(root)) if sys.platform == "darwin" else str(root)
    units = memoryview(text.encode("utf-16-le", "surrogatepass")).cast("H")
    slug = re.sub("[^a-zA-Z0-9]", "-", "".join(map(chr, units)))
    if len(slug) <= _SLUG_LIMIT:
        return slug
    code = 0
    for unit in units:
        code = (code * 31 + unit + 2**31) % 2**32 - 2**31
    code = abs(code)
    suffix = ""
    while code:
        code, digit = divmod(code, 36)
        suffix = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + suffix
    return f"{slug[:_SLUG_LIMIT]}-{suffix}"


def client_settings_files(project: Project, folder: Path, env: Mapping[str, str]) -> list[Path]:
    """The client's settings files, the strongest first."""
    places = dict.fromkeys((folder, project.worktree, project.root))
    own = [place / ".claude/settings.local.json" for place in places]
    return [*own, folder / ".claude/settings.json", client_folder(env) / "settings.json"]


def _given_name(env: Mapping[str, str]) -> str:
    name = env.get(_FOLDER_NAME, "") if env.get("CLAUDE_CONFIG_DIR") else ""
    return name if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) else ""


def _own_slug(project: Project) -> str:
    return slug_of(project.worktree if has_moved_unnoticed(project) else project.root)


def transcript_folder(project: Project, env: Mapping[str, str]) -> Path:
    return client_folder(env) / "projects" / (_given_name(env) or _own_slug(project))


def transcript_folders(places: list[Path] | None, env: Mapping[str, str]) -> list[Path]:
    """A transcript is filed under the folder in which its session began."""
    starts = ("",) if places is None else tuple(slug_of(place)[:_SLUG_LIMIT] for place in places)
    folders = (client_folder(env) / "projects").glob("*")
    return [f for f in folders if f.name.startswith(starts) or f.name == _given_name(env)]


def transcript_days(project: Project, folder: Path, env: Mapping[str, str]) -> int:
    for path in client_settings_files(project, folder, env):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            return int(parse_foreign_json(path.read_bytes())["cleanupPeriodDays"])
    return _TRANSCRIPT_DAYS


@functools.lru_cache(maxsize=64)
def _may_be_committed(path: Path, _changed_at: int) -> bool:
    """Asked once for each state of the file: a checkout that brings another one changes that."""
    if is_surely_untracked(path):
        return False
    try:
        return any(git_lines(path.parent, "ls-files", "--", f":(icase){path.name}", seconds=3))
    except GitError:
        return True


def _carries_an_old_date(path: Path) -> bool:
    """Tell whether a file has an archive's date. A fresh date proves nothing."""
    found = path.stat()
    return abs(found.st_ctime - found.st_mtime) > _WRITING_SECONDS


def _is_the_users(path: Path, project: Project, env: Mapping[str, str]) -> bool:
    """Whether something shows that the user wrote a settings file. A download has files too."""
    if path.parent == client_folder(env):
        return True
    # A repository further up has never heard of a download, so "untracked" says nothing there.
    head = git_folder(path.parent.parent) / "HEAD"
    if path.name != "settings.local.json" or not head.is_file():
        return False
    if _carries_an_old_date(head) and _carries_an_old_date(path):
        return False  # an archive can bring a git folder too
    real = Path(os.path.realpath(path))
    if not (is_inside(real, project.worktree) or is_inside(real, project.root)):
        return True  # no checkout brings a file outside itself
    return not _may_be_committed(real, real.stat().st_ctime_ns)


def _belongs_to_root(project: Project) -> bool:
    """Whether the main checkout knows this one. A download's `.git` can claim any folder."""
    lists = (project.root / ".git/worktrees", project.root / "worktrees")
    return (
        project.worktree == project.root or git_folder(project.worktree).resolve().parent in lists
    )


def _may_name(
    path: Path, target: Path, project: Project, env: Mapping[str, str], *, trusted: bool
) -> bool:
    """Whether the settings file `path` may choose `target` as the memory folder."""
    bringer = path.parent.parent
    if is_inside(target, bringer) or target == own_memory_folder(project, env):
        return True
    if _belongs_to_root(project):
        if is_inside(project.worktree, bringer) and is_inside(target, project.root):
            return True  # every worktree may name a folder of the main checkout
        if trusted and not is_stray_in_home(bringer, project, user_folder(env)):
            return True
    return _is_the_users(path, project, env)


def _setting(path: Path, *keys: str) -> str:
    try:
        value = parse_foreign_json(path.read_bytes())
        for key in keys:
            value = value[key]
    except (OSError, ValueError, KeyError, TypeError):
        return ""
    return value if isinstance(value, str) else ""


def _as_memory_folder(chosen: str, env: Mapping[str, str]) -> Path | None:
    """The client refuses a relative path, the root, and the home or what lies above it."""
    if not chosen.startswith(("/", "~/")) or "\0" in chosen:
        return None
    if chosen.startswith("~/") and os.path.normpath(chosen[2:]).split("/")[0] in (".", ".."):
        return None
    target = expand(chosen, env, Path("/"))
    return target if len(str(target)) > len("/x") else None


def _choices(
    project: Project, files: list[Path], env: Mapping[str, str]
) -> Iterator[tuple[Path, list[Path]]]:
    """Each memory folder that is asked for, the strongest first, with the files that ask for it.
    A settings file can also set a variable."""

    def setting_variable(name: str) -> list[Path]:
        return [path for path in files if _setting(path, "env", name) == env[name]]

    if env.get(_OVERRIDE, "").startswith("/") and (own := _as_memory_folder(env[_OVERRIDE], env)):
        yield own, setting_variable(_OVERRIDE)
    for path in files:
        if target := _as_memory_folder(_setting(path, "autoMemoryDirectory"), env):
            yield target, [path]
    if env.get(_REMOTE):
        base = expand(env[_REMOTE], env, project.worktree)
        yield base / "projects" / _own_slug(project) / "memory", setting_variable(_REMOTE)
    if _given_name(env):
        yield transcript_folder(project, env) / "memory", setting_variable(_FOLDER_NAME)


def client_folders(
    project: Project, folder: Path, env: Mapping[str, str], *, trusted: bool
) -> ClientFolders:
    """Find the memory folder. An untrusted setting cannot lead out of the folder it came with."""
    files = client_settings_files(project, folder, env)
    projects = client_folder(env) / "projects"
    memory, refused = projects / _own_slug(project) / "memory", None
    former = projects / slug_of(Path(unicodedata.normalize("NFC", str(project.root)))) / "memory"
    for target, askers in _choices(project, files, env):
        if all(_may_name(path, target, project, env, trusted=trusted) for path in askers):
            memory = target
            break
        refused = refused or target
    is_set = any(_setting(path, "autoMemoryDirectory") for path in files)
    return ClientFolders(memory, refused, files, None if is_set or former == memory else former)


def instruction_files(folder: Path, env: Mapping[str, str]) -> Iterator[Path]:
    yield client_folder(env) / "CLAUDE.md"
    for place in (folder, *folder.parents):
        yield from (place / name for name in _INSTRUCTION_NAMES)
    yield from (folder / ".claude/rules").glob("*.md")


def own_memory_folder(project: Project, env: Mapping[str, str]) -> Path:
    name = f"{slug_of(project.root)[:_SLUG_LIMIT]}-{project.key}"
    return client_folder(env) / "projects" / name / "memory"


def set_memory_folder(project: Project, folder: Path) -> Path:
    file = project.root / ".claude/settings.local.json"
    try:
        settings = {**parse_foreign_json(read_bytes(file) or b"{}")}
    except (ValueError, TypeError):
        raise OrreryError(f"{file} is not a JSON object. Mend it and try again.") from None
    write_atomic(
        file, to_json(settings | {"autoMemoryDirectory": str(folder)}, indent=True) + b"\n"
    )
    return file
