"""Read a tool call for the judge: what it would run, change and read, and on which branch."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from orrery.core.actions import Action, ActionKind
from orrery.core.project import Project
from orrery.rules.globs import Target
from orrery.rules.shell import Script, read_script
from orrery.rules.targets import Targets


@dataclass(frozen=True)
class Edit:
    """A file that is written or removed."""

    target: Target
    added: str | None  # the lines that it gains; a command seldom shows them
    branch: str = ""
    is_work: bool = True  # not merely git's doing


@dataclass
class Step:
    """One call, or the end of a turn."""

    action: Action
    script: Script = field(default_factory=Script)
    edits: list[Edit] = field(default_factory=list)
    read: list[Target] = field(default_factory=list)
    branches: dict[str, str] = field(default_factory=dict)  # by the folder of an invocation


@dataclass
class StepReader:
    """Makes the Steps of one project. All that the judge needs of the disk is looked up here."""

    project: Project
    env: Mapping[str, str]
    branch_at: Callable[[Action, str], str]  # the branch of a folder when an action is taken
    needs_paths: bool = True
    needs_reads: bool = True
    looks_inside: bool = False  # search the disk for what a folder or a pattern holds

    def __post_init__(self) -> None:
        self._targets = Targets(
            self.project, self.env, self.project.worktree, looks_inside=self.looks_inside
        )

    def _read_command(self, step: Step) -> None:
        action, root = step.action, str(self.project.worktree)
        script = step.script = read_script(action.text, action.folder or root, root)
        for folder in {invocation.folder for invocation in script.invocations} - {""}:
            step.branches[folder] = self.branch_at(action, folder)
        if self.needs_paths:
            branch = "" if script.may_switch else self.branch_at(action, action.folder or root)
            for change in script.changes:
                for target in self._targets.of([change]):
                    step.edits.append(Edit(target, change.text, branch, not change.is_by_git))
            step.read = self._targets.of(script.read) if self.needs_reads else []

    def step(self, actions: Sequence[Action]) -> Step:
        """Read the Actions of one call. Raises TooDeepError for a command past all reading."""
        first = actions[0]
        if first.kind not in (ActionKind.COMMAND, ActionKind.EDIT):
            first = dataclasses.replace(first, branch=self.branch_at(first, first.folder))
        step = Step(first)
        for action in actions:
            if action.kind == ActionKind.COMMAND:
                step.action = action
                self._read_command(step)
            elif action.kind == ActionKind.EDIT and self.needs_paths:
                branch = self.branch_at(action, os.path.dirname(action.path))
                for target in self._targets.of([action.path]):
                    step.edits.append(Edit(target, action.text, branch))
            elif action.kind == ActionKind.READ and self.needs_paths and self.needs_reads:
                step.read += self._targets.of([action.path])
        return step
