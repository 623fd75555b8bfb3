"""Recall from end to end: for a query, for what an answer touched on, and for an edited file."""

import re
import time
from collections.abc import Collection
from pathlib import PurePosixPath

from orrery.recall_core.choosing import Chooser, WindowState, fill_slots
from orrery.recall_core.details import add_details
from orrery.recall_core.query import Query, from_answer, literal
from orrery.recall_core.result import Recall
from orrery.recall_core.scoring import score
from orrery.recall_core.snapshot import Snapshot
from orrery.text.lexicon import WORD, Term

# Every project has several of these, so the bare name points at none of them.
_COMMON = re.compile(
    r"(?i)(?:readme|index|__init__|main|mod|lib|app|utils?|types?|config|settings|tests?|conftest"
    r"|changelog|claude|package|models?|views?|helpers?|constants)\.\w+"
)
_INVENTORY = 12  # a note that names more files than this is a list, not advice on each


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
    ranked = score(snapshot, query).ranked()
    return [hit.key for hit in ranked if hit.breakdown.margin > 0][:2]


def recall_for_file(snapshot: Snapshot, relative: str, window: WindowState) -> Recall:
    """At most one note that names the file at `relative`, a path within the project."""
    name = PurePosixPath(relative).name
    result = Recall(query=relative, name_shelves=snapshot.has_team_shelf)
    namings = snapshot.relations.files.get(name, [])
    elsewhere = {
        r for r, path in namings if "/" in path and not f"/{relative}".endswith(f"/{path}")
    }
    named: dict[int, str] = {}
    for row, path in sorted(namings, key=lambda naming: len(naming[1])):
        note = snapshot.corpus.indexed[row].note
        headline = path in note.description
        exact = "/" in path and f"/{relative}".endswith(f"/{path}")
        bare = path == name and row not in elsewhere and (headline or not _COMMON.fullmatch(name))
        if (exact or bare) and (headline or sum("." in f for f in note.files) <= _INVENTORY):
            named[row] = path
    if not named:
        return result
    scoring = score(snapshot, literal(relative), named)
    hits = [hit for hit in scoring.ranked() if hit.row in named]
    hits.sort(key=lambda hit: "/" not in named[hit.row])
    for hit in hits:
        hit.breakdown.names_file = name
    result.direct = Chooser(snapshot, window, scoring, relative).take_direct(hits, 1)
    add_details(snapshot, result.direct, None, [Term(name, WORD, name)])
    return result
