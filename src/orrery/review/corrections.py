"""Which note a new fact corrects, if any."""

import re
from collections.abc import Collection

from orrery.recall_core.result import Hit
from orrery.recall_core.search import search
from orrery.recall_core.snapshot import Snapshot
from orrery.review.sentences import content_terms, sentences
from orrery.text.scripts import is_mostly_cjk

_CHANGE = re.compile(
    r"\b(?:no longer|any ?more|instead of|(?:moved|switched|migrated|changed|renamed|upgraded) "
    r"(?:\w+ ){0,3}?(?:to|from|off)|replaced (?:\w+ ){0,3}?(?:by|with)|(?:is|are) now|we now"
    r"|now(?=[.!]?$)"
    r"|we (?:stopped|dropped|retired))\b|, not \w"
    r"|不再|不用.{0,20}了|改[成为為用到]|[换換][成到]|[迁遷]移?到|搬到|[弃棄]用"
    r"|もう.{0,30}ない|に(?:変更|移行|移っ|変え|変わ)|ではなく|じゃなくて|やめ(?:た|ました)"
    r"|더 이상|이제|바[꿨뀌꾸]|변경|옮[겼기]|이전했|아니라",
    re.IGNORECASE,
)
_ADDITION = re.compile(r"(?i)\b(?:also|too|as well)\b|[还還也]要|도 ")
_NEIGHBOURS, _LEAST_SHARED = 3, 2
_LONGEST_FACT = 250
_COVERED_SHARE, _NAMED_SHARE_IN_CJK = 0.4, 0.5
_LEEWAY = 1.5  # a correction names what is new, which the note cannot match
_CHANGE_TERMS = frozenset(content_terms("moved switched changed use anymore instead actually"))
_REASONS = re.compile(r"(?m)^(?:\*\*)?(?:Why|How to apply)\b.*(?:\n.+)*|^>.*")


def speaks_of_change(text: str) -> bool:
    return bool(_CHANGE.search(text)) and not _ADDITION.search(text)


def _shared(fact: str, text: str) -> set[str]:
    return _subject_terms(fact) & _subject_terms(text)


def _subject_terms(text: str) -> set[str]:
    return set(content_terms(text)) - _CHANGE_TERMS


def may_correct(fact: str, hit: Hit) -> bool:
    """The fact says that something has changed, and the note is about that thing."""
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


def _has_one_fact(body: str) -> bool:
    """Another fact would be retired together with the wrong one."""
    statements = sentences(_REASONS.sub("", body))
    return len(statements) == 1 and len(statements[0]) <= _LONGEST_FACT


def replaced_note(snapshot: Snapshot, fact: str, recalled: Collection[str]) -> Hit | None:
    """Among the notes at the paths `recalled`, one that `fact` leaves nothing of."""
    from orrery.review.likeness import compare  # its many patterns would slow a start

    closeness = snapshot.encoder.comparer() if snapshot.encoder else None
    for hit in search(snapshot, fact, _NEIGHBOURS):
        is_one_fact = not hit.section and _has_one_fact(hit.body)
        if hit.note.path in recalled and not hit.superseded_by and is_one_fact:
            likeness = compare(
                f"{hit.note.description}\n\n{hit.body}", f"{fact}\n\n{fact}", closeness
            )
            if (likeness and likeness.kind == "contradiction") or may_correct(fact, hit):
                return hit
    return None
