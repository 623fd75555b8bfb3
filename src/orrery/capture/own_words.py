"""Stage what the user asked, in their own prompt, to have remembered. No model is called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from orrery.core.errors import OrreryError
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.ledger.records import Capture
from orrery.notes.revisions import Revisions
from orrery.recall_core.search import search
from orrery.recall_core.snapshot import Snapshot
from orrery.review.items import Fate, Item
from orrery.review.queue import Queue
from orrery.review.staging import Draft, slug, stage
from orrery.rules.forms import requested_rule
from orrery.text.negation import is_negative
from orrery.text.sentences import sentences
from orrery.text.terms import STOP_WORDS, terms

_SAME_TURN_OVERLAP = 0.5
_SAME_TURN_CLOSENESS = 0.55


@dataclass(frozen=True)
class Captured:
    """What became of one request."""

    decision: Capture
    item: Item | None = None
    was_just_saved: bool = False  # by the model, in the same turn


def _squeezed(text: str) -> str:
    return re.sub(r"\W+", "", text).casefold()


def _was_just_saved(snapshot: Snapshot, fact: str, saved: Sequence[str]) -> bool:
    """The model words a fact its own way, and perhaps in another language."""
    words = set(terms(fact))
    closeness = snapshot.encoder.comparer() if snapshot.encoder else None
    return any(
        len(words.intersection(terms(text))) >= _SAME_TURN_OVERLAP * max(len(words), 1)
        or (closeness is not None and closeness(fact, text[:400]) >= _SAME_TURN_CLOSENESS)
        for text in saved
    )


def already_known(scope: Scope, snapshot: Snapshot, fact: str) -> str:
    """Why `fact` need not be staged, if it need not. Only its very words count as known:
    a close note might be the one that the user is correcting."""
    wanted = _squeezed(fact)
    for item in Queue(scope.home).everything():
        undecided_or_refused = item.outcome in (Fate.WAITING, Fate.REJECTED)
        if item.project == scope.key and undecided_or_refused and wanted == _squeezed(item.body):
            return f"it was already {item.outcome or 'staged'} as {item.id}"
    for hit in search(snapshot, fact, 3):
        said = [sentence for line in hit.body.split("\n") for sentence in sentences(line)]
        if wanted in (_squeezed(hit.body), *map(_squeezed, said)) and not hit.superseded_by:
            return f"the note {hit.note.name} already says it"
    return ""


def _name(scope: Scope, corpus: Corpus, fact: str) -> str:
    typed = re.findall(r"\w+", re.sub("['’]", "", fact.lower()))
    words = [word for word in typed if word not in STOP_WORDS or is_negative(word)]
    name = slug(" ".join(word[:16] for word in words), 6) or "request"
    taken = {item.name for item in Queue(scope.home).waiting(scope.key)}
    names = (name, *(f"{name}-{number}" for number in range(2, 1_000)))
    return next(n for n in names if n not in taken and not corpus.named(n))


def capture(
    scope: Scope,
    snapshot: Snapshot,
    revisions: Revisions,
    facts: Sequence[str],
    saved: Sequence[str],
    session: str,
) -> list[Captured]:
    """Stage each fact that is new. `saved` holds the texts that the same turn wrote to memory."""
    results = []
    for fact in facts:
        rule = requested_rule(fact)
        # The model's own note can only remind, so an `ask` or a `deny` is staged even so.
        if not rule and _was_just_saved(snapshot, fact, saved):
            decision = Capture("skipped", "the turn already saved it")
            results.append(Captured(decision, was_just_saved=True))
            continue
        if why := already_known(scope, snapshot, fact):
            results.append(Captured(Capture("skipped", why)))
            continue
        name = _name(scope, snapshot.corpus, fact)
        draft = Draft(name, one_line(fact, 150), fact, "feedback", rule)
        try:
            item = stage(scope, snapshot.corpus, revisions, draft, session)
        except OrreryError as error:
            results.append(Captured(Capture("refused", str(error))))
        else:
            why = "the prompt asks for it to be remembered"
            results.append(Captured(Capture("staged", why, item.id, item.digest), item))
    return results
