"""Tell whether a prompt is about earlier work, and what it asks of it."""

import re
from dataclasses import dataclass

from orrery.core.patterns import lazy_pattern
from orrery.sessions.dates import period_in
from orrery.sessions.records import Period
from orrery.text import words
from orrery.text.scripts import CJK, HIRAGANA
from orrery.text.sentences import has_question, sentence_spans, sentences
from orrery.text.terms import STOP_WORDS, normalize, terms

_PROMPT_ENDS = 300  # of a long prompt, the rest is pasted
_RESUMING = lazy_pattern(words.RESUMING, re.IGNORECASE)
_OUR_PAST = lazy_pattern(words.OUR_PAST, re.IGNORECASE)
_OURS = lazy_pattern(words.OURS, re.IGNORECASE)
_FRAME = lazy_pattern(words.FRAME, re.IGNORECASE)
_WORD = lazy_pattern(r"\w+(?:[-.]\w+)*")
_PARTICLES = lazy_pattern(f"[{HIRAGANA}]+|[了的吗嗎呢吧啊过過都]|[에을를은는이가]\\b")


@dataclass(frozen=True)
class Question:
    text: str  # without its date
    subject: str  # without the words that only ask
    period: Period | None
    is_resuming: bool  # "where were we?"
    is_about_decisions: bool
    whole: str  # with its date

    @property
    def date_words(self) -> set[str]:
        return set(terms(self.whole)) - set(terms(self.text))

    @property
    def topic(self) -> str:
        """The subject as one would name it: "the --bare flag".

        It stays a phrase, since the gate is fitted on prompts and not on lists of keywords.
        """
        parts = [part for word in self.subject.split() if (part := word.strip("?？,.!。，"))]
        content = [at for at, part in enumerate(parts) if part.lower() not in STOP_WORDS]
        if not content:
            return ""
        start = content[0]
        if start and parts[start - 1].lower() in ("the", "a", "an"):
            start -= 1
        return " ".join(parts[start : content[-1] + 1])

    @property
    def subject_words(self) -> int:
        found = _WORD.findall(_PARTICLES.sub(" ", self.subject).lower())
        return sum(len(word) > 1 and word not in STOP_WORDS for word in found)

    @property
    def has_subject(self) -> bool:
        return self.subject_words > 0


def plain_words(text: str) -> list[str]:
    """The words outside CJK. A name such as `busy-timeout-ms` stays whole."""
    found = _WORD.findall(CJK.sub(" ", text).lower())
    return [word for word in dict.fromkeys(found) if len(word) > 1 and word not in STOP_WORDS]


def read_question(text: str, now: float) -> Question:
    whole = text = normalize(text).replace("’", "'")
    subject, resuming = _RESUMING.subn(" ", text)
    period, text = period_in(text, now)
    _, subject = period_in(subject, now)
    return Question(
        " ".join(text.split()),
        _FRAME.sub(" ", subject),
        period,
        is_resuming=bool(resuming),
        is_about_decisions=bool(re.search(words.DECIDING, text, re.IGNORECASE)),
        whole=whole,
    )


def is_earlier_asking(prompt: str, question: Question) -> bool:
    """Whether a past prompt only asked about earlier work, and so cannot answer `question`."""
    prompt = prompt.replace("’", "'").strip()
    if len(prompt) > _PROMPT_ENDS or not (_RESUMING.search(prompt) or _OUR_PAST.search(prompt)):
        return False
    statements = [one for one in sentences(prompt) if not has_question(one)]
    if has_question(prompt) and len(terms(" ".join(statements))) <= 1:  # such as "I forget."
        return True
    # With words of its own, such as "as we discussed, use SQLite", it says something.
    return set(terms(_FRAME.sub(" ", prompt))) <= set(terms(question.whole))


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
