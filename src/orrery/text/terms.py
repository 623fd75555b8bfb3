"""The terms under which text is indexed. They need no dictionary, so they never go stale."""

import functools
import itertools
import math
import re
import threading
import unicodedata
from collections.abc import Iterator

import Stemmer

from orrery.core.files import digest
from orrery.core.patterns import lazy_pattern
from orrery.text.scripts import CJK_CLASS, HAN, MARKS, UNSPACED_LETTERS

STOP_WORDS = frozenset(
    """a about above after again all also am an and any are as at be because been before being
    below between both but by can could did do does doing don down during each few for from further
    had has have having he her here him his how i if in into is it its just me more most my no nor
    not now of off on once only or other our out over own same she should so some such than that the
    their them then there these they this those through to too under until up us very was we were
    what when where which while who why will with would you your""".split()  # noqa: SIM905
)
_OTHER_STOP_WORDS = frozenset(
    """как что это для или при его она они мне нас все так где уже если надо нужно можно на не по
    из за от до то же бы ли мы вы он но да
    का की के को में से पर है हैं और यह वह कि भी तो था थी क्या कैसे""".split()  # noqa: SIM905
)
_SPACED = f"[^\\W{CJK_CLASS}{UNSPACED_LETTERS}]"
RUN = lazy_pattern(
    f"(?P<cjk>[{CJK_CLASS}]+)|(?P<unspaced>[{UNSPACED_LETTERS}]+)"
    f"|{_SPACED}+(?:[{MARKS}]+{_SPACED}*)*"
)
_UNSPACED = lazy_pattern(f"[{UNSPACED_LETTERS}]")
_ACCENT = lazy_pattern("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_PART = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LONGEST_WORD = 64
_PHANTOM_TEXTS = 10  # as if there were this many more, so that idf holds for a single text
# A name such as 巫师3 or 3D打印: Han characters that touch a short ASCII piece with a digit.
_CODE = r"(?<![A-Za-z0-9])(?P<code>[A-Za-z]{0,2}\d{1,4}[A-Za-z]{0,2})(?![A-Za-z0-9])"
_MIXED = lazy_pattern(_CODE, re.ASCII)
_HAN_BEFORE = lazy_pattern(f"[{HAN}]{{1,4}}$")
_HAN_AFTER = lazy_pattern(f"[{HAN}]{{1,4}}")

# By the first word of a letter's Unicode name. English stands in for every other Latin language.
_STEMMERS = {
    script: Stemmer.Stemmer(language, 0)
    for script, language in {
        "LATIN": "english",
        "CYRILLIC": "russian",
        "DEVANAGARI": "hindi",
        "GREEK": "greek",
        "ARABIC": "arabic",
    }.items()
}
_stemming = threading.Lock()


def normalize(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def unaccented(text: str) -> str:
    """Take the accents off, as people do when they type."""
    if text.isascii():
        return text
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", text)).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", bare)


def _stem(word: str) -> str:
    script = unicodedata.name(word[0], "").partition(" ")[0]
    with _stemming:
        if script in _STEMMERS and script != "LATIN":  # their endings are spelt with the accents
            return unaccented(_STEMMERS[script].stemWord(word)) or word
        return str(_STEMMERS["LATIN"].stemWord(unaccented(word)))


def _letter_pairs(run: str) -> list[str]:
    """Pair up neighbouring letters, each with the vowel and tone signs that are set on it."""
    letters: list[str] = []
    for character in run:
        if letters and unicodedata.category(character).startswith("M"):
            letters[-1] += character
        else:
            letters.append(character)
    return [first + second for first, second in itertools.pairwise(letters)] or [run]


@functools.lru_cache(maxsize=20_000)
def word_terms(word: str) -> tuple[str, ...]:
    """The stems of a word; an identifier gives itself and its parts."""
    if _UNSPACED.match(word):
        return tuple(_letter_pairs(word))
    parts = _PART.findall(word) if word.isascii() else word.split("_")
    lowered = [part.casefold() for part in ([word, *parts] if len(parts) > 1 else parts)]
    kept = [p for p in lowered if 1 < len(p) <= _LONGEST_WORD and p not in STOP_WORDS]
    return tuple(_stem(part) for part in kept if part not in _OTHER_STOP_WORDS)


def bigrams(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)] or [run]


def mixed_names(text: str) -> Iterator[tuple[str, str, str]]:
    """Each short ASCII piece with a digit, and the Han characters on either side of it."""
    for match in () if text.isascii() else _MIXED.finditer(text):
        before = _HAN_BEFORE.search(text[max(match.start() - 4, 0) : match.start()])
        after = None if match[0].isdigit() else _HAN_AFTER.match(text, match.end())
        if before or after:
            yield before[0] if before else "", match[0].lower(), after[0] if after else ""


def terms(text: str) -> list[str]:
    """Stemmed words without stop words, the parts of identifiers, and CJK bigrams."""
    found: list[str] = []
    for run in RUN.finditer(normalize(text)):
        found += bigrams(run[0]) if run["cjk"] else word_terms(run[0])
    return found


def extra_terms(text: str) -> list[str]:
    """What a note is also found under, without counting toward its length."""
    text = normalize(text)
    if text.isascii():
        return []
    # With each run's last character, a one-character query is a prefix search.
    found = [run[0][-1] for run in RUN.finditer(text) if run["cjk"] and len(run[0]) > 1]
    for before, code, after in mixed_names(text):
        found += [before[at:] + code for at in range(len(before))]
        found += [code + after[: at + 1] for at in range(len(after))]
    return found


def idf(holders: int, total: int) -> float:
    """Weigh a term that `holders` of `total` texts have, as BM25 does."""
    return math.log(1 + (total + _PHANTOM_TEXTS - holders + 0.5) / (holders + 0.5))


def term_digests(text: str) -> set[str]:
    """Stand-ins for a text's terms, which can be compared but not read."""
    return {digest(term, 4) for term in terms(text)}
