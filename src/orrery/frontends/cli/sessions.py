"""Commands for past sessions."""

from typing import Annotated

import typer

from orrery.core.printing import counted
from orrery.frontends.cli.common import Json, Maintenance, Notes, Transcripts, app, context_for
from orrery.frontends.cli.output import emit, emit_done, warn

group = typer.Typer(help="Search and read past sessions.", no_args_is_help=True)
app.add_typer(group, name="sessions")

Since = Annotated[str, typer.Option(metavar="DATE", help="2026-11-02, yesterday, 'last week', 7d.")]
Until = Annotated[str, typer.Option(metavar="DATE", help="The last day that counts.")]
Count = Annotated[int, typer.Option("-k", min=1, max=10_000, help="How many sessions.")]
AllProjects = Annotated[bool, typer.Option("--all-projects", help="Look in every project.")]
SessionId = Annotated[str, typer.Argument(metavar="ID", help="A session's id, or its start.")]


@group.command()
def index(transcripts: Transcripts = None, notes: Notes = None, as_json: Json = False) -> None:
    """Index the transcripts now, vectors included. Sessions do so in the background."""
    from orrery.app.operations import sessions

    indexed = sessions.index(context_for(notes), sessions.SessionsRequest(transcripts=transcripts))
    for path, problem in indexed.skipped.items():
        warn(f"{path} {problem}.")
    how = "" if indexed.mode == "full" else ", by keyword only"
    emit(as_json, indexed, f"{counted(indexed.sessions, 'session')} indexed{how}.")


@group.command()
def search(
    query: str,
    count: Count = 5,
    since: Since = "",
    until: Until = "",
    automated: Annotated[
        bool, typer.Option("--automated", help="Also sessions that a script or a schedule began.")
    ] = False,
    all_projects: AllProjects = False,
    transcripts: Transcripts = None,
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """List the past sessions that answer a question, best first."""
    from orrery.app.operations import sessions

    request = sessions.SearchRequest(
        query=query, count=count, since=since, until=until, all_projects=all_projects,
        automated=automated, transcripts=transcripts, maintenance=maintenance,
    )  # fmt: skip
    found = sessions.search(context_for(notes), request)
    if found.unembedded:
        warn(
            "some sessions are found by keyword only so far; `orrery sessions index` completes it."
        )
    emit(as_json, {"results": found.results}, found.listing)


@group.command("list")
def list_sessions(
    count: Count = 1_000,
    since: Since = "",
    until: Until = "",
    transcripts: Transcripts = None,
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """List past sessions, newest first."""
    from orrery.app.operations import sessions

    request = sessions.ListRequest(
        count=count, since=since, until=until, transcripts=transcripts, maintenance=maintenance
    )
    found = sessions.list_sessions(context_for(notes), request)
    text = "\n".join(one.line for one in found) or "There are no past sessions."
    emit(as_json, {"sessions": found}, text)


@group.command()
def show(
    session: SessionId,
    around: Annotated[
        str, typer.Option(metavar="MESSAGE", help="Only this message and its neighbours.")
    ] = "",
    handover: Annotated[
        bool, typer.Option("--handover", help="Only its goal, plan, open tasks and loose ends.")
    ] = False,
    all_projects: AllProjects = False,
    transcripts: Transcripts = None,
    notes: Notes = None,
    as_json: Json = False,
    maintenance: Maintenance = False,
) -> None:
    """Print what was said in a session."""
    from orrery.app.operations import sessions

    request = sessions.ShowRequest(
        session=session, around=around, all_projects=all_projects, transcripts=transcripts,
        handover=handover, maintenance=maintenance,
    )  # fmt: skip
    shown = sessions.show(context_for(notes), request)
    emit(as_json, shown, shown.text)


@group.command()
def forget(
    session: SessionId,
    all_projects: AllProjects = False,
    transcripts: Transcripts = None,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Take a session out of the index, for good. The client's transcript stays."""
    from orrery.app.operations import sessions

    request = sessions.SessionRequest(
        session=session, all_projects=all_projects, transcripts=transcripts
    )
    emit_done(as_json, sessions.forget(context_for(notes), request))
