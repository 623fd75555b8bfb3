"""Recall before a compaction and park the result; deliver it after, when a client can inject."""

from orrery.app.context import Context
from orrery.app.events import BeforeCompaction, SessionStarted, Source
from orrery.app.handlers.delivery import deliver, delivery_of, journal, rendered, window_of
from orrery.app.handlers.prompt import recent_prompts
from orrery.app.replies import Channel, Replies, Reply, Summary, change_session, inject
from orrery.core.printing import counted
from orrery.formatter.rules import standing_block
from orrery.ledger.journal import Moment
from orrery.ledger.records import Session, Window
from orrery.recall_core import pipeline
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.query import from_conversation


def _recalled(context: Context, source: Source) -> tuple[str, Window]:
    query = from_conversation(recent_prompts(context, source))
    standing = window_of(standing_block(context.snapshot)).shown  # these come in any case
    window = WindowState(shown=standing, familiar=context.session.familiar)
    found = pipeline.recall(context.snapshot, query, window)
    block = rendered(context, found)
    return block.text, window_of(block)


def before_compaction(context: Context, event: BeforeCompaction) -> Replies:
    if not event.source.agent:
        yield change_session(Session.park, *_recalled(context, event.source))


def after_compaction(context: Context, event: SessionStarted) -> Replies:
    if not event.after_compaction:
        return
    yield change_session(Session.clear_window, event.source.agent)
    if event.source.agent:
        return
    if not context.session.parked:  # the hook before the compaction may have found no resident
        context.session.park(*_recalled(context, event.source))  # `standing_notes` reads it too
    text, given = context.session.parked, context.session.parked_window
    account = change_session(Session.receive, "", given)
    account += journal(context, delivery_of(context, Moment.COMPACTION, "", given, text))
    yield inject(text) + account.needing(Channel.CONTEXT)
    yield change_session(Session.park, "", Window())
    if given.shown and context.scope.settings.show_recalled:
        count = counted(len(given.shown), "note")
        yield Reply(notices=(Summary(f"Orrery recalled {count} after the compaction"),))


def standing_notes(context: Context, event: SessionStarted) -> Replies:
    """Notes marked `always`. A resumed session still has those that it was given."""
    agent = event.source.agent
    if event.after_compaction:
        # The main agent's recalled block comes first, with the preamble.
        window, moment = (
            Window(spent=0 if agent else len(context.session.parked)),
            Moment.COMPACTION,
        )
    else:
        window, moment = context.session.window(agent), Moment.START
    block = standing_block(context.snapshot, window.shown, window.spent)
    yield from deliver(context, agent, block, moment)
