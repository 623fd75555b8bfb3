"""Whether a step that meets a rule's trigger also breaks the rule, and how that shows."""

import dataclasses
import fnmatch
import functools
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from orrery.core.actions import ActionKind, Ending
from orrery.core.errors import OrreryError
from orrery.core.printing import one_line
from orrery.notes.rule_keys import Conditions
from orrery.rules.commands import command_trigger
from orrery.rules.globs import Target, glob_met, is_tool_name, path_trigger, tool_trigger
from orrery.rules.steps import Step

if TYPE_CHECKING:
    import regex

_PATTERN_SECONDS = 0.05
_STEP_SECONDS = 0.3  # for all patterns together; a hook waits 0.8 s
_SHOWN_CHARACTERS = 160
_MOST_EDITED = 2_000
ONLY_LISTING = frozenset(("--collect-only", "--co", "--list", "--listTests", "--no-run"))


class UndecidedError(Exception):
    """A condition cannot be checked."""


class Deed(NamedTuple):
    name: str  # a file that was edited, or the text of an `unless_ran`
    is_run: bool = False


@dataclass
class Work:
    """What a session and its subagents have done, as far as conditions ask. Each has its number."""

    steps: int = 0
    turn_began: int = 0
    edited: dict[str, int] = field(default_factory=dict)  # by file, the latest last
    ran: dict[str, int] = field(default_factory=dict)  # by the text of an `unless_ran`

    def add(self, deeds: Iterable[Deed]) -> None:
        for name, is_run in deeds:
            self.steps += 1
            numbers = self.ran if is_run else self.edited
            numbers.pop(name, None)
            numbers[name] = self.steps
        for name in list(self.edited)[:-_MOST_EDITED]:
            del self.edited[name]

    def begin_turn(self) -> None:
        self.turn_began = self.steps


def _passes(step: Step, wanted: str) -> Iterator[int]:
    """Yield where a step runs what an `unless_ran` names, with no sign that it did not pass."""
    action, script = step.action, step.script
    if action.ending == Ending.FAILED:
        return
    if is_tool_name(wanted):
        if tool_trigger(wanted).meets(action.tool):
            yield 0
        return
    trigger = command_trigger(wanted)
    # The exit status vouches for a run that can fail the command. For the others the output speaks.
    first = script.masked if action.ending == Ending.SHOWED_FAILURE else 0
    for at, invocation in enumerate(script.invocations):
        is_run = at >= first and at not in script.unfinished and trigger.meets(invocation)
        if is_run and ONLY_LISTING.isdisjoint(invocation.parsed.flags - trigger.flags):
            yield at


def deeds_in(step: Step, awaited: Iterable[str] = ()) -> list[Deed]:
    """Return, in order, what a call edits and which of the `awaited` it runs."""
    ending, is_command = step.action.ending, step.action.kind == ActionKind.COMMAND
    # A command may fail after it has written.
    if ending == Ending.DECLINED or (ending == Ending.FAILED and not is_command):
        return []
    placed = [
        (edit.after, Deed(edit.target.relative or edit.target.from_home or edit.target.absolute))
        for edit in step.edits
        if edit.is_work
    ]
    placed += [(at, Deed(text, is_run=True)) for text in awaited for at in _passes(step, text)]
    return [deed for _, deed in sorted(placed, key=lambda pair: pair[0])]


@functools.lru_cache(maxsize=8_192)
def pattern(text: str) -> "regex.Pattern[str]":
    """Compile a rule's regular expression, or raise with the cause."""
    import regex  # unlike `re` it has a time limit; it is slow to import

    try:
        return regex.compile(text, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError) as error:
        raise OrreryError(f"it is no regular expression ({error})") from None


