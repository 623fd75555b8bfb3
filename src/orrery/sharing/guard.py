"""No session writes over a revision that it has not seen."""

import difflib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from orrery.core.decoding import unix_lines
from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.core.paths import expand
from orrery.core.printing import clip, indent
from orrery.core.scope import INDEX_FILE, Scope
from orrery.formatter.block import defused
from orrery.ledger import writing
from orrery.ledger.reading import Ledger
from orrery.notes import locking
from orrery.notes.note import SIZE_LIMIT, read_bytes
from orrery.notes.revisions import BY_SESSION, GONE, OUTSIDE, Revisions, diff, revision_of, text_of
from orrery.notes.shelves import shelf_of
from orrery.rules.globs import Target, glob_met, path_trigger
from orrery.text.secrets import redact

WAIT_SECONDS = 0.55  # inside the hook's deadline
_AT_START = "(start)"  # stands for every agent of a session until that agent looks for itself
_DIFF_LIMIT = 6_000


@dataclass(frozen=True)
class FileChange:
    """What a tool is about to do to a file: write it whole, or replace a piece of it."""

    call: str  # the tool call's id
    content: str | None
    old: str = ""
    new: str = ""
    everywhere: bool = False
    further: tuple[tuple[str, str], ...] = ()  # more pieces, each old and new

    def applied_to(self, text: str) -> str:
        if self.content is not None:
            return self.content
        text = unix_lines(text)
        for old, new in ((self.old, self.new), *self.further):
            text = text.replace(old, new, -1 if self.everywhere else 1)
        return text


class Ruling(Enum):
    PASS = auto()
    ASK = auto()
    DENY = auto()


@dataclass(frozen=True)
class GuardCheck:
    ruling: Ruling = Ruling.PASS
    message: str = ""
    shown: str | None = None  # the revision that the model knows once it has read the message
    refused: str = ""


def _matches(scope: Scope, path: Path, glob: str) -> bool:
    """Tell whether one of `guard_globs` names the file. A name alone counts in any folder."""
    if glob.lower() == path.name.lower():
        return True  # the default, which so needs no slow import
    root, target = scope.project.worktree, Target(str(path), path.name)
    if "/" in glob:
        inside = str(path.relative_to(root)) if path.is_relative_to(root) else ""
        target = Target(str(path), inside)
    if glob.startswith("~/") or ".." in glob.split("/"):
        glob = str(expand(glob, scope.env, root))
    try:
        return bool(glob_met([path_trigger(glob)], target))
    except OrreryError:  # a glob that cannot be read must not end the guard of the notes
        return False


def guarded_path(scope: Scope, named: Path) -> Path | None:
    """The real path behind `named` if that file is guarded. CLAUDE.md is often a link."""
    path = Path(os.path.realpath(named))
    if not scope.settings.guard_enabled or named.suffix.lower() != ".md":
        return None
    aliases = [
        p
        for name in scope.host.instruction_names
        if Path(os.path.realpath(p := path.parent / name)) == path
    ]
    is_listing = path.name == INDEX_FILE and any(path.is_relative_to(s.root) for s in scope.shelves)
    globs = scope.settings.guard_globs
    by_glob = any(_matches(scope, p, glob) for p in (named, path, *aliases) for glob in globs)
    return path if is_listing or by_glob or shelf_of(scope, path) else None


def _lines(text: str) -> list[str]:
    return unix_lines(text).rstrip("\n").split("\n")


def _is_clear(old: str, new: str, edited: str) -> bool:
    """Whether the text to be replaced lies wholly in lines that the missed change left alone."""
    text, edited = unix_lines(new), unix_lines(edited).strip("\n")
    if not edited or text.count(edited) != 1:
        return False
    first = text.count("\n", 0, text.index(edited))
    last = first + edited.count("\n")
    blocks = difflib.SequenceMatcher(None, _lines(old), _lines(new), autojunk=False)
    return any(at <= first and last < at + size for _, at, size in blocks.get_matching_blocks())


