"""The writing systems that are set without spaces between words, as character classes."""

import re

HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
HIRAGANA = "\u3041-\u3096"
KATAKANA = "\u30a1-\u30fa\u30fc"
HANGUL = "\uac00-\ud7a3"
CJK_CLASS = HAN + HIRAGANA + KATAKANA + HANGUL

CJK = re.compile(f"[{CJK_CLASS}]")
KANA = re.compile(f"[{HIRAGANA}{KATAKANA}]")
_LATIN = re.compile("[A-Za-z]")


def is_mostly_cjk(text: str) -> bool:
    """A CJK character weighs as much as a few letters, since code words are Latin everywhere."""
    sample = text[:4_000]
    return not sample.isascii() and 4 * len(CJK.findall(sample)) > len(_LATIN.findall(sample))
