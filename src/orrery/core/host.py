"""What Orrery needs to know of a client. Each adapter in `orrery.hosts` provides it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import Any, Protocol

from orrery.core.messages import Message
from orrery.core.project import Project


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


@dataclass(frozen=True)
class Prompt:
    text: str  # as the client sent it
    words: str  # without what the client wrapped around it
    automatic: str = ""  # what it is, if not something that the user says to the model


@dataclass(frozen=True)
class Utterance:
    id: str
    by_user: bool
    text: str


@dataclass(frozen=True)
class ClientFolders:
    memory: Path
    refused: Path | None  # a memory folder that an untrusted repository asks for
    sources: list[Path]  # the files that decide this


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


class Host(Protocol):
    title: str
    variable_prefix: str

    def folders(
        self, project: Project, folder: Path, env: Environment, *, trusted: bool
    ) -> ClientFolders: ...

    def transcript_folder(self, project: Project, env: Environment) -> Path: ...

    def instruction_files(self, folder: Path, env: Environment) -> Iterator[Path]:
        """Markdown files that the client may load by itself when a session starts."""

    def own_memory_folder(self, project: Project, env: Environment) -> Path:
        """A memory folder that no other project shares."""

    def set_memory_folder(self, project: Project, folder: Path) -> Path:
        """Returns the settings file that was changed."""

    def read_prompt(self, text: str) -> Prompt: ...

    def utterances(self, transcript: Path) -> list[Utterance]:
        """The latest prompts and answers."""

    def starting_folder(self, transcript: Path) -> str: ...

    def ask_model(self, call: ModelCall, env: Environment, cwd: Path) -> tuple[object, float]:
        """The answer, in the shape of the schema, and its cost in dollars."""

    def register(self, plugin: Path) -> None: ...

    def unregister(self) -> None: ...

    def checks(self, env: Environment) -> Iterator[Check]: ...

    def idle_payload(self, folder: Path) -> bytes:
        """Input on which the hook starts the resident, and nothing else happens."""
