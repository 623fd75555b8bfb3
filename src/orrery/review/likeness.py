"""Whether a staged note repeats an existing one or disagrees with it.

An encoder puts "2 replicas" next to "4 replicas", and staging next to production, so words decide
what differs. The model only says whether two texts that differ in nothing mean the same.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from orrery.core.patterns import lazy_pattern
from orrery.core.printing import one_line
from orrery.notes.links import without_links
from orrery.notes.markdown import readable, without_fences
from orrery.text.negation import content_terms, is_negative
from orrery.text.scripts import CJK_CLASS
from orrery.text.sentences import sentences
from orrery.text.terms import normalize

# Chosen on the "fit" split of benchmarks/cases/pairs.jsonl.
_SAME_STATEMENT = 0.5
_SAME_CLAUSE = 0.8
_SAME_TOPIC = 0.4
_SAME_WORDS = 0.5
_SAME_MEANING = 0.67
_REWORDED = 0.3
_COPIED = 0.7

_LEAST_SHARED = 2
_STAGED_SENTENCES = 40
_MOST_PAIRS = 50
_SHORT_NOTE = 600
_LONGEST_TEXT = 20_000
_EVIDENCE = 160

_BLOCK_START = lazy_pattern(r"\n(?= *\n)|\n *(?:[-*+>]|\d+[.)]) +|\n(?=\*\*)")
_NOT_PROSE = lazy_pattern(r"^ *(?:#+ |\|).*", re.M)
_LABEL = lazy_pattern(r"^\*\*[^*]{1,30}(?:[:：]\*\*|\*\*[:：])\s*")
_CLAUSE_END = lazy_pattern(
    r"[,;:]\s|[，；：、()（）—]|\b(?:because|but|so|and|since|unless|until|which)\b", re.I
)
_PLACE = lazy_pattern(
    r"(?<![\w/.-])(?:[~.]?/[\w./-]*\w|[\w-]+(?:\.[\w-]+)*\.(?:com|net|org|io|dev|internal)\b)", re.A
)
_QUANTITY = lazy_pattern(
    r"(?<![\w.#-])(?P<prefix>[A-Za-z]*)(?P<number>\d+(?:[.:]\d+|,\d{3})*)[ -]?"
    rf"(?P<unit>%|[A-Za-z]+|[{CJK_CLASS}])?"
    r"|(?P<han>[一二两兩三四五六七八九十百]+)(?P<counter>[分秒天日个個次条條周年月小])",
    re.A,
)
_HAN_DIGITS = {**{digit: n for n, digit in enumerate("一二三四五六七八九", 1)}, "两": 2, "兩": 2}
_MEASURES: dict[str, dict[float, str]] = {
    "time": {
        0.001: "ms millisecond",
        1: "s sec second 秒 초",
        60: "min minute 分 분",
        3_600: "h hour 小",
        86_400: "day 天 日 일",
        604_800: "week 周 週 주",
    },
    "size": {1: "kb kib", 2**10: "mb mib", 2**20: "gb gib"},
    "rate": {1: "hz", 1_000: "khz"},
    "share": {1: "% percent"},
}
_UNITS = {
    name: (measure, size)
    for measure, sizes in _MEASURES.items()
    for size, names in sizes.items()
    for name in names.split()
}
_NAME = lazy_pattern(r"(?<=\W)[A-Z][A-Za-z]+(?![\w.]\w)|(?<=`)[\w-]+(?=`)", re.A)


@dataclass(frozen=True)
class Likeness:
    kind: Literal["duplicate", "contradiction"]
    evidence: str


@dataclass(frozen=True)
class _Statement:
    text: str
    words: frozenset[str]  # less the values
    values: dict[str, set[str]]  # by what they measure
    names: frozenset[str]
    affirmed: list[frozenset[str]]  # the words of each clause
    denied: list[frozenset[str]]


@dataclass(frozen=True)
class _Text:
    statements: list[_Statement]
    words: frozenset[str]
    subject: frozenset[str]  # what both the description and the body speak of


def compare(
    existing: str, staged: str, closeness: Callable[[str, str], float] | None
) -> Likeness | None:
    """How `staged` stands to `existing`. Each is a description, a blank line and a body."""
    old, new = _read(existing, None), _read(staged, _STAGED_SENTENCES)
    if not old.words or not new.words:
        return None
    pairs = _pairs(old, new)
    # A sentence that both notes hold is not in dispute.
    common = {s.text for s in old.statements} & {s.text for s in new.statements}
    changed = [pair for pair in pairs if not common & {pair[0].text, pair[1].text}]
    for before, after in changed:
        if _disagree(before, after, old, new):
            return Likeness("contradiction", one_line(before.text, _EVIDENCE))
    if any(_is_parallel(*pair) and _other_value(*pair, old) for pair in changed):
        return None
    nearest = pairs[0][0] if pairs else old.statements[0]
    if _repeats(old, new, nearest, closeness):
        return Likeness("duplicate", one_line(nearest.text, _EVIDENCE))
    return None


def _pairs(old: _Text, new: _Text) -> list[tuple[_Statement, _Statement]]:
    """Statements of the two notes that have words in common, the most alike first."""
    pairs = [
        (before, after)
        for after in new.statements
        for before in old.statements
        if len(before.words & after.words) >= _LEAST_SHARED
    ]
    pairs.sort(key=lambda pair: -_overlap(pair[0].words, pair[1].words))
    return pairs[:_MOST_PAIRS]


def _repeats(
    old: _Text, new: _Text, nearest: _Statement, closeness: Callable[[str, str], float] | None
) -> bool:
    same_subject = new.subject <= old.words
    # Long texts on one topic all look alike to the encoder.
    if _length(new.statements) > _SHORT_NOTE:
        return same_subject and _share(new.words, old.words) >= _COPIED
    passage = _passage(old, new, nearest)
    shared = _share(new.words, _words(passage))
    if new.words <= _words(passage):
        return True
    if closeness is None:
        return same_subject and shared >= _SAME_WORDS
    meaning = closeness(_joined(passage), _joined(new.statements))
    # A subject word that the old note lacks is a synonym if the rest is reworded too. In
    # much the same words, it is the same kind of fact about something else.
    return meaning >= _SAME_MEANING and (same_subject or meaning - shared >= _REWORDED)


def _passage(old: _Text, new: _Text, nearest: _Statement) -> list[_Statement]:
    """A short note whole; of a long one, `nearest` and its neighbours on the same subject."""
    if _length(old.statements) <= _SHORT_NOTE:
        return old.statements
    at = old.statements.index(nearest)
    around = old.statements[max(at - 1, 0) : at + 2]
    return [s for s in around if s is nearest or s.words & new.words]


def _length(statements: list[_Statement]) -> int:
    return sum(len(s.text) for s in statements)


def _joined(statements: list[_Statement]) -> str:
    return "\n".join(s.text for s in statements)[: 2 * _SHORT_NOTE]


def _prose(markdown: str) -> list[str]:
    """Return the sentences of a note, less its code, headings, tables and labels."""
    prose = _NOT_PROSE.sub("", without_fences(readable(markdown[:_LONGEST_TEXT])))
    found = []
    for block in _BLOCK_START.split("\n" + prose):
        line = " ".join(block.split())
        found += sentences(_LABEL.sub("", line).replace("**", ""))
    return found


def _clauses(sentence: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE_END.split(sentence) if clause.strip()]


def _read(text: str, limit: int | None) -> _Text:
    description, _, body = without_links(text).partition("\n\n")
    head = [_statement(sentence) for sentence in _prose(description)]
    rest = [_statement(sentence) for sentence in _prose(body)[:limit]]
    return _Text(head + rest, _words(head + rest), _words(head) & _words(rest))


def _words(statements: list[_Statement]) -> frozenset[str]:
    return frozenset(word for statement in statements for word in statement.words)


def _statement(sentence: str) -> _Statement:
    values: dict[str, set[str]] = {}

    def take_place(match: re.Match[str]) -> str:
        values.setdefault("place", set()).add(match[0])
        return " "

    def take_quantity(match: re.Match[str]) -> str:
        unit = match["unit"] or match["counter"] or ""
        measure, size = _UNITS.get(unit.lower()) or _UNITS.get(unit.lower().rstrip("s"), ("", 1))
        number = str(_han_number(match["han"])) if match["han"] else match["number"]
        number = number.replace(",", "").removesuffix(":00")
        if re.fullmatch(r"\d+(\.\d+)?", number) and (measure or "." not in number):
            number = f"{float(number) * size:.12g}"
        prefix = match["prefix"] or ""
        values.setdefault(measure or prefix.lower() or "number", set()).add(number)
        return f" {prefix} " if measure else f" {prefix} {unit}"

    rest = _QUANTITY.sub(take_quantity, _PLACE.sub(take_place, normalize(sentence)))
    names = content_terms(" ".join(_NAME.findall(rest)))
    parts = [(is_negative(clause), frozenset(content_terms(clause))) for clause in _clauses(rest)]
    return _Statement(
        text=sentence,
        words=frozenset(content_terms(rest)),
        values=values,
        names=frozenset(names),
        affirmed=[words for negative, words in parts if not negative],
        denied=[words for negative, words in parts if negative],
    )


def _han_number(text: str) -> int:
    total = digit = 0
    for character in text:
        if character in _HAN_DIGITS:
            digit = _HAN_DIGITS[character]
        else:
            total, digit = total + (digit or 1) * (10 if character == "十" else 100), 0
    return total + digit


def _share(words: frozenset[str], among: frozenset[str]) -> float:
    return len(words & among) / len(words) if words else 0.0


def _overlap(a: frozenset[str], b: frozenset[str]) -> float:
    return 2 * len(a & b) / (len(a) + len(b)) if a or b else 0.0


def _is_parallel(before: _Statement, after: _Statement) -> bool:
    return _overlap(before.words, after.words) >= _SAME_STATEMENT


def _disagree(before: _Statement, after: _Statement, old: _Text, new: _Text) -> bool:
    if _is_parallel(before, after) and _other_name(before, after, old, new):
        return True
    if _rules_out(before, after) and _rules_out(after, before):
        return True
    if not new.subject <= old.words or _share(new.words, old.words) < _SAME_TOPIC:
        return False
    if _is_parallel(before, after) and _other_value(before, after, old):
        return True
    return _denies(before, after, new) or _denies(after, before, old)


def _other_value(before: _Statement, after: _Statement, old: _Text) -> bool:
    """Whether a value gives way to one that the old note has nowhere."""
    return any(
        before.values[measure] - after.values[measure]
        and after.values[measure].difference(*(s.values.get(measure, ()) for s in old.statements))
        for measure in before.values.keys() & after.values.keys()
    )


def _other_name(before: _Statement, after: _Statement, old: _Text, new: _Text) -> bool:
    """The same statement with another product in it, and nothing else new."""
    added, dropped = after.words - before.words, before.words - after.words
    return (
        bool(added - old.words)
        and new.subject - old.words <= added <= after.names
        and bool(after.words & before.words & new.statements[0].words)
        and bool(dropped & before.names - new.words)
        and not _other_value(before, after, old)  # iOS 15 and Android 10 are two subjects
        and is_negative(_clauses(before.text)[0]) == is_negative(_clauses(after.text)[0])
    )


def _rules_out(one: _Statement, other: _Statement) -> bool:
    """Whether `one` denies just what `other` chooses, as "use A, not B" does to "use B, not A"."""
    chosen = frozenset().union(*other.affirmed).difference(*one.affirmed)
    return bool(chosen) and chosen in one.denied


def _denies(one: _Statement, other: _Statement, others_note: _Text) -> bool:
    """Whether `one` denies what `other` affirms, and the other's note nowhere denies it too."""
    return any(
        len(denied) >= _LEAST_SHARED
        and (len(denied) > _LEAST_SHARED or _is_parallel(one, other))
        and any(_share(denied, clause) >= _SAME_CLAUSE for clause in other.affirmed)
        and not any(
            _share(denied, clause) >= _SAME_STATEMENT
            for statement in others_note.statements
            for clause in statement.denied
        )
        for denied in one.denied
    )
