"""What an installation puts on disk: the plugin's folder, and all that Orrery derives."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from orrery import __version__
from orrery.app.launcher import launcher_link
from orrery.bootstrap.environment import FALLBACK_LOCK_FILE, LOCK_FILE
from orrery.core.paths import expand, plugin_folder, source_folder
from orrery.core.scope import Scope
from orrery.index.indexer import index_files
from orrery.ledger import writing
from orrery.ledger.reading import Ledger

_PLUGIN_FOLDERS = (".claude-plugin", ".codex-plugin", "agents", "bin", "hooks", "skills")
_CACHE_ENTRIES = ("envs", "current", "models", "jieba", "setup.json", "setup.lock")

_DERIVED = (
    "index*.db*",
    "sessions",
    "orrery.log*",
    "pages",
    "work",
    "told",
    "clients",
    "enforcing",
    "shells",
    "plugin",
    "bin",
    "resident.*",
)


def runnable_folder(home: Path) -> Path:
    """A clone is a plugin as it stands. A wheel's files are copied into that shape, each version
    to its own folder, so that an update never pulls files from under a running session."""
    is_clone = plugin_folder() == source_folder().parent
    return plugin_folder() if is_clone else home / "plugin" / __version__


def lay_out_plugin(home: Path, *, as_copy: bool = False) -> Path:
    target = home / "plugin" / __version__ if as_copy else runnable_folder(home)
    if target == plugin_folder():
        return target
    skip = shutil.ignore_patterns("__pycache__", "plugin")
    shutil.copytree(
        source_folder() / "orrery", target / "src/orrery", ignore=skip, dirs_exist_ok=True
    )
    for name in _PLUGIN_FOLDERS:
        shutil.copytree(plugin_folder() / name, target / name, ignore=skip, dirs_exist_ok=True)
    for name in (LOCK_FILE, FALLBACK_LOCK_FILE):
        shutil.copy(plugin_folder() / name, target)
    for script in ("bin/orrery", "hooks/run"):
        (target / script).chmod(0o755)
    return target


def remove_derived(scope: Scope, ledger: Ledger) -> None:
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
    places = [
        *((f"{shelf.kind} notes", shelf.root) for shelf in scope.shelves),
        ("staged items", home / "staged"),
        ("archive", home / "archive"),
        ("revisions", home / "revisions.db"),
        ("uses (and any traces)", home / "ledger.db"),
        ("journal of deliveries", home / "journal.db"),
        ("settings", home / "config.toml"),
        *(("index", path) for path in index_files(home)),
        ("index of past sessions", home / "sessions"),
        ("history of synced notes", home / "sync.git"),
        ("environment", cache / "envs"),
        ("model", cache / "models"),
        ("dictionary", cache / "jieba"),
        ("your link to the command", expand("~/.local/bin/orrery", scope.env, home)),
    ]
    yield from ((what, path) for what, path in places if os.path.lexists(path))
