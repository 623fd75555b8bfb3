"""Tell whether a prompt is about earlier work, and what it asks of it."""

import re
from dataclasses import dataclass

from orrery.sessions.dates import period_in
from orrery.sessions.records import Period
from orrery.text.scripts import CJK, HIRAGANA
from orrery.text.sentences import sentence_spans
from orrery.text.terms import STOP_WORDS, normalize

_PROMPT_ENDS = 300  # of a long prompt, the rest is pasted
# What may follow "where were we", so that "where was I wrong?" and the like are left alone.
_THEN = r"(?=\s*(?:$|[?.,!;:]|(?:with|on|in|at|yesterday|last|before|again|and|then)\b))"
_RESUMING = re.compile(
    r"\b(?:where (?:were|was) (?:we|i)|what (?:were|was) (?:we|i) (?:doing|working on|up to)"
    r"|where (?:did |had )?(?:we|i)(?:'d)? (?:(?:leave|left) (?:off|things|it)|stop(?:ped)?|get to)"
    rf"|what have (?:we|i) been (?:doing|working on)|catch me up){_THEN}"
    r"|\b(?:recap|summari[sz]e|continue|resume|what(?:'s| is| was) left (?:over )?from)"
    r" (?:from |of )?(?:the |our |my )?(?:last|previous) (?:session|conversation|chat|time)"
    rf"(?:{_THEN}|(?= (?:please|for me|first|so)\b))"
    # An upload or a build also gets somewhere, and a download is resumed.
    r"|(?:做|(?<![^\W们們次才天都在前])[进進]行|聊|说|說|讲|講|干|弄|搞)"
    r"到哪[儿里裡]?(?=一?步?[了啦呢？?]|$)"
    r"|(?:接[着著]|[继繼][续續])(?:上次|昨天|之前)(?:的(?:工作|任[务務]))?"
    r"|どこまで(?:やっ|進ん|話し|いっ|行っ|でし|だっ)[ただ]?(?![てで])"
    r"|(?:前回|昨日|この前)の続き|(?<![をが])続きから"
    r"|어디까지 ?(?:했|하고 있었|하다|진행(?![됐되돼])|얘기|왔|였)\w*"
    r"|하던 (?:거|것|일|작업) ?(?:계속|이어|마저)\w*"
    r"|^이어서 (?:하자|해 ?줘|진행\w*)",
    re.IGNORECASE,
)
_EARLIER = (
    r"\b(?:last|previous|earlier|prior|past|other) (?:time|session|conversation|chat)s?\b"
    r"(?! (?:cookie|token|id|key|state|data|store|storage|timeout|object|variable|zone)s?\b)"
    r"|\bthe other day\b|\ba while (?:ago|back)\b|\bremind me\b(?! to\b)"
    r"|\b(?:do|don't) you (?:remember|recall)\b|\bremember (?=when|how|what|why)"
    r"|(?<![以加线線])上一?次|上回|(?<![你在])之前(?=.{0,30}(?:[过過的了]|怎|什|哪))|以前"
    r"|[还還][记記]得|那天|[当當][时時]|前[几幾]天"
    r"|前回|この前|この間|先日|(?<![る名])前に(?=.{0,30}[ただ])|覚えて(?:る|い?ます)"
    r"|(?:지난|저번) ?(?:번|세션|대화)에?|저번에?|예전에|이전에|기억 ?(?:나|하니)"
    r"|(?<!기 )전에(?=.{0,30}[했였었았던])"
)
_OUR_PAST = re.compile(
    r"\b(?:did|didn't|had|hadn't) we\b|\b(?:what|how|why|when|which \w+) did (?:i|you)\b"
    r"|\b(?:why|when) was\b|\b(?:have|haven't) (?:we|i) (?:ever|already|not|tried|seen)\b"
    r"|\b(?:we(?:'ve| have| had)?|i) (?:already )?(?:decided|discussed|agreed|talked|settled|chose)"
    r"\b(?=[^.\n]*(?:\?|earlier|before|\b(?:what|how|why)\b))"
    r"|\b(?:as|what|like) we (?:decided|discussed|agreed|talked|settled|chose|said)\b"
    r"|\bwhat (?:was|were) (?:our|the) (?:decision|conclusion|reason|fix|outcome)"
    r"|\b(?:(?<!\bbe )(?<!\bit )earlier(?! than)|previously|before,)(?=[^.\n]*\?)"
    r"|(?:我们|我們|咱们).{0,20}(?:[讨討][论論]|[决決]定|[说說聊]|商量)[过過了的]|[来來][着著][？?]"
    r"|[ただ]っけ|でしたっけ|(?:決め|話し)(?:まし)?た[^。]{0,20}[？?]"
    r"|[했였었았]더라|[했였었았](?:었)?(?:지|죠|나요?)\s*[?？]|하기로 [한했]"
    rf"|{_EARLIER}",
    re.IGNORECASE,
)
# A date is about earlier work only beside one of these: not in "the invoices from last week".
_OURS = re.compile(r"(?i)\b(?:we|our|you|i|what|how|why)\b|[了过過ただ했던한]|[?？]")
# They name no subject of their own, so a session is not doubted for lacking them.
EVERYDAY_WORDS = frozenset(
    """add added before call called cause change changed drop dropped fix fixed find found handle
    handled implement implemented issue keep move moved outcome problem put reason remove removed
    result set solve solved switch switched try tried""".split()  # noqa: SIM905
)
_DECIDING = r"\b(?:decid|decision|agree|settle|conclu)\w*|[决決]定|決め|[结結][论論]|결정|정했|정한"
DECISION_WORDS = (
    *("decided", "decision", "agreed", "settled on", "go with", "chose"),
    *("决定", "決定", "決め", "결정", "기로"),
)
# Words that ask about the past without naming a subject.
_FRAME = re.compile(
    rf"{_EARLIER}|{_DECIDING}|\b(?:discuss|talk|happen)\w*"
    r"|\b(?:work(?:ed|ing)? on|end(?:ed)? up|pick(?:ed)?(?: up)?|cho(?:o?se|sen)|go(?:ne)? with"
    r"|went with|sa(?:y|id)|t(?:ell|old)|continue|resume|let'?s|ok(?:ay)?|hi|hey|please|anything"
    r"|things?|made|make|done|get|got|already|ever|earlier|previously|didn't|haven't|exactly"
    r"|us(?:e|ed|ing))\b"
    r"|我[们們]?|咱们|[讨討][论論]|什[么麼]|怎[么麼]|哪些|[来來][着著]|[做干聊说說]了|[继繼][续續]"
    r"|解[决決]|[处處]理|[用是]|お願い|何|話し|作業|우리[가는]?|뭐|뭘|무엇을|어떻게|\w{0,2}[했였](?:었)?(?:지|죠|더라|나요?|어요?)",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w+(?:[-.]\w+)*")
_PARTICLES = re.compile(f"[{HIRAGANA}]+|[了的吗嗎呢吧啊过過都]|[에을를은는이가]\\b")


@dataclass(frozen=True)
class Question:
    text: str  # without its date
    subject: str  # without the words that only ask
    period: Period | None
    is_resuming: bool  # "where were we?"
    is_about_decisions: bool

    @property
    def subject_words(self) -> int:
        words = _WORD.findall(_PARTICLES.sub(" ", self.subject).lower())
        return sum(len(word) > 1 and word not in STOP_WORDS for word in words)

    @property
    def has_subject(self) -> bool:
        return self.subject_words > 0


def plain_words(text: str) -> list[str]:
    """The words outside CJK. A name such as `busy-timeout-ms` stays whole."""
    words = _WORD.findall(CJK.sub(" ", text).lower())
    return [word for word in dict.fromkeys(words) if len(word) > 1 and word not in STOP_WORDS]


def read_question(text: str, now: float) -> Question:
    text = normalize(text).replace("’", "'")
    subject, resuming = _RESUMING.subn(" ", text)
    period, text = period_in(text, now)
    _, subject = period_in(subject, now)
    return Question(
        " ".join(text.split()),
        _FRAME.sub(" ", subject),
        period,
        is_resuming=bool(resuming),
        is_about_decisions=bool(re.search(_DECIDING, text, re.IGNORECASE)),
    )


def _refers_back(text: str, now: float) -> bool:
    if _RESUMING.search(text) or _OUR_PAST.search(text):
        return True
    period = period_in(text, now)[0]
    # "Today" is as often about what is to come.
    return period is not None and period.until <= now and bool(_OURS.search(text))


def question_in(prompt: str, now: float) -> Question | None:
    """What a prompt asks of earlier work; None if it does not refer to any."""
    if len(prompt) > 2 * _PROMPT_ENDS:
        prompt = f"{prompt[:_PROMPT_ENDS]}\n\n{prompt[-_PROMPT_ENDS:]}"
    prompt = prompt.replace("’", "'")
    if not _refers_back(prompt, now):
        return None
    parts = (prompt[start:end] for start, end in sentence_spans(prompt))
    question = read_question(" ".join(part for part in parts if _refers_back(part, now)), now)
    # "The build is broken again. How did we fix that?" has its subject in the other sentence.
    return (
        question
        if question.is_resuming or question.subject_words > 1
        else read_question(prompt, now)
    )
