"""Check each part of the installation."""

import contextlib
import shutil
import subprocess
from collections.abc import Iterator

from orrery.app.context import Context
from orrery.app.installed_files import runnable_folder
from orrery.app.problems import model_state, problems
from orrery.bootstrap import environment, process
from orrery.core.host import Check, Health, Host
from orrery.core.log import LOG_FILE
from orrery.core.messages import Command, Message, Verb
from orrery.core.paths import LATE_MARK, run_folder
from orrery.core.scope import Scope
from orrery.core.settings import NO_MODEL
from orrery.notes.provenance import timestamp

_LOW_DISK = 300_000_000


def _check(
    name: str, is_well: object, well: str, remedy: str | Message, otherwise: Health = Health.WARN
) -> Check:
    if is_well:
        return Check(name, Health.OK, well)
    return Check(name, otherwise, remedy)


def _resident(scope: Scope) -> Check:
    """Start it the way a hook does, and see that it answers."""
    folder = run_folder(scope.env)
    was_running = process.is_running(folder)
    hook = [str(runnable_folder(scope.home) / "hooks/run")]
    payload = scope.host.idle_payload(scope.folder)
    try:
        subprocess.run(hook, input=payload, capture_output=True, timeout=30, check=False)
    except OSError as error:
        detail = f"{hook[0]} does not run ({error.strerror}); make it executable, with LF line ends"
        return Check("resident", Health.FAIL, detail)
    answers = process.is_running(folder) and not process.is_starting(folder)
    if not was_running:
        process.stop(folder)
    remedy = f"it does not start; see {folder / LOG_FILE}, or uninstall with --purge"
    return _check("resident", answers, "starts and answers", remedy, Health.FAIL)


def _lateness(context: Context) -> Iterator[Check]:
    with contextlib.suppress(OSError):
        last = (run_folder(context.scope.env) / LATE_MARK).stat().st_mtime
        if context.now - last < 86_400:
            detail = f"a hook gave up waiting at {timestamp(last)}; was the machine very busy?"
            yield Check("deadline", Health.WARN, detail)


def _storage(context: Context) -> Iterator[Check]:
    scope = context.scope
    remedy = f"{scope.home} cannot be written, so nothing is captured or learnt"
    yield _check("home", scope.home_writable, str(scope.home), remedy)
    if scope.home_writable:
        free = shutil.disk_usage(scope.home).free
        yield _check(
            "disk", free > _LOW_DISK, f"{free / 1e9:.1f} GB free", "nearly full; free some"
        )
    for db in (
        context.ledger.db,
        context.ledger.journal.db,
        context.revisions.db,
        context.storage.indexer(scope).tables.db,
    ):
        remedy = f"damaged; run `orrery stop`, then move {db.path} away. Notes are not in it"
        yield _check(
            db.path.name, db.value("PRAGMA quick_check") == "ok", "sound", remedy, Health.FAIL
        )


def _clients(scope: Scope, others: list[Host]) -> list[Check]:
    """Claude Code need not be there if another client has the plugin."""
    own = list(scope.host.checks(scope.env))
    further = [check for host in others for check in host.checks(scope.env)]
    return further + [check for check in own if check.state != Health.WARN or not further]


def doctor(context: Context, other_hosts: list[Host]) -> list[Check]:
    scope, encoder = context.scope, context.snapshot.encoder
    ready, model = environment.usable(scope.cache), model_state(scope, encoder)
    is_off = Message("off here; `", Command(Verb.SWITCH, "on"), "` turns it on")
    checks = [
        _check("environment", ready, str(ready), "the hooks have none yet; run `orrery setup`"),
        _check("model", encoder or scope.settings.model == NO_MODEL, model, model),
        _check("switch", scope.settings.enabled, "on", is_off),
        *_storage(context),
        *_lateness(context),
        *_clients(scope, other_hosts),
    ]
    if ready and scope.settings.enabled and runnable_folder(scope.home).is_dir():
        checks.append(_resident(scope))
    return checks + [Check("problem", Health.WARN, problem) for problem in problems(context)]
