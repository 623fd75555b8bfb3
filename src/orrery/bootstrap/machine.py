"""Which of the lock files has builds for this machine."""

from __future__ import annotations

import platform
import sys

LOCK_FILE, FALLBACK_LOCK_FILE = "requirements.lock", "requirements-fallback.lock"
_PROCESSORS = ("x86_64", "aarch64", "arm64")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".")[:2] if part.isdigit())


def _system() -> tuple[str, str]:
    """Its name and version; on Linux, those of the C library."""
    if sys.platform == "darwin":
        return "macOS", platform.mac_ver()[0]
    name, version = platform.libc_ver()
    return ("glibc", version) if name == "glibc" else ("musl", "")


def description() -> str:
    name, version = _system()
    system = f"{name} {version}".strip()
    system = system if name == "macOS" else f"{platform.system()} with {system}"
    return f"{system} on {platform.machine()}"


def is_supported() -> bool:
    name, version = _system()
    is_ancient = name == "glibc" and _numbers(version) < (2, 17)
    is_known = sys.platform in ("linux", "darwin") and platform.machine() in _PROCESSORS
    return is_known and not is_ancient


def lock_file() -> str:
    name, version = _system()
    if name == "macOS":
        is_current = platform.machine() != "arm64" or _numbers(version) >= (14,)
    else:
        is_current = name == "glibc" and _numbers(version) >= (2, 28)
    return LOCK_FILE if is_current else FALLBACK_LOCK_FILE
