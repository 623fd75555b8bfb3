"""How the notes of a corpus stand to each other, and the leads that a named card gives."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np

from orrery.index.corpus import Corpus
from orrery.text.scripts import CJK
from orrery.text.terms import RUN, normalize, terms, word_terms

LINK = 1.0
MENTION = 0.5
_VERIFIED_MENTIONS = 200  # notes read for an alias of several words

_ITERATIONS = 4  # run to convergence, it would become a list of popular notes
_DAMPING = 0.85
_HUB_MENTIONS = 30


def _spelled_out(text: str) -> str:
    """Turn the signs in a name into words, or C#, C++ and .NET would lose them."""
    text = re.sub(r"(?<=[A-Za-z])#", " sharp ", text).replace("++", " plus plus ")
    return re.sub(r"(?<![^\s(])\.(?=[A-Za-z])", "dot ", re.sub("[-_]", " ", text))


def _spelling(text: str) -> str:
    """Text in the form in which aliases are looked for: stems, with a space around each."""
    runs = RUN.finditer(_spelled_out(normalize(text)))
    words = (r[0] if r["cjk"] else (word_terms(r[0].lower()) or [r[0].lower()])[0] for r in runs)
    return f" {' '.join(words)} "


def _phrase(alias: str) -> str:
    """Spell an alias as it is looked for; empty for one that would match almost anything."""
    words = _spelling(alias)
    if not terms(_spelled_out(alias)):
        return ""
    # CJK has no spaces, so there an alias may begin or end inside a run.
    return words[bool(CJK.match(words[1])) : -1 if CJK.match(words[-2]) else None]


class Relations:
    """Each part is worked out when it is first needed, and holds for the corpus's lifetime."""

    def __init__(self, corpus: Corpus, forgotten: Collection[str] = ()) -> None:
        self.corpus = corpus
        self.forgotten = forgotten  # the link keys of notes that once were on the shelves

    def pairs(self, kind: str) -> list[tuple[int, int]]:
        resolve = self.corpus.resolve if kind == "link" else self.corpus.resolve_edge
        resolved = (
            (row, resolve(target, row))
            for row, note in enumerate(self.corpus.notes)
            if note.edges or kind == "link"
            for target in (note.links if kind == "link" else note.targets(kind))
        )
        return [(row, other) for row, other in resolved if other is not None and other != row]

    @functools.cached_property
    def successors(self) -> dict[int, int]:
        """For each superseded note, the end of its chain. A cycle supersedes nothing."""
        step = {old: new for new, old in self.pairs("supersedes")}
        found = {}
        for start, first in step.items():
            row, seen = first, {start}
            while row in step and row not in seen:
                seen.add(row)
                row = step[row]
            if row not in seen:
                found[start] = row
        return found

    @functools.cached_property
    def conflicts(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for one, other in dict.fromkeys(tuple(sorted(p)) for p in self.pairs("conflicts_with")):
            found.setdefault(one, []).append(other)
            found.setdefault(other, []).append(one)
        return found

    @functools.cached_property
    def aliases(self) -> list[tuple[int, str, str]]:
        """Each card's row with each of its names, as typed and as looked for."""
        cards = ((row, note) for row, note in enumerate(self.corpus.notes) if note.is_card)
        named = ((row, a, _phrase(a)) for row, note in cards for a in (note.name, *note.aliases))
        return [entry for entry in named if entry[2]]

    @functools.cached_property
    def card_terms(self) -> frozenset[str]:
        return frozenset(term for _, alias, _ in self.aliases for term in terms(alias))

    def cards_in(self, text: str) -> list[int]:
        spelled = _spelling(text) if self.aliases else ""
        return list(dict.fromkeys(row for row, _, phrase in self.aliases if phrase in spelled))

    @functools.cached_property
    def mentions(self) -> list[tuple[int, int]]:
        """Pairs of a note and a card whose name or alias it holds."""
        corpus = self.corpus

        @functools.cache
        def spelled(row: int) -> str:
            return _spelling(corpus.text(row))

        found: dict[tuple[int, int], None] = {}
        for card, alias, phrase in self.aliases:
            lists = [corpus.postings(term)[0] for term in terms(re.sub("[-_]", " ", alias))]
            rows = functools.reduce(np.intersect1d, lists).tolist() if lists else []
            if len(phrase.split()) + len(lists) > 2:
                rows = [row for row in rows[:_VERIFIED_MENTIONS] if phrase in spelled(row)]
            notes = map(corpus.note_row, rows)
            found |= {(row, card): None for row in notes if row != card and row < len(corpus)}
        return list(found)

    @functools.cached_property
    def graph(self) -> dict[int, dict[int, float]]:
        """Undirected, with a weight for each neighbour."""
        kinds = ("link", "depends_on", "supersedes", "conflicts_with")
        edges = [(pair, MENTION) for pair in self.mentions]
        edges += [(pair, LINK) for kind in kinds for pair in self.pairs(kind)]
        found: dict[int, dict[int, float]] = {}
        for (one, other), weight in edges:
            found.setdefault(one, {})[other] = found.setdefault(other, {})[one] = weight
        return found

    @functools.cached_property
    def files(self) -> dict[str, list[tuple[int, str]]]:
        """By base name, the rows that name a file, and how they name it."""
        found: dict[str, list[tuple[int, str]]] = {}
        for row, entry in enumerate(self.corpus.indexed):
            for path in () if entry.outline else entry.note.files:  # its sections name their own
                found.setdefault(path.rpartition("/")[2], []).append((row, path))
        return found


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
