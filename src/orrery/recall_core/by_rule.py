"""Notes that come up by their triggers or by `always`, with no score."""

from collections.abc import Iterable

from orrery.recall_core.details import add_details
from orrery.recall_core.result import Breakdown, Recall
from orrery.recall_core.snapshot import Snapshot
from orrery.rules.book import Match
from orrery.text.lexicon import WORD, Term
from orrery.text.terms import terms

_CERTAIN = 30.0


def is_in_force(snapshot: Snapshot, row: int) -> bool:
    is_retired = row in snapshot.relations.successors or snapshot.has_lost_its_line(row)
    return not is_retired and not snapshot.is_foreign(row)


def recall_of_rules(snapshot: Snapshot, matches: Iterable[Match]) -> Recall:
    result = Recall(name_shelves=snapshot.has_team_shelf)
    for match in matches:
        why = Breakdown(_CERTAIN, trigger=match.trigger, trigger_inferred=match.rule.inferred)
        hit = snapshot.hit(match.rule.row, why)
        hit.breach = match.breach
        # Of a long note, the passage that speaks of the trigger is shown.
        add_details(
            snapshot, [hit], None, [Term(term, WORD, term) for term in terms(match.trigger)]
        )
        result.direct.append(hit)
    return result


def recall_of_standing(snapshot: Snapshot) -> Recall:
    """The `always` notes, the most salient first."""
    notes = snapshot.corpus.notes
    rows = [row for row in snapshot.corpus.rules.always if is_in_force(snapshot, row)]

    rows.sort(key=lambda row: -notes[row].salience)
    hits = [snapshot.hit(row, Breakdown(_CERTAIN, always=True)) for row in rows]
    add_details(snapshot, hits, None, [])
    return Recall(direct=hits, name_shelves=snapshot.has_team_shelf)
