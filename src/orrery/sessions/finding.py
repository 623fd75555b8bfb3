"""Which transcripts are a project's."""

import functools
import itertools
import os
import stat
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from orrery.core.host import Host, format_of
from orrery.core.project import find_project, worktrees
from orrery.core.project_switches import kept_apart
from orrery.core.scope import Scope
from orrery.core.transcripts import TranscriptHead
from orrery.core.unindexed import Marks


class Transcript(NamedTuple):
    id: str
    path: str
    size: int
    modified: float


@functools.lru_cache(maxsize=20_000)
def head_of(host: Host, path: str, _modified: float) -> tuple[TranscriptHead, Path | None]:
    """With its project's root. Projects can share a folder, so each says where it began."""
    head = format_of(host, path).head(path)
    is_known = head.folder and "\0" not in head.folder
    return head, find_project(Path(head.folder)).root if is_known else None


def _files(paths: Iterable[str]) -> Iterator[tuple[str, int, float]]:
    for path in paths:
        try:
            found = os.stat(path)
        except OSError:
            continue
        if stat.S_ISREG(found.st_mode) and (path.isascii() or path.isprintable()):
            yield path, found.st_size, found.st_mtime


def _candidates(scope: Scope, places: list[Path] | None) -> Iterator[str]:
    for one in scope.host.transcript_formats():
        yield from one.paths(places, scope.env)


def in_folder(host: Host, folder: Path) -> list[Transcript]:
    """Every transcript in a folder, or in the folders directly in it."""
    names = ("*.jsonl", "rollout-*.jsonl.zst", "session-????-??-??T*.json")
    patterns = (below + name for below in ("", "*/") for name in names)
    files = _files(str(path) for pattern in patterns for path in folder.glob(pattern))
    return [
        Transcript(head_of(host, path, at)[0].session, path, size, at) for path, size, at in files
    ]


def _began_in_former_project(scope: Scope, marks: Marks, folder: str) -> bool:
    """Once a nested repository is deleted, its path looks like any other in the outer one."""
    start, checkouts = Path(os.path.realpath(folder)), worktrees(scope.project)
    below = itertools.takewhile(lambda place: place not in checkouts, (start, *start.parents))
    return any(kept_apart(scope.home, marks, place) for place in below)


def of_project(scope: Scope, known: Mapping[str, str]) -> Iterator[Transcript]:
    """`known` has the sessions that are ours already, by path: their worktree may be gone."""
    is_foreign = functools.cache(
        functools.partial(_began_in_former_project, scope, Marks(scope.env))
    )
    for path, size, modified in _files({*known, *_candidates(scope, worktrees(scope.project))}):
        if path in known:
            yield Transcript(known[path], path, size, modified)
            continue
        head, root = head_of(scope.host, path, modified)
        if root == scope.project.root and not is_foreign(head.folder):
            yield Transcript(head.session, path, size, modified)


def newest_of_each(host: Host, found: Iterable[Transcript]) -> list[Transcript]:
    """Where a session has several files, the one that was begun last, or else changed last."""

    def age(one: Transcript) -> tuple[float, float]:
        return head_of(host, one.path, one.modified)[0].started, one.modified

    newest: dict[str, Transcript] = {}
    for one in found:
        if one.id not in newest or age(one) > age(newest[one.id]):
            newest[one.id] = one
    return list(newest.values())


def count_unplaced(scope: Scope, known: Container[str]) -> int:
    """How many transcripts are not even understood so far as to tell whose they are."""
    paths = (path for path in _candidates(scope, worktrees(scope.project)) if path not in known)
    heads = (head_of(scope.host, path, at)[0] for path, size, at in _files(paths) if size)
    return sum(not head.is_understood for head in heads)


def project_roots(scope: Scope) -> set[Path]:
    """The roots of all projects that a client has transcripts of."""
    files = _files(_candidates(scope, None))
    roots = (head_of(scope.host, path, modified)[1] for path, _, modified in files)
    return {root for root in roots if root}
