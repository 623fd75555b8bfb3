"""What a colleague would be told of a session to carry on with it, and which session that is."""

import itertools
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from orrery.rules.conditions import ONLY_LISTING
from orrery.sessions.questions import question_in
from orrery.sessions.reading import Reader
from orrery.sessions.records import Excerpt, Kind, Message, Period
from orrery.text.words import ACKNOWLEDGEMENT, PARTING

_WEEK = 7 * 86_400
_CANDIDATES = 8  # sessions that are looked at, for the one with the real work
_INSTRUCTIONS = 3
_FAILURES = 3
_LAST_COMMANDS = 20  # an earlier failure was nearly always got round in some other way
_CLOSING_COMMANDS = 3
_LEAST_PROMPT = 3  # bytes; "2" only picks from a list
_SHORT_TALK = 3  # prompts
_SMALL_JOB = 3  # actions
_QUOTED = re.compile(r"""(["']).*?(?:\1|\Z)""", re.DOTALL)
_NEXT_PROGRAM = re.compile(r"&&|\|\||[;|\n]")
# That one of these failed leaves nothing to be repaired.
_ONLY_LOOKING = frozenset(
    """cat cd diff echo find grep head ls pwd rg sed sleep sort stat tail test true wc
    which""".split()  # noqa: SIM905
)
_NO_RUN = ONLY_LISTING | {"--help", "--version"}


@dataclass(frozen=True)
class Handover:
    session: int
    last: Message
    prompts: list[Message]  # those that ask for something; the first is the goal
    plan: Message | None
    open_tasks: list[str]
    failing: list[str]  # commands
    ends_failing: bool  # one of them is among its very last
    edits: list[Message]
    answer: Message | None
    actions: int

    @property
    def was_cut_off(self) -> bool:
        """Whether it stops in the middle of its work, as one does that is still running."""
        return self.actions > 0 and not self.last.is_said

    @property
    def is_aside(self) -> bool:
        """Whether it was only a short talk, or one small job that got done."""
        is_small = self.actions <= _SMALL_JOB
        if self.plan or self.open_tasks or (self.failing and (self.edits or not is_small)):
            return False
        return len(self.prompts) <= _SHORT_TALK and (is_small or not self.edits)

    def lines(self) -> list[tuple[str, str]]:
        """Give each part with its label."""
        lines = [("goal", goal.text) for goal in self.prompts[:1]]
        if self.plan and self.plan not in self.prompts[:1]:
            lines.append(("plan", self.plan.text))
        if self.open_tasks:
            lines.append(("open tasks", "; ".join(self.open_tasks)))
        lines += [("user, later", prompt.text) for prompt in self.prompts[1:][-_INSTRUCTIONS:]]
        if self.failing:
            lines.append(("failed, and has not passed since", "; ".join(self.failing)))
        if self.answer and self.answer != self.plan:
            lines.append(("last answer", self.answer.text))
        return lines

    def excerpt(self, reader: Reader) -> Excerpt:
        files = list(dict.fromkeys(edit.text for edit in reversed(self.edits)))
        files.sort(key=os.path.isabs)  # those outside the project come last
        session = reader.session(self.session)
        return Excerpt(session, self.last, self.lines(), is_handover=True, files=files)


def _asks_for_something(prompt: Message) -> bool:
    if len(prompt.text.encode()) < _LEAST_PROMPT or ACKNOWLEDGEMENT.fullmatch(prompt.text):
        return False
    if prompt.is_plan:
        return True
    question = question_in(prompt.text, prompt.at)
    return question is None or question.has_subject


def _without_parting(messages: list[Message]) -> list[Message]:
    """Leave out a closing "thanks" and its answer, unless work came of it."""
    end = len(messages)
    for place in reversed(range(1, end)):
        message = messages[place]
        if message.kind == Kind.USER and PARTING.fullmatch(message.text):
            end = place
        elif message.kind != Kind.AGENT:
            break
    return messages[:end]


def _plan(messages: Sequence[Message]) -> Message | None:
    """Find the latest plan that the user did not turn down. Its call has the same row."""
    declined = {one.id.rpartition("#")[0] for one in messages if one.kind == Kind.DECLINED}
    return next((one for one in reversed(messages) if one.is_plan and one.id not in declined), None)


def _open_tasks(messages: Iterable[Message]) -> list[str]:
    subjects: dict[str, str] = {}
    closed: set[str] = set()
    for message in messages:
        if message.kind == Kind.TASK_LIST:
            subjects, closed = {line: line for line in message.text.splitlines()}, set()
        elif message.kind == Kind.TASK_OPEN:
            task = message.task or str(len(subjects) + 1)  # the client counts from one
            subjects[task] = message.text or subjects.get(task, "")
            closed.discard(task)
        elif message.kind == Kind.TASK_CLOSED:
            closed.add(message.task)
    return [subject for task, subject in subjects.items() if subject and task not in closed]


def _programs(command: str) -> set[tuple[str, ...]]:
    """Give what a command line runs, without options, redirections and quoted text."""
    found = set()
    for part in _NEXT_PROGRAM.split(_QUOTED.sub("TEXT", command).partition("<<")[0]):
        words = tuple(word for word in part.split() if not re.match(r"[-#]|\d*>|\w+=", word))
        if words and words[0] not in _ONLY_LOOKING and _NO_RUN.isdisjoint(part.split()):
            found.add(words)
    return found


def _still_failing(commands: Iterable[Message]) -> list[str]:
    """List the commands that failed, unless they or wider ones passed afterwards.

    `pytest` is wider than `pytest tests/test_export.py`.
    """
    failing: dict[frozenset[tuple[str, ...]], str] = {}
    for message in commands:
        programs = frozenset(_programs(message.text))
        if message.failed and programs:
            failing.pop(programs, None)
            failing[programs] = message.text
        elif not message.failed:
            failing = {
                failed: text
                for failed, text in failing.items()
                if not any(one[: len(passed)] == passed for one in failed for passed in programs)
            }
    return list(failing.values())[-_FAILURES:]


def handover_of(reader: Reader, session: int, period: Period) -> Handover | None:
    """Sum up what a session did in a period. None if it was asked for nothing and did nothing."""
    during = [one for one in reader.all_messages(session) if period.since <= one.at < period.until]
    messages = _without_parting(during)
    prompts = [one for one in messages if one.kind == Kind.USER and _asks_for_something(one)]
    prompts[1:] = [one for one in prompts[1:] if not one.automated]
    edits = [one for one in messages if one.kind == Kind.EDIT and not one.failed]
    if not prompts and not edits:
        return None
    commands = [one for one in messages if one.kind == Kind.COMMAND]
    return Handover(
        session,
        messages[-1],
        prompts,
        _plan(messages),
        _open_tasks(messages),
        _still_failing(commands[-_LAST_COMMANDS:]),
        bool(_still_failing(commands[-_CLOSING_COMMANDS:])),
        edits,
        answer=next((one for one in reversed(messages) if one.kind == Kind.AGENT), None),
        actions=sum(one.kind in (Kind.EDIT, Kind.COMMAND, Kind.TOOL) for one in messages),
    )


def latest_work(newest_first: Iterable[Handover]) -> Handover | None:
    """Choose the last session with real work, passing over asides of the week after it."""
    asides: list[Handover] = []
    for handover in itertools.islice(newest_first, _CANDIDATES):
        if asides and asides[0].last.at - handover.last.at > _WEEK:
            break
        if not handover.is_aside:
            return handover
        asides.append(handover)
    return max(asides, key=lambda one: (len(one.edits), len(one.prompts)), default=None)
