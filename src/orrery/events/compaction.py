"""PreCompact recalls and parks; SessionStart delivers, since PreCompact cannot inject."""

from orrery.events import delivery
from orrery.events.call import Call
from orrery.events.prompt import recent_prompts
from orrery.formatter.block import render
from orrery.ledger.records import Session, Window
from orrery.plain import counted
from orrery.recall_core.query import from_conversation
from orrery.recall_core.slots import Context, recall


def _recalled(call: Call) -> tuple[str, Window]:
    query = from_conversation(recent_prompts(call))
    found = recall(call.memory, query, Context(familiar=call.session.familiar))
    block = render(found, call.scope.settings)
    return block.text, delivery.window_of(block)


def before_compaction(call: Call) -> None:
    if call.agent:
        return
    parked = _recalled(call)

    def park(session: Session) -> None:
        session.parked, session.parked_window = parked

    call.edit(park)


def after_compaction(call: Call) -> None:
    if call.text("source") != "compact":
        return
    call.edit(lambda session: session.windows.pop(call.agent, None))
    if call.agent:
        return
    session = call.session
    # Nothing is parked if PreCompact found no resident.
    text, window = (session.parked, session.parked_window) if session.parked else _recalled(call)
    call.inject(text)
    if window.shown and call.scope.settings.show_recalled:
        call.tell(f"Orrery recalled {counted(len(window.shown), 'note')} after the compaction")

    def unpark(session: Session) -> None:
        session.parked, session.parked_window = "", Window()
        delivery.account(session, "", window)

    call.edit(unpark)