class Guard:
    """The guard as one agent of one session meets it; the main agent's id is empty."""

    def __init__(
        self, scope: Scope, ledger: Ledger, revisions: Revisions, session: str, agent: str
    ) -> None:
        self.scope = scope
        self.ledger = ledger
        self.revisions = revisions
        self.viewer = (session, agent)
        self.author = BY_SESSION + session[:8] + (f" (subagent {agent[:8]})" if agent else "")
        self._holder = f"{session}/{agent}"

    def _loaded_files(self) -> Iterator[Path]:
        yield self.scope.client_memory / INDEX_FILE
        yield from self.scope.host.instruction_files(self.scope.folder, self.scope.env)

    def record_start(self) -> None:
        """Note what the client loads by itself. A resumed session keeps what it knew: the
        earlier text is still in its context, and may be what it writes from."""
        start = (self.viewer[0], _AT_START)
        for path in filter(None, (guarded_path(self.scope, p) for p in self._loaded_files())):
            if os.path.isfile(path) and not self.ledger.seen(*start, str(path)):
                writing.record_seen(
                    self.ledger, start, str(path), self._keep(path, read_bytes(path))
                )

    def _keep(self, path: Path, data: bytes | None) -> str:
        return self.revisions.keep(str(path), data, OUTSIDE, time.time())

    def record_read(self, path: Path, content: str | None) -> None:
        """Note which revision the model has read. `content` is what it was given, if that was the
        whole file, which may have changed between the client's reading and ours."""
        try:
            with locking.locked(self.scope.home, path, WAIT_SECONDS):
                lease = locking.lease_on(self.scope.home, path)
                self._record_read(path, content, settled=not (lease and lease.is_live()))
        except locking.BusyError:
            self._record_read(path, content, settled=False)

    def _record_read(self, path: Path, content: str | None, *, settled: bool) -> None:
        data = read_bytes(path)
        if content is not None and _lines(content.lstrip("\ufeff")) != _lines(text_of(data)):
            revision = self.revisions.store(content.encode("utf-8", "replace"))
        elif settled:
            revision = self._keep(path, data)
        else:
            revision = self.revisions.store(data)  # perhaps half written; its writer logs it
        writing.record_seen(self.ledger, self.viewer, str(path), revision)

    def _judge(self, path: Path, change: FileChange) -> GuardCheck:
        data = read_bytes(path)
        if len(data or b"") > SIZE_LIMIT:
            raise ValueError("it is over 1 MB")
        current, key = self._keep(path, data), str(path)
        at_start = self.ledger.seen(self.viewer[0], _AT_START, key)
        seen, refused = self.ledger.seen(*self.viewer, key) or at_start or (GONE, "")
        attempt = "" if change.content is None else digest(change.content)
        old, new = text_of(self.revisions.read(seen)), text_of(data)
        if seen == current or _lines(old) == _lines(new):
            if attempt and attempt == refused:
                return GuardCheck(
                    Ruling.ASK,
                    f"This is the same Write that was refused because {path.name} had changed. "
                    "Allowing it discards that change.",
                )
            return GuardCheck()
        who = defused(
            self.ledger.described(" and ".join(self.revisions.authors_since(key, seen)[-3:]))
        )
        missed = defused(indent(clip(redact(diff(old, new)), _DIFF_LIMIT), "  "))
        news = (
            f"{path} was {'deleted' if data is None else 'changed'} by {who} since you last saw it"
        )
        if seen == GONE:
            news = f"{path} exists, last written by {who}, and you have not read it"
        is_clear = change.content is None and not change.further and _is_clear(old, new, change.old)
        if path.name == INDEX_FILE and is_clear:
            return GuardCheck(
                Ruling.PASS, f"Orrery: {news}. Your edit is clear of it:\n{missed}", current
            )
        advice = "Nothing was written. Take this into account and try again; that will go through."
        if seen == GONE and change.content == "":  # a deletion cannot be worded another way
            attempt = ""
        if attempt:
            advice += " Only the very same text again would need the user's yes."
        return GuardCheck(Ruling.DENY, f"Orrery: {news}:\n{missed}\n{advice}", current, attempt)

    def check(self, path: Path, change: FileChange) -> GuardCheck:
        """Judge a write. Unless it is denied, this call holds the file's lease afterwards."""
        try:
            with locking.exclusive(self.scope.home, path, WAIT_SECONDS, self._holder):
                verdict = self._judge(path, change)
                if verdict.ruling != Ruling.DENY:
                    locking.take_lease(self.scope.home, path, change.call, self._holder)
                return verdict
        except locking.BusyError:
            busy = (
                f"Orrery: another session is writing {path} right now. Nothing was written; retry."
            )
            return GuardCheck(Ruling.DENY, busy)

    def log_write(self, path: Path) -> None:
        self.revisions.keep(str(path), read_bytes(path), self.author, time.time())

    def finish(self, path: Path, tool_use_id: str, *, wrote: bool) -> str:
        """End the lease; returns the file's revision."""
        with locking.locked(self.scope.home, path):
            try:
                data, lease = read_bytes(path), locking.lease_on(self.scope.home, path)
                # If the lease has passed to another, what is on disk may already be theirs.
                if wrote and (lease is None or lease.tool_use_id == tool_use_id):
                    revision = self.revisions.keep(str(path), data, self.author, time.time())
                    writing.record_seen(self.ledger, self.viewer, str(path), revision, wrote=True)
                return revision_of(data)
            finally:
                locking.end_lease(self.scope.home, path, tool_use_id)
