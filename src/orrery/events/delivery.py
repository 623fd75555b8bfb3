"""Put a recall into a context window, and keep account of it."""

from orrery.events.call import Call
from orrery.formatter.block import Block, render, size, summary
from orrery.ledger.records import Session, Window
from orrery.recall_core.result import Recall
from orrery.recall_core.slots import Context

_FAMILIAR = 40


def context_of(call: Call, *, single: bool = False) -> Context:
    window = call.session.window(call.agent)
    # Which subagent was handed which note is not known, so each counts as having them all.
    shown = {*window.shown, *call.session.delegated} if call.agent else window.shown
    return Context(shown, window.leads, single=single)


def window_of(block: Block) -> Window:
    found = block.recall
    shown = {
        hit.note.path: hit.note.revision for hit in found.direct + found.lensing + found.whisper
    }
    return Window(shown, [hit.note.path for hit in found.associations], size(block.text))


def make_familiar(session: Session, paths: list[str]) -> None:
    session.familiar = [*(path for path in session.familiar if path not in paths), *paths][
        -_FAMILIAR:
    ]


def account(session: Session, agent: str, given: Window) -> None:
    window = session.window(agent)
    window.shown |= given.shown
    window.leads += given.leads
    window.spent += given.spent
    session.spent += given.spent
    make_familiar(session, list(given.shown))


def deliver(call: Call, recall: Recall) -> Block:
    settings = call.scope.settings
    block = render(recall, settings, call.session.window(call.agent).spent)
    if block.text:
        call.inject(block.text)
        call.edit(lambda session: account(session, call.agent, window_of(block)))
        if settings.show_recalled:
            call.tell(summary(block.recall))
    return block


def is_traced(call: Call) -> bool:
    return call.scope.settings.traces_enabled and not call.scope.read_only
