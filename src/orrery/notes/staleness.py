"""Find the files, scripts and symbols that notes name and the project no longer has."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from orrery.core.project import GitError, git_lines
from orrery.notes.links import find_files
from orrery.notes.markdown import without_fences
from orrery.text.sentences import sentences
from orrery.text.words import EXCUSED

_FILE_COMMITS = 5_000
_DIFF_COMMITS = 300
_PLACEHOLDER = re.compile(r"(?:^|/)(?:path/to|foo|bar|baz|examples?|your\w*|some\w*|xxx+)[/.]")
_SCRIPT = re.compile(r"\b(?:(?:npm|pnpm|yarn|bun) run|pnpm|yarn|make|just) ([a-z][\w:.-]*\w)")
_SYMBOL = re.compile(r"`(?:\w+(?:\.|::))*([A-Za-z_]\w{4,60})(\(\))?`", re.ASCII)
_COMPOUND = re.compile(r"[a-zA-Z]_[a-zA-Z]|[a-z][A-Z]")
_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fn|const|let|var|struct|enum|interface|type|trait|void)\s+"
    r"(?:\([^)]*\)\s*)?(\w+)|^-\s*(?:export )?([A-Z][A-Z0-9_]+)\s*(?::[^=]*)?=|^-(\w+)\(\)\s*\{"
)
_SCRIPT_DEFINITION = re.compile(r""""([\w:.-]+)"\s*:|^-([\w.-]+)[^:=\n]*:(?!=)""")
_SCRIPT_FILES = ("package.json", "Makefile", "justfile", "Justfile")


@dataclass(frozen=True)
class Stale:
    kind: str  # file, script or symbol
    name: str
    renamed_to: str = ""

    def __str__(self) -> str:
        fate = f"is now {self.renamed_to}" if self.renamed_to else "is gone from the project"
        return f"{self.kind} {self.name} {fate}"


class _Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.may_find = functools.cache(self._may_find)

    def git(self, *arguments: str) -> Iterator[str]:
        """As much of the history as git can give; a partial clone lacks some of it."""
        with contextlib.suppress(GitError):
            yield from git_lines(self.root, *arguments)

    def _departures(self, *command: str) -> list[str]:
        changes = ("--name-status", "--diff-filter=DR", "--no-ext-diff")
        try:
            return list(git_lines(self.root, *command, *changes, "-M"))
        except GitError:  # exact renames can be found without the files' contents
            return list(self.git(*command, *changes, "-M100%"))

    @functools.cached_property
    def departed(self) -> dict[str, str]:
        """Paths that git once had, each with the path it was renamed to, if any."""
        fates = dict.fromkeys(self.git("ls-files", "--deleted"), "")
        staged = self._departures("diff", "--cached")
        logged = self._departures("log", f"-n{_FILE_COMMITS}", "--format=")
        for line in (*staged, *logged):  # newest first, so a chain of renames is followed
            _, old, new = (*line.split("\t"), "", "")[:3]
            fates.setdefault(old, fates.get(new, new))
        return {
            old: new for old, new in fates.items() if old and not os.path.exists(self.root / old)
        }

    @functools.cached_property
    def departed_by_name(self) -> dict[str, list[str]]:
        return _by_name(self.departed)

    @functools.cached_property
    def present_by_name(self) -> dict[str, list[str]]:
        listed = git_lines(self.root, "ls-files", "--cached", "--others", "--exclude-standard")
        return _by_name(path for path in listed if path not in self.departed)

    def file(self, path: str) -> Stale | None:
        if path in self.departed:
            # A generated file is often untracked on purpose, and absent until it is built.
            if self.may_find("check-ignore", "--", path):
                return None
            return Stale("file", path, self.departed[path])
        name = PurePosixPath(path).name
        old = [p for p in self.departed_by_name.get(name, ()) if p.endswith(f"/{path}")]
        with contextlib.suppress(GitError):
            if old and not any(
                f"/{p}".endswith(f"/{path}") for p in self.present_by_name.get(name, ())
            ):
                return Stale("file", path, self.departed[old[0]])
        return None

    @functools.cached_property
    def removed(self) -> tuple[set[str], set[str]]:
        """Symbols and scripts whose definition a recent change took out."""
        symbols: set[str] = set()
        scripts: set[str] = set()
        patch = ("-U0", "--no-ext-diff", "--no-textconv", "--", ".", ":!*.md", ":!*lock*")
        changes = (("diff", "HEAD"), ("log", f"-n{_DIFF_COMMITS}", "--format=", "-p"))
        in_scripts = False
        for line in (line for change in changes for line in self.git(*change, *patch)):
            if line.startswith("--- "):
                in_scripts = line.endswith(_SCRIPT_FILES)
            elif line.startswith("-"):
                pattern = _SCRIPT_DEFINITION if in_scripts else _DEFINITION
                for match in pattern.finditer(line[:300]):
                    (scripts if in_scripts else symbols).add(match[match.lastindex or 0])
        return symbols, scripts

    def _may_find(self, *command: str) -> bool:
        """Tell whether git prints anything. If it fails the answer is yes, so nothing is called
        gone."""
        try:
            return any(git_lines(self.root, *command))
        except GitError:
            return True

    def may_have_word(self, word: str, *paths: str) -> bool:
        return self.may_find("grep", "-IlwF", "--untracked", "-e", word, "--", *paths)

    def script(self, name: str) -> Stale | None:
        holders = [f"*{file}" for file in _SCRIPT_FILES]
        gone = name in self.removed[1] and not self.may_have_word(name, *holders)
        return Stale("script", name) if gone else None

    def symbol(self, name: str) -> Stale | None:
        gone = name in self.removed[0] and not self.may_have_word(name, ".", ":!*.md")
        return Stale("symbol", name) if gone else None


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in paths:
        found.setdefault(path.rpartition("/")[2], []).append(path)
    return found


def _without_git(root: Path, files: list[str], text: str) -> list[Stale]:
    """Find what is stale outside git, where only a gap in something that exists counts."""
    stale = [
        Stale("file", path)
        for path in files
        if "/" in path
        and PurePosixPath(path).suffix
        and os.path.isdir((root / path).parent)
        and not _PLACEHOLDER.search(path)
    ]
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        scripts = json.loads((root / "package.json").read_bytes())["scripts"]
        named = dict.fromkeys(re.findall(r"\b(?:npm|pnpm|yarn|bun) run ([a-z][\w:.-]*\w)", text))
        stale += [Stale("script", name) for name in named if name not in scripts]
    return stale


def _stale_in(text: str, root: Path, repository: _Repository | None) -> list[Stale]:
    files = find_files(without_fences(text).replace(f"{root}/", " "))
    commands = "\n".join(re.findall(r"(?m)^\s*(?:\$ )?(?:\./|(?:ba)?sh )\S+", text))
    files = list(dict.fromkeys([*files, *find_files(commands)]))
    missing = [path for path in files if not os.path.exists(os.path.join(root, path))]
    if repository is None:
        return _without_git(root, missing, text)
    symbols = (name for name, call in _SYMBOL.findall(text) if call or _COMPOUND.search(name))
    checked = (
        *map(repository.file, missing),
        *map(repository.script, dict.fromkeys(_SCRIPT.findall(text))),
        *map(repository.symbol, dict.fromkeys(symbols)),
    )
    return [item for item in checked if item]


def find_stale(root: Path, texts: Iterable[tuple[str, str]]) -> dict[str, list[Stale]]:
    """For each (key, note text) that names something gone from the project at `root`, what."""
    repository = _Repository(root) if os.path.exists(root / ".git") else None
    found = {}
    for key, whole in texts:
        if not _stale_in(whole, root, repository):  # most notes; reading by sentence is slower
            continue
        text = "\n".join(s for s in sentences(whole) if not EXCUSED.search(s))
        if stale := _stale_in(text, root, repository):
            found[key] = stale
    return found
