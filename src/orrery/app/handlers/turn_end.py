"""Settle what a turn used, and stage what the user asked to have remembered."""

from orrery.app.context import Context
from orrery.app.events import Event, TurnEnded
from orrery.app.handlers.staged import notice_of
from orrery.app.replies import Chore, Replies, Reply, change_session, tell_once
from orrery.capture.moments import changed_facts
from orrery.capture.requests import find_requests
from orrery.index.corpus import path_in
from orrery.ledger import writing
from orrery.ledger.records import Session
from orrery.recall_core.pipeline import expected_notes
from orrery.review.items import Item
from orrery.review.queue import Queue
from orrery.text.secrets import redact
from orrery.upkeep import uses


def _staged_this_turn(context: Context) -> list[Item]:
    waiting = Queue(context.scope.home).waiting(context.scope.key)
    return [item for item in waiting if item.staged_at >= context.session.turn.started_at]


def _record_uses(context: Context, agent: str, answer: str) -> list[str]:
    """Returns the paths of the notes that were used."""
    turn, corpus = context.session.turn, context.corpus
    window = context.session.window(agent)
    staged_for = (item.target for item in _staged_this_turn(context))
    excluded = {corpus.row_of.get(path) for path in (*turn.worked_on, *staged_for)}
    rows = (corpus.row_of[path] for path in turn.opened if path in corpus.row_of)
    opened = [row for row in rows if row not in excluded]
    given = {path_in(key) for key in (*window.shown, *window.leads)}
    named = set(uses.named_in(corpus, answer, given)) - excluded
    uses.record(context.scope, corpus, context.ledger, opened, "opened", turn)
    uses.record(context.scope, corpus, context.ledger, sorted(named), "named", turn)
    return [corpus.notes[row].path for row in (*opened, *named)]


def _typed_requests(context: Context, event: Event) -> list[str]:
    """The turn's requests, less any that the client passed off as the user's."""
    requests = context.session.turn.requests
    typed = event.source.last_typed() if requests else ""
    if not typed:
        return requests
    own = set(map(redact, [*find_requests(typed), *changed_facts(typed)]))
    return [request for request in requests if request in own]


def _capture(context: Context, event: Event, requests: list[str]) -> Replies:
    from orrery.capture import own_words  # its many patterns would slow a start

    session, turn = context.session, context.session.turn
    own = [
        item.text for item in _staged_this_turn(context) if item.provenance.source_ref == session.id
    ]
    results = own_words.capture(
        context.scope,
        context.snapshot,
        context.revisions,
        requests,
        [*turn.saved, *own],
        session.id,
    )
    for result in results:
        if result.item:
            yield notice_of(context, event, [result.item])
        elif not result.was_just_saved:
            yield tell_once(session, f"Orrery staged nothing: {result.decision.why}")
    with writing.editing_trace(context.ledger, turn.id) as trace:
        trace.captures += [result.decision for result in results]


def on_turn_end(context: Context, event: Event) -> Replies:
    """Also runs at the next prompt and at the session's end: an interrupted turn has no end."""
    if context.scope.read_only:
        return
    turn = context.session.turn
    answer = event.answer if isinstance(event, TurnEnded) else ""
    used = []
    if (turn.opened or answer) and not turn.housekeeping:
        used = _record_uses(context, event.source.agent, answer)
    if used:
        yield Reply(chores=(Chore.EMBED_PROMPTS,))
    if requests := _typed_requests(context, event):
        yield from _capture(context, event, requests)
    yield change_session(Session.settle_turn, used)


def expect_next_prompt(context: Context, event: TurnEnded) -> Replies:
    """Done now, so that the next prompt does not wait for a second pass of the encoder."""
    if context.scope.settings.recall_follow_ups and not context.session.turn.housekeeping:
        yield change_session(Session.expect, expected_notes(context.snapshot, event.answer))
