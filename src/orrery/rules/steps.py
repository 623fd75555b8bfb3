"""Read a tool call for the judge: what it would run, change and read, and on which branch."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from orrery.core.actions import Action, ActionKind
from orrery.core.project import Project
from orrery.rules.globs import Target
from orrery.rules.shell import Script, read_script
from orrery.rules.spellings import Invocation, operands_of
from orrery.rules.targets import Targets


@dataclass(frozen=True)
class Edit:
    """A file that is written or removed."""

    target: Target
    added: str | None  # the lines that it gains; a command seldom shows them
    branch: str = ""
    is_work: bool = True  # not merely git's doing, or the cleaning of build products
    after: int = 0  # so many of a command's invocations come before it


@dataclass
class Step:
    """One call, or the end of a turn."""

    action: Action
    script: Script = field(default_factory=Script)
    edits: list[Edit] = field(default_factory=list)
    read: list[Target] = field(default_factory=list)
    branches: list[str] = field(default_factory=list)  # one for each invocation


def is_unknown(word: str) -> bool:
    """Tell whether only the shell can say what a folder's or a branch's name will be."""
    return "$" in word or "`" in word


def _switch_by(invocation: Invocation) -> str | None:
    """Return the branch that an invocation goes to: empty if it is not known, None if it stays."""
    if invocation.program not in ("git", "gh", "glab", "gt"):
        return None
    words, parsed = [invocation.program, *operands_of(invocation)], invocation.parsed
    if words[:2] not in (["git", "checkout"], ["git", "switch"]):
        may_switch = (
            (words[:2] == ["git", "branch"] and "--move" in parsed.flags)
            or words[1:3] in (["pr", "checkout"], ["pr", "merge"], ["mr", "checkout"])
            or words[:2] in (["git", "init"], ["git", "clone"], ["gt", "create"])
        )
        return "" if may_switch else None
    created = [name for flag in ("-b", "-B", "--create") for name in parsed.values.get(flag, ())]
    name, *files = created[:1] or words[2:] or ["-"]
    if words[1] == "checkout" and not created:
        is_file = name.endswith((".", "/")) or os.path.isfile(os.path.join(invocation.folder, name))
        if files or is_file or "--" in parsed.flags:
            return None
    is_indirect = not created and parsed.flags & {"--detach", "-d", "--track", "-t"}
    return "" if is_indirect or name == "-" or is_unknown(name) else name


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

    def _follow_branch(self, step: Step) -> list[str]:
        """Give each invocation its branch. Return the session's own before each, and at the end."""
        action, invocations = step.action, step.script.invocations
        start = action.folder or str(self.project.worktree)
        present = {
            folder: self.branch_at(action, start if is_unknown(folder) else folder)
            for folder in {start, *(invocation.folder for invocation in invocations)} - {""}
        }
        own = [present[start]]
        for invocation in invocations:
            is_here = bool(present.get(invocation.folder))  # not in another repository
            step.branches.append(own[-1] if is_here else "")
            switched = _switch_by(invocation) if is_here else None
            own.append(own[-1] if switched is None else switched)
        return own

    def _read_command(self, step: Step) -> None:
        action, root = step.action, str(self.project.worktree)
        script = step.script = read_script(action.text, action.folder or root, root)
        own_branches = self._follow_branch(step)
        if self.needs_paths:
            for change in script.changes:
                branch = own_branches[change.after]
                for target in self._targets.of([change]):
                    is_cleaning = change.is_removal and self._targets.is_build_product(target)
                    is_work = not (change.is_by_git or is_cleaning)
                    step.edits.append(Edit(target, change.text, branch, is_work, change.after))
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
