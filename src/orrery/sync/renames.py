"""Recognise a note under a new name, and give a file the name that it has elsewhere."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from orrery.notes.document import keys_and_body
from orrery.notes.revisions import text_of

_LEAST_SHARED = 0.5  # as in git


def folded(name: str) -> str:
    """Fold a name so that all which a Mac's disk takes for one are equal."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def _lines(data: bytes) -> set[str]:
    """Return the lines of the body; unrelated notes have much of their frontmatter in common."""
    _, body = keys_and_body(unicodedata.normalize("NFC", text_of(data)))
    return {line.strip() for line in body.splitlines()} - {""}


def _alike(gone: Mapping[str, bytes], new: Mapping[str, bytes]) -> list[tuple[str, str]]:
    """The pairs of names that share at least half of their text, the closest first."""
    holders, sizes = defaultdict(list), {}
    for name, data in new.items():
        lines = _lines(data)
        sizes[name] = sum(map(len, lines))
        for line in lines:
            holders[line].append(name)
    scored = []
    for old, data in gone.items():
        lines = _lines(data)
        size = sum(map(len, lines))
        shared: Counter[str] = Counter()
        for line in lines:
            shared.update(dict.fromkeys(holders[line], len(line)))
        for name, characters in shared.items():
            share = characters / max(size, sizes[name])
            if share >= _LEAST_SHARED:
                scored.append((share, data == new[name], old, name))
    return [(old, name) for _, _, old, name in sorted(scored, reverse=True)]


def find_renames(gone: Mapping[str, bytes], new: Mapping[str, bytes]) -> dict[str, str]:
    """For each file that is gone, the new one that it became, if any."""
    if not gone or not new:
        return {}
    spellings = {folded(name): name for name in sorted(new)}
    respelt = [(old, spellings[folded(old)]) for old in sorted(gone) if folded(old) in spellings]
    found, taken = {}, set()
    for old, name in respelt + _alike(gone, new):
        if old not in found and name not in taken:
            found[old] = name
            taken.add(name)
    return found


def _respell(old: Path, new: Path) -> None:
    # Some disks ignore a rename that changes only case. The name in between is still a note's,
    # so a sync that is killed here has deleted nothing.
    between = new.with_name(f"renaming-{os.urandom(3).hex()}{new.suffix}")
    old.rename(between).rename(new)


def is_same_entry(one: Path, other: Path) -> bool:
    """Whether these are two spellings of a name that this disk does not tell apart."""
    is_respelt = folded(str(one)) == folded(str(other))
    return is_respelt and one.exists() and other.exists() and one.samefile(other)


def rename(root: Path, old: str, new: str) -> None:
    """Rename a file below `root`. Its folders take the new spelling too."""
    folder = root
    for was, wanted in zip(Path(old).parent.parts, Path(new).parent.parts, strict=False):
        if was != wanted and is_same_entry(folder / was, folder / wanted):
            _respell(folder / was, folder / wanted)
        folder /= wanted
    if is_same_entry(root / old, root / new):
        _respell(root / old, root / new)
    else:
        (root / new).parent.mkdir(parents=True, exist_ok=True)
        (root / old).rename(root / new)
