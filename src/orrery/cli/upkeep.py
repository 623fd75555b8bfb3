"""Commands that set Orrery up, check it and take it away."""

import dataclasses
import os
from typing import Annotated

import typer

from orrery.bootstrap import environment, process
from orrery.cli import common, installing
from orrery.cli.checks import run_checks
from orrery.cli.common import Json, Notes, app, emit, open_scope, say, session_id
from orrery.errors import OrreryError
from orrery.files import size_of
from orrery.observe import status as state
from orrery.places import run_folder
from orrery.plain import counted
from orrery.review.consent import require_own_terminal, require_user_at_terminal
from orrery.workspace.separation import separate as separate_folder


@app.command()
def setup(
    background: Annotated[bool, typer.Option(hidden=True)] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Make the environment and prepare the model now. Other commands do so when they must."""
    scope = open_scope(notes)
    environment.ensure(scope.cache, common.warn, show=not background)
    common.prepare(scope, background=background)
    say(as_json, "Orrery is ready.")


@app.command()
def install(notes: Notes = None, as_json: Json = False) -> None:
    """Register the plugin with Claude Code, and set it up."""
    scope = open_scope(notes)
    installing.register(scope)
    environment.ensure(scope.cache, common.warn, show=True)
    try:
        common.prepare(scope)
    except OrreryError as error:
        common.warn(f"recall is by keyword only. {error}")
    say(as_json, "Installed. Start a new Claude Code session, and try /memory_status.")


@app.command()
def uninstall(
    purge: Annotated[
        bool, typer.Option("--purge", help="Also remove environment, model, traces and index.")
    ] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Remove the plugin. Notes and staged items are never removed."""
    scope = open_scope(notes)
    if purge:
        require_own_terminal(scope, "purge", "orrery uninstall --purge")
    try:
        installing.unregister()
    except OrreryError as error:
        common.warn(str(error))
    process.stop(run_folder(os.environ))
    if purge:
        installing.purge(scope, common.stores_at(scope.home).ledger)
    left = [(what, str(path), size_of(path)) for what, path in installing.remains(scope)]
    lines = ["Uninstalled. This remains:" if left else "Uninstalled. Nothing remains."]
    lines += [f"{installing.readable_size(size):>9}  {what}: {path}" for what, path, size in left]
    lines += ["`orrery uninstall --purge` removes environment, model, traces and index."] * (
        not purge
    )
    lines += ["Restart any open Claude Code session; it still calls the hooks."]
    emit(
        as_json,
        {"remains": [{"what": w, "path": p, "bytes": size} for w, p, size in left]},
        "\n".join(lines),
    )


@app.command()
def index(notes: Notes = None, as_json: Json = False) -> None:
    """Bring the index up to date, vectors included."""
    memory = common.open_memory(notes)
    corpus, mode = memory.corpus, "full" if memory.encoder else "keyword"
    for path, problem in corpus.problems.items():
        common.warn(f"{path} is {problem}.")
    text = f"{counted(len(corpus), 'note')} indexed{'' if memory.encoder else ', by keyword only'}."
    emit(as_json, {"notes": len(corpus), "mode": mode, "skipped": corpus.problems}, text)


@app.command()
def status(notes: Notes = None, as_json: Json = False) -> None:
    """Show shelves, model, sessions, what was spent, and any problems."""
    scope = open_scope(notes, lenient=True)
    try:
        resident = process.resident_pid(run_folder(os.environ))
    except OSError:
        resident = None
    data = state.status(common.memory_of(scope, vectors=False), session_id(), resident)
    emit(as_json, data, state.status_text(scope, data, session_id(), os.environ.get("PATH", "")))


@app.command()
def doctor(
    separate: Annotated[
        bool, typer.Option("--separate", help="End a shared memory folder.")
    ] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Check the installation, and say how to mend what is wrong."""
    memory = common.memory_of(open_scope(notes, lenient=True), vectors=False)
    if separate:
        require_user_at_terminal(memory.scope, "move a memory folder", "orrery doctor --separate")
        say(as_json, separate_folder(memory))
        return
    checks = list(run_checks(memory))
    lines = [f"{check.state:<5}{check.name}: {check.detail}" for check in checks]
    emit(as_json, {"checks": list(map(dataclasses.asdict, checks))}, "\n".join(lines))
    if any(check.state == "fail" for check in checks):
        raise typer.Exit(1)


@app.command()
def stop(notes: Notes = None, as_json: Json = False) -> None:
    """End the resident process. The next hook starts a new one."""
    stopped = process.stop(run_folder(os.environ))
    emit(
        as_json,
        {"stopped": stopped},
        "Stopped the resident." if stopped else "No resident was running.",
    )
