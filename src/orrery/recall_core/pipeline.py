"""Recall from end to end: query, then candidates, rank and gate, then slots, then details."""

import time
from collections.abc import Collection

from orrery.recall_core.choosing import Chooser, WindowState
from orrery.recall_core.details import add_details
from orrery.recall_core.query import Query
from orrery.recall_core.result import Recall
from orrery.recall_core.scoring import score
from orrery.recall_core.slots import fill_slots
from orrery.recall_core.snapshot import Snapshot


def recall(
    snapshot: Snapshot, query: Query, window: WindowState, also: Collection[int] = ()
) -> Recall:
    """What to inject for `query`. Rows in `also` are scored and accounted for in any case."""
    result = Recall(query=query.text, name_shelves=snapshot.has_team_shelf)
    if not query.views or not len(snapshot.corpus):
        return result
    rows = snapshot.corpus.row_of
    familiar = [rows[path] for path in window.familiar if path in rows]
    scoring = score(snapshot, query, {*familiar, *also})
    started = time.perf_counter()
    fill_slots(result, Chooser(snapshot, window, scoring, query.text), also)
    result.terms = scoring.measures.keywords.terms
    result.dropped = scoring.measures.keywords.dropped
    add_details(snapshot, result.hits(), scoring.vector, result.terms)
    elapsed = 1e3 * (time.perf_counter() - started)
    result.timings_ms = scoring.measures.timings_ms | {"slots": elapsed}
    return result
