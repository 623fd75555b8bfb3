"""Find the sessions that answer a question, and judge whether it happened at all."""

import dataclasses
import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orrery.sessions import evidence, matching
from orrery.sessions.excerpts import echoes, exchange
from orrery.sessions.handover import Handover, handover_of, latest_work
from orrery.sessions.matching import Word
from orrery.sessions.questions import Question
from orrery.sessions.reading import Reader
from orrery.sessions.records import Excerpt, Kind, Period
from orrery.text.encoder import Encoder
from orrery.text.sentences import sentence_spans
from orrery.text.terms import terms
from orrery.text.words import DECISION_WORDS

_ONLY_LATEST = ("note", "No session clearly matches what was named. This is only the latest work.")
_NAMING_CHARACTERS = 300
_SPARE_SESSIONS = 4  # of a period, so that asides can be passed over
_CANDIDATES = 5  # the sessions with the best pieces, which are then ranked by all their evidence
_MEANING_WEIGHT = 3.0
_UNMEASURED_HANDICAP, _CLOSE = 0.08, 0.55
# A report names everything that its subagent saw, and a bare path or command matches too easily.
_WORD_WEIGHTS = {Kind.SUBAGENT: 0.8, Kind.EDIT: 0.6, Kind.COMMAND: 0.6}


@dataclass(frozen=True)
class Search:
    reader: Reader
    encoder: Encoder | None
    cache: Path
    period: Period
    count: int
    branch: str = ""  # the one that "where were we?" is about
    own_session: str = ""  # the asker's; of it only what was said before `own_until` counts
    own_until: float = 0.0
    left_out: frozenset[int] = frozenset()  # sessions


@dataclass(frozen=True)
class _Piece:
    message: int
    session: int
    start: int
    stop: int
    words: float
    closeness: float | None


def _pieces(search: Search, text: str, words: list[Word]) -> list[_Piece]:
    store, encoder = search.reader.store, search.encoder
    scores = matching.by_words(store, words, search.period, search.left_out)
    closeness: dict[int, float] = {}
    if text and encoder and encoder.profile.identity == store.model:
        vector = encoder.encode(text)
        shortlist = [*scores, *matching.nearest(store, vector, search.period)]
        found = matching.cosines(store, vector, shortlist)
        closeness = {piece: encoder.closeness(cosine) for piece, cosine in found.items()}
    rows = store.db.rows(
        "SELECT pieces.number, kind, message, session, start, stop FROM pieces "
        "JOIN messages ON messages.number = message "
        "WHERE pieces.number IN (SELECT value FROM json_each(?)) "
        "AND (session IS NOT ? OR pieces.at < ?)",
        *(
            str([*scores, *closeness]),
            search.reader.number_of(search.own_session),
            search.own_until,
        ),
    )
    return [
        _Piece(
            message,
            session,
            start,
            stop,
            words=scores.get(piece, 0) * _WORD_WEIGHTS.get(kind, 1),
            closeness=closeness.get(piece),
        )
        for piece, kind, message, session, start, stop in rows
        if session not in search.left_out
    ]


def _from_best_sentence(text: str, piece: _Piece, words: list[Word]) -> str:
    """The message from the sentence on that has most of the question, since its end may be cut."""
    passage = text[piece.start : piece.stop]

    def weight(span: tuple[int, int]) -> float:
        own = set(terms(passage[span[0] : span[1]]))
        return sum(word.idf for word in words if own.issuperset(terms(word.text)))

    start = max(sentence_spans(passage), key=weight, default=(0, 0))[0]
    start = piece.start + (start if start > 150 else 0)
    return ("… " if start else "") + text[start:].lstrip()


def _best_of(pieces: list[_Piece]) -> _Piece:
    """One without a vector is taken to be nearly as close as its session's closest."""
    closest = max(pieces, key=lambda piece: piece.closeness or 0)
    guess = closest.closeness or 0
    if closest.words or guess >= _CLOSE:  # else a piece that has the words must not lose to it
        guess -= _UNMEASURED_HANDICAP
    return max(pieces, key=lambda piece: piece.words + _MEANING_WEIGHT * (piece.closeness or guess))


def _closeness_of(best: _Piece, own: list[_Piece]) -> float | None:
    """Guessed for a piece without a vector, unless all that was found of its session lacks one."""
    if best.closeness is not None:
        return best.closeness
    measured = [piece.closeness for piece in own if piece.closeness is not None]
    return max(measured) - _UNMEASURED_HANDICAP if measured else None


