"""Weigh a query's terms by whether they are words: by jieba, or by the shelves' own usage.

jieba's dictionary stays on disk, which saves 1 s and 80 MB in every process.
"""

import functools
import tempfile
import warnings
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orrery.core.files import is_writable
from orrery.core.patterns import lazy_pattern
from orrery.text.scripts import HAN, HIRAGANA, KANA, KATAKANA
from orrery.text.table import Table, write_table
from orrery.text.terms import RUN, bigrams, mixed_names, normalize, word_terms
from orrery.text.words import ASKING

_TOTAL = b" "  # no word holds a space

WORD = 1.0
SLICE = 0.4
NAME = 2.0
_LETTER_PAIR = 0.4  # a Thai word has two or three of them
_TERM_LIMIT = 160
_HAN_RUN = lazy_pattern(f"[{HAN}]+")
_JAPANESE_WORD = lazy_pattern(f"[{HAN}]+|[{KATAKANA}]+")
_PARTICLES = lazy_pattern(f"[{HIRAGANA}]+")
# These stand before a number without naming anything: 第3, 有3个, 改成3.
_FUNCTION_CHARACTERS = frozenset("第的了是有在和与與为為到成共约約等用把从從个個要就都也")


def _jieba() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old escapes, and pkg_resources
        import jieba

    return jieba


def prepare_dictionary(cache: Path) -> Table:
    """Open jieba's word counts as a table, which is written if it is missing."""
    path = cache / "jieba" / "words-1.table"
    try:
        return Table(path)
    except (OSError, ValueError):
        tokenizer = _jieba().Tokenizer()
        counts, total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    with tempfile.TemporaryDirectory() as spare:
        path = path if is_writable(path.parent) else Path(spare) / path.name
        write_table(path, [(_TOTAL, total), *((word.encode(), n) for word, n in counts.items())])
        return Table(path)


class _Counts:
    """As much of a dict as jieba asks for."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, word: str) -> int | None:
        return self._table.get(word.encode())

    __getitem__ = get

    def __contains__(self, word: str) -> bool:
        return self.get(word) is not None


@functools.lru_cache(maxsize=4)
def _tokenizer(cache: Path) -> Any:
    table, tokenizer = prepare_dictionary(cache), _jieba().Tokenizer()
    tokenizer.FREQ, tokenizer.total, tokenizer.initialized = _Counts(table), table.get(_TOTAL), True
    return tokenizer


def segment(run: str, cache: Path) -> list[str]:
    """Split into dictionary words, and single characters where there is none."""
    return list(_tokenizer(cache).cut(run, HMM=False))


@dataclass(frozen=True)
class Term:
    text: str
    weight: float
    word: str  # the content word that it belongs to; empty for a slice, which is never an anchor


@dataclass(frozen=True)
class Lexicon:
    cache: Path
    note_count: Callable[[str], int]
    card_terms: Container[str]

    def weigh(self, text: str) -> tuple[list[Term], list[str]]:
        """The distinct terms of `text`, and the words that were dropped."""
        text = normalize(text)
        japanese = not text.isascii() and bool(KANA.search(text))
        found = list(self._names(text))
        dropped = ASKING.findall(text)
        text = ASKING.sub(" ", text)
        for run in RUN.finditer(text):
            if run["cjk"]:
                found += self._slices(run[0], japanese)
            elif stems := word_terms(run[0]):
                weight = _LETTER_PAIR if run["unspaced"] else WORD
                found += [Term(stem, weight, run[0].casefold()) for stem in stems]
            else:
                dropped.append(run[0])
        best: dict[str, Term] = {}
        for term in found:
            if term.text not in best or term.weight > best[term.text].weight:
                best[term.text] = term
        return list(best.values())[:_TERM_LIMIT], list(dict.fromkeys(dropped))

    def _names(self, text: str) -> Iterator[Term]:
        """For each mixed-script name, its longest form that some note has."""
        for before, code, after in mixed_names(text):
            endings = [before[at:] for at in range(len(before))]
            is_word = len(segment(before, self.cache)[-1]) if before else 0
            names = [
                *(e + code for e in endings if len(e) >= is_word and not _is_count(e, code)),
                *(code + after[:at] for at in range(len(after), 1, -1)),
            ]
            if name := next(filter(self.note_count, names), None):
                yield Term(name, NAME, name)

    def _words(self, run: str, japanese: bool) -> Iterator[str]:
        if japanese:
            yield from _JAPANESE_WORD.findall(run)
        elif han_runs := _HAN_RUN.findall(run):
            yield from (word for han in han_runs for word in segment(han, self.cache))
        else:  # Korean has spaces; what follows a word's stem is mostly endings
            yield run[: max(len(run) - 2, 2)]

    def _slices(self, run: str, japanese: bool) -> Iterator[Term]:
        if len(run) == 1:
            if not _PARTICLES.fullmatch(run):
                yield Term(run, SLICE, "")
            return
        words = {pair: word for word in self._words(run, japanese) for pair in bigrams(word)}
        for pair in bigrams(run):
            # A Han string that two notes share has only bigrams that two notes share.
            is_learnt = pair not in words and (
                pair in self.card_terms or (_HAN_RUN.fullmatch(pair) and self.note_count(pair) > 1)
            )
            word = pair if is_learnt else words.get(pair, "")
            yield Term(pair, WORD if word else SLICE, word)


def _is_count(han: str, code: str) -> bool:
    return han[-1] in _FUNCTION_CHARACTERS and code.isdigit()
