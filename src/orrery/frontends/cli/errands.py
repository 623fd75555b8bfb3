"""Commands by which any agent can run an errand."""

from typing import Annotated

import typer

from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import counted
from orrery.frontends.cli.common import Json, Notes, Transcripts, app, context_for
from orrery.frontends.cli.output import emit, warn
from orrery.frontends.cli.reviewing import standard_input

group = typer.Typer(help="Print work for a model, and stage its answer.", no_args_is_help=True)
app.add_typer(group, name="errand")


def _add_command(kind: str, summary: str) -> None:
    @group.command(kind, help=f"Print the errands in which a model {summary}.")
    def due(transcripts: Transcripts = None, notes: Notes = None, as_json: Json = False) -> None:
        from orrery.app.operations import errands

        request = errands.DueRequest(kind=kind, transcripts=transcripts)
        found = errands.due(context_for(notes, may_be_new=True), request)
        parts = [
            f"Errand {one.id}. Pipe its answer to `orrery errand answer {one.id}`.\n\n{one.text}"
            for one in found.errands
        ]
        emit(as_json, found, "\n".join(parts).rstrip() or "No errand is due.")


_add_command("past", "reads your past prompts for what you keep repeating")
_add_command(
    "enrich", "writes cues, triggers and cards for your notes, and rules for your instruction files"
)
_add_command("tidy", "proposes notes to retire or merge")


@group.command()
def answer(
    errand_id: Annotated[str, typer.Argument(metavar="ID")],
    transcripts: Transcripts = None,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Check the answer on standard input, and stage its notes."""
    from orrery.app.operations import errands
    from orrery.frontends import texts

    request = errands.AnswerRequest(id=errand_id, answer=standard_input(), transcripts=transcripts)
    done = errands.answer(context_for(notes, may_be_new=True), request)
    for problem in done.problems:
        warn(problem)
    lines: list[str | Message] = [
        ". ".join(filter(None, [f"[{item.id}] {item.name}", item.evidence])) for item in done.items
    ]
    lines += [f"Skipped {why}" for why in done.skipped]
    lines.append(Message(f"Staged {counted(len(done.items), 'item')}. See ", Command(Verb.REVIEW)))
    if done.feedback:
        lines += ["", done.feedback]
    emit(as_json, done, texts.joined("\n", lines))


@group.command(hidden=True)
def background(host: Annotated[str, typer.Argument()] = "claude") -> None:
    """What the hooks start, detached, under `capture_by_model`."""
    import dataclasses

    from orrery.app.operations import errands
    from orrery.core.log import log_to
    from orrery.hosts.registry import host_named
    from orrery.text.secrets import redact

    context = context_for(None)
    context.scope = dataclasses.replace(context.scope, host=host_named(host))
    log_to(context.scope.home, redact)
    errands.learn_in_background(context)
