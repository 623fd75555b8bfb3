"""The rules of a set of notes, arranged so that an action finds its own at once."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from orrery.core.actions import ActionKind
from orrery.core.errors import OrreryError
from orrery.core.last_known import KnownRule
from orrery.core.printing import one_line
from orrery.notes.note import Note
from orrery.notes.provenance import Quotation
from orrery.notes.rule_keys import FINISH, Conditions, Enforce, RuleKeys, Triggers
from orrery.rules.commands import CommandTrigger, command_trigger
from orrery.rules.conditions import pattern
from orrery.rules.globs import (
    PathTrigger,
    ToolTrigger,
    glob_met,
    is_tool_name,
    literal_pieces,
    path_trigger,
    tool_trigger,
)
from orrery.rules.spellings import Invocation, other_spellings
from orrery.rules.steps import Edit, Step, is_unknown

T = TypeVar("T")
_NO_CONDITIONS = Conditions()


def _usable(read: Callable[[str], T], texts: Iterable[str]) -> list[T]:
    """Return the triggers that can be read. `rule_problems` names the others."""
    found = []
    for text in texts:
        with contextlib.suppress(OrreryError):
            found.append(read(text))
    return found


def _unusable(read: Callable[[str], object], texts: Iterable[str]) -> list[str]:
    return [text for text in texts if not _usable(read, [text])]


@dataclass(frozen=True, slots=True)
class Rule:
    row: int
    note: Note
    triggers: Triggers
    inferred: bool
    is_weak_guess: bool = False  # inferred from a text that forbids nothing

    @property
    def enforce(self) -> Enforce:
        """As written. An inferred trigger can only remind."""
        if self.note.rule is None or self.inferred:
            return Enforce.REMIND
        return self.note.rule.enforce

    @property
    def conditions(self) -> Conditions:
        return self.note.rule.conditions if self.note.rule else _NO_CONDITIONS

    def ignored_triggers(self) -> set[str]:
        """Return the triggers that cannot be read, and so never meet anything."""
        triggers = self.triggers
        return {
            *_unusable(command_trigger, triggers.commands),
            *_unusable(path_trigger, triggers.paths),
            *_unusable(tool_trigger, triggers.tools),
        }

    def has_malformed_condition(self) -> bool:
        """Tell whether checking its conditions would end in doubt."""
        conditions = self.conditions
        return bool(
            _unusable(pattern, (conditions.if_contains, conditions.unless_contains))
            or _unusable(path_trigger, (*conditions.if_edited, *conditions.unless_edited))
            or _unusable(_command_or_tool, conditions.unless_ran)
        )

    def as_known(self, quoted_file: Path | None = None) -> KnownRule:
        """The words by which a call may be about this rule, for whoever cannot parse it."""
        programs: set[str] = set()
        globs: list[list[str]] = []
        for trigger in _usable(command_trigger, self.triggers.commands):
            others = other_spellings(Invocation(trigger.program, trigger.leading))
            programs |= {trigger.program, *(words[0] for words in others)}
        for glob in _usable(path_trigger, self.triggers.paths):
            if not glob.is_exception:
                globs += map(literal_pieces, glob.patterns)
        tools = [trigger.pattern for trigger in _usable(tool_trigger, self.triggers.tools)]
        quotation = self.note.quotation
        quoted = [str(quoted_file), quotation.words] if quotation and quoted_file else []
        return KnownRule(self.note.name, self.note.path, sorted(programs), globs, tools, quoted)


@dataclass(frozen=True, slots=True)
class Match:
    rule: Rule
    trigger: str
    text: str | None = None  # what its conditions look at, where that is known
    branch: str = ""
    breach: str = ""  # what shows that its conditions hold
    is_branch_guessed: bool = False  # the command runs in a folder that is not known
    is_in_doubt: bool = False  # they could not be checked


def _command_or_tool(text: str) -> object:
    return tool_trigger(text) if is_tool_name(text) else command_trigger(text)


def _branch_glob(text: str) -> None:
    if re.search(r"[ ~^:\\$|]", text):
        raise OrreryError("give a glob on branch names, such as `release/*`")


def rule_problems(rule: RuleKeys) -> Iterator[str]:
    """Yield all that keeps a rule's keys, triggers or conditions from ever matching."""
    yield from rule.problems
    triggers, conditions = rule.triggers, rule.conditions
    ignored, unchecked = (
        "the trigger {!r} is ignored: {}",
        "the condition {!r} cannot be checked: {}",
    )
    checks: list[tuple[str, Callable[[str], object], Iterable[str]]] = [
        (ignored, command_trigger, triggers.commands),
        (ignored, path_trigger, triggers.paths),
        (ignored, tool_trigger, triggers.tools),
        (unchecked, _branch_glob, conditions.if_branch),
        (unchecked, pattern, filter(None, (conditions.if_contains, conditions.unless_contains))),
        (unchecked, path_trigger, (*conditions.if_edited, *conditions.unless_edited)),
        (unchecked, _command_or_tool, conditions.unless_ran),
    ]
    for form, check, texts in checks:
        for text in texts:
            try:
                check(text)
            except OrreryError as error:
                yield form.format(one_line(text, 80), error)
    if conditions.if_contains and conditions.if_contains == conditions.unless_contains:
        yield "`if_contains` and `unless_contains` are the same, so it is never broken"
    if conditions.if_edited and set(conditions.if_edited) <= set(conditions.unless_edited):
        yield "`unless_edited` covers all of `if_edited`, so it is never broken"
    if triggers.commands and set(triggers.texts()) <= set(conditions.unless_ran):
        yield "`unless_ran` names its own trigger, which counts as a run, so it is never broken"
    if triggers.paths and all(text.startswith("!") for text in triggers.paths):
        yield "`paths` has only exceptions; add `**` before them"


