"""Which note a new fact corrects, if any."""

import itertools
import re
from collections.abc import Collection

from orrery.recall_core.result import Hit
from orrery.recall_core.search import search
from orrery.recall_core.snapshot import Snapshot
from orrery.review.sentences import content_terms, is_negative, sentences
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

_SECOND_FACT = re.compile(r"(?i)\b(?:and|while|whereas)\b|[;；]|[并並]且|そして|그리고")
_OPENING = re.compile(
    r"(?i)^(?:.{0,16}?[,，、] *+(?!not\b))?(?:我[们們]|[现現]在|今は|이제 |우리는? )*"
)
_SAID_OF_US = re.compile(r"(?i)(?:actually )?(?:we|i|use)\b")
_AFTER_OLD_VALUE = re.compile("ではなく|じゃなくて|아니라")
_WHEREABOUTS = re.compile(
    r"(?i)\b(?:(?:deploy|host|stor|mov|migrat)(?:e|es|s|ed)?|served|lives?|runs?"
    r"|(?:is|are) (?:on|at|in))\b"
    r"|部署|托管|[迁遷]移?到|搬到|デプロイ|ホスト|に移|배포|호스팅|옮[겼기]|이전했"
)


def speaks_of_change(text: str) -> bool:
    return bool(_CHANGE.search(text)) and not _ADDITION.search(text)


def _shared(fact: str, text: str) -> set[str]:
    return _subject_terms(fact) & _subject_terms(text)


def _terms_in_order(text: str) -> list[str]:
    return [term for term in content_terms(text) if term not in _CHANGE_TERMS]


def _subject_terms(text: str) -> set[str]:
    return set(_terms_in_order(text))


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
    if len(statements) != 1:
        return False
    return len(statements[0]) <= _LONGEST_FACT and not _SECOND_FACT.search(statements[0])


def _has_other_subject(fact: str, note: str) -> bool:
    """A change to the staging database is none to the production database."""
    known = _subject_terms(note)
    # What comes before an early comma may be a "no," or the start of the statement.
    for statement in (fact, _OPENING.sub("", fact)):
        pattern = "".join("k" if term in known else "n" for term in _terms_in_order(statement))
        # "We use …" begins with what is new. A second new thing means that another was named.
        is_same = (
            not re.search("nk+n", pattern) if _SAID_OF_US.match(statement) else pattern[:1] == "k"
        )
        if is_same and "k" in pattern:
            return False
    return True


def _is_same_matter(fact: str, body: str) -> bool:
    """Where a service has moved to says nothing of who owns it, or of what it must never do."""
    if is_negative(body):
        return False
    if _AFTER_OLD_VALUE.search(fact):
        return True
    known, change = _subject_terms(body), _CHANGE.search(fact)
    opening = _terms_in_order(fact[: change.start()] if change else fact)
    subject = set(itertools.takewhile(known.__contains__, opening))
    shared = _shared(fact, body)
    is_just_a_value = len(known - shared) <= (2 if is_mostly_cjk(body) else 1)
    has_moved = bool(_WHEREABOUTS.search(fact) and _WHEREABOUTS.search(body))
    return bool(shared - subject) or is_just_a_value or has_moved


def replaced_note(snapshot: Snapshot, fact: str, recalled: Collection[str]) -> Hit | None:
    """Among the notes at the paths `recalled`, one that `fact` leaves nothing of.

    In doubt there is none: review can still say that the two may contradict.
    """
    from orrery.review.likeness import compare  # its many patterns would slow a start

    closeness = snapshot.encoder.comparer() if snapshot.encoder else None
    for hit in search(snapshot, fact, _NEIGHBOURS):
        if hit.note.path not in recalled or hit.superseded_by or hit.note.is_enforced:
            continue
        text = f"{hit.note.description}\n\n{hit.body}"
        if hit.section or not _has_one_fact(hit.body) or _has_other_subject(fact, text):
            continue
        likeness = compare(text, f"{fact}\n\n{fact}", closeness)
        if likeness and likeness.kind == "contradiction":
            return hit
        if may_correct(fact, hit) and _is_same_matter(fact, _REASONS.sub("", hit.body)):
            return hit
    return None
