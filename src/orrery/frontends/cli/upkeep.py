"""Commands that set Orrery up, check it and take it away."""

import os
from typing import Annotated

import typer

from orrery.core.messages import Message
from orrery.core.printing import counted
from orrery.frontends.cli.common import Json, Notes, app, context_for
from orrery.frontends.cli.output import emit, emit_done, spell, warn

HostName = Annotated[str, typer.Option("--host", help="claude, codex or gemini.")]


@app.command()
def setup(
    background: Annotated[bool, typer.Option(hidden=True)] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Make the environment and prepare the model now. Other commands do so when they must."""
    from orrery.app.operations import installing

    request = installing.SetUpRequest(background=background)
    emit_done(as_json, installing.set_up(context_for(notes), request, warn))


@app.command()
def install(host: HostName = "claude", notes: Notes = None, as_json: Json = False) -> None:
    """Register the plugin with a client, and set it up."""
    from orrery.app.operations import installing
    from orrery.hosts.registry import host_named

    emit_done(as_json, installing.install(context_for(notes), host_named(host), warn))


def _readable_size(number: int) -> str:
    return f"{number / 1e6:.1f} MB" if number >= 100_000 else f"{number / 1e3:.1f} KB"


@app.command()
def uninstall(
    purge: Annotated[
        bool, typer.Option("--purge", help="Also remove environment, model, traces and indexes.")
    ] = False,
    host: HostName = "claude",
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Remove the plugin from a client; with --purge, from all. Notes and staged items stay."""
    from orrery.app.operations import installing
    from orrery.hosts.registry import HOSTS, host_named

    context = context_for(notes)
    named = host_named(host)
    hosts = list(HOSTS.values()) if purge else [named]
    left = installing.uninstall(context, hosts, installing.UninstallRequest(purge=purge), warn)
    lines = ["Uninstalled. This remains:" if left else "Uninstalled. Nothing remains."]
    lines += [f"{_readable_size(rest.bytes):>9}  {rest.what}: {rest.path}" for rest in left]
    if not purge:
        lines.append("`orrery uninstall --purge` removes environment, model, traces and indexes.")
    emit(as_json, {"remains": left}, "\n".join(lines))


@app.command()
def index(notes: Notes = None, as_json: Json = False) -> None:
    """Bring the index up to date, vectors included."""
    from orrery.app.operations import installing

    indexed = installing.index(context_for(notes))
    for path, problem in indexed.skipped.items():
        warn(f"{path} is {problem}.")
    how = "" if indexed.mode == "full" else ", by keyword only"
    emit(as_json, indexed, f"{counted(indexed.notes, 'note')} indexed{how}.")


@app.command()
def status(notes: Notes = None, as_json: Json = False) -> None:
    """Show shelves, model, sessions, what was spent, and any problems."""
    from orrery.app.operations import state
    from orrery.frontends.status_text import status_text

    context = context_for(notes, quiet=True)
    found = state.status(context)
    emit(as_json, found, status_text(context, found, spell, os.environ.get("PATH", "")))


@app.command()
def doctor(
    separate: Annotated[
        bool, typer.Option("--separate", help="End a shared memory folder.")
    ] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Check the installation, and say how to mend what is wrong."""
    from orrery.app.operations import sharing
    from orrery.app.operations.doctor import doctor as run_checks
    from orrery.core.host import Health
    from orrery.frontends.texts import joined
    from orrery.hosts.registry import HOSTS

    context = context_for(notes, quiet=True)
    if separate:
        emit_done(as_json, sharing.separate(context))
        return
    checks = run_checks(context, [host for host in HOSTS.values() if host != context.scope.host])
    lines = [Message(f"{check.state:<5}{check.name}: ", check.detail) for check in checks]
    emit(as_json, {"checks": checks}, joined("\n", lines))
    if any(check.state == Health.FAIL for check in checks):
        raise typer.Exit(1)


@app.command()
def stop(notes: Notes = None, as_json: Json = False) -> None:
    """End Orrery's background process. The next hook starts a new one."""
    from orrery.app.operations import installing

    stopped = installing.stop_resident(os.environ)
    text = "Stopped Orrery's background process." if stopped else "Orrery was not running."
    emit(as_json, {"stopped": stopped}, text)
