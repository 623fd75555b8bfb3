"""Find the files that an action's paths stand for on this disk, by the names that globs use."""

import contextlib
import fnmatch
import functools
import glob
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from orrery.core.paths import expand, user_folder
from orrery.core.project import Project, find_project
from orrery.rules.globs import Target
from orrery.rules.shell import Change

_LONGEST_PATH = 4_096
_MOST_FOUND = 2_000  # files looked at for one command, below its folders and behind its patterns
# What these hold is nobody's own work, whatever its names.
_MADE_BY_TOOLS = (".git", "node_modules", "site-packages", "__pycache__")
_LEFT_BY_TOOLS = (*_MADE_BY_TOOLS, "*.pyc", "*.egg-info", ".*_cache", ".DS_Store")
_MARKS_OF_TOOLS = ("pyvenv.cfg", "CACHEDIR.TAG")


def _below(path: str, folder: str) -> str:
    return path[len(folder) + 1 :] if path.startswith(f"{folder}/") else ""


def _files_below(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        if os.path.basename(parent) in _MADE_BY_TOOLS or set(_MARKS_OF_TOOLS).intersection(files):
            folders.clear()
        else:
            yield from (os.path.join(parent, name) for name in (*files, *folders))


@functools.lru_cache(maxsize=32)
def _ignoring(gitignore: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # slow to import

    spec = GitIgnoreSpec([])
    for line in (*gitignore.splitlines(), *_LEFT_BY_TOOLS):
        with contextlib.suppress(ValueError, re.error):  # git passes over a malformed line too
            spec += GitIgnoreSpec.from_lines([line])
    return spec.match_file


class Targets:
    """For one action. `looks_inside`: search the disk for what its folders and patterns hold."""

    def __init__(
        self, project: Project, env: Mapping[str, str], folder: Path, *, looks_inside: bool = False
    ) -> None:
        self._project = project
        self._env = env
        self._folder = folder
        self._home = str(user_folder(env))
        self._room = _MOST_FOUND if looks_inside else 0
        self._parents: dict[str, tuple[str, str]] = {}

    def _real_and_root(self, parent: str) -> tuple[str, str]:
        if parent not in self._parents:
            found = find_project(Path(parent))  # it may be another worktree of this project
            own = found if found.root == self._project.root else self._project
            self._parents[parent] = os.path.realpath(parent), str(own.worktree)
        return self._parents[parent]

    def _named(self, path: str, change: Change) -> Iterator[Target]:
        """Yield the file as it was named and, if that is a link, as what it leads to."""
        for one in (path, os.path.realpath(path)) if os.path.islink(path) else (path,):
            parent, root = self._real_and_root(os.path.dirname(one))
            whole = os.path.join(parent, os.path.basename(one))
            holds_project = change.is_tree and f"{root}/".startswith(f"{whole.rstrip('/')}/")
            in_home = _below(whole, self._home)
            yield Target(
                whole,
                "." if holds_project else _below(whole, root),
                f"~/{in_home}" if in_home else "",
                change.is_tree,
                change.is_pattern,
                is_new_copy=change.is_copy and not os.path.lexists(whole),
            )

    def _within_room(self, paths: Iterable[str]) -> Iterator[str]:
        for path in itertools.islice(paths, max(self._room, 0)):
            self._room -= 1
            yield path

    def _of_search(self, folder: str, names: tuple[str, ...]) -> Iterator[Target]:
        for name in names:  # whatever is there, it is of this kind
            yield from self._named(os.path.join(folder, name), Change(name))
        for path in self._within_room(_files_below(folder)):
            if any(fnmatch.fnmatch(os.path.basename(path), name) for name in names):
                yield from self._named(path, Change(path))

    def _of_change(self, change: Change) -> Iterator[Target]:
        path = change.path
        if not path.startswith("/"):
            path = str(expand(path, self._env, self._folder))
        parent = os.path.dirname(path)
        if change.is_copy and not os.path.isdir(parent) and "." in os.path.basename(parent):
            return  # the destination is a file
        if change.names:
            yield from self._of_search(path, change.names)
            return
        yield from self._named(path, change)
        for found in self._within_room(glob.iglob(path)) if change.is_pattern else (path,):
            if found != path:
                yield from self._named(found, Change(found, change.is_tree))
            if change.is_tree and not change.is_copy and not os.path.islink(found):
                for inner in self._within_room(_files_below(found)):
                    yield from self._named(inner, Change(inner))

    @functools.cached_property
    def _is_ignored(self) -> Callable[[str], bool]:
        try:
            own = (self._project.worktree / ".gitignore").read_text("utf-8", "replace")
        except OSError:
            own = ""
        return _ignoring(own)

    def is_build_product(self, target: Target) -> bool:
        """Tell whether tools leave it behind, or the project's top `.gitignore` names it."""
        return self._is_ignored(target.relative + ("/" if target.is_tree else ""))

    def of(self, changes: Iterable[Change | str]) -> list[Target]:
        """A string is the path of one file."""
        found: list[Target] = []
        for given in changes:
            change = Change(os.path.normpath(given)) if isinstance(given, str) else given
            if "\0" not in change.path and len(change.path) <= _LONGEST_PATH:
                found += self._of_change(change)
        return found
