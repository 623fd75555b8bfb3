"""What happens in a session, in Orrery's words. A host adapter makes these of a hook's input."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from orrery.core.actions import Action
from orrery.core.host import Caller, Host, Prompt
from orrery.sharing.guard import FileChange


class AgentRole(Enum):
    ORDINARY = auto()
    REVIEWER = auto()  # Orrery's own subagent for peer review
    HELPER = auto()  # another of Orrery's own


@dataclass(frozen=True)
class Source:
    """Where an event comes from."""

    host: Host
    env: Mapping[str, str]
    folder: str
    caller: Caller
    agent: str = ""  # empty for the main agent
    agent_role: AgentRole = AgentRole.ORDINARY
    turn: str = ""
    transcript: str = ""
    plugin_data: str = ""  # a folder that the client deletes when the plugin is uninstalled
    # Where a prompt may be a hook's: finds what the user typed to begin the last turn, if known.
    last_typed: Callable[[], str] = lambda: ""


@dataclass(frozen=True)
class Event:
    """By itself, something that Orrery does not act on."""

    source: Source


@dataclass(frozen=True)
class SessionStarted(Event):
    after_compaction: bool
    takes_over: bool = False  # from the session that its client has just cleared or branched


@dataclass(frozen=True)
class StandingNotesDue(SessionStarted):
    """With each prompt, in a client that cannot be given the `always` notes at its start."""


@dataclass(frozen=True)
class PromptSubmitted(Event):
    prompt: Prompt


@dataclass(frozen=True)
class Invoked(Event):
    """Orrery was asked for something by name, and whoever asked waits for the answer."""

    name: str
    arguments: str


@dataclass(frozen=True)
class OperationCalled(Invoked):
    """By an MCP client. The arguments are JSON."""


@dataclass(frozen=True)
class CommandTyped(Invoked):
    has_dialogs: bool = False  # the client can put Questions to the user, and renders Markdown


@dataclass(frozen=True)
class BeforeAction(Event):
    """A tool call is about to run. Paths are as the tool was given them, perhaps through a link."""

    actions: tuple[Action, ...]


@dataclass(frozen=True)
class AfterAction(Event):
    """A tool call has ended. Two of Claude Code's hooks may tell of one call, with the same id."""

    actions: tuple[Action, ...]


@dataclass(frozen=True)
class FileEvent(Event):
    named: Path  # as the tool was given it, perhaps through a link

    @functools.cached_property
    def path(self) -> Path:
        return Path(os.path.realpath(self.named))


@dataclass(frozen=True)
class BeforeRead(FileEvent):
    pass


@dataclass(frozen=True)
class AfterRead(FileEvent):
    content: str | None  # what the model was given, if that was the whole file


@dataclass(frozen=True)
class BeforeEdit(FileEvent):
    change: FileChange
    planning: bool = False  # the user has asked for a plan, and no changes yet


@dataclass(frozen=True)
class AfterEdit(FileEvent):
    """For Markdown files, which the guard may be holding."""

    change: FileChange
    succeeded: bool


@dataclass(frozen=True)
class ProjectFileEdited(FileEvent):
    """For any file."""


@dataclass(frozen=True)
class BeforeShell(Event):
    command: str
    working_folder: str


@dataclass(frozen=True)
class AfterShell(Event):
    command: str


@dataclass(frozen=True)
class ToolFailed(Event):
    error: str


@dataclass(frozen=True)
class BeforeDelegation(Event):
    task: str


@dataclass(frozen=True)
class SubagentAtWork(Event):
    """At the start and the calls of a subagent whose task no hook was shown beforehand."""

    task: str  # as far as it can be found out


@dataclass(frozen=True)
class AfterDelegation(Event):
    """At launch for a subagent in the background, and at its end for one in the foreground."""

    task: str
    subagent: str
    answer: str


@dataclass(frozen=True)
class BeforeCompaction(Event):
    pass


@dataclass(frozen=True)
class TurnEnded(Event):
    answer: str
    was_sent_back: bool = False  # by any hook, in this turn; in Gemini CLI a tool call resets it


@dataclass(frozen=True)
class SubagentEnded(Event):
    answer: str


@dataclass(frozen=True)
class SessionEnded(Event):
    pass
