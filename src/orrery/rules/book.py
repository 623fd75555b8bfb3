"""The rules of a set of notes, arranged so that an action finds its own at once."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from orrery.core.errors import OrreryError
from orrery.core.last_known import KnownRule
from orrery.core.printing import one_line
from orrery.notes.note import Note
from orrery.notes.rule_keys import Enforce, Triggers
from orrery.rules.commands import CommandTrigger, command_trigger
from orrery.rules.globs import PathTrigger, Target, glob_met, literal_pieces, path_trigger
from orrery.rules.spellings import Invocation, other_spellings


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

    def as_known(self) -> KnownRule:
        """The words by which a call may be about this rule, for whoever cannot parse it."""
        programs: set[str] = set()
        globs: list[list[str]] = []
        for text in self.triggers.commands:
            with contextlib.suppress(OrreryError):
                trigger = command_trigger(text)
                others = other_spellings(Invocation(trigger.program, trigger.leading))
                programs |= {trigger.program, *(words[0] for words in others)}
        for text in self.triggers.paths:
            with contextlib.suppress(OrreryError):
                glob = path_trigger(text)
                globs += [] if glob.is_exception else map(literal_pieces, glob.patterns)
        return KnownRule(self.note.name, self.note.path, sorted(programs), globs)


@dataclass(frozen=True)
class Match:
    rule: Rule
    trigger: str


def trigger_problems(triggers: Triggers) -> Iterator[str]:
    for check, texts in ((command_trigger, triggers.commands), (path_trigger, triggers.paths)):
        for text in texts:
            try:
                check(text)
            except OrreryError as error:
                yield f"the trigger {one_line(text, 80)!r} is ignored: {error}"


def _each_once(matches: Iterable[Match]) -> list[Match]:
    """Written rules first."""
    by_row: dict[int, Match] = {}
    for match in matches:
        by_row.setdefault(match.rule.row, match)
    return sorted(by_row.values(), key=lambda match: (match.rule.inferred, match.rule.row))


class RuleBook:
    def __init__(self, notes: Iterable[tuple[Note, Triggers | None, bool]]) -> None:
        """`notes` are in row order, each with its inferred triggers and whether it forbids."""
        self.rules: dict[int, Rule] = {}
        self.always: list[int] = []
        self._written: list[Note] = []
        self._by_program: dict[str, dict[str, list[tuple[CommandTrigger, Rule]]]] = {}
        self._paths: list[tuple[list[PathTrigger], Rule]] = []
        for row, (note, inferred, forbids) in enumerate(notes):
            if note.rule:
                self._written.append(note)
                if note.rule.always:
                    self.always.append(row)
            if triggers := note.triggers or inferred:
                is_guess = not note.triggers
                self._add(Rule(row, note, triggers, is_guess, is_guess and not forbids))
        self.enforced = [rule for rule in self.rules.values() if rule.enforce != Enforce.REMIND]

    def _add(self, rule: Rule) -> None:
        self.rules[rule.row] = rule
        for text in rule.triggers.commands:
            with contextlib.suppress(OrreryError):  # `problems` names it
                command = command_trigger(text)
                first = command.leading[0] if command.leading else ""
                key = first if re.fullmatch(r"[\w:-]+", first) else ""
                self._by_program.setdefault(command.program, {}).setdefault(key, []).append(
                    (command, rule)
                )
        globs = []
        for text in rule.triggers.paths:
            with contextlib.suppress(OrreryError):
                globs.append(path_trigger(text))
        if globs:
            self._paths.append((globs, rule))

    @property
    def has_paths(self) -> bool:
        return bool(self._paths)

    def problems(self) -> Iterator[tuple[Note, str]]:
        for note in self._written:
            assert note.rule
            for problem in (*note.rule.problems, *trigger_problems(note.triggers)):
                yield note, problem

    def _of_command(self, invocation: Invocation) -> Iterator[Match]:
        by_word = self._by_program.get(invocation.program, {})
        verdicts: dict[str, bool] = {}  # many rules have the same trigger
        for word in by_word.keys() & {"", *invocation.arguments}:
            for trigger, rule in by_word[word]:
                if trigger.text not in verdicts:
                    verdicts[trigger.text] = trigger.meets(invocation)
                if verdicts[trigger.text]:
                    yield Match(rule, trigger.text)

    def matches(self, invocations: Iterable[Invocation], targets: Sequence[Target]) -> list[Match]:
        found = [match for invocation in invocations for match in self._of_command(invocation)]
        for globs, rule in self._paths:
            for target in targets:
                if trigger := glob_met(globs, target):
                    found.append(Match(rule, trigger))
                    break
        return _each_once(found)

    def coming(self, invocations: Sequence[Invocation], read: Sequence[Target]) -> list[Match]:
        """The rules of what is likely to follow these commands, or the reading of these files."""
        likely = []
        for earlier, later in PRECURSORS.items():
            if any(map(command_trigger(earlier).meets, invocations)):
                likely += [
                    Invocation(words[0], tuple(words[1:])) for words in map(str.split, later)
                ]
        return self.matches(likely, read)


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
