"""Make the Python environment from the lock file. The package itself runs from the plugin."""

from __future__ import annotations

import contextlib
import glob
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from orrery import __version__
from orrery.bootstrap import progress
from orrery.core.errors import OrreryError
from orrery.core.files import digest, replace_link, write_atomic
from orrery.core.paths import plugin_folder, source_folder

LOCK_FILE = "requirements.lock"
FALLBACK_LOCK_FILE = "requirements-fallback.lock"
_PROCESSORS = ("x86_64", "aarch64", "arm64")

COMMAND_LINE = "orrery.frontends.cli.main"
_PYTHONS = ("3.13", "3.12", "3.11", "3.14")
_USUAL_FOLDERS = ("/opt/homebrew/bin", "/usr/local/bin", "/usr/bin")
_IS_SUITABLE = (
    "import sys, venv, ensurepip, ssl; sys.exit(not (3, 11) <= sys.version_info < (3, 15))"
)
_SMOKE_TEST = "import apsw, frontmatter, numpy, orjson, pathspec, pydantic, regex, typer"
_OVERLAP_SECONDS = 7 * 86_400
_START = "import sys; sys.path.insert(0, sys.argv.pop(1)); from {} import main; main()"
_INSTALL_SECONDS = 1800


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".")[:2] if part.isdigit())


def _system() -> tuple[str, str]:
    """Its name and version; on Linux, those of the C library."""
    if sys.platform == "darwin":
        return "macOS", platform.mac_ver()[0]
    name, version = platform.libc_ver()
    return ("glibc", version) if name == "glibc" else ("musl", "")


def machine_description() -> str:
    name, version = _system()
    system = f"{name} {version}".strip()
    system = system if name == "macOS" else f"{platform.system()} with {system}"
    return f"{system} on {platform.machine()}"


def is_machine_supported() -> bool:
    name, version = _system()
    is_ancient = name == "glibc" and _numbers(version) < (2, 17)
    is_known = sys.platform in ("linux", "darwin") and platform.machine() in _PROCESSORS
    return is_known and not is_ancient


def lock_file() -> str:
    """Name the lock file that has builds for this machine."""
    name, version = _system()
    if name == "macOS":
        is_current = platform.machine() != "arm64" or _numbers(version) >= (14,)
    else:
        is_current = name == "glibc" and _numbers(version) >= (2, 28)
    return LOCK_FILE if is_current else FALLBACK_LOCK_FILE


def version_key(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def folder_for(cache: Path, plugin: Path) -> Path:
    """Return the folder of the environment that a plugin's lock file describes."""
    return cache / "envs" / digest((plugin / LOCK_FILE).read_bytes(), 12)


def _marker(folder: Path) -> Path:
    """Return the file that is written last, and names the newest version to use the environment."""
    return folder.with_name(f"{folder.name}.ready")


def is_ready(folder: Path) -> bool:
    return _marker(folder).exists() and (folder / "bin/python").exists()


def _version_of(folder: Path) -> list[int]:
    return version_key(_marker(folder).read_text()) if is_ready(folder) else []


def current(cache: Path) -> Path:
    """The environment that hooks use: the newest that works."""
    link = cache / "current"
    return cache / os.readlink(link) if link.is_symlink() else link


def usable(cache: Path) -> Path | None:
    """This version's environment. Another version's may lack libraries that this one needs."""
    folder = folder_for(cache, plugin_folder())
    return folder if is_ready(folder) else None


def is_needed(cache: Path) -> bool:
    """Tell whether set-up must run. An older version never takes the environment back."""
    own, active = folder_for(cache, plugin_folder()), current(cache)
    if own == active and is_ready(own):
        return False
    return _version_of(active) <= version_key(__version__)


def command(python: Path | str, module: str, *arguments: str) -> list[str]:
    """Run `main` of one of this copy's modules, whatever the caller's Python settings."""
    return [
        str(python),
        "-I",
        "-X",
        "utf8",
        "-c",
        _START.format(module),
        str(source_folder()),
        *arguments,
    ]


def detach(
    argv: list[str], env: Mapping[str, str], cwd: Path | str = "/"
) -> subprocess.Popen[bytes]:
    """Start a process that outlives its parent and holds none of its pipes."""
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        argv,
        env=dict(env),
        cwd=cwd,
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    )


def _run(argv: list[str], *, show: bool = False) -> None:
    # From a neutral folder, so that no project's own pip, uv or pyenv settings apply.
    with tempfile.TemporaryFile() as output:
        try:
            stream = sys.stderr if show else output
            subprocess.run(
                argv, cwd="/", stdin=subprocess.DEVNULL, stdout=stream, stderr=stream,
                timeout=_INSTALL_SECONDS, check=True,
            )  # fmt: skip
        except (OSError, subprocess.SubprocessError) as error:
            output.seek(0)
            said = output.read().decode(errors="replace").strip().splitlines()
            raise OrreryError(" ".join(said[-2:])[:300] or "see the output above") from error


def _suitable_python() -> str | None:
    search = os.pathsep.join([os.environ.get("PATH", ""), *_USUAL_FOLDERS])
    named = [shutil.which(f"python{version}", path=search) for version in _PYTHONS]
    for version in _PYTHONS:  # pyenv's shims refuse a version that is not the selected one
        named += glob.glob(os.path.expanduser(f"~/.pyenv/versions/{version}.*/bin/python3"))
    for python in filter(None, (os.environ.get("ORRERY_PYTHON"), sys.executable, *named)):
        with contextlib.suppress(OrreryError):
            _run([python, "-I", "-c", _IS_SUITABLE])
            return python
    return None


