"""Faults in how a note is worded: a name that its body denies, and facts that nothing leads to."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from orrery.review.sentences import content_terms, is_negative, paragraphs, sentences
from orrery.text.terms import terms

MOST_BURIED = 2
_MOST_COMPARED = 6
_MOST_CUES = 4
# The more a sentence is set apart, the less far from the subject it has to be.
_FAR_ASIDE, _FAR_OPENING, _FAR = 0.4, 0.2, 0.05
_LINKED = 0.25
_LEAST_TERMS = 4

_NEGATIVE_NAME = re.compile(
    r"\b(?:dont|non|without|stop|drop|remov|retir|deprecat|disabl|ban\b|off\b|replac|migrat|old\b"
    r"|legacy|instead|over\b|vs\b|gone)|停用|弃用|棄用|廃止|폐지|중단",
    re.I,
)
_NAME_KINDS = frozenset(terms("use feedback project reference user note"))
_THING = r"(?:the |an? |our )?([\w.`-]+(?: (?!(?:for|in|on|to|as|and|but|at)\b)[\w.`-]+)?)"
_DENIALS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"\bno longer (?:us(?:e|es|ing)|needs?|supports?|requires?|\w+ (?:in|on)) {_THING}",
        rf"\b(?:stopped using|(?:moved|migrated|switched) (?:away from|off|from)) {_THING}",
        rf"\bwe(?: have|'ve)? (?:dropped|removed|retired|replaced|abandoned) {_THING}",
        rf"(?:\bwe |^)(?:do not|don't|never) use {_THING}(?: any ?more)?(?:[.;,]|$)",
        rf"^{_THING} (?:is|are|was|were|has been|have been) (?:now )?"
        r"(?:no longer (?:used|needed|supported)|removed|retired|deprecated|replaced|dropped)\b",
        r"\b(?:is|are) no longer (\w+)",
        r"(?:不再(?:使用|用|需要)|已经?(?:停用|弃用|棄用|移除)了?) ?([A-Za-z][\w.-]*|\w{2,4})",
        r"([\w.-]+) ?已[经經]?(?:停用|弃用|棄用|下线|下線|移除)",
        r"([\w.-]+) ?[はを](?:もう使|廃止|やめ|使わなくな)",
        r"もう ?([\w.-]+) ?[はを]使(?:わない|っていない|いません)",
        r"([\w.-]+) ?[은는을를] (?:더 이상|이제) (?:사용하지|쓰지)",
        r"더 이상 ([\w.-]+) ?[은는을를] (?:사용하지|쓰지)",
    )
]
_ASIDE = re.compile(
    r"also[,:]|(?:separately|unrelated(?:ly)?|by the way|btw|incidentally|p\.?s)\b"
    r"|另外|此外|顺便|順便|ちなみに|なお|それと|참고로|그리고|별개로",
    re.I,
)
# The reason for a fact, and the way to apply it, are wanted only together with that fact.
_REASON = re.compile(r"^\*\*(?:Why|How to apply)\b.*(?:\n.+)*", re.M)
_NO_FACT = re.compile(
    r"^(?:it|its|this|that|these|those|they|so|then|otherwise|but|if|see|related)\b"
    r"|^(?:[这這它否]|その|それ[はがを]|これ|この|이것|그것)|\[\[|[^.。！!]$",
    re.I,
)


def denied_name_words(name: str, body: str) -> list[str]:
    """The words of a note's name that its body says no longer hold."""
    words = re.findall(r"[^\W_]+", name)
    spaced = " ".join(words)
    if is_negative(spaced) or _NEGATIVE_NAME.search(spaced):
        return []
    denied = {
        term
        for sentence in sentences(body)
        for denial in _DENIALS
        for thing in denial.findall(sentence)
        for term in terms(thing)
    } - _NAME_KINDS
    return [word for word in dict.fromkeys(words) if denied.intersection(terms(word))]


def buried_facts(
    description: str,
    cues: Sequence[str],
    body: str,
    closeness: Callable[[str, str], float] | None,
) -> list[str]:
    """Sentences of the body on a subject to which the description and cues would never lead."""
    leads = [lead for lead in (description, *cues) if lead.strip()]
    if not leads:
        return []
    strays = _strays(set(content_terms(" ".join(leads))), body)
    # Words alone can't tell another subject from the same one reworded, unless the writer says so.
    if closeness is None:
        return [sentence for sentence in strays if _ASIDE.match(sentence)][:MOST_BURIED]
    strays.sort(key=lambda sentence: not _ASIDE.match(sentence))
    # The opening sentence stands for the subject, where the description is terse.
    anchors = [*leads[: 1 + _MOST_CUES], *sentences(body)[:1]]
    nearness = {
        sentence: max(closeness(anchor, sentence) for anchor in anchors)
        for sentence in strays[:_MOST_COMPARED]
    }
    openings = {paragraph[0] for paragraph in paragraphs(body)}
    far = [
        s
        for s, near in nearness.items()
        if near < (_FAR_ASIDE if _ASIDE.match(s) else _FAR_OPENING if s in openings else _FAR)
    ]
    return sorted(far, key=nearness.__getitem__)[:MOST_BURIED]


def _strays(lead_terms: set[str], body: str) -> list[str]:
    """Sentences that stand alone, with no word of the leads and few of the rest of the body."""
    found = sentences(body)
    words = [set(content_terms(sentence)) for sentence in found]
    uses = Counter(term for own in words for term in own)
    reasons = set(sentences("\n\n".join(_REASON.findall(body))))
    return [
        sentence
        for sentence, own in list(zip(found, words, strict=True))[1:]
        if len(own) >= _LEAST_TERMS
        and not own & lead_terms
        and not _NO_FACT.search(sentence)
        and (
            _ASIDE.match(sentence)
            or (sentence not in reasons and sum(uses[t] > 1 for t in own) <= _LINKED * len(own))
        )
    ]
