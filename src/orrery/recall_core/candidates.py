"""Measure a text against the notes: by its words, its meaning and its single tokens."""

import functools
import math
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from orrery.index.corpus import Corpus, Rows
from orrery.index.reader import Centres, highest, unpack
from orrery.notes.note import headline
from orrery.recall_core.snapshot import Snapshot
from orrery.rules.book import Match
from orrery.rules.spellings import Invocation
from orrery.text.encoder import Embedding, Encoder, Vector, unit
from orrery.text.lexicon import Term
from orrery.text.scripts import CJK, is_mostly_cjk, width
from orrery.text.terms import idf
from orrery.text.terms import terms as terms_of

Numbers = NDArray[np.float64]

SHORTLIST = 10  # from each channel
_SAMPLE = 12  # further notes, measured only to learn how much any note resembles the query
_FEW_WORDS = 2
_SHELF_SCALE = 100
_USUAL_TERMS = 12
_CJK_SCALE = 0.55  # bigrams overlap, so each says less than a Latin word
_TOKEN_FLOOR = 0.25
_TOKEN_LIMIT = 32

_encoding = ThreadPoolExecutor(4, "encode")


@dataclass
class Keywords:
    terms: list[Term]
    dropped: list[str]
    bm25: Numbers  # for every row
    total_idf: float
    scale: float  # brings BM25 to the same range on any shelf, for any length of query
    sole: int | None  # for a query that is just a name or two, the only row that has them

    def share(self, row: int) -> float:
        return min(float(self.bm25[row]) / self.total_idf, 1.0) if self.total_idf else 0.0


@dataclass
class Measures:
    """Arrays have one element for each of `rows`. Closeness is not clipped here."""

    keywords: Keywords
    embedding: Embedding | None
    rows: Rows
    embedded: NDArray[np.bool_]
    cued: NDArray[np.bool_]
    cross: NDArray[np.bool_]
    best: Numbers  # of a note's keys
    centre: Numbers  # the mean of its keys
    passage: Numbers
    opening: Numbers
    tokens: Numbers
    sampled: NDArray[np.bool_]  # not picked by any channel
    triggers: dict[int, Match]  # by row: rules about an act that the query names
    on_subject: set[int]  # those of them whose name or description shares a word with the query
    by_act_alone: set[int]  # those that share nothing with it but the act
    question: bool
    word_count: float
    timings_ms: dict[str, float]

    def among(self, rows: Collection[int]) -> NDArray[np.bool_]:
        return np.array([row in rows for row in self.rows.tolist()], bool)

    @property
    def asked_for(self) -> NDArray[np.bool_]:
        """Tell which candidates are rules about an act to come. A question only speaks of one."""
        return self.among(() if self.question else self.triggers)

    @functools.cached_property
    def words(self) -> Numbers:
        return np.log1p(self.keywords.bm25[self.rows] * self.keywords.scale)


def _sole_holder(corpus: Corpus, text: str, terms: list[Term]) -> int | None:
    """Find the only row that has a query of one or two rare names, if there is such a row. One
    Latin word is too often an everyday one; a CJK word is taken at its word."""
    if is_mostly_cjk(text) and any(term.word for term in terms):
        terms = [term for term in terms if term.word]
        if len({term.word for term in terms}) > _FEW_WORDS:
            return None
    elif is_mostly_cjk(text) and len(terms) == 1:
        if len(terms[0].text) < 2:  # two characters are a word, even one that jieba lacks
            return None
    elif len(text.split()) > 1 or len(terms) < 2:
        return None
    rows = functools.reduce(np.intersect1d, (corpus.postings(term.text)[0] for term in terms))
    return int(rows[0]) if len(rows) == 1 else None


def _rules_asked_for(corpus: Corpus, text: str, bm25: Numbers) -> dict[int, Match]:
    """The rules about what a request such as "commit and open a PR" will lead to."""
    if not corpus.rules.rules:
        return {}
    from orrery.rules.mentions import acts_in, commands_in  # their patterns would slow a start

    commands = [*acts_in(text), *(mention.with_flags for mention in commands_in(text))]
    invocations = [Invocation(words[0], tuple(words[1:])) for words in map(str.split, commands)]
    matches = sorted(corpus.rules.about(invocations), key=lambda match: -bm25[match.rule.row])
    return {match.rule.row: match for match in matches[:SHORTLIST]}


def _on_subject(corpus: Corpus, rules: Collection[int], asked: list[Term]) -> set[int]:
    """Return the rules whose name or description has one of the query's terms."""
    wanted, found = {term.text for term in asked}, set()
    for row in rules:
        note = corpus.notes[row]
        subject = note.description or headline(corpus.body(row))
        if not wanted.isdisjoint(terms_of(f"{note.name.replace('_', ' ')} {subject}")):
            found.add(row)
    return found


def _by_act_alone(corpus: Corpus, rules: set[int], text: str) -> set[int]:
    """Return the rules that have none of the words that `text` has besides its acts."""
    if not rules:
        return rules
    from orrery.rules.mentions import without_acts

    others = (corpus.postings(term)[0] for term in set(terms_of(without_acts(text))))
    return rules.difference(*(rows.tolist() for rows in others))


