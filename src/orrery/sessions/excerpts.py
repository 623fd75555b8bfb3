"""What is quoted of a session: the exchange around a match, or how it began and ended."""

import re

from orrery.sessions.questions import question_in
from orrery.sessions.reading import Reader
from orrery.sessions.records import Excerpt, Kind, Message, Period

_LEAST_GOAL = 8  # bytes; "hi" and "go on" are none
_PARTING = re.compile(
    r"(?i)(?:\b(?:thanks?|thx|ty|you|great|ok|okay|cool|nice|perfect|bye|cheers|a lot|that's all"
    r"|for (?:now|today))\b|[谢謝]{2}|好的|辛苦了?"
    r"|ありがとう\w*|お疲れ\w*|고마\w*|감사\w*|수고\w*|\W)++"
)


def exchange(reader: Reader, session: int, found: Message, passage: str) -> list[tuple[Kind, str]]:
    """A prompt with the answer that ended its turn, or anything else with the prompt before it."""
    if found.kind != Kind.USER:
        before = "session = ? AND at <= ? AND kind = 'user' ORDER BY at DESC LIMIT 1"
        prompts = reader.messages(before, session, found.at)
        return [*((Kind.USER, prompt.text) for prompt in prompts), (found.kind, passage)]
    answers = reader.messages(
        "session = ?1 AND kind = 'agent' AND number > (SELECT number FROM messages WHERE id = ?2) "
        "AND at >= ?3 AND at <= (SELECT ifnull(min(at), 9e99) FROM messages "
        "WHERE session = ?1 AND kind = 'user' AND at > ?3) ORDER BY at DESC, number DESC LIMIT 1",
        *(session, found.id, found.at),
    )
    return [(Kind.USER, passage), *((Kind.AGENT, answer.text) for answer in answers)]


def _only_asks_about_the_past(prompt: Message) -> bool:
    question = question_in(prompt.text, prompt.at)
    return question is not None and not question.has_subject


def recap(reader: Reader, session: int, period: Period) -> Excerpt | None:
    """A session's goal, how it ended and the files it changed. None if no work was done in it."""
    messages = [m for m in reader.all_messages(session) if period.since <= m.at < period.until]
    prompts = [message for message in messages if message.kind == Kind.USER]
    goals = [
        prompt
        for prompt in prompts
        if len(prompt.text.encode()) >= _LEAST_GOAL and not _only_asks_about_the_past(prompt)
    ]
    files = list(dict.fromkeys(m.text for m in reversed(messages) if m.kind == Kind.EDIT))
    if not goals and not files:
        return None
    while len(prompts) > 1 and _PARTING.fullmatch(prompts[-1].text):
        messages = messages[: messages.index(prompts.pop())]
    goals = [goal for goal in goals if goal in prompts]
    answers = [message for message in messages if message.kind == Kind.AGENT]
    quoted = dict.fromkeys([*goals[:1], *goals[-1:], *answers[-1:]])
    lines = [(message.kind, message.text) for message in sorted(quoted, key=lambda m: m.at)]
    last = (answers or messages)[-1]
    return Excerpt(reader.session(session), last, lines, is_recap=True, files=files)
