"""Turn a prompt, an error or a stretch of conversation into what is searched for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from orrery.text.scripts import width
from orrery.text.terms import normalize
from orrery.text.words import ACKNOWLEDGEMENT, FOLLOW_UP, TROUBLE

PROMPT_LIMIT = 200_000  # of a longer prompt only the two ends are read
_QUERY_WIDTH = 600
_ANSWER_CHARACTERS = 500
_LEAST_ANSWER = 40
_COMPACTION_PROMPTS = 4
_COMPACTION_CHARACTERS = 1_200
_COMMAND = re.compile(r"/([\w:-]+)(?:\s+|$)")
_FOLLOW_UP_WIDTH = 60
_FOLDERS = re.compile(r"[\w.@~-]*/", re.ASCII)
_STACK_FRAME = re.compile(r"""^\s*(?:at |File "|#\d+ |\d+: +0x)""")


@dataclass(frozen=True)
class View:
    """One way to read a query. A note is judged by the view under which it does best."""

    text: str
    is_request: bool = False  # the user's own words, which may ask for an action


@dataclass(frozen=True)
class Query:
    views: tuple[View, ...] = ()
    previous: str = ""  # the prompt that a follow-up is also searched with
    skipped: str = ""  # why there is nothing to search for

    @property
    def text(self) -> str:
        return self.views[0].text if self.views else ""


def _informative(text: str, limit: int = _QUERY_WIDTH, *, ends: bool = True) -> str:
    """Of a long paste keep the ends, where people put their own words, and the complaints."""
    if width(text[: limit + 1]) <= limit and ends:
        return text
    lines = [" ".join(line[:1_000].split()) for line in text.splitlines()]
    # Lines that differ only in their numbers say the same thing.
    distinct = {re.sub(r"\d+", "0", line): line for line in reversed(lines) if line}
    lines = list(reversed(distinct.values()))
    if len(lines) == 1:
        half = int(limit * len(text[:limit]) / width(text[:limit])) // 2
        return text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}"
    places = range(len(lines))
    trouble = [
        at for at in places if TROUBLE.search(lines[at]) and not _STACK_FRAME.match(lines[at])
    ]
    edges = [0, len(lines) - 1] if ends and lines else []
    rest = []
    if ends or not trouble:
        rest = sorted(places, key=lambda at: min(at, len(lines) - 1 - at))
    kept: dict[int, str] = {}
    room = float(limit)
    for at in dict.fromkeys([*edges, *trouble, *rest]):
        line = lines[at][: limit // 2]
        if width(line) <= room and not _STACK_FRAME.match(line):
            kept[at], room = line, room - width(line)
    return "\n".join(kept[at] for at in sorted(kept))


def _bounded(text: str) -> str:
    half = PROMPT_LIMIT // 2
    return text if len(text) <= PROMPT_LIMIT else f"{text[:half]}\n{text[-half:]}"


def literal(text: str) -> Query:
    """A search: the words as they are."""
    words = _informative(_bounded(text).strip())
    return Query((View(words),)) if words else Query(skipped="the query is empty")


def is_follow_up(text: str) -> bool:
    """Whether a prompt is short and leans on the one before it."""
    return width(text[: _FOLLOW_UP_WIDTH + 1]) <= _FOLLOW_UP_WIDTH and bool(FOLLOW_UP.search(text))


def from_prompt(prompt: str, previous: str = "") -> Query:
    """Make a query of the user's own words; a short follow-up is also searched with `previous`."""
    text = _bounded(prompt).strip()
    if command := _COMMAND.match(text):
        text = text[command.end() :]
    if len(text) < 80 and ACKNOWLEDGEMENT.fullmatch(normalize(text)):
        return Query(skipped="an acknowledgement, or no words at all")
    text = _informative(text)
    views = [View(text, is_request=True)]
    previous = _informative(previous, 240) if previous and is_follow_up(text) else ""
    if previous:
        views.append(View(f"{previous} {text}"))
    return Query(tuple(views), previous=previous)


def from_answer(answer: str) -> Query:
    """The end of the agent's answer, which is what the next prompt most often takes up."""
    ending = answer.strip()[-_ANSWER_CHARACTERS:]
    return Query((View(ending),)) if len(ending) >= _LEAST_ANSWER else Query()


def from_failure(error: str) -> Query:
    """The complaint alone. The command and the folders name a field of work, not what went wrong,
    and would bring any note on that field."""
    output = re.sub(r"\x1b\[[0-9;]*[A-Za-z]|^Exit code \d+", "", _bounded(error)).strip()
    if not output:
        return Query(skipped="the failure printed nothing")
    return literal(_FOLDERS.sub("", _informative(output, 400, ends=False)))


def from_conversation(prompts: Sequence[str]) -> Query:
    """The last few prompts together, and each alone, since they may be about different things."""
    kept: list[str] = []
    for prompt in reversed(prompts[-_COMPACTION_PROMPTS:]):
        room = _COMPACTION_CHARACTERS - sum(len(text) + 1 for text in kept)
        if room > 0:
            kept.insert(0, prompt[:room])
    if not kept:
        return Query(skipped="no prompt yet")
    return Query(tuple(map(View, dict.fromkeys(["\n".join(kept), *kept]))))
