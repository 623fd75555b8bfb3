"""Leads from the cards that a prompt names, by a short walk over the graph."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from orrery.recall_core.relations import Relations

_ITERATIONS, _DAMPING = 4, 0.85  # run to convergence, it would become a list of popular notes
_HUB_MENTIONS = 30


@dataclass(frozen=True)
class Association:
    row: int
    spread: float
    path: tuple[int, ...]  # from the card to the note


def _spread(graph: dict[int, dict[int, float]], seeds: list[int]) -> dict[int, Association]:
    """Personalized PageRank, leaving out hubs that are not seeds."""
    scores = dict.fromkeys(seeds, 1 / len(seeds))
    paths: dict[int, tuple[int, ...]] = {seed: (seed,) for seed in seeds}
    for _ in range(_ITERATIONS):
        moved = defaultdict(float, dict.fromkeys(seeds, (1 - _DAMPING) / len(seeds)))
        for row, score in sorted(scores.items(), key=lambda item: -item[1]):
            onward = {
                other: weight
                for other, weight in graph.get(row, {}).items()
                if other in seeds or len(graph[other]) <= _HUB_MENTIONS
            }
            total = sum(onward.values())
            for other, weight in onward.items():
                moved[other] += _DAMPING * score * weight / total
                paths.setdefault(other, (*paths[row], other))
        scores = dict(moved)
    return {row: Association(row, score, paths[row]) for row, score in scores.items()}


def associations(
    relations: Relations, text: str, fit: Callable[[int], float]
) -> Iterator[Association]:
    """The cards' own notes by salience, then their neighbours. Cards lead on; none is a lead.

    Among equals, `fit` says which row suits the text best."""
    if not (seeds := relations.cards_in(text)):
        return
    notes = relations.corpus.notes

    def order(lead: Association) -> tuple[object, ...]:
        is_own = len(lead.path) == 2
        return (
            not is_own,
            -notes[lead.row].salience if is_own else 0,
            -round(lead.spread, 9),
            -fit(lead.row),
            lead.row,
        )

    found = _spread(relations.graph, seeds).values()
    yield from sorted((lead for lead in found if not notes[lead.row].is_card), key=order)