def each_once(matches: Iterable[Match]) -> list[Match]:
    """Return the first match of each rule, written rules first."""
    by_row: dict[int, Match] = {}
    for match in matches:
        by_row.setdefault(match.rule.row, match)
    return sorted(by_row.values(), key=lambda match: (match.rule.inferred, match.rule.row))


class RuleBook:
    def __init__(self, notes: Iterable[tuple[Note, Triggers | None, bool]]) -> None:
        """`notes` are in row order, each with its inferred triggers and whether it forbids."""
        self.rules: dict[int, Rule] = {}
        self.always: list[int] = []
        self.quotations: dict[int, Quotation] = {}
        self._written: list[Note] = []
        self._by_program: dict[str, dict[str, list[tuple[CommandTrigger, Rule]]]] = {}
        self._by_globs: dict[tuple[PathTrigger, ...], list[Rule]] = {}
        self._by_tool: dict[ToolTrigger, list[Rule]] = {}
        self._at_finish: list[Rule] = []
        self.awaited: set[str] = set()  # what some `unless_ran` names
        for row, (note, inferred, forbids) in enumerate(notes):
            if note.quotation:
                self.quotations[row] = note.quotation
            if note.rule:
                self._written.append(note)
                if note.rule.always:
                    self.always.append(row)
            if triggers := note.triggers or inferred:
                is_guess = not note.triggers
                self._add(Rule(row, note, triggers, is_guess, is_guess and not forbids))
        rules = self.rules.values()
        self.enforced = [rule for rule in rules if rule.enforce != Enforce.REMIND]
        self.needs_work = any(rule.conditions.need_work for rule in rules)
        self.needs_branch = any(rule.conditions.if_branch for rule in rules)
        self.needs_paths = bool(self._by_globs) or self.needs_work
        self.has_tools = bool(self._by_tool)
        self.needs_every_call = self.has_tools or self.needs_work
        self.checks_finish = any(rule.conditions for rule in self._at_finish)
        self.guards_paths = any(rule.triggers.paths for rule in self.enforced)

    def _add(self, rule: Rule) -> None:
        self.rules[rule.row] = rule
        for command in _usable(command_trigger, rule.triggers.commands):
            first = command.leading[0] if command.leading else ""
            key = first if re.fullmatch(r"[\w:-]+", first) else ""
            by_word = self._by_program.setdefault(command.program, {})
            by_word.setdefault(key, []).append((command, rule))
        if globs := _usable(path_trigger, rule.triggers.paths):
            self._by_globs.setdefault(tuple(globs), []).append(rule)
        for tool in _usable(tool_trigger, rule.triggers.tools):
            self._by_tool.setdefault(tool, []).append(rule)
        if rule.triggers.finish:
            self._at_finish.append(rule)
        self.awaited.update(t for t in rule.conditions.unless_ran if _usable(_command_or_tool, [t]))

    def problems(self) -> Iterator[tuple[Note, str]]:
        for note in self._written:
            assert note.rule
            for problem in rule_problems(note.rule):
                yield note, problem

    def _of_command(self, invocation: Invocation, text: str, branch: str) -> Iterator[Match]:
        is_guessed = is_unknown(invocation.folder)
        by_word = self._by_program.get(invocation.program, {})
        verdicts: dict[str, bool] = {}  # many rules have the same trigger
        for word in by_word.keys() & {"", *invocation.arguments}:
            for trigger, rule in by_word[word]:
                if trigger.text not in verdicts:
                    verdicts[trigger.text] = trigger.meets(invocation)
                if verdicts[trigger.text]:
                    yield Match(rule, trigger.text, text, branch, is_branch_guessed=is_guessed)

    def _of_edits(self, edits: Sequence[Edit]) -> Iterator[Match]:
        for globs, rules in self._by_globs.items() if edits else ():
            for edit in edits:
                if trigger := glob_met(globs, edit.target):
                    yield from (Match(rule, trigger, edit.added, edit.branch) for rule in rules)

    def matches_of(self, step: Step) -> Iterator[Match]:
        """Yield every way in which a step meets a trigger, whatever the conditions."""
        action = step.action
        for invocation, branch in zip(step.script.invocations, step.branches, strict=True):
            yield from self._of_command(invocation, action.text, branch)
        yield from self._of_edits(step.edits)
        if action.kind == ActionKind.FINISH:
            yield from (Match(rule, FINISH, action.text, action.branch) for rule in self._at_finish)
        elif action.kind in (ActionKind.TOOL, ActionKind.READ):
            for tool, rules in self._by_tool.items():
                if tool.meets(action.tool):
                    yield from (
                        Match(rule, tool.text, action.text, action.branch) for rule in rules
                    )

    def about(self, invocations: Iterable[Invocation]) -> list[Match]:
        """Return the rules whose triggers these commands meet."""
        return each_once(m for one in invocations for m in self._of_command(one, "", ""))

    @functools.cached_property
    def _following(self) -> dict[str, list[Match]]:
        """By each precursor that has any, the rules without a condition about what follows it."""
        found = {}
        for earlier, later in PRECURSORS.items():
            likely = [Invocation(words[0], tuple(words[1:])) for words in map(str.split, later)]
            if matches := [match for match in self.about(likely) if not match.rule.conditions]:
                found[earlier] = matches
        return found

    def coming(self, step: Step) -> list[Match]:
        """Return the rules without a condition that are about what is likely to follow a step."""
        found: list[Match] = []
        for earlier, matches in self._following.items():
            if any(map(command_trigger(earlier).meets, step.script.invocations)):
                found += matches
        found += self._of_edits([Edit(read, None) for read in step.read])
        if step.action.kind == ActionKind.EDIT:
            found += [Match(rule, FINISH) for rule in self._at_finish]
        return each_once(match for match in found if not match.rule.conditions)


# After the first command, the second is likely to follow soon. Its rules can go out with the
# first, which holds nothing up.
PRECURSORS = {
    "git add": ("git commit",),
    "git commit": ("git push", "gh pr create", "glab mr create"),
    "git push": ("gh pr create", "glab mr create"),
    "gh pr checks": ("gh pr merge",),
    "terraform plan": ("terraform apply",),
    "pulumi preview": ("pulumi up",),
    "kubectl diff": ("kubectl apply",),
    "npm version": ("npm publish",),
    "npm pack": ("npm publish",),
}
