"""A past session in Orrery's words. Each client has one reader, which gives these rows."""

import contextlib
import dataclasses
import os
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import IO, Protocol

from orrery.core.actions import Action, ActionKind, Ending
from orrery.core.files import bounded_lines

_TAIL_BYTES = 4_000_000


class Speaker(StrEnum):
    USER = "user"
    AGENT = "agent"
    SUBAGENT = "subagent"


@dataclass(frozen=True, slots=True)
class Utterance:
    """Something said, without what the client wrapped around it."""

    id: str
    speaker: Speaker
    text: str
    at: float = 0.0
    branch: str = ""
    automated: bool = False  # a prompt that a script, a schedule or the client sent
    mid_turn: bool = False  # typed in a dialog or while the agent worked; it begins no turn
    is_plan: bool = False  # one that the agent proposes, or that a session is begun with

    @property
    def by_user(self) -> bool:
        return self.speaker == Speaker.USER


@dataclass(frozen=True, slots=True)
class ToolCalls:
    """The tool calls of one row. How each ended follows as an `Outcome`."""

    id: str
    actions: tuple[Action, ...]


@dataclass(frozen=True, slots=True)
class Outcome:
    call: str
    ending: Ending
    at: float
    task: str = ""  # the id that the client gave to the task which this call created


@dataclass(frozen=True, slots=True)
class Title:
    text: str


@dataclass(frozen=True, slots=True)
class TakenBack:
    """The user went back to before a message, or by a number of turns."""

    message: str = ""
    turns: int = 0


class Mark(Enum):
    COMPACTION = auto()
    INTERRUPTION = auto()
    NOT_UNDERSTOOD = auto()  # a line that is broken, or talk in a shape that is unknown


Row = Utterance | ToolCalls | Outcome | Title | TakenBack | Mark
Step = Utterance | Action | Mark


@dataclass(frozen=True)
class TranscriptHead:
    session: str
    folder: str  # in which the session began; empty if that is unknown, or for a subagent's
    branch: str = ""
    started: float = 0.0
    automated: bool = False  # a script or a schedule began the session
    dialect: str = ""  # for the reader, where a client has written several
    is_understood: bool = True


class TranscriptFormat(Hashable, Protocol):
    """How one client keeps its sessions."""

    def paths(self, places: list[Path] | None, env: Mapping[str, str]) -> Iterator[str]:
        """Transcripts that may have begun in or below `places`; with None, every project's."""

    def is_own(self, path: str) -> bool: ...

    def moved_to(self, path: str) -> str:
        """Where the client has put a transcript that is no longer at `path`; empty if nowhere."""

    def head(self, path: str) -> TranscriptHead: ...

    def open(self, path: str) -> IO[bytes]:
        """The whole session as lines of JSON, however it is packed. Raises OSError."""

    def rows(self, lines: Iterable[bytes], head: TranscriptHead) -> Iterator[Row]:
        """Read any stretch of a session's lines. Tool output is never part of a row."""

    def subagents(self, path: str) -> Iterator[Iterable[Row]]:
        """The rows of each subagent that the session started. Raises OSError."""

    def resume_command(self, session: str) -> str: ...


def rows_of(reader: TranscriptFormat, path: str) -> Iterator[Row]:
    """Stream a whole transcript. Raises OSError."""
    with reader.open(path) as stream:
        yield from reader.rows(bounded_lines(stream), reader.head(path))


def latest_utterances(reader: TranscriptFormat, path: str) -> list[Utterance]:
    """What the user and the agent said near a transcript's end; nothing if it cannot be read."""
    if os.path.isfile(path):
        with contextlib.suppress(OSError), reader.open(path) as stream:
            stream.seek(max(stream.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            rows = reader.rows(bounded_lines(stream), reader.head(path))
            said = (row for row in rows if isinstance(row, Utterance))
            return [one for one in said if one.speaker != Speaker.SUBAGENT]
    return []


class _Turn:
    """Holds a turn's steps back until it is known how its calls ended, and what its answer is."""

    def __init__(self) -> None:
        self._held: list[Step] = []
        self._open_calls: set[str] = set()
        self._endings: dict[str, Ending] = {}
        self._answer: Action | None = None

    def _drop_answer(self) -> None:
        if self._answer:
            self._held.remove(self._answer)
            self._answer = None

    def release(self) -> Iterator[Step]:
        for step in self._held:
            if isinstance(step, Action) and step.id in self._endings:
                yield dataclasses.replace(step, ending=self._endings[step.id])
            else:
                yield step
        self._held, self._open_calls, self._endings, self._answer = [], set(), {}, None

    def take(self, row: Row) -> Iterator[Step]:
        """Take the next row, and give the steps that it settles."""
        match row:
            case Utterance(speaker=Speaker.USER):
                if not row.mid_turn:
                    yield from self.release()
                self._held.append(row)
            case Utterance(speaker=Speaker.AGENT):
                self._drop_answer()
                self._answer = Action(
                    ActionKind.FINISH, row.text, id=row.id, at=row.at, branch=row.branch
                )
                self._held.append(self._answer)
            case ToolCalls():
                self._drop_answer()
                if not self._open_calls:
                    yield from self.release()
                self._held += row.actions
                self._open_calls.update(action.id for action in row.actions)
            case Outcome():
                self._open_calls.discard(row.call)
                self._endings[row.call] = row.ending
            case Mark.INTERRUPTION:
                self._drop_answer()
                self._held.append(row)
            case Mark.COMPACTION:
                self._held.append(row)


def steps(rows: Iterable[Row]) -> Iterator[Step]:
    """Stream the user's words, compactions, interruptions and Actions with their endings, in order.

    A turn lasts until the user's next prompt. Its last answer is an Action of the kind FINISH,
    unless a tool call or an interruption came after it. What the user took back did happen, and
    stays.
    """
    turn = _Turn()
    for row in rows:
        yield from turn.take(row)
    yield from turn.release()


def subagent_actions(reader: TranscriptFormat, path: str) -> Iterator[Action]:
    """The tool calls of a session's subagents, one subagent after another. Raises OSError."""
    for rows in reader.subagents(path):
        for step in steps(rows):
            if isinstance(step, Action) and step.kind != ActionKind.FINISH:
                yield step
