"""Stage what the user asked, in their own prompt, to have remembered. No model is called."""

import re
from collections.abc import Sequence

from orrery.errors import OrreryError
from orrery.ledger.records import Capture
from orrery.plain import one_line
from orrery.recall_core.memory import Memory
from orrery.recall_core.search import search
from orrery.review.items import Item
from orrery.review.queue import Queue
from orrery.review.staging import Draft, slug, stage
from orrery.text.terms import STOP_WORDS, terms

JUST_SAVED = "the turn already saved it"
_SAME_TURN_OVERLAP, _SAME_TURN_CLOSENESS = 0.5, 0.55


def _squeezed(text: str) -> str:
    return re.sub(r"\W+", "", text).casefold()


def _was_just_saved(memory: Memory, fact: str, saved: Sequence[str]) -> bool:
    """The model words a fact its own way, and perhaps in another language."""
    words = set(terms(fact))
    closeness = memory.encoder.comparer() if memory.encoder else None
    return any(
        len(words.intersection(terms(text))) >= _SAME_TURN_OVERLAP * max(len(words), 1)
        or (closeness is not None and closeness(fact, text[:400]) >= _SAME_TURN_CLOSENESS)
        for text in saved
    )


def already_known(memory: Memory, fact: str) -> str:
    """Why `fact` need not be staged, if it need not. Only its very words count as known:
    a close note might be the one that the user is correcting."""
    wanted = _squeezed(fact)
    for item in Queue(memory.scope.home).everything():
        undecided_or_refused = item.outcome in ("", "rejected")
        if (
            item.project == memory.scope.key
            and undecided_or_refused
            and wanted == _squeezed(item.body)
        ):
            return f"it was already {item.outcome or 'staged'} as {item.id}"
    for hit in search(memory, fact, 3):
        sentences = re.split(r"(?<=[.!?。！？])\s*|\n", hit.body)
        if wanted in (_squeezed(hit.body), *map(_squeezed, sentences)) and not hit.superseded_by:
            return f"the note {hit.note.name} already says it"
    return ""


def _name(memory: Memory, fact: str) -> str:
    telling = STOP_WORDS - {"no", "not", "don"}
    words = [
        word for word in re.findall(r"\w+", fact.lower().replace("'", "")) if word not in telling
    ]
    name = slug(" ".join(word[:16] for word in words), 6) or "request"
    taken = {item.name for item in Queue(memory.scope.home).waiting(memory.scope.key)}
    names = (name, *(f"{name}-{number}" for number in range(2, 1_000)))
    return next(n for n in names if n not in taken and not memory.corpus.named(n))


def capture(
    memory: Memory, facts: Sequence[str], saved: Sequence[str], session: str
) -> list[tuple[Capture, Item | None]]:
    """`saved` holds the texts that the same turn wrote to memory."""
    results: list[tuple[Capture, Item | None]] = []
    for fact in facts:
        why = JUST_SAVED if _was_just_saved(memory, fact, saved) else ""
        if why := why or already_known(memory, fact):
            results.append((Capture("skipped", why), None))
            continue
        draft = Draft(_name(memory, fact), one_line(fact, 150), fact, "feedback")
        try:
            item = stage(memory, draft, session)
        except OrreryError as error:
            results.append((Capture("refused", str(error)), None))
        else:
            why = "the prompt asks for it to be remembered"
            results.append((Capture("staged", why, item.id, item.digest), item))
    return results
