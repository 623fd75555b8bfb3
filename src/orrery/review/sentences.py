"""Sentences of prose, and what each one denies, in English, Chinese, Japanese and Korean."""

import re

from orrery.notes.markdown import readable, without_fences
from orrery.text.scripts import HANGUL, HIRAGANA
from orrery.text.terms import terms

_LONGEST_TEXT = 20_000
_END_OR_QUOTE = re.compile(
    r'"[^"]{0,600}"|“[^“”]*”|「[^「」]*」|`[^`]*`|\b(?:e\.g|i\.e|vs|cf|etc|approx|Dr|Mrs?|Ms|Prof)\.'
    r"|(?P<end>[.!?](?=\s)|[。！？])"
)
_BLOCK_START = re.compile(r"\n(?= *\n)|\n *(?:[-*+>]|\d+[.)]) +|\n(?=\*\*)")
_NOT_PROSE = re.compile(r"^ *(?:#+ |\|).*", re.M)
_LABEL = re.compile(r"^\*\*[^*]{1,30}(?:[:：]\*\*|\*\*[:：])\s*")
_CLAUSE_END = re.compile(
    r"[,;:]\s|[，；：、()（）—]|\b(?:because|but|so|and|since|unless|until|which)\b", re.I
)
_NEGATION = re.compile(
    r"\b(?:no longer|not|no|never|cannot|nothing|nobody|none|avoid|forbidden|\w+n['’]t)\b(?!-)"
    r"|不(?![同过過断斷仅僅少])|[没沒]有?|禁止|[无無][需法]|勿"
    r"|ない|ません|ず[に、]|않|없|금지|아니|말 것|마세요|\b[안못] ",
    re.I,
)
_PARTICLE = re.compile(
    f"(?<=[{HANGUL}]{{2}})(?:에서는|에는|에서|으로|부터|까지|[은는이가을를의에로도과와])\\b"
    "|(?:[한된는]다|합니다|됩니다)\\b"
)
_GRAMMAR = re.compile(f"[{HIRAGANA}]+|[的了是在和]")


def split_line(line: str) -> list[str]:
    """The sentences of one line. A quotation or a code span is never cut."""
    ends = [match.end() for match in _END_OR_QUOTE.finditer(line) if match["end"]]
    pieces = (line[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True))
    return [piece for piece in pieces if piece]


def paragraphs(markdown: str) -> list[list[str]]:
    """The sentences of each paragraph or list item, less code, headings, tables and labels."""
    prose = _NOT_PROSE.sub("", without_fences(readable(markdown[:_LONGEST_TEXT])))
    blocks = (" ".join(block.split()) for block in _BLOCK_START.split("\n" + prose))
    found = (split_line(_LABEL.sub("", block).replace("**", "")) for block in blocks)
    return [paragraph for paragraph in found if paragraph]


def sentences(markdown: str) -> list[str]:
    return [sentence for paragraph in paragraphs(markdown) for sentence in paragraph]


def clauses(sentence: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE_END.split(sentence) if clause.strip()]


def is_negative(text: str) -> bool:
    return _NEGATION.search(text) is not None


def content_terms(text: str) -> list[str]:
    """The terms that carry a text's subject: no negations, particles or endings."""
    return terms(_GRAMMAR.sub(" ", _PARTICLE.sub(" ", _NEGATION.sub(" ", text))))


def shorten(sentence: str, limit: int = 160) -> str:
    return sentence if len(sentence) <= limit else sentence[: limit - 1].rstrip() + "…"
