"""What one caller sees: its home, project, settings and shelves."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from orrery.core import paths
from orrery.core.errors import OrreryError
from orrery.core.files import digest, is_inside, is_writable
from orrery.core.host import Host
from orrery.core.messages import Command, Verb
from orrery.core.project import Project, find_project
from orrery.core.settings import (
    CAUTIOUS,
    NO_MODEL,
    PATH_FIELDS,
    Settings,
    read_settings,
    read_variables,
)
from orrery.core.switches import Switch, is_set
from orrery.core.trust import Trust

ShelfKind = Literal["project", "user", "team"]

TEAM_FOLDER = ".orrery"
STAGING_FOLDER = "_staged"
INDEX_FILE = "MEMORY.md"
_PREFIXES = ("ORRERY_", "XDG_DATA_HOME", "XDG_CACHE_HOME", "HOME", "TMPDIR")
_USER_ONLY = (
    *("unattended_approval", "keep_sessions_days", "sync_automatically"),
    *("capture_by_model", "capture_model", "capture_daily_calls"),
)


@dataclass(frozen=True)
class Shelf:
    kind: ShelfKind
    root: Path
    list_is_loaded: bool = False  # whether the client sends the start of its MEMORY.md by itself

    def is_by_teammates(self, path: str | Path) -> bool:
        """Claude Code fills this subfolder of its memory from the user's team."""
        return self.kind == "project" and Path(path).is_relative_to(self.root / "team")


@dataclass(frozen=True)
class Scope:
    host: Host
    env: Mapping[str, str]
    folder: Path
    home: Path
    cache: Path
    project: Project
    client_memory: Path
    settings: Settings
    shelves: tuple[Shelf, ...]
    problems: tuple[str, ...]
    home_writable: bool
    trusted: bool
    refused_folder: Path | None  # the memory folder that an untrusted repository asks for
    former_memory: Path | None
    unreadable: tuple[str, ...]  # why settings files cannot be read; Orrery is then off

    @functools.cached_property
    def key(self) -> str:
        """Names the project's queue, traces and notices."""
        return digest(self.settings.notes, 12) if self.settings.notes else self.project.key

    @property
    def project_config(self) -> Path:
        return _project_folder(self.home, self.project) / "config.toml"

    @property
    def trust(self) -> Trust:
        return _trust_of(self.home, self.project)

    @property
    def team_root(self) -> Path:
        return self.project.worktree / TEAM_FOLDER / "notes"

    @property
    def project_inbox(self) -> Path:
        """The staging folder of a model that can write only inside the project."""
        return Path(os.path.realpath(self.folder)) / TEAM_FOLDER / STAGING_FOLDER

    @property
    def staging_folders(self) -> list[Path]:
        """The folders in which a model may leave a note. It is told of the first."""
        roots = dict.fromkeys((self.client_memory, self.shelves[0].root))
        folders = [root / STAGING_FOLDER for root in roots]
        return folders if self.host.has_whole_plugin else [self.project_inbox, *folders]

    @property
    def work_folder(self) -> Path:
        """Holds the files that Orrery gives a model to read."""
        return self.home / "work" / self.key

    @property
    def read_only(self) -> bool:
        return self.settings.read_only or not self.home_writable

    def shelf(self, kind: str) -> Shelf:
        for shelf in self.shelves:
            if shelf.kind == kind:
                return shelf
        if kind == "team":
            raise OrreryError(
                "There is no trusted team shelf here. Run `orrery team init` to make one, "
                "or `orrery team trust` in a clone that has one."
            )
        raise OrreryError(f"There is no shelf called {kind!r}. Choose project, user or team.")

    def restricted(self, *, off: bool, read_only: bool) -> "Scope":
        """This scope under a session's own switches, which can only take away."""
        if not (off or read_only):
            return self
        switches = {
            "enabled": self.settings.enabled and not off,
            "read_only": self.settings.read_only or read_only,
        }
        settings = self.settings.model_copy(update=switches)
        return dataclasses.replace(self, settings=settings)

    def for_session(self, session: str) -> "Scope":
        return self.restricted(
            off=is_set(self.env, session, Switch.OFF),
            read_only=is_set(self.env, session, Switch.READ_ONLY),
        )

    def require_enabled(self) -> None:
        if self.unreadable:
            raise OrreryError(" ".join(self.unreadable))
        if not self.settings.enabled:
            raise OrreryError(
                "Orrery is off here. `",
                Command(Verb.SWITCH, "on"),
                "` in a session turns it on, as does the setting `enabled = true`.",
            )

    def require_writable(self) -> None:
        self.require_enabled()
        if self.settings.read_only:
            raise OrreryError(
                "Memory is read-only here. Type `",
                Command(Verb.SWITCH, "read-write"),
                "`, or unset `read_only`.",
            )
        if not self.home_writable:
            raise OrreryError(
                f"{self.home} cannot be written. Check its permissions; from a sandbox, stage a "
                f"note by writing a file into {self.staging_folders[0]}."
            )


