"""Recall from end to end: query, then candidates, rank and gate, then slots, then details."""

import time
from collections.abc import Collection

from orrery.recall_core.choosing import Chooser, WindowState
from orrery.recall_core.details import add_details
from orrery.recall_core.query import Query, from_answer
from orrery.recall_core.result import Recall
from orrery.recall_core.scoring import score
from orrery.recall_core.slots import fill_slots
from orrery.recall_core.snapshot import Snapshot


def recall(
    snapshot: Snapshot, query: Query, window: WindowState, also: Collection[int] = ()
) -> Recall:
    """What to inject for `query`. Rows in `also` are scored and accounted for in any case."""
    result = Recall(query=query.text, name_shelves=snapshot.has_team_shelf)
    if not query.views or not snapshot.corpus.size:
        return result
    rows = map(snapshot.corpus.row_by_key, (*window.familiar, *window.expected))
    known = [row for row in rows if row is not None]
    scoring = score(snapshot, query, {*known, *also})
    started = time.perf_counter()
    fill_slots(result, Chooser(snapshot, window, scoring, query.text), also)
    result.terms = scoring.measures.keywords.terms
    result.dropped = scoring.measures.keywords.dropped
    add_details(snapshot, result.hits() + result.leads, scoring.vector, result.terms)
    given = [hit.section for hit in result.hits() if hit.section]
    result.leads = [lead for lead in result.leads if lead.section not in given]
    elapsed = 1e3 * (time.perf_counter() - started)
    result.timings_ms = scoring.measures.timings_ms | {"slots": elapsed}
    return result


def expected_notes(snapshot: Snapshot, answer: str) -> list[str]:
    """The keys of the notes that an answer touches on. The next prompt gets them as leads, since
    a reply such as "fix all five" shows its subject only through what came before."""
    query = from_answer(answer)
    if not query.views or not snapshot.corpus.size:
        return []
    scoring = score(snapshot, query)
    return [hit.key for hit in scoring.ranked() if hit.row in scoring.leading][:2]
