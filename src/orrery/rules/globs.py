"""Globs on files, read as gitignore reads them, and on the names of tools."""

import fnmatch
import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import bracex

from orrery.core.errors import OrreryError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_WILD = re.compile(r"[*?\[\]{}]")
# Matching takes time that grows steeply with either.
_MOST_STARS = 8
_MOST_ALTERNATIVES = 64


@dataclass(frozen=True)
class Target:
    """A file that an action is about, under each name by which a glob may mean it."""

    absolute: str
    relative: str = ""  # from the project's root, if it lies within; "." for the root or above
    from_home: str = ""  # with ~, if it lies within that
    is_tree: bool = False
    is_pattern: bool = False
    is_new_copy: bool = False  # of a file with the same name


@functools.lru_cache(maxsize=8_192)
def _spec(pattern: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # slow to import, and a first prompt does not need it

    # A folder such as app/[id] also stands for itself.
    return GitIgnoreSpec.from_lines([pattern, pattern.replace("[", r"\[").replace("]", r"\]")])


@functools.lru_cache(maxsize=8_192)
def _is_match(pattern: str, name: str) -> bool:
    return _spec(pattern).match_file(name)


def _fits(part: str, name: str) -> bool:
    """As in a shell, a wildcard does not match a leading dot."""
    return fnmatch.fnmatchcase(name, part) and (part[:1] == "." or name[:1] != ".")


def _reaches(target: Target, name: str, pattern: str) -> bool:
    """Tell whether a folder or a shell pattern takes in the place that `pattern` starts from."""
    if name == ".":
        return target.is_tree
    parts = name.strip("/").split("/")
    wanted = pattern.removeprefix("**/").strip("/").removesuffix("/**").split("/")
    for part, fixed in zip(parts, wanted, strict=False):
        if _WILD.search(fixed) or not (_fits(part, fixed) if target.is_pattern else part == fixed):
            return False
    return target.is_tree or len(parts) >= len(wanted)


@dataclass(frozen=True)
class PathTrigger:
    text: str
    patterns: tuple[str, ...]  # in lower case, with the braces expanded
    pieces: tuple[str, ...]  # what any match must contain; spares most globs their compiling
    is_exception: bool  # it began with `!`

    def _names(self, target: Target) -> list[str]:
        if self.patterns[0].startswith("~/"):
            return [target.from_home]
        if self.patterns[0].startswith("/"):  # the project's root, or the disk's
            return [target.relative, target.absolute]
        return [target.relative]

    def _matches(self, target: Target, name: str, pattern: str) -> bool:
        if not all(piece in name for piece in self.pieces):
            return False
        is_bare_name = "/" not in pattern and not _WILD.search(pattern)
        if target.is_new_copy and is_bare_name and name.endswith(f"/{pattern}"):
            return False  # a backup of the file is no change to it
        return _is_match(pattern, f"{name}/" if target.is_tree else name)

    def meets(self, target: Target) -> bool:
        is_several = (target.is_tree or target.is_pattern) and not self.is_exception
        for name in map(str.lower, filter(None, self._names(target))):
            for pattern in self.patterns:
                if self._matches(target, name, pattern):
                    return True
                if is_several and not target.is_new_copy and _reaches(target, name, pattern):
                    return True
        return False


def literal_pieces(pattern: str) -> list[str]:
    """What every path that matches must contain."""
    plain = re.sub(r"\{.*\}|\[.*\]|^~", "*", pattern)
    return [piece for piece in re.split(r"[*?/]", plain) if piece]


@functools.lru_cache(maxsize=8_192)
def path_trigger(text: str) -> PathTrigger:
    """Read a glob, or raise with the cause."""
    given = text.strip("` ").replace("\\", "/").lower()
    pattern = re.sub(r"^\./", "/", given.removeprefix("!"))
    if not pattern.strip("/.") or ".." in pattern.split("/") or "\n" in pattern:
        raise OrreryError("give a glob from the project's root, with no `..`")
    if pattern.count("{") != pattern.count("}") or pattern.count("[") != pattern.count("]"):
        raise OrreryError("its brackets are not closed")
    try:
        patterns = bracex.expand(pattern, limit=_MOST_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        patterns = []
    if not patterns or len(re.findall(r"\*+", pattern)) > _MOST_STARS:
        raise OrreryError("it has too many wildcards; split it into simpler globs")
    if "[" in pattern or pattern.startswith("#"):
        patterns = [re.sub("^#", r"\\#", one) for one in patterns]
        try:
            for one in patterns:
                _spec(one)
        except (ValueError, re.error):
            raise OrreryError("its brackets hold no valid range of characters") from None
    pieces = tuple(literal_pieces(pattern))
    return PathTrigger(text, tuple(patterns), pieces, is_exception=given.startswith("!"))


def glob_met(triggers: Iterable[PathTrigger], target: Target) -> str:
    """Return the glob by which a list takes in a file, if any. The last that matches counts."""
    met = ""
    for trigger in triggers:
        if trigger.meets(target):
            met = "" if trigger.is_exception else met or trigger.text
    return met


@dataclass(frozen=True)
class ToolTrigger:
    text: str
    pattern: str

    def meets(self, tool: str) -> bool:
        return fnmatch.fnmatchcase(_plain_tool(tool), self.pattern)


@functools.lru_cache(maxsize=1_024)
def _plain_tool(name: str) -> str:
    """Clients differ in which of a name's hyphens and dots they turn into underscores."""
    return re.sub(r"[-. ]", "_", name.lower())


@functools.lru_cache(maxsize=8_192)
def is_tool_name(text: str) -> bool:
    """Tell a tool, such as `WebFetch` or `mcp__linear__*`, from a command."""
    return text != "Rscript" and bool(re.fullmatch(r"mcp_\S+|(?:[A-Z][a-z]+)+\*?", text))


@functools.lru_cache(maxsize=8_192)
def tool_trigger(text: str) -> ToolTrigger:
    """Read a glob on tools' names, or raise with the cause. A server stands for all its tools."""
    name = text.strip("` ")
    if name.partition("(")[0] == "Bash":
        raise OrreryError("put a shell command under `commands`")
    if name in ("Edit", "Write", "MultiEdit", "NotebookEdit"):
        raise OrreryError("put the files of an edit under `paths`")
    if not re.fullmatch(r"mcp__[\w.*?-]+|(?:[A-Z*]|[a-z]+_(?<!mcp_))[\w*?-]*", name):
        raise OrreryError("give a tool's name, such as `WebFetch` or `mcp__SERVER__TOOL`")
    if name.startswith("mcp__") and name.count("__") == 1 and "*" not in name:
        name += "__*"
    return ToolTrigger(text, _plain_tool("Agent" if name == "Task" else name))


def glob_within(folder: str, glob: str) -> str:
    """Rewrite a sub-project's glob so that it means the same from the project's root."""
    mark = "!" if glob.startswith("!") else ""
    pattern = glob.removeprefix("!")
    if pattern.startswith(f"{folder}/"):
        return glob
    if "/" not in pattern.rstrip("/"):
        pattern = f"**/{pattern}"
    return f"{mark}{folder}/{pattern.removeprefix('./').lstrip('/')}"
