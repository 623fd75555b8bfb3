"""Whether a new fact may correct a note. That is only ever a hint: the user decides."""

import re

from orrery.core.patterns import lazy_pattern
from orrery.recall_core.result import Hit
from orrery.text.negation import content_terms
from orrery.text.scripts import is_mostly_cjk

_CHANGE = lazy_pattern(
    r"\b(?:no longer|any ?more|instead of|(?:moved|switched|migrated|changed|renamed|upgraded) "
    r"(?:\w+ ){0,3}?(?:to|from|off)|replaced (?:\w+ ){0,3}?(?:by|with)|(?:is|are) now|we now"
    r"|now(?=[.!]?$)"
    r"|we (?:stopped|dropped|retired))\b|, not \w"
    r"|不再|不用.{0,20}了|改[成为為用到]|[换換][成到]|[迁遷]移?到|搬到|[弃棄]用"
    r"|もう.{0,30}ない|に(?:変更|移行|移っ|変え|変わ)|ではなく|じゃなくて|やめ(?:た|ました)"
    r"|더 이상|이제|바[꿨뀌꾸]|변경|옮[겼기]|이전했|아니라",
    re.IGNORECASE,
)
_ADDITION = lazy_pattern(r"(?i)\b(?:also|too|as well)\b|[还還也]要|도 ")
_LEAST_SHARED = 2
_COVERED_SHARE = 0.4
_NAMED_SHARE_IN_CJK = 0.5
_LEEWAY = 1.5  # a correction names what is new, which the note cannot match
_CHANGE_TERMS = frozenset(content_terms("moved switched changed use anymore instead actually"))


def speaks_of_change(text: str) -> bool:
    """Tell whether a text says that something has changed, and not that something is added."""
    return bool(_CHANGE.search(text)) and not _ADDITION.search(text)


def _shared(fact: str, text: str) -> set[str]:
    return _subject_terms(fact) & _subject_terms(text)


def _subject_terms(text: str) -> set[str]:
    return set(content_terms(text)) - _CHANGE_TERMS


def may_correct(fact: str, hit: Hit) -> bool:
    """Tell whether the fact says that something has changed, and the note is about that thing."""
    change = _CHANGE.search(fact)
    if not (change and speaks_of_change(fact) and hit.breakdown.margin > -_LEEWAY):
        return False
    text = f"{hit.note.description} {hit.body}"
    subject = fact[: change.start()] or fact
    named = len(_shared(subject, text)) / max(len(_subject_terms(subject)), 1)
    covered = len(_shared(fact, hit.body)) / max(len(_subject_terms(hit.body)), 1)
    least_named = _NAMED_SHARE_IN_CJK if is_mostly_cjk(subject) else 1
    is_its_subject = named >= least_named or covered >= _COVERED_SHARE
    return is_its_subject and len(_shared(fact, text)) >= _LEAST_SHARED
