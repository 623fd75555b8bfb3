"""What `doctor` looks at."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from orrery.bootstrap import environment, process
from orrery.cli.installing import PLUGIN_ID, runnable_folder
from orrery.logs import LOG_FILE
from orrery.observe.status import model_state, problems
from orrery.places import client_folder, run_folder
from orrery.plain import one_line
from orrery.recall_core.memory import Memory
from orrery.review.consent import OLDEST_CLIENT
from orrery.settings import NO_MODEL

_LOW_DISK = 300_000_000


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["ok", "warn", "fail"]
    detail: str


def _check(name: str, is_well: object, well: str, remedy: str, *, vital: bool = False) -> Check:
    return Check(name, "ok", well) if is_well else Check(name, "fail" if vital else "warn", remedy)


def _resident(memory: Memory) -> Check:
    """Start it the way a hook does, and see that it answers."""
    folder = run_folder(os.environ)
    was_running = process.is_running(folder)
    payload = json.dumps({"hook_event_name": "Doctor", "cwd": str(memory.scope.folder)}).encode()
    hook = ["/bin/sh", str(runnable_folder(memory.scope.home) / "hooks/run")]
    subprocess.run(hook, input=payload, capture_output=True, timeout=30, check=False)
    answers = process.is_running(folder) and not process.is_starting(folder)
    if not was_running:
        process.stop(folder)
    remedy = f"it does not start; see {folder / LOG_FILE}, or uninstall with --purge"
    return _check("resident", answers, "starts and answers", remedy, vital=True)


def _client_version() -> Check:
    try:
        said = subprocess.check_output(["claude", "--version"], text=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return Check("client", "warn", f"`claude` did not run; {OLDEST_CLIENT} or later is needed")
    version = one_line(said).partition(" ")[0]
    is_recent = environment.version_key(version) >= environment.version_key(OLDEST_CLIENT)
    remedy = f"Claude Code {version} is older than {OLDEST_CLIENT}; run `claude update`"
    return _check("client", is_recent, f"Claude Code {version}", remedy, vital=True)


def run_checks(memory: Memory) -> Iterator[Check]:
    scope, stores = memory.scope, memory.stores
    ready = environment.usable(scope.cache)
    yield _check("environment", ready, str(ready), "the hooks have none yet; run `orrery setup`")
    yield _check(
        "model", memory.encoder or scope.settings.model == NO_MODEL, *[model_state(memory)] * 2
    )
    yield _check(
        "switch", scope.settings.enabled, "on", "off here; `/memory_status on` turns it on"
    )
    remedy = f"{scope.home} cannot be written, so nothing is captured or learnt"
    yield _check("home", scope.home_writable, str(scope.home), remedy)
    if scope.home_writable:
        free = shutil.disk_usage(scope.home).free
        yield _check(
            "disk", free > _LOW_DISK, f"{free / 1e9:.1f} GB free", "nearly full; free some"
        )
    for db in (stores.ledger.db, stores.revisions.db, memory.corpus.store.db):
        remedy = f"damaged; run `orrery stop`, then move {db.path} away. Notes are not in it"
        yield _check(
            db.path.name, db.value("PRAGMA quick_check") == "ok", "sound", remedy, vital=True
        )
    yield _client_version()
    installed = client_folder(scope.env) / "plugins/installed_plugins.json"
    is_installed = installed.exists() and '"orrery@' in installed.read_text("utf-8", "replace")
    yield _check(
        "plugin", is_installed, PLUGIN_ID, "not installed in Claude Code; run `orrery install`"
    )
    if ready and scope.settings.enabled and runnable_folder(scope.home).is_dir():
        yield _resident(memory)
    yield from (Check("problem", "warn", problem) for problem in problems(memory))
