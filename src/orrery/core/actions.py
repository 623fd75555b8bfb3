"""One step of an agent, in Orrery's words. A host makes it of a hook's input or a transcript."""

from dataclasses import dataclass
from enum import StrEnum


class ActionKind(StrEnum):
    COMMAND = "command"
    EDIT = "edit"
    READ = "read"
    TOOL = "tool"  # any other
    FINISH = "finish"  # the end of a turn


class Ending(StrEnum):
    UNKNOWN = "unknown"  # it has yet to run, or nothing says how it went
    DONE = "done"
    FAILED = "failed"
    SHOWED_FAILURE = "showed failure"  # a command's exit status was 0, but its output says so
    DECLINED = "declined"  # by the user, a hook or a permission rule; it never ran


@dataclass(frozen=True, slots=True)
class Task:
    """An entry of the agent's own list of things to do, or a change to one."""

    subject: str = ""  # empty if it stays as it was
    id: str = ""  # empty for a new one
    is_open: bool = True


@dataclass(frozen=True, slots=True)
class Action:
    """A call that changes several files, such as a patch, is one Action for each, with one id."""

    kind: ActionKind
    text: str = ""  # the command, the lines that an edit adds, a tool's input as JSON, the answer
    tool: str = ""  # as Claude Code spells it, whichever client made the call
    path: str = ""  # absolute; of an edit or a read
    folder: str = ""  # in which a command starts
    id: str = ""  # of the tool call, or of the answer's row
    at: float = 0.0
    branch: str = ""
    ending: Ending = Ending.UNKNOWN
    # Only in a transcript: the whole list of tasks that the call sets, or the one that it changes.
    tasks: tuple[Task, ...] | Task | None = None
