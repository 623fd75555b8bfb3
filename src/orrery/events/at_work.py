"""Recall between prompts: for a subagent's task, a failed tool, and a file's first edit."""

from orrery.events import delivery
from orrery.events.call import Call
from orrery.formatter.block import render, size
from orrery.ledger import writing
from orrery.ledger.records import Session
from orrery.notes.shelves import shelf_of
from orrery.recall_core.by_file import recall_for_file
from orrery.recall_core.query import from_failure, from_prompt
from orrery.recall_core.result import Recall
from orrery.recall_core.slots import Context, recall
from orrery.review.enrich import work_folder
from orrery.text.secrets import redact

_EDITED_LIMIT = 500


def for_subagent(call: Call) -> None:
    task = call.arguments.get("prompt")
    wanted = call.tool == "Agent" and call.scope.settings.recall_for_subagents
    if not wanted or not isinstance(task, str) or "updatedInput" in call.specific:
        return
    if str(work_folder(call.scope)) in task or "</orrery-recall>" in task:
        return
    block = render(recall(call.memory, from_prompt(task), Context()), call.scope.settings)

    def account(session: Session) -> None:
        session.delegated += delivery.window_of(block).shown
        session.spent += size(block.text)

    if block.text:
        call.specific["updatedInput"] = call.arguments | {"prompt": f"{task}\n\n{block.text}"}
        call.edit(account)


def _deliver(call: Call, found: Recall) -> None:
    text = delivery.deliver(call, found).text

    def trace() -> None:
        with writing.editing_trace(call.ledger, call.session.turn.id) as traced:
            traced.later_blocks.append(redact(text))

    if text and delivery.is_traced(call):
        call.afterwards.append(trace)


def on_failure(call: Call) -> None:
    is_own_file = call.tool in ("Edit", "Write", "Read")  # those errors are about the file alone
    if call.scope.settings.recall_on_failure and not (
        is_own_file or call.request.payload.get("is_interrupt")
    ):
        query = from_failure(call.text("error"))
        _deliver(call, recall(call.memory, query, delivery.context_of(call, single=True)))


def on_edit(call: Call) -> None:
    path, worktree = call.file, call.scope.project.worktree
    if not (call.scope.settings.recall_on_edit and path and path.is_relative_to(worktree)):
        return
    relative = path.relative_to(worktree).as_posix()
    if relative in call.session.window(call.agent).edited or shelf_of(call.scope, path):
        return

    def remember(session: Session) -> None:
        window = session.window(call.agent)
        window.edited = [*window.edited, relative][-_EDITED_LIMIT:]

    call.edit(remember)
    _deliver(call, recall_for_file(call.memory, relative, delivery.context_of(call, single=True)))
