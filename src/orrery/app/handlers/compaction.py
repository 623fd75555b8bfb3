"""Recall before a compaction and park the result; deliver it after, when a client can inject."""

from orrery.app.context import Context
from orrery.app.events import BeforeCompaction, SessionStarted, Source
from orrery.app.handlers.delivery import deliver, rendered, traced, window_of
from orrery.app.handlers.prompt import recent_prompts
from orrery.app.records import Delivered, Parked, WindowCleared
from orrery.app.replies import Replies, inject, record, tell
from orrery.core.printing import counted
from orrery.formatter.rules import standing_block
from orrery.ledger.records import Moment, Window
from orrery.recall_core import pipeline
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.query import from_conversation


def _recalled(context: Context, source: Source) -> Parked:
    query = from_conversation(recent_prompts(context, source))
    standing = window_of(standing_block(context.snapshot)).shown  # these come in any case
    window = WindowState(shown=standing, familiar=context.session.familiar)
    found = pipeline.recall(context.snapshot, query, window)
    block = rendered(context, found)
    return Parked(block.text, window_of(block))


def before_compaction(context: Context, event: BeforeCompaction) -> Replies:
    if not event.source.agent:
        yield record(_recalled(context, event.source))


def after_compaction(context: Context, event: SessionStarted) -> Replies:
    if not event.after_compaction:
        return
    yield record(WindowCleared(event.source.agent))
    if event.source.agent:
        return
    parked = Parked(context.session.parked, context.session.parked_window)
    if not parked.text:  # the hook before the compaction may have found no resident
        parked = _recalled(context, event.source)
    yield inject(parked.text)
    yield record(Parked("", Window()), Delivered("", parked.window))
    yield traced(context, Moment.COMPACTION, "", parked.window.shown, parked.text)
    if parked.window.shown and context.scope.settings.show_recalled:
        count = counted(len(parked.window.shown), "note")
        yield tell(f"Orrery recalled {count} after the compaction")


def standing_notes(context: Context, event: SessionStarted) -> Replies:
    """Notes marked `always`. A resumed session still has those that it was given."""
    agent = event.source.agent
    shown = {} if event.after_compaction else context.session.window(agent).shown
    block = standing_block(context.snapshot, shown)
    yield from deliver(context, agent, block)
    moment = Moment.COMPACTION if event.after_compaction else Moment.START
    yield traced(context, moment, "", window_of(block).shown, block.text)
