"""Add to the chosen notes what their reader needs: the passage that matched, and warnings."""

import re
from collections.abc import Mapping

from orrery.notes.links import link_key
from orrery.notes.staleness import Stale
from orrery.recall_core.relations import Relations
from orrery.recall_core.result import Hit
from orrery.recall_core.snapshot import Snapshot
from orrery.text.encoder import Vector
from orrery.text.lexicon import Term
from orrery.text.passages import EMBEDDED_CHARACTERS, sentences
from orrery.text.scripts import width

_SHORT_BODY = 300  # always shown from its start
_PASSAGE, _LEAST_PROSE = 160, 30
_LINK = re.compile(r"\[\[[^\]]*(?:\]\]|$)|\[[^\]]*\]\([^)]*\)?|https?://\S+")
_WARNING_LIMIT = 3


def _is_only_links(body: str, start: int) -> bool:
    """Such as a footer of related notes, whose names match well and say nothing."""
    paragraph = body[start : start + _PASSAGE].partition("\n\n")[0]
    rest, links = _LINK.subn("", paragraph)
    return bool(links) and width("".join(re.findall(r"\w", rest))) < _LEAST_PROSE


def _focus(body: str, starts: list[int], terms: list[Term]) -> int:
    """Of the passages at `starts`, the first with the most of the query's terms."""

    def held(start: int) -> float:
        passage = _LINK.sub("", body[start : start + _PASSAGE]).casefold()
        return sum(term.weight for term in terms if term.text in passage)

    return max((start for start in starts if not _is_only_links(body, start)), key=held, default=0)


def edge_warnings(relations: Relations, row: int) -> list[str]:
    corpus = relations.corpus
    found = []
    for target in corpus.notes[row].targets("depends_on"):
        other = corpus.resolve(target, row)
        if other is None:
            if link_key(target) in relations.forgotten:
                found.append(f"depends on {target}, which was forgotten")
        elif other in relations.successors:
            successor = corpus.notes[relations.successors[other]].name
            found.append(
                f"depends on {corpus.notes[other].name}, which was superseded by {successor}"
            )
    rivals = relations.conflicts.get(row, [])
    return found + [f"conflicts with {corpus.notes[other].name}" for other in rivals]


def add_details(
    snapshot: Snapshot, hits: list[Hit], vector: Vector | None, terms: list[Term]
) -> None:
    corpus = snapshot.corpus
    for hit in hits:
        hit.body = corpus.body(hit.row)
        if len(hit.body) > _SHORT_BODY:
            if vector is not None and hit.breakdown.embedded:
                starts = corpus.reader.best_starts(corpus.entries[hit.row].id, vector)
            else:
                starts = [start for start, _ in sentences(hit.body[:EMBEDDED_CHARACTERS])]
            hit.focus = _focus(hit.body, starts, terms)
        if (successor := snapshot.relations.successors.get(hit.row)) is not None:
            hit.superseded_by = corpus.notes[successor].name
        hit.warnings = edge_warnings(snapshot.relations, hit.row)[:_WARNING_LIMIT]


def add_stale_warnings(hits: list[Hit], stale: Mapping[str, list[Stale]]) -> None:
    for hit in hits:
        if items := stale.get(hit.note.path):
            hit.warnings = [f"may be stale: {items[0]}", *hit.warnings][:_WARNING_LIMIT]
