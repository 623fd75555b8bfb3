"""Match a question against the pieces of past sessions, by words and by meaning."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from orrery.index.reader import pack
from orrery.sessions.pieces import searchable
from orrery.sessions.questions import plain_words
from orrery.sessions.records import Period
from orrery.sessions.store import SessionStore, signs
from orrery.text.encoder import Vector
from orrery.text.lexicon import Lexicon
from orrery.text.scripts import CJK
from orrery.text.terms import idf
from orrery.text.words import EVERYDAY_WORDS

_BY_WORDS, _BY_MEANING = 100, 150  # pieces on each shortlist
_MOST_WORDS = 24
_POSTINGS = 6_000  # the commonest words beyond this add little but time


@dataclass(frozen=True)
class Word:
    text: str
    pieces: int  # how many hold it, counted up to a limit
    idf: float
    is_whole: bool  # a word that tells: no everyday one, nor two CJK characters that merely meet

    @property
    def phrase(self) -> str:
        """In FTS5's syntax, where quotes make any text a literal."""
        return _phrase(self.text)


def _phrase(text: str) -> str:
    return '"' + searchable(text).replace('"', " ") + '"'


def _count(store: SessionStore, text: str) -> int:
    sql = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
    return int(store.db.value(sql, _phrase(text), _POSTINGS))


def _total(store: SessionStore) -> int:
    return int(store.db.value("SELECT max(number) FROM pieces") or 0)


def weight_of_unknown(store: SessionStore) -> float:
    """The idf of a word that no session has."""
    return idf(0, _total(store))


def weigh(store: SessionStore, texts: dict[str, bool]) -> list[Word]:
    """Rarest first. `texts` says of each whether it is a whole word."""
    total = _total(store)
    words = []
    for text, is_whole in list(texts.items())[:_MOST_WORDS]:
        count = _count(store, text)
        words.append(Word(text, count, idf(count, total), is_whole))
    return sorted(words, key=lambda word: word.pieces)


def words_of(subject: str, cache: Path) -> dict[str, bool]:
    words = {word: word not in EVERYDAY_WORDS for word in plain_words(subject)}
    if CJK.search(subject):
        terms, _ = Lexicon(cache, lambda _: 0, ()).weigh(subject)
        for term in sorted(terms, key=lambda term: not term.word):
            if len(term.text) > 1 and CJK.match(term.text):
                words[term.text] = bool(term.word)
    return words


def by_words(
    store: SessionStore, words: list[Word], period: Period, left_out: frozenset[int]
) -> dict[int, float]:
    """For the best pieces, BM25 as a share of what a piece with every word would get."""
    present = [word for word in words if word.pieces]
    if not present:
        return {}
    affordable = np.cumsum([word.pieces for word in present]) <= _POSTINGS
    query = " OR ".join(word.phrase for word in present[: affordable.sum()])
    sql = "SELECT rowid, -bm25(words) AS score FROM words WHERE words MATCH ?1"
    values: tuple[object, ...] = (query, _BY_WORDS)
    if period != Period():
        sql += " AND (SELECT at >= ?3 AND at < ?4 FROM pieces WHERE number = words.rowid)"
        values += (period.since, period.until)
    if left_out:  # or a nightly job's many copies would fill the shortlist
        sql += (
            " AND (SELECT session FROM pieces JOIN messages ON messages.number = message "
            "WHERE pieces.number = words.rowid) "
            f"NOT IN (SELECT value FROM json_each(?{len(values) + 1}))"
        )
        values += (str(list(left_out)),)
    total = sum(word.idf for word in words)
    rows = store.db.rows(f"{sql} ORDER BY score DESC LIMIT ?2", *values)
    return {piece: score / total for piece, score in rows}


def nearest(store: SessionStore, vector: Vector, period: Period) -> list[int]:
    sql = "SELECT rowid FROM neighbours WHERE signs MATCH vec_bit(?) AND k = ?"
    values: tuple[object, ...] = (signs(vector), _BY_MEANING)
    if period != Period():
        sql += " AND at >= ? AND at < ?"
        values += (period.since, period.until)
    return [piece for (piece,) in store.db.rows(sql, *values)]


def cosines(store: SessionStore, vector: Vector, pieces: list[int]) -> dict[int, float]:
    sql = (
        "SELECT piece, 1 - vec_distance_cosine(vec_int8(vector), vec_int8(?)) FROM vectors "
        "WHERE piece IN (SELECT value FROM json_each(?))"
    )
    return dict(store.db.rows(sql, pack(vector), str(pieces)))


def pieces_in(store: SessionStore, session: int) -> int:
    sql = "SELECT count(*) FROM pieces JOIN messages ON messages.number = message WHERE session = ?"
    return int(store.db.value(sql, session))


def held_by(store: SessionStore, session: int, words: list[Word]) -> set[Word]:
    """The words that were said anywhere in a session."""
    own = "FROM pieces JOIN messages ON messages.number = message WHERE session = ?1"
    [bounds] = store.db.rows(f"SELECT min(pieces.number), max(pieces.number) {own}", session)
    sql = (
        "SELECT 1 FROM words WHERE words MATCH ?2 AND rowid BETWEEN ?3 AND ?4 "
        f"AND EXISTS (SELECT 1 {own} AND pieces.number = words.rowid) LIMIT 1"
    )
    present = (word for word in words if word.pieces)
    return {word for word in present if store.db.value(sql, session, word.phrase, *bounds)}
