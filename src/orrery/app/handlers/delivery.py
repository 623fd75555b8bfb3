"""Put a recall into a context window, and keep account of it."""

from collections.abc import Iterable

from orrery.app.context import Context
from orrery.app.records import Delivered, TracedLater
from orrery.app.replies import Replies, Reply, inject, record, tell
from orrery.core.scope import Scope
from orrery.formatter.block import Block, render, size, summary
from orrery.ledger.records import Delivery, Moment, Session, Window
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
    shown = {hit.key: hit.note.revision for hit in entries}
    offered = [hit.key for hit in found.associations + found.leads]
    offered += [excerpt.key for excerpt in found.past]
    return Window(shown, offered, size(block.text))


def deliver(context: Context, agent: str, block: Block) -> Replies:
    if block.text:
        yield inject(block.text)
        yield record(Delivered(agent, window_of(block)))
        if context.scope.settings.show_recalled:
            yield tell(summary(block.recall))


def is_traced(scope: Scope) -> bool:
    return scope.settings.traces_enabled and not scope.read_only


def traced(context: Context, moment: Moment, action: str, paths: Iterable[str], text: str) -> Reply:
    """So that `why` and the timeline can tell of a delivery that no prompt brought."""
    rows = [row for row in map(context.corpus.row_by_key, paths) if row is not None]
    files = [context.corpus.file_at(row).note for row in rows]
    notes = {note.path: note.name for note in files}
    if not notes or not is_traced(context.scope):
        return Reply()
    return record(TracedLater(Delivery(context.now, moment, action, notes), text))
