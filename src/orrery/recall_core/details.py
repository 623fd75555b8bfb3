"""Add to the chosen notes what their reader needs: the passage that matched, and warnings."""

import math
import re
from collections.abc import Mapping

import numpy as np

from orrery.index.corpus import Corpus
from orrery.notes.links import link_key
from orrery.notes.staleness import Stale
from orrery.recall_core.relations import Relations
from orrery.recall_core.result import Hit
from orrery.recall_core.snapshot import Snapshot
from orrery.text.encoder import Vector
from orrery.text.lexicon import Term
from orrery.text.scripts import width
from orrery.text.sentences import sentence_spans
from orrery.text.terms import unaccented

_SHORT_BODY = 300  # always shown from its start
_PASSAGE = 160
_LEAST_PROSE = 30
_LINK = re.compile(r"\[\[[^\]]*(?:\]\]|$)|\[[^\]]*\]\([^)]*\)?|https?://\S+")
_WARNING_LIMIT = 3


def _is_only_links(body: str, start: int) -> bool:
    """Tell whether a passage is a list of links, whose names match well and say nothing."""
    paragraph = body[start : start + _PASSAGE].partition("\n\n")[0]
    rest, links = _LINK.subn("", paragraph)
    return bool(links) and width("".join(re.findall(r"\w", rest))) < _LEAST_PROSE


def _focus(body: str, starts: list[int], terms: list[Term]) -> int:
    """Of the passages at `starts`, the first with the most of the query's terms."""

    def held(start: int) -> float:
        passage = unaccented(_LINK.sub("", body[start : start + _PASSAGE]).casefold())
        return sum(term.weight for term in terms if term.text in passage)

    return max((start for start in starts if not _is_only_links(body, start)), key=held, default=0)


def _best_section(corpus: Corpus, row: int, terms: list[Term]) -> int:
    """Choose the section to show of a long note that came up as a whole."""
    scores = np.zeros(corpus.size)
    for term in terms:
        holders, frequencies = corpus.postings(term.text)
        scores[holders] += term.weight * frequencies / math.log(2 + len(holders))
    own = corpus.sections_of[row]
    return own[int(scores[own].argmax())]


def edge_warnings(relations: Relations, row: int) -> list[str]:
    """Say what a note conflicts with, and which of the notes it depends on are gone."""
    corpus = relations.corpus
    found = []
    for target in corpus.notes[row].targets("depends_on"):
        other = corpus.resolve_edge(target, row)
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
    """Give each hit its body, the passage that matched best, and its warnings."""
    corpus = snapshot.corpus
    for hit in hits:
        row = hit.row
        if terms and corpus.indexed[row].outline and row in corpus.sections_of:
            row = _best_section(corpus, row, terms)
            hit.section = corpus.sections[row]
        hit.body = corpus.body(row)
        if len(hit.body) > _SHORT_BODY and (terms or vector is not None):
            if vector is not None and hit.breakdown.embedded:
                starts = corpus.reader.best_starts(corpus.indexed[row].id, vector)
            else:
                starts = [start for start, _ in sentence_spans(hit.body)]
            hit.focus = _focus(hit.body, starts, terms)
        if (successor := snapshot.relations.successors.get(hit.note_row)) is not None:
            hit.superseded_by = corpus.notes[successor].name
        if hit.note_row < len(corpus):
            hit.warnings = edge_warnings(snapshot.relations, hit.note_row)[:_WARNING_LIMIT]


def add_stale_warnings(hits: list[Hit], stale: Mapping[str, list[Stale]]) -> None:
    for hit in hits:
        items = stale.get(hit.note.path, [])
        if hit.section:
            items = [item for item in items if item.name in hit.body]
        if items:
            hit.warnings = [f"may be stale: {items[0]}", *hit.warnings][:_WARNING_LIMIT]
