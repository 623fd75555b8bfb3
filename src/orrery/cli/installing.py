"""Register the plugin with the client, and list or remove what it leaves behind."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from orrery import __version__
from orrery.errors import OrreryError
from orrery.files import replace_link
from orrery.ledger import writing
from orrery.ledger.reading import Ledger
from orrery.observe.status import launcher_link
from orrery.places import expand, plugin_folder, source_folder
from orrery.plain import one_line
from orrery.scope import Scope

PLUGIN_ID = "orrery@orrery"
_CACHE_ENTRIES = ("envs", "current", "models", "jieba", "setup.json", "setup.lock")
_DERIVED = ("index*.db*", "orrery.log*", "pages", "work", "told", "plugin", "bin", "resident.*")


def run_client(*arguments: str) -> str:
    client = shutil.which("claude")
    if not client:
        raise OrreryError(
            "`claude` is not on the PATH. Install Claude Code, or use its /plugin command."
        )
    try:
        done = subprocess.run(
            [client, "plugin", *arguments], stdin=subprocess.DEVNULL, capture_output=True,
            text=True, timeout=120, check=False,
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        raise OrreryError("`claude plugin` did not finish. Try again.") from None
    if done.returncode:
        raise OrreryError(
            f"`claude plugin {arguments[0]}` failed: {one_line(done.stderr or done.stdout, 400)}"
        )
    return done.stdout


def runnable_folder(home: Path) -> Path:
    """A clone is a plugin as it stands. A wheel's files are copied into that shape, each version
    to its own folder, so that an update never pulls files from under a running session."""
    is_clone = plugin_folder() == source_folder().parent
    return plugin_folder() if is_clone else home / "plugin" / __version__


def _laid_out(home: Path) -> Path:
    if (target := runnable_folder(home)) == plugin_folder():
        return target
    skip = shutil.ignore_patterns("__pycache__", "plugin")
    shutil.copytree(
        source_folder() / "orrery", target / "src/orrery", ignore=skip, dirs_exist_ok=True
    )
    shutil.copytree(plugin_folder(), target, ignore=skip, dirs_exist_ok=True)
    for script in ("bin/orrery", "hooks/run"):
        (target / script).chmod(0o755)
    return target


def register(scope: Scope) -> None:
    run_client("marketplace", "list")  # fails early if there is no client
    folder = _laid_out(scope.home)
    run_client("marketplace", "add", str(folder))
    run_client("install", PLUGIN_ID)
    run_client("update", PLUGIN_ID)
    replace_link(launcher_link(scope), folder / "bin/orrery")


def unregister() -> None:
    if PLUGIN_ID in run_client("list", "--json"):
        run_client("uninstall", PLUGIN_ID)
    if '"orrery"' in run_client("marketplace", "list", "--json"):
        run_client("marketplace", "remove", "orrery")


def purge(scope: Scope, ledger: Ledger) -> None:
    """Only what Orrery made, by name: the home or the cache may be a folder with other things."""
    writing.drop_traces(ledger)
    derived = [path for pattern in _DERIVED for path in scope.home.glob(pattern)]
    derived += scope.cache.glob("setup-????????.json")
    for path in (*derived, *(scope.cache / name for name in _CACHE_ENTRIES)):
        if any(shelf.root.is_relative_to(path) for shelf in scope.shelves):
            continue
        if path == scope.home / "bin":
            launcher_link(scope).unlink(missing_ok=True)
        elif path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def remains(scope: Scope) -> Iterator[tuple[str, Path]]:
    home, cache = scope.home, scope.cache
    places = [(f"{shelf.kind} notes", shelf.root) for shelf in scope.shelves]
    places += [("staged items", home / "staged"), ("archive", home / "archive")]
    places += [("revisions", home / "revisions.db"), ("uses (and any traces)", home / "ledger.db")]
    places += [("settings", home / "config.toml")]
    places += [("index", path) for path in sorted(home.glob("index*.db"))]
    places += [
        ("environment", cache / "envs"),
        ("model", cache / "models"),
        ("dictionary", cache / "jieba"),
    ]
    places += [("your link to the command", expand("~/.local/bin/orrery", scope.env, home))]
    yield from ((what, path) for what, path in places if os.path.lexists(path))


def readable_size(number: int) -> str:
    return f"{number / 1e6:.1f} MB" if number >= 100_000 else f"{number / 1e3:.1f} KB"
