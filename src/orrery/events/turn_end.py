"""Stop: settle what a turn used, and stage what the user asked to have remembered."""

from orrery.events import delivery
from orrery.events.call import Call
from orrery.ledger import writing
from orrery.ledger.records import Session
from orrery.plain import one_line
from orrery.review import uses
from orrery.review.capture import JUST_SAVED, capture
from orrery.review.items import Item
from orrery.review.queue import Queue
from orrery.review.staging import announcement


def _staged_this_turn(call: Call) -> list[Item]:
    waiting = Queue(call.scope.home).waiting(call.scope.key)
    return [item for item in waiting if item.staged_at >= call.session.turn.started_at]


def _record_uses(call: Call, answer: str) -> None:
    turn, memory = call.session.turn, call.memory
    rows, shown = memory.corpus.row_of, call.session.window(call.agent)
    staged_for = (item.target for item in _staged_this_turn(call))
    excluded = {rows.get(path) for path in (*turn.worked_on, *staged_for)}
    opened = [rows[path] for path in turn.opened if path in rows and rows[path] not in excluded]
    named = set(uses.named_in(memory, answer, [*shown.shown, *shown.leads])) - excluded
    uses.record(memory, opened, "opened", turn)
    uses.record(memory, sorted(named), "named", turn)
    if used := [memory.corpus.notes[row].path for row in (*opened, *named)]:
        call.edit(lambda session: delivery.make_familiar(session, used))
        call.at_leisure.append(lambda: call.open_memory(10))  # embeds the prompt ahead of need


def _capture(call: Call) -> None:
    turn = call.session.turn
    own = (i.text for i in _staged_this_turn(call) if i.provenance.source_ref == call.session.id)
    results = capture(call.memory, turn.requests, [*turn.saved, *own], call.session.id)
    for decision, item in results:
        if item:
            call.tell(f"{announcement(item)}\n  “{one_line(item.body, 200)}”")
        elif decision.why != JUST_SAVED:
            call.tell_once(f"Orrery staged nothing: {decision.why}")
    with writing.editing_trace(call.ledger, turn.id) as trace:
        trace.captures += [decision for decision, _ in results]


def on_turn_end(call: Call) -> None:
    """Also runs at the next prompt and at SessionEnd, since an interrupted turn has no Stop."""
    turn, answer = call.session.turn, call.text("last_assistant_message")
    if call.scope.read_only:
        return
    if (turn.opened or answer) and not turn.housekeeping:
        _record_uses(call, answer)
    if turn.requests:
        _capture(call)

    def settle(session: Session) -> None:
        session.turn.requests, session.turn.opened = [], []

    call.edit(settle)
