"""The writing systems that are set without spaces between words, as character classes."""

import re

from orrery.core.patterns import lazy_pattern

HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
HIRAGANA = "\u3041-\u3096"
KATAKANA = "\u30a1-\u30fa\u30fc"
HANGUL = "\uac00-\ud7a3"
CJK_CLASS = HAN + HIRAGANA + KATAKANA + HANGUL

# Thai, Lao, Burmese and Khmer have no spaces either, but are spelt in letters.
UNSPACED_LETTERS = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"
# Accents and the vowel signs of Hebrew, Arabic and the Indic scripts: `\w` would cut words there.
MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u0900-\u0963\u0971-\u0df3"

CJK = lazy_pattern(f"[{CJK_CLASS}]")
KANA = lazy_pattern(f"[{HIRAGANA}{KATAKANA}]")
_LATIN_WORD = lazy_pattern("[A-Za-z]+")
WIDTH_OF_A_TOKEN = 3.5  # about so much `width` makes one
_CJK_EXTRA = 1.1  # a CJK character says about twice as much as a letter
_ACCENTED = "\u00c0-\u024f\u0300-\u036f\u1e00-\u1eff"
# A Latin word ends where CJK text begins, but not at an accent: "Noël" does not begin with "no".
_WORD_EDGE = rf"\b(?<![{_ACCENTED}])(?![{_ACCENTED}])"


def any_word(*patterns: str) -> re.Pattern[str]:
    """Compile alternatives that ignore case, and in which `\\b` is the edge of a Latin word."""
    either = "|".join(patterns).replace(_WORD_EDGE, r"\b")
    return lazy_pattern(either.replace(r"\b", _WORD_EDGE), re.IGNORECASE | re.ASCII)


def width(text: str) -> float:
    """A text's length in Latin characters."""
    return len(text) if text.isascii() else len(text) + _CJK_EXTRA * len(CJK.findall(text))


def is_mostly_cjk(text: str) -> bool:
    sample = text[:8_000]
    characters = 0 if sample.isascii() else len(CJK.findall(sample))
    return characters > 0 and characters > 0.4 * (characters + len(_LATIN_WORD.findall(sample)))
