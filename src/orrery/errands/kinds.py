"""The kinds of errand, and the one way in which an answer to any of them is taken."""

from orrery.core.errors import OrreryError
from orrery.errands import enrich, past, revising
from orrery.errands.answers import read_answer
from orrery.errands.errand import Desk, Errand, Kind, Result, find, keep
from orrery.notes.locking import locked

KINDS: dict[str, Kind] = {"past": past, "enrich": enrich}


def due(desk: Desk, kind: str) -> list[Errand]:
    """Prepare and store the errands of one kind."""
    errands = KINDS[kind].prepare(desk)
    for errand in errands:
        keep(desk.scope, errand)
    return errands


def take_answer(desk: Desk, errand_id: str, text: str) -> Result:
    """Stage what is sound in an answer. Raises if it has faults and nothing else."""
    errand, answer = find(desk.scope, errand_id), read_answer(text)
    with locked(desk.scope.home, f"answers for {desk.scope.key}"):
        revised = revising.take_revisions(desk, errand.id, answer)
        result = KINDS[errand.kind].stage(desk, errand, answer)
    result.items = list({item.id: item for item in (*revised.items, *result.items)}.values())
    result.skipped += revised.skipped
    result.problems[:0] = [*answer.problems, *revised.problems]
    if result.problems and not (result.items or result.skipped):
        raise OrreryError("\n".join(["No note of this answer could be used.", *result.problems]))
    return result
