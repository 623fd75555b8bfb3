"""What speaks for a session as the answer to a question: its rank, and whether to trust it."""

import math
import re

from orrery.sessions import matching
from orrery.sessions.matching import Word
from orrery.sessions.records import Evidence
from orrery.sessions.store import SessionStore
from orrery.text.scripts import CJK, is_mostly_cjk
from orrery.text.terms import terms

# From `scripts/bench fit_sessions`. The keys are fields of Evidence.
RANK = {"words": 1.0, "closest": 1.67, "coverage": 0.36, "length": -0.08}
CONFIDENCE = {"closeness": 13.77, "coverage": 3.26, "missing": -1.04, "lacks_name": -2.66}
BAR = 8.88
BAR_BY_WORDS = 0.55

# A word with a capital that does not begin a sentence. A name cannot be put in other words.
_NAME = re.compile(r"(?<![.?!] )(?<=[^\w.-])[\w.-]*[A-Z]\w*(?:[-.]\w+)*", re.ASCII)


def _telling(words: list[Word], question: str, passage: str) -> list[Word]:
    """Of a question's words, those that the passage could have in its own language."""
    if is_mostly_cjk(question) and not CJK.search(passage):
        words = [word for word in words if not CJK.match(word.text)]
    elif is_mostly_cjk(passage) and not CJK.search(question):
        words = [word for word in words if word.pieces]
    return [word for word in words if word.is_whole]


def gather(
    store: SessionStore,
    session: int,
    question: str,
    words: list[Word],
    passage: str,
    *,
    by_words: float,
    closest: float,
    closeness: float | None,
) -> Evidence:
    """Measure a session and its best passage against a question and its `words`, rarest first."""
    words = _telling(words, question, passage)
    held = matching.held_by(store, session, words)
    in_passage = set(terms(passage))
    near = [word for word in words if in_passage.issuperset(terms(word.text))]
    names = {name.lower() for name in _NAME.findall(question)}
    whole = sum(word.idf for word in words)
    missing = max((word.idf for word in words if word not in held), default=0.0)
    has_rarest = bool(words) and words[0] in held
    return Evidence(
        words=by_words,
        closest=closest,
        length=math.log(matching.pieces_in(store, session) or 1),
        coverage=sum(word.idf for word in held) / whole if words else 1.0,
        closeness=closeness,
        missing=missing / matching.weight_of_unknown(store),
        lacks_name=any(word.text in names and word not in near for word in words),
        quoted=sum(word.idf for word in near if word in held) / whole if has_rarest else 0.0,
    )


def _weighted(evidence: Evidence, weights: dict[str, float]) -> float:
    return float(sum(weight * getattr(evidence, name) for name, weight in weights.items()))


def rank(evidence: Evidence) -> float:
    """In a search without vectors, the keyword score alone does best."""
    return _weighted(evidence, RANK) if evidence.closest else evidence.words


def is_confident(evidence: Evidence) -> bool:
    """A question about what never happened is close to many sessions, but has a word of its own."""
    if evidence.closeness is None:
        return evidence.quoted >= BAR_BY_WORDS
    return _weighted(evidence, CONFIDENCE) > BAR
