"""Which transcripts are a project's."""

import contextlib
import functools
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from orrery.core.host import Host
from orrery.core.project import find_project, worktrees
from orrery.core.scope import Scope

_SUFFIX = ".jsonl"


class Transcript(NamedTuple):
    id: str
    path: str
    size: int
    modified: float


def _paths_in(folders: Iterable[Path]) -> Iterator[str]:
    for folder in folders:
        with contextlib.suppress(OSError):
            yield from (f"{folder}/{name}" for name in os.listdir(folder) if name.endswith(_SUFFIX))


@functools.lru_cache(maxsize=4_096)
def _root_of(host: Host, path: str, _modified: float) -> Path | None:
    """Different projects can share a folder of transcripts, so each is asked where it began."""
    folder = host.starting_folder(Path(path))
    return find_project(Path(folder)).root if folder and "\0" not in folder else None


def _transcripts(paths: Iterable[str]) -> Iterator[Transcript]:
    for path in paths:
        try:
            found = os.stat(path)
        except OSError:
            continue
        if stat.S_ISREG(found.st_mode) and (path.isascii() or path.isprintable()):
            session = path.rpartition("/")[2].removesuffix(_SUFFIX)
            yield Transcript(session, path, found.st_size, found.st_mtime)


def in_folder(folder: Path) -> list[Transcript]:
    """Every transcript in a folder, or in the folders directly in it."""
    return list(_transcripts(_paths_in([folder, *folder.glob("*/")])))


def of_project(scope: Scope, known: Iterable[str]) -> list[Transcript]:
    """`known` has paths that are ours already: their worktree may have been removed since."""
    host, project = scope.host, scope.project
    ours = set(known)
    paths = ours.union(_paths_in(host.transcript_folders(worktrees(project), scope.env)))
    return [
        found
        for found in _transcripts(paths)
        if found.path in ours or _root_of(host, found.path, found.modified) == project.root
    ]


def project_roots(scope: Scope) -> set[Path]:
    """The roots of all projects that the client has transcripts of."""
    everything = _transcripts(_paths_in(scope.host.transcript_folders(None, scope.env)))
    roots = (_root_of(scope.host, found.path, found.modified) for found in everything)
    return {root for root in roots if root}
