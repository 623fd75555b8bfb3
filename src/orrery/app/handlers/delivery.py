"""Put a recall into a context window, and keep account of it."""

from orrery.app.context import Context
from orrery.app.records import Delivered
from orrery.app.replies import Replies, inject, record, tell
from orrery.core.scope import Scope
from orrery.formatter.block import Block, render, size, summary
from orrery.ledger.records import Session, Window
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.result import Recall


def window_state(session: Session, agent: str, *, single: bool = False) -> WindowState:
    window = session.window(agent)
    shown = set(window.shown)
    if agent:  # which subagent was handed which note is not known, so each counts as having all
        shown.update(session.delegated)
    return WindowState(shown, window.leads, single=single)


def rendered(context: Context, found: Recall, spent: int = 0) -> Block:
    context.warn_of_stale(found.hits())
    return render(found, context.scope.settings, spent)


def window_of(block: Block) -> Window:
    found = block.recall
    entries = found.direct + found.lensing + found.whisper
    shown = {hit.note.path: hit.note.revision for hit in entries}
    return Window(shown, [hit.note.path for hit in found.associations], size(block.text))


def deliver(context: Context, agent: str, block: Block) -> Replies:
    if block.text:
        yield inject(block.text)
        yield record(Delivered(agent, window_of(block)))
        if context.scope.settings.show_recalled:
            yield tell(summary(block.recall))


def is_traced(scope: Scope) -> bool:
    return scope.settings.traces_enabled and not scope.read_only
