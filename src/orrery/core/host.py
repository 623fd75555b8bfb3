"""What Orrery needs to know of a client. Each adapter in `orrery.hosts` provides it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import Any, Protocol

from orrery.core.messages import Command, Message
from orrery.core.project import Project
from orrery.core.transcripts import TranscriptFormat, Utterance


class Actor(Enum):
    USER = auto()
    MODEL = auto()  # through its shell
    UNATTENDED = auto()  # a session with no person at it, perhaps started by a model
    UNKNOWN = auto()  # the client does not say


@dataclass(frozen=True)
class Caller:
    actor: Actor
    session: str = ""
    origin: str = ""  # completes "this came from …", for anyone but the user
    has_commands: bool = True  # whether the user could say yes in that client's session


@dataclass(frozen=True)
class Prompt:
    text: str  # as the client sent it
    words: str  # without what the client wrapped around it
    automatic: str = ""  # what it is, if not something that the user says to the model


@dataclass(frozen=True)
class ClientFolders:
    memory: Path
    refused: Path | None  # a memory folder that an untrusted repository asks for
    sources: list[Path]  # the files that decide this
    former: Path | None = None  # where release 0.1 kept this project's notes, if elsewhere


@dataclass(frozen=True)
class ModelCall:
    model: str
    instructions: str
    text: str
    schema: dict[str, Any]


class Health(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "fail"


@dataclass(frozen=True)
class Check:
    name: str
    state: Health
    detail: str | Message


Environment = Mapping[str, str]


class CommonGround(Protocol):
    """What is alike under every client, since they share the notes and the past sessions."""

    variable_prefixes: tuple[str, ...]
    instruction_names: tuple[str, ...]  # of the files that some client loads by itself
    rule_files: str  # a glob on more of them

    def users_instruction_files(self, env: Environment) -> list[Path]:
        """Those that some client loads in every project. They need not exist."""

    def folders(
        self, project: Project, folder: Path, env: Environment, *, trusted: bool
    ) -> ClientFolders: ...

    def own_memory_folder(self, project: Project, env: Environment) -> Path:
        """A memory folder that no other project shares."""

    def set_memory_folder(self, project: Project, folder: Path) -> Path:
        """Returns the settings file that was changed."""

    def transcript_folder(self, project: Project, env: Environment) -> Path: ...

    def transcript_days(self, project: Project, folder: Path, env: Environment) -> int:
        """How long after its last change the client deletes a transcript."""

    def idle_payload(self, folder: Path) -> bytes:
        """Return input on which the hook starts the resident, and nothing else happens."""

    def transcript_formats(self) -> Sequence[TranscriptFormat]: ...

    def read_prompt(self, text: str) -> Prompt: ...

    def utterances(self, transcript: Path) -> list[Utterance]:
        """The latest prompts and answers."""


class Host(CommonGround, Hashable, Protocol):
    """What each client does in its own way."""

    name: str  # as `--host` gives it
    title: str
    copies_plugin: bool  # whether installing copies the plugin's whole folder
    loads_memory_list: bool  # whether it sends the start of MEMORY.md to its model
    # Whether its model has Orrery's subagents and command, and can write beside the shelf.
    has_whole_plugin: bool

    def spell(self, command: Command) -> str:
        """As it is typed in this client."""

    def instruction_files(self, folder: Path, env: Environment) -> Iterator[Path]:
        """Markdown files that the client may load by itself when a session starts."""

    def ask_model(self, call: ModelCall, env: Environment, cwd: Path) -> tuple[str, float]:
        """Return the answer, and its cost in dollars if the client tells that."""

    def register(self, plugin: Path, env: Environment) -> str:
        """Returns what the user still has to do in the client."""

    def unregister(self, env: Environment) -> bool:
        """False if the plugin was not registered."""

    def checks(self, env: Environment) -> Iterator[Check]: ...


def format_of(host: Host, transcript: str) -> TranscriptFormat:
    return next(one for one in host.transcript_formats() if one.is_own(transcript))
