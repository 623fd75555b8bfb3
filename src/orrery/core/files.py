"""Small file operations that survive a crash. Standard library only: set-up uses them too."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

LINE_LIMIT = 16_000_000  # enough for a prompt with two screenshots


def digest(data: bytes | str, length: int = 16) -> str:
    """A hexadecimal content hash."""
    raw = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data
    return hashlib.sha256(raw).hexdigest()[:length]


def mode_of(path: Path) -> int | None:
    """A file's permissions; None if there is no such file."""
    try:
        return path.stat().st_mode & 0o7777
    except FileNotFoundError:
        return None


def write_atomic(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace `path` whole or not at all, keeping any symlink to it and, unless `mode` gives
    others, its permissions."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".orrery-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if mode := mode or mode_of(path):
                os.fchmod(stream.fileno(), mode)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_link(link: Path, target: Path) -> None:
    """Point `link` at `target` with no moment in which it is missing."""
    link.parent.mkdir(parents=True, exist_ok=True)
    draft = link.with_name(f".{link.name}-{os.urandom(6).hex()}")
    draft.symlink_to(target)
    draft.replace(link)


def is_writable(folder: Path) -> bool:
    """Whether files can be made in `folder`, which is created, private, if it is missing."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return False
    # Root passes os.access whatever the mode says, but a cleared write bit is still a wish.
    return os.access(folder, os.W_OK) and bool(folder.stat().st_mode & 0o200)


def size_of(path: Path) -> int:
    """The bytes in a file, or in all files below a folder; links are not followed."""
    entries = path.rglob("*") if path.is_dir() and not path.is_symlink() else [path]
    total = 0
    for entry in entries:
        with contextlib.suppress(OSError):
            total += 0 if entry.is_dir() else entry.lstat().st_size
    return total


def is_inside(path: Path, folder: Path) -> bool:
    """Tell whether `path` lies in `folder` once all links are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def bounded_lines(stream: IO[bytes]) -> Iterator[bytes]:
    """Lines with their ends. One past the limit comes as an empty line, and is never held whole."""
    while line := stream.readline(LINE_LIMIT):
        if len(line) < LINE_LIMIT:
            yield line
            continue
        while line and not line.endswith(b"\n"):
            line = stream.readline(1 << 20)
        yield b"\n"
