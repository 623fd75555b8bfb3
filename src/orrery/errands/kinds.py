"""The kinds of errand, and the one way in which an answer to any of them is taken."""

import time

from orrery.core.errors import OrreryError
from orrery.errands import enrich, past, revising, tidy
from orrery.errands.answers import read_answer
from orrery.errands.errand import Desk, Errand, Kind, Result, find, keep
from orrery.ledger import writing
from orrery.ledger.journal import Delivery, Moment
from orrery.notes.locking import locked
from orrery.text.scripts import WIDTH_OF_A_TOKEN

KINDS: dict[str, Kind] = {"past": past, "enrich": enrich, "tidy": tidy}


def due(desk: Desk, kind: str) -> list[Errand]:
    """Prepare and store the errands of one kind."""
    errands = KINDS[kind].prepare(desk)
    for errand in errands:
        keep(desk.scope, errand)
    return errands


def _note_cost(desk: Desk, errand: Errand) -> None:
    """Put an errand in the journal, once however often it is answered."""
    if not desk.ledger.journal.has_call(errand.id):
        size = round(errand.tokens * WIDTH_OF_A_TOKEN)
        cost = Delivery(time.time(), Moment.ERRAND, size=size, call=errand.id)
        writing.add_delivery(desk.ledger, desk.scope.key, cost)


def take_answer(desk: Desk, errand_id: str, text: str) -> Result:
    """Stage what is sound in an answer. Raises if it has faults and nothing else."""
    errand, answer = find(desk.scope, errand_id), read_answer(text)
    with locked(desk.scope.home, f"answers for {desk.scope.key}"):
        _note_cost(desk, errand)
        revised = revising.take_revisions(desk, errand.id, answer)
        result = KINDS[errand.kind].stage(desk, errand, answer)
    result.items = list({item.id: item for item in (*revised.items, *result.items)}.values())
    result.skipped += revised.skipped
    result.problems[:0] = [*answer.problems, *revised.problems]
    if result.problems and not (result.items or result.skipped):
        raise OrreryError("\n".join(["No note of this answer could be used.", *result.problems]))
    return result
