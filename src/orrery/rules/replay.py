"""Put a past session's steps before the judge, to see when the rules would have spoken."""

import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from orrery.core import transcripts
from orrery.core.actions import Action, ActionKind
from orrery.core.project import Project, find_project
from orrery.rules.book import Match
from orrery.rules.conditions import deeds_in
from orrery.rules.judge import History, Rules, judge
from orrery.rules.steps import Step, StepReader
from orrery.rules.syntax import TooDeepError


class Effect(StrEnum):
    REFUSED = "refused"
    ASKED = "asked"
    HELD = "held"  # at the end of a turn, sent back
    KNOWN = "known"  # met, but silent: the note was in the context window already


@dataclass(frozen=True)
class Spoken:
    match: Match
    action: Action
    effect: Effect


def _is_within(path: str, folder: str) -> bool:
    """Tell whether a path lies in a checkout, and not in a worktree that is kept inside it."""
    return f"{path}/".startswith(f"{folder}/") and "worktrees/" not in path[len(folder) :]


class _Past:
    """Reads the steps of a session whose folders may be long gone."""

    def __init__(self, rules: Rules, start: str) -> None:
        self._needs_paths = rules.book.needs_paths
        self._start = str(find_project(Path(start or "/")).worktree)
        self._readers: dict[str, StepReader] = {}

    def _checkout(self, folder: str) -> str:
        """Return the top of the checkout that `folder` was in."""
        outer, worktrees, inner = folder.partition("worktrees/")
        if worktrees:
            return outer + worktrees + inner.partition("/")[0]
        return self._start if not folder or _is_within(folder, self._start) else folder

    def _branch_at(self, action: Action, folder: str) -> str:
        return action.branch if self._checkout(folder) == self._checkout(action.folder) else ""

    def step(self, actions: list[Action]) -> Step:
        first = actions[0]
        root = self._checkout(first.folder)
        if "worktrees/" in first.path:
            root = self._checkout(os.path.dirname(first.path))
        if root not in self._readers:
            project = Project(Path(root), Path(root))
            self._readers[root] = StepReader(
                project, {}, self._branch_at, self._needs_paths, needs_reads=False
            )
        return self._readers[root].step(actions)


def _call_of(step: transcripts.Step) -> object:
    return step.id if isinstance(step, Action) and step.id else object()


def replay(rules: Rules, steps: Iterable[transcripts.Step], start: str) -> Iterator[Spoken]:
    """Yield each time that a rule was met or, if it has a condition, broken.

    `start` is the folder where the session began. Since nothing was really stopped, no call counts
    as a retry.
    """
    shown: dict[str, str] = {}
    past, history = _Past(rules, start), History(shown)
    for _, group in itertools.groupby(steps, _call_of):
        first, *rest = group
        if first is transcripts.Mark.COMPACTION:
            shown.clear()
        elif isinstance(first, transcripts.Utterance) and not (first.mid_turn or first.automated):
            history.work.begin_turn()
        if not isinstance(first, Action):
            continue
        if first.kind in (ActionKind.READ, ActionKind.TOOL) and not rules.book.needs_every_call:
            continue
        try:
            step = past.step([first, *(one for one in rest if isinstance(one, Action))])
        except TooDeepError:
            continue
        verdict = judge(rules, step, history)
        for effect, matches in (
            (Effect.REFUSED, verdict.refused),
            (Effect.ASKED, verdict.asked),
            (Effect.HELD, verdict.held + verdict.unheld),
            (Effect.KNOWN, verdict.known),
        ):
            for match in matches:
                shown[match.rule.note.path] = match.rule.note.revision
                yield Spoken(match, first, effect)
        if first.kind == ActionKind.FINISH:
            history.work.begin_turn()
        elif rules.book.needs_work:
            history.work.add(deeds_in(step, rules.book.awaited))