def match_keywords(snapshot: Snapshot, text: str) -> Keywords:
    """Score every row against the terms of `text`, by BM25."""
    corpus = snapshot.corpus
    terms, dropped = snapshot.lexicon.weigh(text)
    bm25, total_idf, total_weight = np.zeros(corpus.size), 0.0, 0.0
    for term in terms:
        rows, frequencies = corpus.postings(term.text)
        weight = term.weight * (_CJK_SCALE if CJK.match(term.text[-1]) else 1)
        worth = weight * idf(len(rows), corpus.size)
        if len(rows):
            bm25[rows] += worth * frequencies
        total_idf, total_weight = total_idf + worth, total_weight + weight
    scale = 1 / math.log(corpus.size + _SHELF_SCALE) / max(total_weight / _USUAL_TERMS, 1)
    sole = _sole_holder(corpus, text, terms)
    return Keywords(terms, dropped, bm25, total_idf, scale, sole)


def _token_match(tokens: Vector, means: list[bytes]) -> Numbers:
    """How well the query's single tokens are met by any passage, for each note."""
    dimensions = tokens.shape[1]
    passages = unpack(b"".join(means), dimensions)
    starts = np.cumsum([0, *(len(data) // dimensions for data in means[:-1])])
    lengths = np.sqrt(np.einsum("ij,ij->i", passages, passages))
    cosines = unit(tokens) @ passages.T / np.maximum(lengths, 1)
    match = np.maximum(np.maximum.reduceat(cosines, starts, axis=1) - _TOKEN_FLOOR, 0) ** 2
    if len(match) > _TOKEN_LIMIT:
        match = np.sort(match, axis=0)[-_TOKEN_LIMIT:]
    found: Numbers = np.log1p(match.sum(axis=0), dtype=np.float64)
    return found


def _add_meaning(found: Measures, corpus: Corpus, encoder: Encoder, centres: Centres) -> None:
    assert found.embedding
    to_centre = centres.of(found.rows) @ found.embedding.vector
    places = {corpus.indexed[row].id: at for at, row in enumerate(found.rows) if to_centre[at]}
    if compared := corpus.reader.compare(list(places), found.embedding.vector):
        numbers, keys, passages, openings, means = zip(*compared, strict=True)
        at = [places[number] for number in numbers]
        found.embedded[at] = True
        found.best[at] = encoder.closeness(np.array(keys))
        found.passage[at] = encoder.closeness(np.array(passages))
        found.opening[at] = encoder.closeness(np.array(openings))
        found.centre[at] = encoder.closeness(to_centre[at])
        found.tokens[at] = _token_match(found.embedding.tokens, list(means))


def measure(
    snapshot: Snapshot,
    text: str,
    also: Collection[int] = (),
    shortlist: int = SHORTLIST,
    *,
    is_request: bool = False,
) -> Measures:
    """Measure the notes that lead in any channel, and those in `also`."""
    corpus, encoder = snapshot.corpus, snapshot.encoder
    started = time.perf_counter()
    # The encoder frees the interpreter, so keywords are matched while it runs.
    pending = _encoding.submit(encoder.embed, text) if encoder else None
    keywords = match_keywords(snapshot, text)
    triggers = _rules_asked_for(corpus, text, keywords.bm25) if is_request else {}
    on_subject = _on_subject(corpus, triggers, keywords.terms)
    by_act_alone = _by_act_alone(corpus, triggers.keys() - on_subject, text)
    chosen = {*also, *triggers, *highest(keywords.bm25, shortlist)}
    cjk = is_mostly_cjk(text)
    matched = time.perf_counter()
    embedding = pending.result() if pending else None
    encoded = time.perf_counter()
    if embedding:
        centres = corpus.centres(len(embedding.vector))
        chosen.update(centres.nearest(embedding.vector, shortlist))
        chosen.update(snapshot.drawn_toward(embedding.vector))
    sampled = set(corpus.sample(_SAMPLE)) - chosen
    rows = sorted(chosen | sampled)
    found = Measures(
        keywords,
        embedding,
        np.array(rows, np.int64),
        embedded=np.zeros(len(rows), bool),
        cued=np.array([bool(corpus.indexed[row].note.cues) for row in rows], bool),
        cross=np.array([corpus.indexed[row].cjk != cjk for row in rows], bool),
        best=np.zeros(len(rows)),
        centre=np.zeros(len(rows)),
        passage=np.zeros(len(rows)),
        opening=np.zeros(len(rows)),
        tokens=np.zeros(len(rows)),
        sampled=np.array([row in sampled for row in rows], bool),
        triggers=triggers,
        on_subject=on_subject,
        by_act_alone=by_act_alone,
        word_count=width(text) / 5,
        question="?" in text or "？" in text,
        timings_ms={"keywords": 1e3 * (matched - started), "encoder": 1e3 * (encoded - matched)},
    )
    if embedding and encoder:
        _add_meaning(found, corpus, encoder, centres)
    found.timings_ms["vectors"] = 1e3 * (time.perf_counter() - encoded)
    return found
