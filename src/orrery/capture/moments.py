"""Moments at which the user corrects or decides, in words that would make no note by themselves."""

import re

from orrery.capture.requests import own_statements
from orrery.core.patterns import lazy_pattern
from orrery.review.corrections import speaks_of_change
from orrery.text.negation import content_terms

_LONGEST_PROMPT = 4_000  # a longer one is a plan or a paste, full of "must" and "never"
_CORRECTION = lazy_pattern(
    r"^no[,.!]+ (?:please )?(?:use|run|put|call) .{1,60}\b(?:not|instead of|never)\b"
    r"|^(?:please )?(?:stop|quit) doing\b|^(?:please )?avoid\b"
    r"|\b(?:i|i've|i have) (?:already )?told you\b|\bhow many times\b"
    r"|\byou (?:keep|always|never|forgot again)\b|\b(?:you|we) (?:must|should) (?:never|always)\b"
    r"|\b(?:not?|never)\b.{0,30}\b(?:direct(?:ly)?\b.{0,12}\b(?:master|main|changes?|commits?)"
    r"|(?:master|main) directly)\b"
    r"|\bwithout (?:my|asking me|asking first|checking with me)\b"
    r"|\b(?:commit|prs?)\b.{0,30}\b(?:should|must) ?(?:not|n't|never)\b"
    r"|\bshould (?:always )?work on (?:any|all|every)\b"
    r"|^(?:i (?:prefer|hate|don't (?:like|want) (?:you|it when))|we (?:never|always|don't use))\b"
    r"|^(?:不[对對是]|[错錯]了)[，,].{0,30}(?:不要|[别別]|而不是|不是)|你(?:又|[总總]是|老是)"
    r"|(?:違う|いや)[、。].{0,30}(?:じゃなくて|ではなく)|(?:また|毎回).{0,20}(?:ないで|やめて)"
    r"|^아니[,.].{0,30}말고|(?:또|자꾸|매번).{0,20}(?:지 ?마|하네)",
    re.IGNORECASE,
)
_POINTING = lazy_pattern(
    r"(?i)\b(?:do|doing|did|use|using|adding|like) (?:that|this|it|so|those|these|them)\b"
    r"(?: again| any ?more| from now on)?\W*$"
    r"|(?:[这這那]样|[这這那]樣|[这這那][么麼]做)\W*$|そういう|그렇게"
)
_STATES_FACT = lazy_pattern(
    r"(?i)(?:actually|no[,.]|correction|fyi|that'?s (?:outdated|out of date|wrong|old)"
    r"|(?=we |our )|其[实實]|不[对對]|実は|いや|違う|사실|아니)[\s,:，、：—-]*"
)


def stands_alone(request: str) -> bool:
    """Whether a later session would understand it. "Never do that again" it would not."""
    return not (_POINTING.search(request) and len(content_terms(request)) <= 3)


def correction_in(prompt: str) -> str:
    """The first sentence that sounds like a lasting correction, if there is one."""
    if len(prompt) > _LONGEST_PROMPT:
        return ""
    found = (s for s in own_statements(prompt) if _CORRECTION.search(s.replace("’", "'")))
    return next(found, "")


def changed_facts(prompt: str) -> list[str]:
    """Sentences such as "actually the docs moved to Cloudflare Pages"."""
    if len(prompt) > _LONGEST_PROMPT:
        return []
    openings = filter(None, map(_STATES_FACT.match, own_statements(prompt)))
    stated = (opening.string[opening.end() :] for opening in openings)
    return list(filter(speaks_of_change, stated))
