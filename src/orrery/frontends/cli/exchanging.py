"""Commands that connect Orrery to other machines, tools and clients."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from orrery.core.errors import OrreryError
from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import counted, one_line
from orrery.frontends.cli.common import Json, Notes, app, context_for
from orrery.frontends.cli.output import emit, warn
from orrery.frontends.cli.reviewing import ShelfName


@app.command()
def sync(
    remote: Annotated[str, typer.Argument(help="A private git remote; needed once.")] = "",
    join: Annotated[
        str, typer.Option(metavar="ID", help="This checkout is that project of the remote.")
    ] = "",
    separate: Annotated[
        bool, typer.Option("--separate", help="This checkout is a project of its own.")
    ] = False,
    background: Annotated[bool, typer.Option(hidden=True)] = False,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Exchange the user shelf and the project shelves with a git remote."""
    from orrery.app.operations import syncing

    request = syncing.SyncRequest(
        remote=remote,
        may_prompt=not background and sys.stdin.isatty(),
        background=background,
        join=join,
        separate=separate,
    )
    report = syncing.sync(context_for(notes, may_be_new=True), request)
    for path, why in report.held_back.items():
        warn(f"{path} is not synced: {why}.")
    text = Message(f"Sent {counted(len(report.sent), 'change')}, received {len(report.received)}.")
    if report.deleted:
        names = one_line(", ".join(Path(path).stem for path in report.deleted), 600)
        undo = Command(Verb.RESTORE, "NOTE")
        text = Message(text, f"\nDeleted: {names}. `", undo, "` brings one back.")
    if report.conflicts:
        both = (
            f"\nChanged on both sides: {', '.join(report.conflicts)}\nThis machine's text waits in "
        )
        text = Message(text, both, Command(Verb.REVIEW), ", in that project.")
    for notice in report.notices:
        text = Message(text, f"\n{notice}")
    emit(as_json, report, text)


@app.command("import")
def import_memories(
    path: Annotated[Path, typer.Argument(help="Markdown, Cursor's rules, or claude-mem.db.")],
    shelf: ShelfName = "project",
    project: Annotated[str, typer.Option(help="Its name in claude-mem, if not the folder's.")] = "",
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Stage another tool's memories, as one item."""
    from orrery.app.operations import proposing

    request = proposing.ImportRequest(path=path, shelf=shelf, project=project)
    found = proposing.import_memories(context_for(notes, may_be_new=True), request)
    for source, why in found.skipped.items():
        warn(f"skipped {source}. {why}")
    text = Message("There is nothing new to import.")
    if found.id:
        staged = f"Staged {counted(len(found.items), 'note')} as {found.id}. `"
        shows, saves = (Command(action, found.id) for action in (Verb.REVIEW, Verb.APPROVE))
        text = Message(staged, shows, "` shows the batch, and `", saves, "` saves it.")
    emit(as_json, found, text)


@app.command()
def mcp(
    project: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="[default: the client's first root, or this folder]"),
    ] = None,
    notes: Notes = None,
) -> None:
    """Serve memory to an MCP client, on standard input and output."""
    from orrery.frontends.mcp.server import serve  # the SDK is slow to import
    from orrery.hosts.registry import shell_folder

    for folder in filter(None, (project, notes)):
        if not folder.is_dir():
            raise OrreryError(f"{folder} is not a folder. Check the server's arguments.")
    env = dict(os.environ)
    if notes:
        env["ORRERY_NOTES"] = str(notes.resolve())
    serve(env, project.resolve() if project else None, str(shell_folder(env)))
