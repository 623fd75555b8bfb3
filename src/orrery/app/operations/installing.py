"""Set Orrery up, and take it away."""

import compileall
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from orrery.app.consent import require_user
from orrery.app.context import Context, Done, Request
from orrery.app.installed_files import lay_out_plugin, remains, remove_derived
from orrery.app.launcher import launcher_link
from orrery.app.preparing import prepare
from orrery.bootstrap import environment, process
from orrery.core.errors import OrreryError
from orrery.core.files import replace_link, size_of
from orrery.core.host import Host
from orrery.core.messages import Message
from orrery.core.paths import run_folder, source_folder

Say = Callable[[str], object]


class SetUpRequest(Request):
    background: bool = False


def compile_source() -> None:
    """Write the bytecode, or the first hook would spend a second of its deadline on that."""
    compileall.compile_dir(source_folder() / "orrery", quiet=2)


def set_up(context: Context, request: SetUpRequest, say: Say) -> Done:
    environment.ensure(context.scope.cache, say, show=not request.background)
    compile_source()
    prepare(context.scope, say, background=request.background)
    return Done(Message("Orrery is ready."))


def install(context: Context, host: Host, say: Say) -> Done:
    scope = context.scope
    # Codex copies the whole folder that it is given, and a clone may hold gigabytes of tools.
    folder = lay_out_plugin(scope.home, as_copy=host.copies_plugin)
    next_step = host.register(folder, scope.env)
    replace_link(launcher_link(scope), lay_out_plugin(scope.home) / "bin/orrery")
    environment.ensure(scope.cache, say, show=True)
    compile_source()
    try:
        prepare(scope, say)
    except OrreryError as error:
        say(f"recall is by keyword only. {error}")
    return Done(Message(f"Installed. {next_step}"))


class UninstallRequest(Request):
    purge: bool = False


@dataclass(frozen=True)
class Remainder:
    what: str
    path: str
    bytes: int


def uninstall(
    context: Context, hosts: list[Host], request: UninstallRequest, say: Say
) -> list[Remainder]:
    scope = context.scope
    if request.purge:
        require_user(context, "purge", "orrery uninstall --purge")
    for host in hosts:
        try:
            if host.unregister(scope.env):
                say(f"removed from {host.title}. Restart its open sessions.")
            elif not request.purge:
                say(f"it was not installed in {host.title}; --host names another client.")
        except OrreryError as error:
            say(str(error))
    stop_resident(scope.env)
    if request.purge:
        remove_derived(scope, context.ledger)
    return [Remainder(what, str(path), size_of(path)) for what, path in remains(scope)]


@dataclass(frozen=True)
class Indexed:
    notes: int
    mode: str
    skipped: dict[str, str]


def index(context: Context) -> Indexed:
    context.scope.require_enabled()
    snapshot = context.complete_snapshot()
    mode = "full" if snapshot.encoder else "keyword"
    return Indexed(len(snapshot.corpus), mode, snapshot.corpus.problems)


def stop_resident(env: Mapping[str, str]) -> bool:
    """False if none was running. It takes no context, since it must work on a broken home."""
    return process.stop(run_folder(env))
