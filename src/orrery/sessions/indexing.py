"""Bring a store level with its transcripts, in short steps between which a caller may stop."""

import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from orrery.core.actions import Action, ActionKind, Ending, Task
from orrery.core.files import LINE_LIMIT, bounded_lines, digest
from orrery.core.host import Host, format_of
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.core.serializing import parse_foreign_json
from orrery.core.transcripts import Mark, Outcome, TakenBack, Title, ToolCalls, Utterance
from orrery.ledger.reading import Ledger
from orrery.sessions import finding
from orrery.sessions.finding import Transcript
from orrery.sessions.privacy import Privacy
from orrery.sessions.records import Kind, Message
from orrery.sessions.store import Progress, SessionStore, Stretch
from orrery.text.encoder import Encoder, Vector
from orrery.text.secrets import redact

_DAY = 86_400
_MANY_SESSIONS = 500
_STEP_BYTES, _STEP_CHARACTERS = 4_000_000, 150_000
_STEP_TRANSCRIPTS = 100
_LAST_TIME = 1e11  # a row that claims a later one is broken, and its date could not be printed
_SEAL_BYTES = 2_048
_MOST_TASKS = 100
_TASK_ID = 40  # characters
_MESSAGE_CHARACTERS, _COMMAND_CHARACTERS = 100_000, 200
_LONGEST_SECRET = 500  # so much more is redacted than is kept, or a cut could hide one from us


def _kept(text: str, limit: int) -> str:
    return redact(text[: limit + _LONGEST_SECRET].replace("\0", " "))[:limit]


def _deed(action: Action, folder: str) -> tuple[Kind, str]:
    """What is kept of an action: no file's content and no tool's input. Empty for nothing."""
    if action.kind == ActionKind.EDIT:
        return Kind.EDIT, action.path.removeprefix(f"{folder}/").strip()
    if action.kind == ActionKind.COMMAND:
        return Kind.COMMAND, "" if action.text.startswith("orrery ") else action.text.strip()
    return Kind.TOOL, action.tool if action.kind == ActionKind.TOOL else ""


def _task_message(tasks: tuple[Task, ...] | Task, id_: str, action: Action, branch: str) -> Message:
    """What is kept of a change to the agent's list of tasks: the subjects of the open ones."""
    if isinstance(tasks, Task):
        kind, task, listed = (
            Kind.TASK_OPEN if tasks.is_open else Kind.TASK_CLOSED,
            tasks.id,
            [tasks],
        )
    else:
        kind, task, listed = Kind.TASK_LIST, "", list(tasks[:_MOST_TASKS])
    subjects = (one_line(_kept(one.subject, _COMMAND_CHARACTERS)) for one in listed if one.is_open)
    text = "\n".join(subjects)
    return Message(id_, action.at, branch, kind, text, call=action.id, task=_kept(task, _TASK_ID))


def _messages(
    row: Utterance | ToolCalls, folder: str, branch: str, kept: dict[str, str]
) -> Iterator[Message]:
    """What is stored of a row.

    `branch` stands in for its own, which some clients give once or not at all. `kept` has the
    deeds that were redacted already, since many are repeated.
    """
    if isinstance(row, Utterance):
        text = _kept(row.text, _MESSAGE_CHARACTERS)
        kind, branch = Kind(row.speaker), row.branch or branch
        yield Message(row.id, row.at, branch, kind, text, row.automated, is_plan=row.is_plan)
        return
    for place, action in enumerate(row.actions):
        kind, deed = _deed(action, folder)
        id_ = f"{row.id}#{place}"
        if deed:
            if deed not in kept:
                kept[deed] = _kept(deed, _COMMAND_CHARACTERS)
            yield Message(id_, action.at, action.branch or branch, kind, kept[deed], call=action.id)
        if action.tasks is not None:
            yield _task_message(action.tasks, f"{id_}.tasks", action, action.branch or branch)


def _is_whole(line: bytes) -> bool:
    """Whether a last line without its end has been written in full."""
    try:
        parse_foreign_json(line)
    except ValueError:
        return False
    return True


class _Lines:
    """The lines of one step, and how far they reach."""

    def __init__(self, stream: IO[bytes], pause: Callable[[], object]) -> None:
        self._stream, self._pause = stream, pause
        self.offset = stream.tell()
        self.is_enough = self.is_at_end = self.skipped_one = False

    def __iter__(self) -> Iterator[bytes]:
        stop = self.offset + _STEP_BYTES
        for line in bounded_lines(self._stream):
            self._pause()
            if not line.endswith(b"\n") and not _is_whole(line):
                break
            end = self._stream.tell() if line == b"\n" else self.offset + len(line)
            self.skipped_one |= end - self.offset >= LINE_LIMIT
            self.offset = end
            yield line
            if self.is_enough or end > stop:
                return
        self.is_at_end = True


def _seal(stream: IO[bytes], offset: int) -> str:
    length, ends = min(offset, _SEAL_BYTES), b""
    for at in (0, offset - length):
        stream.seek(at)
        ends += stream.read(length)
    return digest(ends) if offset else ""


def drop_deleted(store: SessionStore, host: Host, now: float) -> Iterator[None]:
    """Drop the sessions whose transcripts are gone, unless the user keeps them longer.

    A transcript that its client has archived or compressed is followed to its new place.
    """
    kept_since = now - store.keep_days * _DAY if store.keep_days else float("inf")
    for session, (path, _, modified) in store.stamps().items():
        if os.access(path, os.F_OK):
            continue
        if place := format_of(host, path).moved_to(path):
            store.move(session, place)
        elif modified < kept_since:
            store.drop(session)
            yield