def _project_folder(home: Path, project: Project) -> Path:
    return home / "projects" / project.key


def _trust_of(home: Path, project: Project) -> Trust:
    return Trust(_project_folder(home, project) / "trusted", project.root)


def _with_paths(values: dict[str, Any], env: Mapping[str, str], base: Path) -> dict[str, Any]:
    for name in PATH_FIELDS:
        if values.get(name) and values[name] != NO_MODEL:
            values[name] = os.path.realpath(paths.expand(values[name], env, base))
    return values


def _repository_settings(
    values: dict[str, Any], path: Path, worktree: Path, problems: list[str]
) -> dict[str, Any]:
    outside = [
        name
        for name in PATH_FIELDS
        if values.get(name) and not is_inside(worktree / values[name], worktree)
    ]
    if any(g.startswith(("/", "~")) or ".." in g for g in values.get("guard_globs", ())):
        outside.append("guard_globs")
    for name in [*outside, *(name for name in _USER_ONLY if name in values)]:
        del values[name]
        why = "name a path outside itself" if name in outside else "set it"
        problems.append(f"{path}: `{name}` is ignored; a repository cannot {why}.")
    return values


def _load(host: Host, env: Mapping[str, str], folder: Path) -> tuple[Scope, list[Path]]:
    home, project = paths.home_folder(env), find_project(folder)
    own, team = _project_folder(home, project), project.worktree / TEAM_FOLDER
    trust = _trust_of(home, project)
    trusted = trust.holds()
    problems: list[str] = []
    unreadable: list[str] = []

    def read(path: Path, base: Path) -> dict[str, Any]:
        try:
            return _with_paths(read_settings(path, problems), env, base)
        except OrreryError as error:  # the file may hold the user's off switch
            unreadable.append(f"{error} Orrery stays off until that file can be read.")
            return {}

    general = read(home / "config.toml", home)
    shared = {}
    if trusted and is_inside(team / "config.toml", project.worktree):
        asked = read(team / "config.toml", project.worktree)
        shared = _repository_settings(asked, team / "config.toml", project.worktree, problems)
    # A repository may ask for more care than the user chose, never for less.
    kept = {name: value for name, value in CAUTIOUS.items() if general.get(name) is value}
    values = general | shared | kept | read(own / "config.toml", project.root)
    values |= _with_paths(read_variables(env, problems), env, folder)
    if unreadable:
        values["enabled"] = False
    settings = Settings(**values)
    client = host.folders(project, folder, env, trusted=trusted)
    memory = Path(os.path.realpath(client.memory))
    shelves = [
        Shelf("project", Path(settings.notes or memory), host.loads_memory_list),
        Shelf("user", Path(os.path.realpath(home / "notes"))),
    ]
    if trusted and os.path.isdir(team / "notes") and is_inside(team / "notes", project.worktree):
        shelves.append(Shelf("team", Path(os.path.realpath(team / "notes"))))
    scope = Scope(
        host=host,
        env=env,
        folder=folder,
        home=home,
        cache=paths.cache_folder(env),
        project=project,
        client_memory=memory,
        settings=settings,
        shelves=tuple(shelves),
        problems=(*unreadable, *problems),
        home_writable=is_writable(home),
        trusted=trusted,
        refused_folder=client.refused,
        former_memory=None if settings.notes else client.former,
        unreadable=tuple(unreadable),
    )
    inputs = [home / "config.toml", own, own / "config.toml", folder / ".git", team / "config.toml"]
    return scope, [*inputs, team, *trust.token_files, *client.sources]


def load_scope(host: Host, env: Mapping[str, str], folder: Path) -> Scope:
    return ScopeCache().get(host, env, str(folder))


def _stamp(paths: list[str]) -> list[object]:
    stamps: list[object] = []
    for path in paths:
        try:
            found = os.stat(path)
            stamps.append((found.st_ctime_ns, found.st_size, found.st_ino))
        except OSError:
            stamps.append(None)
    return stamps


class ScopeCache:
    """Scopes by caller, loaded again when a file that they were read from changes."""

    _LIMIT = 64

    def __init__(self) -> None:
        self._known: dict[object, tuple[Scope, list[str], list[object]]] = {}

    def get(self, host: Host, env: Mapping[str, str], folder: str) -> Scope:
        prefixes = (*_PREFIXES, *host.variable_prefixes)
        own = {name: value for name, value in env.items() if name.startswith(prefixes)}
        key = (host, folder, *own.items())
        if known := self._known.get(key):
            scope, inputs, stamp = known
            if _stamp(inputs) == stamp and is_writable(scope.home) == scope.home_writable:
                return scope
        scope, sources = _load(host, own, Path(folder))
        if len(self._known) >= self._LIMIT:
            self._known.clear()
        inputs = [str(path) for path in sources]
        self._known[key] = (scope, inputs, _stamp(inputs))
        return scope
