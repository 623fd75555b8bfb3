"""Bring a store level with its transcripts, in short steps between which a caller may stop."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from orrery.core.files import LINE_LIMIT, bounded_lines, digest
from orrery.core.host import TranscriptRow, format_of
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.ledger.reading import Ledger
from orrery.sessions import finding
from orrery.sessions.finding import Transcript
from orrery.sessions.privacy import Privacy
from orrery.sessions.records import Kind, Message
from orrery.sessions.store import Progress, SessionStore
from orrery.text.encoder import Encoder, Vector
from orrery.text.secrets import redact

_DAY = 86_400
_MANY_SESSIONS = 500
_STEP_BYTES, _STEP_CHARACTERS = 4_000_000, 150_000
_LAST_TIME = 1e11  # a row that claims a later one is broken, and its date could not be printed
_SEAL_BYTES = 2_048
_MESSAGE_CHARACTERS, _COMMAND_CHARACTERS = 100_000, 200
_LONGEST_SECRET = 500  # so much more is redacted than is kept, or a cut could hide one from us


def _kept(text: str, limit: int) -> str:
    return redact(text[: limit + _LONGEST_SECRET].replace("\0", " "))[:limit]


def _messages(rows: Iterable[TranscriptRow]) -> Iterator[Message]:
    """A file that is edited again, or a command that is run again, is noted once in a step."""
    done: set[str] = set()
    for row in rows:
        if not 0 <= row.at < _LAST_TIME:
            continue
        if row.text:
            text = _kept(row.text, _MESSAGE_CHARACTERS)
            yield Message(row.id, row.at, row.branch, Kind(row.speaker), text)
        deeds = [(Kind.EDIT, path) for path in row.files]
        deeds += [(Kind.COMMAND, line) for line in row.commands if not line.startswith("orrery ")]
        for place, (kind, deed) in enumerate(deeds):
            if deed and deed not in done:
                done.add(deed)
                text = _kept(deed, _COMMAND_CHARACTERS)
                yield Message(f"{row.id}#{place}", row.at, row.branch, kind, text)


def _seal(stream: BinaryIO, offset: int) -> str:
    length = min(offset, _SEAL_BYTES)
    ends = (os.pread(stream.fileno(), length, at) for at in (0, offset - length))
    return digest(b"".join(ends)) if offset else ""


def drop_deleted(store: SessionStore, now: float) -> Iterator[None]:
    """The index mirrors the transcripts, unless the user keeps sessions longer."""
    kept_since = now - store.keep_days * _DAY if store.keep_days else float("inf")
    for session, (path, _, modified) in store.stamps().items():
        if modified < kept_since and not os.access(path, os.F_OK):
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

    def _due(self) -> list[Transcript]:
        """Newest first. Those with private stretches lead, since a fork may repeat their rows."""
        stamps = self.store.stamps()
        if self.folder:
            found = finding.in_folder(self.scope.host, self.folder)
        else:
            found = finding.of_project(self.scope, {stamp[0]: id_ for id_, stamp in stamps.items()})
        newest = {one.id: one for one in sorted(found, key=lambda one: one.modified)}
        due = [one for one in newest.values() if stamps.get(one.id) != one[1:]]
        privacy = Privacy(self.scope)
        for transcript in due:
            privacy.adopt_switches(transcript.id, self.ledger)
        privacy.enforce(self.store, stamps)
        return sorted(due, key=lambda one: (not privacy.has_spans(one.id), -one.modified))

    def _read_rows(self, stream: BinaryIO) -> tuple[list[TranscriptRow], int, bool]:
        """One step's rows, the offset after them, and whether the file's end was reached."""
        rows, start, characters = [], stream.tell(), 0
        offset, read_row = start, format_of(self.scope.host, stream.name).read_row
        for line in bounded_lines(stream):
            self.pause()
            row = read_row(line)
            if row is None and not line.endswith(b"\n"):
                break  # it is still being written
            if stream.tell() - offset >= LINE_LIMIT:
                self.skipped[stream.name] = f"has a line of over {LINE_LIMIT // 10**6} MB"
            offset = stream.tell()
            if row:
                rows.append(row)
                characters += len(row.text)
            if offset - start > _STEP_BYTES or characters > _STEP_CHARACTERS:
                return rows, offset, False
        return rows, offset, True

    def _fill_in(self, transcript: Transcript, rows: list[TranscriptRow]) -> None:
        """Some clients give the folder and the branch once, or not at all."""
        head, _ = finding.head_of(self.scope.host, transcript.path, transcript.modified)
        branch = head.branch or self.ledger.session(transcript.id).branch
        for row in rows:
            row.branch = row.branch or branch
            row.files = [path.removeprefix(f"{head.folder}/") for path in row.files]

    def _step(self, transcript: Transcript, stream: BinaryIO) -> bool:
        """Index the next stretch of a transcript; True at its end."""
        store = self.store
        before = store.progress(transcript.id)
        if before and before.seal != _seal(stream, before.offset):
            store.drop(transcript.id)  # the file was rewritten
            before = None
        stream.seek(before.offset if before else 0)
        rows, offset, is_done = self._read_rows(stream)
        self._fill_in(transcript, rows)
        messages = []
        for message in _messages(rows):
            self.pause()
            messages.append(message)
        title = next((row.title for row in reversed(rows) if row.title), "")
        title = one_line(_kept(title, _COMMAND_CHARACTERS))
        size = transcript.size if is_done else -1
        after = Progress(
            transcript.id, transcript.path, size, transcript.modified, offset, _seal(stream, offset)
        )
        with store.db.transaction():
            if store.progress(transcript.id) != before:
                return False  # another process has read this stretch meanwhile
            privacy = Privacy(self.scope)
            private = privacy.private_among(store, transcript.id, ((m.id, m.at) for m in messages))
            public = (message for message in messages if message.id not in private)
            store.save(after, title, public, has_private=bool(private))
        return is_done

    def words(self) -> Iterator[tuple[int, int]]:
        """Index by keyword. Each step gives the number of transcripts done, and of those due."""
        if self.folder is None:
            self.store.keep_for(self.scope.settings.keep_sessions_days)
        for _ in drop_deleted(self.store, time.time()):
            yield 0, 0
        for _ in self.store.redact_anew():
            self.pause()
            yield 0, 0
        due = self._due()
        for place, transcript in enumerate(due):
            try:
                with open(transcript.path, "rb", buffering=1 << 20) as stream:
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
