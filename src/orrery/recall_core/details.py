"""Add to the chosen notes what their reader needs: the passage that matched, and warnings."""

from collections.abc import Iterable, Mapping

from orrery.notes.links import link_key
from orrery.notes.revisions import GONE
from orrery.notes.staleness import Stale, find_stale
from orrery.recall_core.memory import Memory
from orrery.recall_core.result import Hit
from orrery.text.encoder import Vector
from orrery.text.lexicon import Term
from orrery.text.passages import EMBEDDED_CHARACTERS, sentences

_SHORT_BODY = 300  # always shown from its start
_PASSAGE = 160
_WARNING_LIMIT = 3


def _focus(body: str, starts: list[int], terms: list[Term]) -> int:
    """Of the passages at `starts`, the first with the most of the query's terms."""

    def held(start: int) -> float:
        passage = body[start : start + _PASSAGE].casefold()
        return sum(term.weight for term in terms if term.text in passage)

    return max(starts, key=held, default=0)


def _was_forgotten(memory: Memory, target: str) -> bool:
    return any(
        link_key(target) in (link_key(last.name), link_key(last.path.rpartition("/")[2]))
        for shelf in memory.scope.shelves
        for last in memory.stores.revisions.latest(shelf.root)
        if last.revision == GONE
    )


def edge_warnings(memory: Memory, row: int) -> list[str]:
    notes, successors = memory.corpus.notes, memory.relations.successors
    found = []
    for target in notes[row].targets("depends_on"):
        other = memory.corpus.resolve(target, row)
        if other is None:
            if _was_forgotten(memory, target):
                found.append(f"depends on {target}, which was forgotten")
        elif other in successors:
            successor = notes[successors[other]].name
            found.append(f"depends on {notes[other].name}, which was superseded by {successor}")
    rivals = memory.relations.conflicts.get(row, [])
    return found + [f"conflicts with {notes[other].name}" for other in rivals]


def stale_notes(memory: Memory, rows: Iterable[int]) -> Mapping[str, list[Stale]]:
    """By path. A note on the user shelf is not about this project, so it is never stale here."""
    corpus = memory.corpus
    own = (row for row in rows if corpus.shelves[row].kind != "user")
    texts = ((corpus.notes[row].path, corpus.text(row)) for row in own)
    return find_stale(memory.scope.project.worktree, texts)


def add_details(memory: Memory, hits: list[Hit], vector: Vector | None, terms: list[Term]) -> None:
    if not hits:
        return
    corpus, known = memory.corpus, memory.known_stale
    stale = known(memory) if known else stale_notes(memory, [hit.row for hit in hits])
    for hit in hits:
        hit.body = corpus.body(hit.row)
        if len(hit.body) > _SHORT_BODY:
            if vector is not None and hit.breakdown.embedded:
                starts = corpus.store.best_starts(corpus.entries[hit.row].id, vector)
            else:
                starts = [start for start, _ in sentences(hit.body[:EMBEDDED_CHARACTERS])]
            hit.focus = _focus(hit.body, starts, terms)
        if (successor := memory.relations.successors.get(hit.row)) is not None:
            hit.superseded_by = corpus.notes[successor].name
        outdated = [f"may be stale: {item}" for item in stale.get(hit.note.path, [])[:1]]
        hit.warnings = [*outdated, *edge_warnings(memory, hit.row)][:_WARNING_LIMIT]
