"""A trigger such as `docs/**/*.md`, and whether a file meets it."""

import functools
import math
import re
from dataclasses import dataclass

from orrery.core.errors import OrreryError

_WILD = re.compile(r"[*?\[\]{}]")
_MOST_STARS, _MOST_ALTERNATIVES = 8, 64  # matching takes time that grows steeply with either


@dataclass(frozen=True)
class Target:
    """A file that an action is about, under each name by which a glob may mean it."""

    absolute: str
    relative: str = ""  # from the project's root, if it lies within
    from_home: str = ""  # with ~, if it lies within that


@dataclass(frozen=True)
class PathTrigger:
    text: str
    pattern: str
    pieces: tuple[str, ...]  # what any match must contain; spares most globs their compiling

    def meets(self, target: Target) -> bool:
        name = {"/": target.absolute, "~": target.from_home}.get(self.pattern[0], target.relative)
        if not name or not all(piece in name for piece in self.pieces):
            return False
        # A folder stands for all below it, and app/[id]/page.tsx also for itself.
        if f"{name}/".startswith(f"{self.pattern}/"):
            return True
        patterns = [self.pattern]
        if not _WILD.search(self.pattern.rpartition("/")[2]):
            patterns.append(f"{self.pattern}/**")
        from wcmatch import glob  # slow to import, and a first prompt does not need it

        flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
        return glob.globmatch(name, patterns, flags=flags)


@functools.lru_cache(maxsize=8_192)
def path_trigger(text: str) -> PathTrigger:
    """Raises with the cause if `text` is no glob. `*.sql`, with no folder, matches at any depth."""
    pattern = text.strip("` ").replace("\\", "/")
    if _WILD.search(pattern) and "/" not in pattern:
        pattern = f"**/{pattern}"
    pattern = pattern.removeprefix("./").rstrip("/")
    if not pattern or ".." in pattern.split("/") or text.startswith("!"):
        raise OrreryError("give a glob from the project's root, with no `..` or `!`")
    if pattern.count("{") != pattern.count("}") or pattern.count("[") != pattern.count("]"):
        raise OrreryError("its brackets are not closed")
    alternatives = math.prod(group.count(",") + 1 for group in re.findall(r"\{[^}]*", pattern))
    has_range = re.search(r"\{[^}]*\.\.", pattern)
    if (
        len(re.findall(r"\*+", pattern)) > _MOST_STARS
        or alternatives > _MOST_ALTERNATIVES
        or has_range
    ):
        raise OrreryError("it has too many wildcards; split it into simpler globs")
    plain = re.sub(r"\{.*\}|\[.*\]", "*", pattern)
    return PathTrigger(text, pattern, tuple(filter(None, re.split(r"[*?/]", plain))))
