"""The words that deny or forbid, in English, Chinese, Japanese and Korean."""

from orrery.core.patterns import lazy_pattern
from orrery.text.scripts import HANGUL, HIRAGANA, any_word
from orrery.text.terms import terms

PROHIBITION = any_word(
    r"\b(?:never|don['’]?t|do not|must not|mustn['’]t|should not|shouldn['’]t|avoid|stop|forbidden"
    r"|not allowed|banned|instead of|rather than)\b|^no\b|, not\b",
    "不要|不准|不[许許]|不得|不能|不可|不[应應]|禁止|[严嚴]禁|避免|切勿|[请請]勿|[别別](?![人的名処])",
    "ないで|ないこと|ない(?:[。\\s]|$)|てはいけ|てはなら|避け|[るすうくむ]な(?:[。！]|$)|不可|厳禁",
    "지 ?마|지 ?말|말 것|금지|안 ?된다|안 ?됩니다|안 ?돼|않는다",
)
# Whatever forbids also denies. These words only deny.
_NEGATION = any_word(
    r"\b(?:no longer|not|no|cannot|nothing|nobody|none|\w+n['’]t)\b(?!-)",
    "不(?![同过過断斷仅僅少])|[没沒]有?|[无無][需法]|勿",
    "ない|ません|ず[に、]",
    f"않|없|아니|마세요|(?<![{HANGUL}])[안못] ",
    PROHIBITION.pattern,
)
_PARTICLE = lazy_pattern(
    f"(?<=[{HANGUL}]{{2}})(?:에서는|에는|에서|으로|부터|까지|[은는이가을를의에로도과와])\\b"
    "|(?:[한된는]다|합니다|됩니다)\\b"
)
_GRAMMAR = lazy_pattern(f"[{HIRAGANA}]+|[的了是在和]")


def is_negative(text: str) -> bool:
    """Tell whether a text denies or forbids anything."""
    return _NEGATION.search(text) is not None


def content_terms(text: str) -> list[str]:
    """Return the terms that a text shares with its opposite: no negations, particles or endings."""
    return terms(_GRAMMAR.sub(" ", _PARTICLE.sub(" ", _NEGATION.sub(" ", text))))
