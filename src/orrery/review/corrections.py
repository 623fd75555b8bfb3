"""Which note a new fact corrects, if any."""

import re
from collections.abc import Collection

from orrery.recall_core.result import Hit
from orrery.recall_core.search import search
from orrery.recall_core.snapshot import Snapshot
from orrery.review.sentences import content_terms

_CHANGE = re.compile(
    r"\b(?:no longer|any ?more|instead of|(?:moved|switched|migrated|changed|renamed|upgraded) "
    r"(?:\w+ ){0,3}?(?:to|from|off)|replaced (?:\w+ ){0,3}?(?:by|with)|(?:is|are) now|we now"
    r"|we (?:stopped|dropped|retired))\b|, not \w"
    r"|不再|不用.{0,20}了|改[成为為用到]|[换換][成到]|[迁遷]移?到|搬到|[弃棄]用"
    r"|もう.{0,30}ない|に(?:変更|移行|移っ|変え|変わ)|ではなく|じゃなくて|やめ(?:た|ました)"
    r"|더 이상|이제.{0,30}(?:안 |않)|바[꿨뀌꾸]|변경|옮[겼기]|이전했|아니라",
    re.IGNORECASE,
)
_ADDITION = re.compile(r"(?i)\b(?:also|too|as well)\b|[还還也]要|도 ")
_NEIGHBOURS, _LEAST_SHARED = 3, 2
_SHORT_NOTE = 500  # a longer note has other facts, which would be retired with the wrong one
_COVERED_SHARE, _SAME_SUBJECT = 0.4, 0.62


def speaks_of_change(text: str) -> bool:
    return bool(_CHANGE.search(text)) and not _ADDITION.search(text)


def _shared(fact: str, text: str) -> set[str]:
    return set(content_terms(fact)).intersection(content_terms(text))


def may_correct(fact: str, hit: Hit) -> bool:
    """The fact says that something has changed, and the note is about that thing."""
    is_about_it = len(_shared(fact, f"{hit.note.description} {hit.body}")) >= _LEAST_SHARED
    return speaks_of_change(fact) and hit.breakdown.margin > 0 and is_about_it


def replaced_note(snapshot: Snapshot, fact: str, recalled: Collection[str]) -> Hit | None:
    """Among the notes at the paths `recalled`, a short one that `fact` leaves nothing of."""
    from orrery.review.likeness import compare  # its many patterns would slow a start

    closeness = snapshot.encoder.comparer() if snapshot.encoder else None
    for hit in search(snapshot, fact, _NEIGHBOURS):
        if hit.note.path not in recalled or hit.superseded_by or len(hit.body) > _SHORT_NOTE:
            continue
        likeness = compare(f"{hit.note.description}\n\n{hit.body}", f"{fact}\n\n{fact}", closeness)
        disagrees = likeness is not None and likeness.kind == "contradiction"
        covered = len(_shared(fact, hit.body)) / max(len(set(content_terms(hit.body))), 1)
        is_its_subject = covered >= _COVERED_SHARE or (
            closeness is not None and closeness(fact, hit.body) >= _SAME_SUBJECT
        )
        if is_its_subject and (disagrees or may_correct(fact, hit)):
            return hit
    return None