def _ranked(search: Search, question: Question, text: str, words: list[Word]) -> list[Excerpt]:
    pieces = _pieces(search, text, words)
    by_session: dict[int, list[_Piece]] = defaultdict(list)
    for piece in pieces:
        by_session[piece.session].append(piece)
    # A session with no piece on the shortlist is taken to be of middling closeness.
    usual = statistics.median([p.closeness for p in pieces if p.closeness is not None] or [0])

    def closest(own: list[_Piece]) -> float:
        return max(usual, *(piece.closeness or 0 for piece in own))

    def promise(own: list[_Piece]) -> float:
        return max(piece.words for piece in own) + _MEANING_WEIGHT * closest(own)

    count = max(search.count, _CANDIDATES)
    leading: list[list[_Piece]] = []
    for own in sorted(by_session.values(), key=promise, reverse=True):
        if len(leading) == count and promise(own) <= promise(leading[-1]):
            break
        asked_before = echoes(search.reader, own[0].session, question)
        if rest := [piece for piece in own if piece.message not in asked_before]:
            leading = sorted([*leading, rest], key=promise, reverse=True)[:count]

    weighed = []
    for own in leading:
        best = _best_of(own)
        [message] = search.reader.messages("number = ?", best.message)
        signs = evidence.gather(
            search.reader.store,
            best.session,
            question.text,
            words,
            message.text[best.start : best.stop],
            by_words=max(piece.words for piece in own),
            closest=closest(own),
            closeness=_closeness_of(best, own),
        )
        weighed.append((signs, best, message))
    weighed.sort(key=lambda one: evidence.rank(one[0]), reverse=True)

    found = []
    for signs, best, message in weighed[: search.count]:
        quoted = _from_best_sentence(message.text, best, words)
        lines = exchange(search.reader, best.session, message, quoted, question)
        session = search.reader.session(best.session)
        confident = not text or evidence.is_confident(signs)
        found.append(
            Excerpt(session, message, lines, evidence.rank(signs), confident, evidence=signs)
        )
    return found


def handovers(search: Search, branch: str = "") -> Iterator[Handover]:
    """Yield the handovers of the other sessions, newest first; with `branch`, of those on it."""
    reader, own = search.reader, search.reader.number_of(search.own_session)
    for session in reader.newest(search.period, branch, search.left_out):
        if session != own and (handover := handover_of(reader, session, search.period)):
            yield handover


def _latest_work(search: Search, branch: str = "") -> list[Excerpt]:
    handover = latest_work(handovers(search, branch))
    return [handover.excerpt(search.reader)] if handover else []


def _on_subject(search: Search, question: Question) -> list[Excerpt]:
    words = matching.weigh(search.reader.store, matching.words_of(question.subject, search.cache))
    return _ranked(search, question, question.text, words)


def _date_as_subject(search: Search, question: Question, found: list[Excerpt]) -> list[Excerpt]:
    """Add to what was `found` in a question's period what speaks of that date, from any time.

    "Why does the job fail on Sunday?" need not mean last Sunday's sessions.
    """
    date_words = question.date_words
    undated = dataclasses.replace(question, text=question.whole)
    anytime = _on_subject(dataclasses.replace(search, period=Period()), undated)
    if not found:
        return anytime
    sure = [one for one in found if one.confident]
    sure += [one for one in anytime if one.confident and date_words <= set(terms(one.message.text))]
    first_of_each: dict[str, Excerpt] = {}
    for excerpt in sure + found:
        first_of_each.setdefault(excerpt.session.id, excerpt)
    return list(first_of_each.values())[: search.count]


def _resumed(search: Search, question: Question, found: list[Excerpt]) -> list[Excerpt]:
    """Hand over the best of the sessions that were found, or else the branch's latest work."""
    subject = set(terms(question.subject))
    for excerpt in sorted(found, key=lambda excerpt: not excerpt.confident):
        session = search.reader.number_of(excerpt.session.id)
        if session and (handover := handover_of(search.reader, session, Period())):
            # One word is seldom enough for `confident`, but it is if the work itself is so named.
            named = terms(" ".join(text[:_NAMING_CHARACTERS] for _, text in handover.lines()))
            if excerpt.confident or subject.issubset(named):
                return [handover.excerpt(search.reader)]
    guesses = _latest_work(search, search.branch)
    return [dataclasses.replace(one, lines=[_ONLY_LATEST, *one.lines]) for one in guesses] or found


def search_sessions(search: Search, question: Question) -> list[Excerpt]:
    """Best first, each session once. A question with no subject gets the latest work."""
    if question.has_subject:
        found = _on_subject(search, question)
        if question.period == search.period:
            found = _date_as_subject(search, question, found)
        return _resumed(search, question, found) if question.is_resuming else found
    if question.is_resuming:
        return _latest_work(search, search.branch) or _latest_work(search)
    if question.is_about_decisions:
        words = matching.weigh(search.reader.store, dict.fromkeys(DECISION_WORDS, True))
        if found := _ranked(search, question, "", words):
            return found
    if search.period == Period():
        return _latest_work(search)
    latest = itertools.islice(handovers(search), search.count + _SPARE_SESSIONS)
    work_first = sorted(latest, key=lambda handover: handover.is_aside)
    return [handover.excerpt(search.reader) for handover in work_first[: search.count]]
