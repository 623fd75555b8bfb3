"""Pick, with no model call, the exchanges of past sessions that may be worth a note."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from orrery.capture.moments import correction_in
from orrery.capture.requests import find_requests
from orrery.core.files import digest
from orrery.sessions.reading import Reader
from orrery.sessions.records import Kind, Message, Period
from orrery.text.negation import content_terms

_DECISION = re.compile(
    r"(?i)\b(?:(?:we|i)(?:'ve| have)? (?:decided|agreed|chose)|(?:let'?s|we(?:'ll| will| should))"
    r" (?:go with|stick (?:to|with)|standardi[sz]e|switch to|use|drop|keep)|decision:)"
    r"|[决決]定|ことにし|に決め|기로 (?:했|하자)|결정"
)
_CAUSE = re.compile(
    r"(?i)\broot cause\b|\bthe (?:real|actual) (?:cause|problem|issue|bug)\b|\bturn(?:s|ed) out\b"
    r"|根本原因|根因|原因[はが是]|원인[은이]"
)
_REAL_WORK = 8  # edits, commands and remarks in the turn before a cause was named
_LEAST_TERMS = 4
_SAME_CORRECTION = 0.6
_MOST_SESSIONS = 500


class Reason(StrEnum):
    """The more telling first."""

    REPEATED = "a correction that the user made more than once"
    CORRECTION = "a correction or a rule"
    DECISION = "a decision"
    CAUSE = "a cause that took work to find"


@dataclass
class Candidate:
    reason: Reason
    session: str
    prompt: Message
    quote: str  # the user's words that made it a candidate
    before: str  # the agent's last words before the prompt
    after: str  # its answer
    repeats: list[str] = field(default_factory=list)  # the codes of others that say the same

    @property
    def code(self) -> str:
        return digest(self.prompt.id, 10)


def _turns(messages: list[Message]) -> Iterator[tuple[str, Message, list[Message]]]:
    """Each prompt, with the answer before it and all that followed it."""
    starts = [at for at, message in enumerate(messages) if message.kind == Kind.USER]
    for start, end in zip(starts, [*starts[1:], len(messages)], strict=False):
        earlier = [m.text for m in messages[max(start - 5, 0) : start] if m.kind == Kind.AGENT]
        yield "".join(earlier[-1:]), messages[start], messages[start + 1 : end]


def _candidate(session: str, before: str, prompt: Message, turn: list[Message]) -> Candidate | None:
    answers = [message.text for message in turn if message.kind == Kind.AGENT]
    last = "".join(answers[-1:])
    if quote := "".join(find_requests(prompt.text)[:1]) or correction_in(prompt.text):
        reason = Reason.DECISION if _DECISION.search(quote) else Reason.CORRECTION
        return Candidate(reason, session, prompt, quote, before, last)
    if (
        _DECISION.search(prompt.text[:600])
        and len(content_terms(prompt.text[:600])) >= _LEAST_TERMS
    ):
        return Candidate(Reason.DECISION, session, prompt, prompt.text, before, last)
    for answer in reversed(answers if len(turn) >= _REAL_WORK else []):
        if cause := _CAUSE.search(answer):
            found = answer[max(cause.start() - 200, 0) :]
            return Candidate(Reason.CAUSE, session, prompt, prompt.text, "", found)
    return None


def _without_repeats(found: list[Candidate]) -> list[Candidate]:
    """Of corrections that say the same, the newest stands for all."""
    kept: list[tuple[Candidate, set[str]]] = []
    for candidate in found:
        words = set(content_terms(candidate.quote[:300]))
        for other, theirs in kept if candidate.reason != Reason.CAUSE else ():
            if words and len(words & theirs) >= _SAME_CORRECTION * max(len(words), len(theirs)):
                other.repeats.append(candidate.code)
                if other.reason == Reason.CORRECTION:
                    other.reason = Reason.REPEATED
                break
        else:
            kept.append((candidate, words))
    return [candidate for candidate, _ in kept]


def find_candidates(reader: Reader, done: Collection[str]) -> list[Candidate]:
    """The most telling first, and the newest among equals. `done` has the codes to pass over."""
    found = []
    for _, number in zip(range(_MOST_SESSIONS), reader.newest(Period()), strict=False):
        session = reader.session(number).id
        for turn in _turns(reader.all_messages(number)):
            if (candidate := _candidate(session, *turn)) and candidate.code not in done:
                found.append(candidate)
    return sorted(_without_repeats(found), key=lambda one: list(Reason).index(one.reason))