def _with_pip(python: str, folder: Path, lock: Path, show: bool) -> None:
    _run([python, "-I", "-m", "venv", "--clear", str(folder)])
    options = ["--require-hashes", "--no-deps", "--disable-pip-version-check", "-qr", str(lock)]
    _run([str(folder / "bin/python"), "-I", "-m", "pip", "install", *options], show=show)


def _with_uv(uv: str, python: str | None, folder: Path, lock: Path, show: bool) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    _run([uv, "venv", "--quiet", "--python", python or ">=3.11,<3.15", str(folder)], show=show)
    options = ["--require-hashes", "--compile-bytecode", "--python", str(folder / "bin/python")]
    _run([uv, "pip", "sync", *options, str(lock)], show=show)


def install(folder: Path, lock: Path, *, show: bool) -> None:
    """Install a lock file with uv, or else pip. With no suitable Python, uv is fetched for one."""
    python, uv = _suitable_python(), shutil.which("uv")
    if uv:
        try:
            return _with_uv(uv, python, folder, lock, show)
        except OrreryError:
            if not python:  # otherwise pip may know of a mirror that uv does not
                raise
    if python:
        return _with_pip(python, folder, lock, show)
    with tempfile.TemporaryDirectory() as spare:
        try:
            _run([sys.executable, "-I", "-m", "venv", spare])
            pip = [f"{spare}/bin/python", "-I", "-m", "pip", "install"]
        except OrreryError:
            pip = [sys.executable, "-m", "pip", "install", "--target", spare, "--upgrade"]
        _run([*pip, "--quiet", "--disable-pip-version-check", "uv"], show=show)
        try:
            return _with_uv(f"{spare}/bin/uv", None, folder, lock, show)
        except OrreryError as error:
            raise OrreryError(
                f"there is only Python {sys.version.split()[0]}, and uv could not fetch a newer "
                f"one from github.com and install into it ({error})"
            ) from error


def _borrow(folder: Path) -> bool:
    """Use a wheel's own environment, which has its dependencies. False if there is none."""
    if plugin_folder() == source_folder().parent:
        return False
    shutil.rmtree(folder, ignore_errors=True)
    replace_link(folder, Path(sys.prefix))
    try:
        _run([str(folder / "bin/python"), "-I", "-c", _SMOKE_TEST])
    except OrreryError:  # such as after `pip install --user`, which an isolated Python cannot see
        folder.unlink()
        return False
    return True


def _make(folder: Path, say: Callable[[str], object], *, show: bool) -> None:
    if folder.is_symlink():  # or `venv --clear` would empty whatever it leads to
        folder.unlink()
    if not _borrow(folder):
        say(f"Setting up Orrery's Python environment in {folder} (once; about a minute)")
        install(folder, plugin_folder() / lock_file(), show=show)
        _run([str(folder / "bin/python"), "-I", "-c", _SMOKE_TEST])


def _needs(cache: Path) -> str:
    if not is_machine_supported():
        return (
            "Its libraries are built only for macOS, for Linux with glibc 2.17 or later (x86-64 "
            "and 64-bit Arm) and for musl on x86-64; elsewhere pip needs compilers to build them"
        )
    newest = "3.14" if lock_file() == LOCK_FILE else "3.13"
    return (
        f"It needs the network, a writable {cache}, and Python 3.11 to {newest} with venv "
        "(on Debian, python3-venv), which ORRERY_PYTHON can name"
    )


def ensure(cache: Path, say: Callable[[str], object], *, show: bool) -> Path:
    """This version's environment, made if it is missing."""
    folder = folder_for(cache, plugin_folder())
    if is_ready(folder) and not is_needed(cache):
        return folder
    try:
        with progress.running(cache):
            if not is_ready(folder):
                _make(folder, say, show=show)
                progress.result_file(cache).unlink(missing_ok=True)  # an earlier failure is over
            if _version_of(folder) < version_key(__version__):
                write_atomic(_marker(folder), __version__.encode())
            if is_needed(cache):
                replace_link(cache / "current", folder.relative_to(cache))
    except (OrreryError, OSError) as error:
        raise OrreryError(
            f"Could not set up the Python environment for {machine_description()}: {error}. "
            f"{_needs(cache)}. Then run `{plugin_folder() / 'bin/orrery'} setup`."
        ) from error
    return folder


def remove_old(cache: Path) -> None:
    """Delete earlier environments. Call from a resident, which shows that the current one works."""
    active = current(cache)
    if os.path.realpath(sys.prefix) != os.path.realpath(active):
        return
    if time.time() - _marker(active).stat().st_mtime < _OVERLAP_SECONDS:
        return  # a session that was open during the update may still start the older resident
    # Listed first: a set-up that begins after the check below makes a folder not in this list.
    others = [folder for folder in (cache / "envs").iterdir() if folder.is_dir()]
    if not progress.is_under_way(cache):
        for folder in others:
            if folder != active and _version_of(folder) <= version_key(__version__):
                _marker(folder).unlink(missing_ok=True)
                if folder.is_symlink():  # a borrowed one is not ours to empty
                    folder.unlink()
                shutil.rmtree(folder, ignore_errors=True)
