"""Where Orrery keeps things. hooks/run repeats the defaults in sh; a test holds them equal."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from orrery.core.files import digest, is_writable

SOCKET = "resident.sock"
RESIDENT_LOCK = "resident.lock"
LATE_MARK = "resident.late"  # touched whenever a hook gives up waiting


def user_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def expand(path: str, env: Mapping[str, str], base: Path) -> Path:
    """An absolute path for what a user typed, with the caller's `~`, not this process's."""
    if path == "~" or path.startswith("~/"):
        path = str(user_folder(env)) + path[1:]
    return Path(os.path.abspath(base / path))


@functools.lru_cache(maxsize=64)
def _joined(*parts: str) -> Path:
    """A hook asks for these few folders a dozen times, and a Path is slow to make."""
    return Path(*parts)


def _place(env: Mapping[str, str], own: str, xdg: str, linux: str, mac: str) -> Path:
    if given := env.get(own):
        return (
            _joined(os.path.normpath(given)) if os.path.isabs(given) else expand(given, env, Path())
        )
    if env.get(xdg):
        return _joined(env[xdg], "orrery")
    user = env.get("HOME") or str(Path.home())
    return _joined(user, mac if sys.platform == "darwin" else linux, "orrery")


def home_folder(env: Mapping[str, str]) -> Path:
    return _place(
        env, "ORRERY_HOME", "XDG_DATA_HOME", ".local/share", "Library/Application Support"
    )


def cache_folder(env: Mapping[str, str]) -> Path:
    return _place(env, "ORRERY_CACHE", "XDG_CACHE_HOME", ".cache", "Library/Caches")


def spare_folder(env: Mapping[str, str]) -> Path:
    """Name the folder that stands in for a home that cannot be written."""
    name = f"orrery-{os.getuid()}-{digest(str(home_folder(env)), 8)}"
    return _joined(env.get("TMPDIR") or "/tmp", name)


def make_private(folder: Path) -> Path:
    """Make a folder that only this user can enter, or raise if it is open to others."""
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private; remove it")
    return folder


def run_folder(env: Mapping[str, str]) -> Path:
    """The folder of the resident's socket: the home, or a private one if that is read-only."""
    home = home_folder(env)
    return home if is_writable(home) else make_private(spare_folder(env))


def source_folder() -> Path:
    """The folder to put on `sys.path` for this copy of the package."""
    return Path(__file__).resolve().parents[2]


def plugin_folder() -> Path:
    """The folder with the plugin's files: inside the package in a wheel, above it in a clone."""
    packaged = source_folder() / "orrery" / "plugin"
    return packaged if packaged.is_dir() else source_folder().parent
