"""Put a recall into a context window, and keep account of it."""

from orrery.app.context import Context
from orrery.app.replies import (
    Channel,
    Replies,
    Reply,
    Summary,
    afterwards,
    change_session,
    inject,
)
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.formatter.block import Block, render, size, summary
from orrery.ledger import writing
from orrery.ledger.journal import Delivery, Moment, Role
from orrery.ledger.records import Session, Trace, Window
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.result import Recall
from orrery.text.scripts import width
from orrery.text.secrets import redact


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


def is_traced(scope: Scope) -> bool:
    return scope.settings.traces_enabled and not scope.read_only


def _write_down(context: Context, delivery: Delivery) -> None:
    ledger, scope = context.ledger, context.scope
    if not is_traced(scope) or delivery.moment == Moment.PROMPT:
        delivery.action = delivery.block = ""
    elif not ledger.traces_of_turn(delivery.turn):  # the timeline shows it under its turn
        blank = Trace(delivery.turn, delivery.session, scope.key, context.now, "")
        blank.skipped = "not typed"
        writing.save_trace(ledger, blank)
    delivery.action = one_line(redact(delivery.action[:2_000]), 200)
    delivery.block = redact(delivery.block)
    writing.add_delivery(ledger, scope.key, delivery)


def delivery_of(
    context: Context, moment: Moment, action: str, given: Window, text: str
) -> Delivery:
    """Describe what a window was given, for the journal."""
    session, corpus = context.session, context.corpus
    turn = session.turn.id or f"start-{session.id}"  # before its first prompt, there is no turn
    delivery = Delivery(context.now, moment, action, block=text)
    delivery.size = given.spent + round(width(text)) - len(text)  # Han characters cost more
    delivery.session, delivery.turn = session.id, turn
    for role, keys in ((Role.LEAD, given.leads), (Role.ENTRY, given.shown)):
        for row in map(corpus.row_by_key, keys):
            if row is not None:
                note = corpus.file_at(row).note
                delivery.notes[note.path] = note.name
                delivery.roles[note.path] = role
    return delivery


def journal(context: Context, delivery: Delivery) -> Reply:
    if not delivery.block or context.scope.read_only:
        return Reply()
    return afterwards(_write_down, context, delivery)


def deliver(
    context: Context, agent: str, block: Block, moment: Moment, action: str = "", turn: str = ""
) -> Replies:
    """Inject a block and account for it. `turn` is given for one that begins with this block."""
    if not block.text:
        return
    given = window_of(block)
    delivery = delivery_of(context, moment, action, given, block.text)
    delivery.turn = turn or delivery.turn
    account = change_session(Session.receive, agent, given) + journal(context, delivery)
    yield inject(block.text) + account.needing(Channel.CONTEXT)
    if context.scope.settings.show_recalled:
        yield Reply(notices=(Summary(summary(block.recall)),))