@dataclass
class Indexing:
    scope: Scope
    store: SessionStore
    ledger: Ledger
    folder: Path | None = None  # transcripts to take in place of the client's
    pause: Callable[[], object] = lambda: None  # called often, to give way to a hook
    skipped: dict[str, str] = field(default_factory=dict)  # by path, what was passed over

    def _due(self) -> Generator[tuple[int, int], None, list[Transcript]]:
        """Return the transcripts that have changed, newest first.

        Those with private stretches lead, since a fork may repeat their rows. Among thousands
        this takes longer than a hook can wait, so it also goes in steps.
        """
        stamps = self.store.stamps()
        candidates: Iterable[Transcript]
        if self.folder:
            candidates = finding.in_folder(self.scope.host, self.folder)
        else:
            known = {stamp[0]: id_ for id_, stamp in stamps.items()}
            candidates = finding.of_project(self.scope, known)
        found, privacy = [], Privacy(self.scope)
        for transcript in candidates:
            found.append(transcript)
            if stamps.get(transcript.id) != transcript[1:]:
                privacy.adopt_switches(transcript.id, self.ledger)
                if len(found) % _STEP_TRANSCRIPTS == 0:
                    yield 0, len(found)
        newest = finding.newest_of_each(self.scope.host, found)
        due = [one for one in newest if stamps.get(one.id) != one[1:]]
        privacy.enforce(self.store, stamps)
        return sorted(due, key=lambda one: (not privacy.has_spans(one.id), -one.modified))

    def _read(self, transcript: Transcript, lines: _Lines) -> Stretch:
        host = self.scope.host
        head, _ = finding.head_of(host, transcript.path, transcript.modified)
        branch = head.branch or self.ledger.session(transcript.id).branch
        stretch, characters = Stretch(is_automated=head.automated), 0
        kept: dict[str, str] = {}
        for row in format_of(host, transcript.path).rows(lines, head):
            if isinstance(row, Outcome):
                if (
                    row.ending in (Ending.DECLINED, Ending.FAILED, Ending.SHOWED_FAILURE)
                    or row.task
                ):
                    stretch.outcomes.append(row)
            elif isinstance(row, (Utterance, ToolCalls)):
                for message in _messages(row, head.folder, branch, kept):
                    if 0 < message.at < _LAST_TIME:
                        stretch.messages.append(message)
                        characters += len(message.text)
                    else:
                        stretch.has_unread = True
            elif isinstance(row, Title) and row.text:
                stretch.title = one_line(_kept(row.text, _COMMAND_CHARACTERS))
            elif isinstance(row, TakenBack):
                stretch.taken_back = row
            elif row is Mark.NOT_UNDERSTOOD:
                stretch.has_unread = True
            lines.is_enough = characters > _STEP_CHARACTERS or stretch.taken_back is not None
        if lines.skipped_one:
            self.skipped[transcript.path] = f"has a line of over {LINE_LIMIT // 10**6} MB"
        return stretch

    def _step(self, transcript: Transcript, stream: IO[bytes]) -> bool:
        """Index the next stretch of a transcript; True at its end."""
        store = self.store
        before = store.progress(transcript.id)
        if before and before.seal != _seal(stream, before.offset):
            store.drop(transcript.id)  # the file was rewritten
            before = None
        stream.seek(before.offset if before else 0)
        lines = _Lines(stream, self.pause)
        stretch = self._read(transcript, lines)
        offset, size = lines.offset, transcript.size if lines.is_at_end else -1
        after = Progress(
            transcript.id, transcript.path, size, transcript.modified, offset, _seal(stream, offset)
        )
        with store.db.transaction():
            if store.progress(transcript.id) != before:
                return False  # another process has read this stretch meanwhile
            times = ((one.id, one.at) for one in stretch.messages)
            private = Privacy(self.scope).private_among(store, transcript.id, times)
            stretch.messages = [one for one in stretch.messages if one.id not in private]
            stretch.has_private = bool(private)
            store.save(after, stretch)
        return lines.is_at_end

    def words(self) -> Iterator[tuple[int, int]]:
        """Index by keyword. Each step gives the number of transcripts done, and of those due."""
        if self.folder is None:
            self.store.keep_for(self.scope.settings.keep_sessions_days)
        for _ in drop_deleted(self.store, self.scope.host, time.time()):
            yield 0, 0
        for _ in self.store.redact_anew():
            self.pause()
            yield 0, 0
        due = yield from self._due()
        for place, transcript in enumerate(due):
            try:
                with format_of(self.scope.host, transcript.path).open(transcript.path) as stream:
                    while not self._step(transcript, stream):
                        yield place, len(due)
            except OSError as error:
                self.skipped[transcript.path] = f"cannot be read ({error.strerror})"
            yield place + 1, len(due)
        if self.store.db.value("SELECT count(*) FROM sessions") >= _MANY_SESSIONS:
            self.store.surveyed_at = time.time()

    def vectors(
        self,
        encoder: Encoder,
        batch: int = 1,
        mapper: Callable[[Callable[[str], Vector], Iterable[str]], Iterable[Vector]] = map,
    ) -> Iterator[tuple[int, int]]:
        """Index by meaning, newest first. `mapper` may spread a batch over threads."""
        done, total = 0, self.store.unembedded_count()
        if total:
            self.store.use_model(encoder.profile.identity, encoder.profile.dimensions)
        while texts := self.store.unembedded(batch):
            self.pause()
            self.store.save_vectors(
                list(zip(texts, mapper(encoder.encode, texts.values()), strict=True))
            )
            done += len(texts)
            yield done, max(total, done)
