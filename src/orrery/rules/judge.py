"""Decide what the rules do about one step of an agent. No I/O happens here."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from orrery.notes.rule_keys import Enforce
from orrery.rules.book import Match, Rule, RuleBook
from orrery.rules.globs import Target
from orrery.rules.spellings import Invocation

_MOST_EARLY_GUESSES = 3
_MOST_GUESSED_HOLDS = 3  # in one window; a shelf full of wrong guesses must not nag


@dataclass(frozen=True)
class Rules:
    """A rule book as it stands for one user."""

    book: RuleBook
    enforced: Mapping[int, Enforce] = field(default_factory=dict)  # by row, if the user's word
    is_silent: Callable[[int], bool] = lambda row: False  # muted, superseded or another project's
    may_hold: bool = True

    def force_of(self, rule: Rule) -> Enforce | None:
        """None for a rule that is silent."""
        if rule.row in self.enforced:
            return self.enforced[rule.row]
        return None if self.is_silent(rule.row) else Enforce.REMIND


@dataclass(frozen=True)
class Step:
    """What an action would run, change and read."""

    invocations: Sequence[Invocation] = ()
    changed: Sequence[Target] = ()
    read: Sequence[Target] = ()


@dataclass(frozen=True)
class History:
    """What the agent's context window has been given."""

    shown: Mapping[str, str] = field(default_factory=dict)  # path: revision
    held: Collection[str] = ()
    guessed_holds: int = 0

    def unseen(self, matches: Iterable[Match]) -> list[Match]:
        return [m for m in matches if self.shown.get(m.rule.note.path) != m.rule.note.revision]


@dataclass
class Verdict:
    """With none of the first three, the action goes ahead."""

    refused: list[Match] = field(default_factory=list)
    held: list[Match] = field(default_factory=list)
    asked: list[Match] = field(default_factory=list)
    unheld: list[Match] = field(default_factory=list)  # due, and given with the action's result
    early: list[Match] = field(default_factory=list)  # about what is likely to follow


def rules_met(rules: Rules, step: Step) -> list[Match]:
    """The rules that speak about a step, whatever has been said before."""
    matches = rules.book.matches(step.invocations, step.changed)
    return [match for match in matches if rules.force_of(match.rule)]


def _deserves_hold(due: list[Match], history: History) -> bool:
    for match in due:
        path = match.rule.note.path
        # One that did not fit into its hold must not hold the retry. One that has changed may.
        has_had_hold = path in history.held and path not in history.shown
        is_nagging = history.guessed_holds >= _MOST_GUESSED_HOLDS and match.rule.is_weak_guess
        if not (has_had_hold or is_nagging):
            return True
    return False


def _early(rules: Rules, step: Step, history: History, met: list[Match]) -> list[Match]:
    own = {match.rule.row for match in met}
    coming = history.unseen(rules.book.coming(step.invocations, step.read))
    found = [match for match in coming if match.rule.row not in own and rules.force_of(match.rule)]
    guesses = [match for match in found if match.rule.inferred]
    return [match for match in found if not match.rule.inferred] + guesses[:_MOST_EARLY_GUESSES]


def judge(rules: Rules, step: Step, history: History) -> Verdict:
    """Say which rules refuse, hold, ask about or merely accompany a step. None ever allows it."""
    met = rules_met(rules, step)
    by_force: dict[Enforce | None, list[Match]] = {force: [] for force in Enforce}
    for match in met:
        by_force[rules.force_of(match.rule)].append(match)
    if by_force[Enforce.DENY]:
        return Verdict(refused=by_force[Enforce.DENY])
    due = history.unseen(by_force[Enforce.REMIND])
    early = _early(rules, step, history, met)
    if rules.may_hold and _deserves_hold(due, history):
        # The retry will be asked about, so the model may as well read those rules now.
        return Verdict(held=due, early=history.unseen(by_force[Enforce.ASK]) + early)
    return Verdict(asked=by_force[Enforce.ASK], unheld=due, early=early)
