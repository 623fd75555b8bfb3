"""Describe a recall for the ledger's trace of a turn."""

import dataclasses

from orrery.core.settings import Settings
from orrery.formatter.block import Block, place
from orrery.formatter.reason import reason
from orrery.ledger.records import Trace, TracedNote, TracedSession, TracedTerm
from orrery.recall_core.result import Hit, Obstacle, Recall
from orrery.recall_core.snapshot import Snapshot
from orrery.text.lexicon import Term
from orrery.text.secrets import redact
from orrery.text.terms import extra_terms, terms

_PROMPT_CHARACTERS = 4_000


def traced_notes(settings: Settings, recall: Recall) -> list[TracedNote]:
    def traced(hit: Hit, outcome: str) -> TracedNote:
        why = hit.breakdown
        return TracedNote(
            hit.note.name,
            hit.note.path,
            confidence=round(why.confidence, 4),
            closeness=round(why.closeness, 4),
            keyword=round(why.keyword, 4),
            mass=round(why.mass, 4),
            outcome=outcome,
            reason=reason(why, settings),
            via=hit.via,
            section=place(hit),
        )

    shown = [traced(hit, slot) for slot, hits in recall.slots().items() for hit in hits]
    shown += [traced(hit, Obstacle.LEAD) for hit in recall.leads]
    return shown + [traced(hit, outcome) for hit, outcome in recall.misses]


def filled(trace: Trace, snapshot: Snapshot, block: Block) -> Trace:
    """`trace` with the recall behind `block`. No secret stays in it, whole or as a term."""
    recall, prompt = block.recall, redact(trace.prompt[: 5 * _PROMPT_CHARACTERS])
    query = redact(recall.query)
    # A query is cut from its prompt, and a piece of a secret is no longer recognised.
    if prompt != trace.prompt[: 5 * _PROMPT_CHARACTERS] and query not in prompt:
        query = "\n".join(line for line in query.splitlines() if line in prompt)
    safe = {*terms(query), *extra_terms(query)}

    def traced(term: Term) -> TracedTerm:
        is_its_stem = term.word in query.casefold() and terms(term.word) == [term.text]
        count = snapshot.corpus.note_count(term.text)
        return TracedTerm(term.text, term.weight, count, term.word if is_its_stem else "")

    return dataclasses.replace(
        trace,
        prompt=prompt[:_PROMPT_CHARACTERS],
        query=query,
        retrieval_version=snapshot.retrieval_version,
        terms=[traced(term) for term in recall.terms if term.text in safe],
        dropped=[word for word in recall.dropped if word in query],
        notes=traced_notes(snapshot.settings, recall),
        past=[
            TracedSession(said.session.id, redact(said.session.title), said.message.at)
            for said in recall.past
        ],
        block=redact(block.text),
        timings_ms={
            step: round(ms, 2) for step, ms in (trace.timings_ms | recall.timings_ms).items()
        },
    )