def _line_of(found: "regex.Match[str]") -> str:
    """Return the line in which a match ends, cut to the part around it."""
    text, end = found.string, found.end()
    last = max(end - 1, found.start())
    start = max(text.rfind("\n", 0, last) + 1, end - _SHOWN_CHARACTERS * 3 // 4)
    return one_line(text[start : start + 2 * _SHOWN_CHARACTERS].split("\n")[0], _SHOWN_CHARACTERS)


@functools.lru_cache(maxsize=65_536)
def _is_named(globs: tuple[str, ...], name: str) -> bool:
    if name.startswith(("/", "~/")):
        target = Target(name, from_home=name if name.startswith("~") else "")
    else:
        target = Target("", name)
    return bool(glob_met(map(path_trigger, globs), target))


def _is_on(globs: tuple[str, ...], branch: str) -> bool:
    """The last glob that matches counts. A list of nothing but exceptions takes in the rest."""
    is_met = all(glob.startswith("!") for glob in globs)
    for glob in globs:
        if fnmatch.fnmatchcase(branch, glob.removeprefix("!")):
            is_met = not glob.startswith("!")
    return is_met and bool(branch)


def _quoted(texts: Iterable[str], separator: str = " or ") -> str:
    return one_line(separator.join(f"`{text}`" for text in texts), _SHOWN_CHARACTERS)


class Checker:
    """Checks conditions against one step."""

    def __init__(self, step: Step, work: Work) -> None:
        self._step = step
        self._work = work
        self._seconds = _STEP_SECONDS
        self._own: dict[tuple[str, ...], Work] = {}

    def _search(self, expression: str, text: str) -> "regex.Match[str] | None":
        compiled, started = pattern(expression), time.thread_time()
        try:
            return compiled.search(text, timeout=max(min(_PATTERN_SECONDS, self._seconds), 0.001))
        except TimeoutError:
            raise UndecidedError("its pattern took too long") from None
        finally:
            self._seconds -= time.thread_time() - started

    def _own_work(self, awaited: tuple[str, ...]) -> Work:
        """Return what the step itself would do, numbered on from the session's work."""
        if awaited not in self._own:
            intended = dataclasses.replace(self._step.action, ending=Ending.UNKNOWN)  # in a replay
            self._own[awaited] = Work(self._work.steps)
            self._own[awaited].add(
                deeds_in(dataclasses.replace(self._step, action=intended), awaited)
            )
        return self._own[awaited]

    def _last_edit(self, globs: tuple[str, ...], own: Work) -> tuple[str, int]:
        """Return the latest edit that `if_edited` names, with its number; 0 if there is none."""
        kind = self._step.action.kind
        own_edits = own.edited if kind == ActionKind.COMMAND else {}
        since = self._work.turn_began if kind == ActionKind.FINISH else 0
        for name, number in (*reversed(own_edits.items()), *reversed(self._work.edited.items())):
            if number > since and _is_named(globs, name):
                return name, number
        return "", 0

    def _of_text(self, conditions: Conditions, text: str | None) -> Iterator[str | None]:
        if conditions.if_contains:
            found = text is not None and self._search(conditions.if_contains, text)
            yield _line_of(found) if found else None
        if conditions.unless_contains:
            is_missing = text is not None and not self._search(conditions.unless_contains, text)
            yield f"it lacks {_quoted([conditions.unless_contains])}" if is_missing else None

    def _of_work(self, conditions: Conditions) -> Iterator[str | None]:
        own, last_edit = self._own_work(conditions.unless_ran), 0
        if conditions.if_edited:
            name, last_edit = self._last_edit(conditions.if_edited, own)
            yield f"{one_line(name, 120)} was edited" if name else None
        if globs := conditions.unless_edited:
            edited = (*own.edited, *self._work.edited)
            is_done = any(_is_named(globs, name) for name in edited)
            yield None if is_done else f"{_quoted(globs)} was not edited"
        if wanted := conditions.unless_ran:
            ran = self._work.ran | own.ran
            is_done = any(ran.get(text, -1) >= last_edit for text in wanted)
            since = "since" if last_edit else "in this session"
            yield None if is_done else f"{_quoted(wanted)} has not run and passed {since}"

    def _findings(
        self, conditions: Conditions, text: str | None, branch: str
    ) -> Iterator[str | None]:
        """Yield, for each condition, how it holds, or None if it does not."""
        if conditions.if_branch:
            yield f"the branch is {branch}" if _is_on(conditions.if_branch, branch) else None
        yield from self._of_text(conditions, text)
        yield from self._of_work(conditions)

    def breach(self, conditions: Conditions, text: str | None, branch: str) -> str:
        """Return what shows that all conditions hold; empty if one does not.

        `text` is None where it is not known. Raises UndecidedError.
        """
        shown = []
        try:
            for finding in self._findings(conditions, text, branch):
                if finding is None:
                    return ""
                shown.append(finding or "an empty line")
        except OrreryError as error:
            raise UndecidedError(f"a condition is malformed: {error}") from None
        return "; ".join(shown)
