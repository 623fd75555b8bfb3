"""Decide what the rules do about one step of an agent. No I/O happens here."""

import dataclasses
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from orrery.core.actions import ActionKind
from orrery.notes.rule_keys import Enforce
from orrery.rules.book import Match, Rule, RuleBook, each_once
from orrery.rules.conditions import Checker, UndecidedError, Work
from orrery.rules.steps import Step
from orrery.text.sentences import has_question

_MOST_EARLY_GUESSES = 3
_MOST_GUESSED_HOLDS = 3  # in one window; a shelf full of wrong guesses must not nag
_LIST_ITEM = re.compile(r"\s*(?:[-*+•]|\*{0,2}\(?\w{1,2}[.)])\*{0,2}\s")
_SHORT_PARAGRAPH = 300


@dataclass(frozen=True)
class Rules:
    """A rule book as it stands for one user."""

    book: RuleBook
    enforced: Mapping[int, Enforce] = field(default_factory=dict)  # by row, if the user's word
    is_silent: Callable[[int], bool] = lambda row: False  # muted, superseded or another project's
    may_hold: bool = True
    routine: Collection[str] = ()  # inferred triggers that a replay has shown to meet too much

    def force_of(self, rule: Rule) -> Enforce | None:
        """Return what a rule does when it is met; None for one that is silent."""
        if rule.row in self.enforced:
            return self.enforced[rule.row]
        return None if self.is_silent(rule.row) else Enforce.REMIND


@dataclass(frozen=True)
class History:
    """What the agent's context window has been given, and what its session has done."""

    shown: Mapping[str, str] = field(default_factory=dict)  # path: revision
    held: Collection[str] = ()
    guessed_holds: int = 0
    work: Work = field(default_factory=Work)
    is_retry: bool = False  # this very call has just been stopped, or this turn sent back
    is_allowed: Callable[[str], bool] = lambda path: False  # the user lets a call past this rule

    def unseen(self, matches: Iterable[Match]) -> list[Match]:
        return [m for m in matches if self.shown.get(m.rule.note.path) != m.rule.note.revision]


@dataclass
class Verdict:
    """The first of `refused`, `held` and `asked` that has a rule decides. With none, it goes on."""

    refused: list[Match] = field(default_factory=list)
    held: list[Match] = field(default_factory=list)  # at a turn's end: the agent is sent back
    asked: list[Match] = field(default_factory=list)
    unheld: list[Match] = field(default_factory=list)  # due, and given with the action's result
    overridden: list[Match] = field(default_factory=list)  # broken again by a retry
    allowed: list[Match] = field(default_factory=list)  # would refuse or ask, but for the user
    known: list[Match] = field(default_factory=list)  # met, and in the window already
    early: list[Match] = field(default_factory=list)  # about what is likely to follow


def _checked(rules: Rules, step: Step, work: Work) -> Iterator[Match]:
    checker = Checker(step, work)
    for match in rules.book.matches_of(step):
        force = rules.force_of(match.rule)
        if force and not match.rule.conditions:
            yield match
        elif force:
            # A guess at the branch is worth a wrong alarm only for the user's `ask` and `deny`.
            branch = "" if match.is_branch_guessed and force == Enforce.REMIND else match.branch
            try:
                if breach := checker.breach(match.rule.conditions, match.text, branch):
                    yield dataclasses.replace(match, breach=breach)
            except UndecidedError as error:
                if force != Enforce.REMIND:  # the user's own `ask` and `deny` fail closed
                    doubt = f"not known, since {error}"
                    yield dataclasses.replace(match, breach=doubt, is_in_doubt=True)


def rules_met(rules: Rules, step: Step, work: Work) -> list[Match]:
    """Return the rules that speak about a step, whatever has been said before."""
    return each_once(_checked(rules, step, work))


def _deserves_hold(rules: Rules, due: list[Match], history: History) -> bool:
    for match in due:
        if match.rule.inferred and match.trigger in rules.routine:
            continue
        path = match.rule.note.path
        # One that did not fit into its hold must not hold the retry. One that has changed may.
        has_had_hold = path in history.held and path not in history.shown
        is_nagging = history.guessed_holds >= _MOST_GUESSED_HOLDS and match.rule.is_weak_guess
        if match.breach or not (has_had_hold or is_nagging):
            return True
    return False


def _early(rules: Rules, step: Step, history: History, met: list[Match]) -> list[Match]:
    own = {match.rule.row for match in met}
    coming = history.unseen(rules.book.coming(step))
    found = [match for match in coming if match.rule.row not in own and rules.force_of(match.rule)]
    guesses = [match for match in found if match.rule.inferred]
    return [match for match in found if not match.rule.inferred] + guesses[:_MOST_EARLY_GUESSES]


def ends_in_question(answer: str) -> bool:
    """Tell whether the end of the last paragraph, or a list after it, asks something."""
    lines = answer[-4_000:].strip().splitlines()
    while lines and (not lines[-1].strip() or _LIST_ITEM.match(lines[-1])):
        if has_question(lines.pop()):
            return True
    return has_question("\n".join(lines).rpartition("\n\n")[2][-_SHORT_PARAGRAPH:])


def _judge_finish(rules: Rules, step: Step, history: History) -> Verdict:
    if history.is_retry or ends_in_question(step.action.text):
        return Verdict()
    met = rules_met(rules, step, history.work)
    breaches = [match for match in met if match.breach and not match.is_in_doubt]
    return Verdict(held=[m for m in breaches if rules.may_hold or m.rule.row in rules.enforced])


def judge(rules: Rules, step: Step, history: History) -> Verdict:
    """Say which rules refuse, hold, ask about or merely accompany a step. None ever allows it."""
    if step.action.kind == ActionKind.FINISH:
        return _judge_finish(rules, step, history)
    met, verdict = rules_met(rules, step, history.work), Verdict()
    due: list[Match] = []
    for match in met:
        force = rules.force_of(match.rule)
        if force != Enforce.REMIND and history.is_allowed(match.rule.note.path):
            verdict.allowed.append(match)
        elif force == Enforce.DENY and not match.is_in_doubt:
            verdict.refused.append(match)
        elif force != Enforce.REMIND:
            verdict.asked.append(match)
        elif not match.breach and not history.unseen([match]):
            verdict.known.append(match)
        elif match.breach and history.is_retry:
            verdict.overridden.append(match)
        else:
            due.append(match)
    verdict.early = _early(rules, step, history, met)
    if rules.may_hold and _deserves_hold(rules, due, history):
        verdict.held = due
        # The retry will be asked about, so the model may as well read those rules now.
        verdict.early[:0] = history.unseen(verdict.asked)
    else:
        verdict.unheld = due
    return verdict
