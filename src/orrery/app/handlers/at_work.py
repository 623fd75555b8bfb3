"""Recall between prompts: for a subagent's task, a failed tool, and a file's first edit."""

from orrery.app.context import Context
from orrery.app.events import BeforeDelegation, ProjectFileEdited, SubagentAtWork, ToolFailed
from orrery.app.handlers.delivery import (
    deliver,
    delivery_of,
    journal,
    rendered,
    window_of,
    window_state,
)
from orrery.app.replies import Channel, Replies, Reply, Task, change_session
from orrery.core.files import digest
from orrery.ledger.journal import Moment
from orrery.ledger.records import Session, Window
from orrery.notes.shelves import shelf_of
from orrery.recall_core import pipeline
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.pipeline import recall_for_file
from orrery.recall_core.query import from_failure, from_prompt
from orrery.recall_core.result import Recall
from orrery.sharing.peer_review import MARKER


def for_subagent(context: Context, event: BeforeDelegation) -> Replies:
    scope, task = context.scope, event.task
    is_orrerys = MARKER.match(task) or str(scope.work_folder) in task or "</orrery-recall>" in task
    if not scope.settings.recall_for_subagents or is_orrerys:
        return
    query = from_prompt(scope.host.read_prompt(task).words)
    block = rendered(context, pipeline.recall(context.snapshot, query, WindowState()))
    if block.text:
        yield Reply(task=Task(f"{task}\n\n{block.text}"))
        given = window_of(block)
        yield change_session(Session.delegate, given)
        yield journal(context, delivery_of(context, Moment.SUBAGENT, task, given, block.text))


def _deliver(context: Context, agent: str, found: Recall, moment: Moment) -> Replies:
    block = rendered(context, found, context.session.window(agent).spent)
    yield from deliver(context, agent, block, moment, found.query)


def for_subagent_at_work(context: Context, event: SubagentAtWork) -> Replies:
    """Recall for a task that the subagent has already, once."""
    scope, agent, key = context.scope, event.source.agent, f"task:{digest(event.task)}"
    window = context.session.window(agent)
    if not (scope.settings.recall_for_subagents and event.task) or key in window.leads:
        return
    yield change_session(Session.receive, agent, Window(leads=[key]))
    query = from_prompt(scope.host.read_prompt(event.task).words)
    found = pipeline.recall(context.snapshot, query, WindowState(set(window.shown), window.leads))
    yield from _deliver(context, agent, found, Moment.SUBAGENT)


def on_failure(context: Context, event: ToolFailed) -> Replies:
    if context.scope.settings.recall_on_failure:
        agent = event.source.agent
        window = window_state(context.session, agent, single=True)
        found = pipeline.recall(context.snapshot, from_failure(event.error), window)
        yield from _deliver(context, agent, found, Moment.FAILURE)


def on_edit(context: Context, event: ProjectFileEdited) -> Replies:
    scope, agent = context.scope, event.source.agent
    if not scope.settings.recall_on_edit or not event.path.is_relative_to(scope.project.worktree):
        return
    relative = event.path.relative_to(scope.project.worktree).as_posix()
    if relative in context.session.window(agent).edited or shelf_of(scope, event.path):
        return
    yield change_session(Session.note_edited, agent, relative).needing(Channel.CONTEXT)
    window = window_state(context.session, agent, single=True)
    yield from _deliver(
        context, agent, recall_for_file(context.snapshot, relative, window), Moment.EDIT
    )
