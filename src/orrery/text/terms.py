"""The terms under which text is indexed. They need no dictionary, so they never go stale."""

import functools
import re
import threading
import unicodedata
from collections.abc import Iterator

import Stemmer

from orrery.core.files import digest
from orrery.text.scripts import CJK_CLASS, HAN

STOP_WORDS = frozenset(
    """a about above after again all also am an and any are as at be because been before being
    below between both but by can could did do does doing don down during each few for from further
    had has have having he her here him his how i if in into is it its just me more most my no nor
    not now of off on once only or other our out over own same she should so some such than that the
    their them then there these they this those through to too under until up us very was we were
    what when where which while who why will with would you your""".split()  # noqa: SIM905
)
RUN = re.compile(f"(?P<cjk>[{CJK_CLASS}]+)|[^\\W{CJK_CLASS}]+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LONGEST_WORD = 64
# A name such as 巫师3 or 3D打印: Han characters that touch a short ASCII piece with a digit.
_CODE = r"(?<![A-Za-z0-9])(?P<code>[A-Za-z]{0,2}\d{1,4}[A-Za-z]{0,2})(?![A-Za-z0-9])"
_MIXED = re.compile(_CODE, re.ASCII)
_HAN_BEFORE, _HAN_AFTER = re.compile(f"[{HAN}]{{1,4}}$"), re.compile(f"[{HAN}]{{1,4}}")

_stemmer, _stemming = Stemmer.Stemmer("english", 0), threading.Lock()


def normalize(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


@functools.lru_cache(maxsize=20_000)
def word_terms(word: str) -> tuple[str, ...]:
    """The stems of a word; an identifier gives itself and its parts."""
    parts = _PART.findall(word) if word.isascii() else word.split("_")
    lowered = [part.casefold() for part in ([word, *parts] if len(parts) > 1 else parts)]
    kept = [p for p in lowered if 1 < len(p) <= _LONGEST_WORD and p not in STOP_WORDS]
    with _stemming:
        return tuple(_stemmer.stemWords(kept))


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
    found = [run[-1] for run in RUN.findall(text) if len(run) > 1]
    for before, code, after in mixed_names(text):
        found += [before[at:] + code for at in range(len(before))]
        found += [code + after[: at + 1] for at in range(len(after))]
    return found


def term_digests(text: str) -> set[str]:
    """Stand-ins for a text's terms, which can be compared but not read."""
    return {digest(term, 4) for term in terms(text)}
