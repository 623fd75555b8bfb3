"""What the index of past sessions gives out."""

import math
import time
from dataclasses import dataclass, field
from enum import StrEnum


class Kind(StrEnum):
    """The first three are speakers."""

    USER = "user"
    AGENT = "agent"
    SUBAGENT = "subagent"
    EDIT = "edited"
    COMMAND = "ran"
    TOOL = "called"  # any other tool, but for reading a file
    DECLINED = "declined"  # a call that was never made
    TASK_LIST = "to do"  # all tasks that are open now, one on each line
    TASK_OPEN = "task"
    TASK_CLOSED = "closed"


@dataclass(frozen=True)
class Message:
    id: str
    at: float
    branch: str
    kind: Kind
    text: str  # redacted; for an edit, the file's path; for another tool, its name
    automated: bool = False  # a prompt that a script, a schedule or the client sent
    call: str = ""  # the id of the tool call
    failed: bool = False
    is_plan: bool = False
    task: str = ""  # the client's id of the task that was opened or closed

    @property
    def is_said(self) -> bool:
        return self.kind in (Kind.USER, Kind.AGENT, Kind.SUBAGENT)


@dataclass(frozen=True)
class Period:
    since: float = 0.0
    until: float = math.inf


@dataclass(frozen=True)
class PastSession:
    id: str
    title: str
    branch: str
    started: float
    ended: float
    prompts: int
    resume: str  # a command; empty once the client has deleted the transcript
    automated: bool = False  # a script or a schedule began it


@dataclass(frozen=True)
class Evidence:
    """How a session, and the passage that is quoted of it, meet a question."""

    words: float  # the keyword score of its best piece
    closest: float  # in meaning, of any piece; 0 in a search without vectors
    length: float  # the logarithm of its number of pieces: a long session has every word
    coverage: float  # the share of the question's words that it has anywhere, by their weight
    missing: float  # the weight of the rarest that it lacks; 1 if no session has that word
    closeness: float | None  # of the passage; None without vectors
    lacks_name: bool  # the question has a name that the passage does not
    quoted: float  # the share of the words in the passage; 0 if the session lacks the rarest


@dataclass(frozen=True)
class Excerpt:
    """An exchange that answers a question, or the handover of a session."""

    session: PastSession
    message: Message  # the one that matched, whole
    lines: list[tuple[str, str]]  # what is quoted, each with its label
    score: float = 0.0
    confident: bool = True
    is_handover: bool = False
    files: list[str] = field(default_factory=list)
    evidence: Evidence | None = None

    @property
    def key(self) -> str:
        """What a context window remembers it by."""
        return f"said:{self.message.id}:{self.is_handover}"


def local_time(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))
