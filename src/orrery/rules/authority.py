"""Whether a note's force is the user's own word. Only then does it count.

A note can make two claims: that it asks or refuses, and that it retires another note. The history
of its file says who made a claim. The answer is also kept in a small file for each claim, which
outlasts a damaged database and a renamed note.
"""

import contextlib
import dataclasses
import os
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path

import orjson

from orrery.core.errors import OrreryError
from orrery.core.files import digest, write_atomic
from orrery.core.scope import Shelf
from orrery.notes.note import Note, parse_note
from orrery.notes.revisions import BY_SESSION, FOUND, OUTSIDE, Revisions

FOLDER = "approvals"
_SHELL_SECONDS = 3_600  # how long after its start a command is taken to be able to write


class Word(StrEnum):
    APPROVED = "approved"  # the user was asked, and said yes
    USERS = "user"
    UNAPPROVED = "unapproved"


def _claim(keys: dict[str, object]) -> str:
    """Only keys that are set count, so that a key added in a later version voids nothing."""
    given = {key: value for key, value in keys.items() if value}
    return digest(orjson.dumps(given, option=orjson.OPT_SORT_KEYS))


def force_claim(note: Note) -> str:
    if note.rule is None or not note.is_enforced:
        return ""
    triggers = dataclasses.asdict(note.triggers) | {"commands": sorted(note.triggers.commands)}
    return _claim({**triggers, **note.rule.conditions.given(), "enforce": note.rule.enforce})


def retiring_claim(note: Note) -> str:
    targets = note.targets("supersedes")
    return _claim({"supersedes": sorted(targets)}) if targets else ""


class Authority:
    def __init__(self, home: Path, revisions: Revisions) -> None:
        self._folder = home / FOLDER
        self._shells = home / "shells"
        self._revisions = revisions

    def stamp(self) -> tuple[int, int]:
        """Changes when another process gives an approval or logs an author."""
        changed = self._folder.stat().st_mtime_ns if self._folder.exists() else 0
        return changed, self._revisions.db.value("PRAGMA data_version")

    def note_shell(self, session: str, *, is_in_use: bool) -> None:
        """Record that a session's model is running commands, or that its turn is over."""
        mark = self._shells / digest(session)
        with contextlib.suppress(OSError):
            if is_in_use:
                self._shells.mkdir(exist_ok=True)
                mark.touch()
            else:
                mark.unlink()

    def _may_be_by_shell(self, note: Note) -> bool:
        try:
            since = os.stat(note.path).st_mtime - _SHELL_SECONDS
            return any(mark.stat().st_mtime > since for mark in self._shells.glob("*"))
        except OSError:
            return True

    def _words(self, claim: str) -> dict[str, str]:
        """By the path of each note that has made this claim."""
        try:
            return dict(orjson.loads((self._folder / claim).read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def _keep(self, claim: str, path: str, word: Word) -> None:
        words = self._words(claim)
        if words.get(path) != word:
            write_atomic(self._folder / claim, orjson.dumps(words | {path: word}))

    def as_written(self, note: Note) -> Note:
        """The note with any secret that the index has taken out."""
        data = self._revisions.read(note.revision)
        return note if data is None else parse_note(note.path, data)[0]

    def approve(self, note: Note) -> None:
        """Record the user's yes to all that this note claims, as it is written now."""
        note = self.as_written(note)
        for claim in filter(None, (force_claim(note), retiring_claim(note))):
            self._keep(claim, note.path, Word.APPROVED)

    def _claims_at(self, path: str, revision: str) -> tuple[str, ...]:
        try:
            note, _ = parse_note(path, self._revisions.read(revision) or b"")
        except OrreryError:
            return ()
        return force_claim(note), retiring_claim(note)

    def _author(self, note: Note, claim: str) -> tuple[str, bool]:
        """Return who brought the claim in, and whether it came with the file."""
        history = self._revisions.history(note.path)
        origin = len(history) - 1
        for earlier in range(origin - 1, -1, -1):
            claims = self._claims_at(note.path, history[earlier].revision)
            if claim in claims:
                origin = earlier
            elif claims:  # one that could not be read says nothing either way
                break
        return (history[origin].author, origin == 0) if history else (OUTSIDE, True)

    def _word_on(self, note: Note, shelf: Shelf, claim: str) -> Word:
        words, retires = self._words(claim), claim == retiring_claim(note)
        if words.get(note.path) == Word.APPROVED:
            return Word.APPROVED
        author, came_with_file = self._author(note, claim)
        if author.startswith(BY_SESSION) or shelf.is_by_teammates(note.path):
            return Word.UNAPPROVED
        if author not in (OUTSIDE, FOUND):  # the user, here or on another machine
            return Word.USERS
        if note.path in words and (came_with_file or retires):
            return Word(words[note.path])
        before_a_rename = [word for path, word in words.items() if not os.path.lexists(path)]
        if came_with_file and before_a_rename:
            return Word(before_a_rename[-1])
        if retires and self._may_be_by_shell(note):
            return Word.UNAPPROVED
        # The client stamps what it writes, so this came from a model that we did not see.
        is_stamped = came_with_file and author == OUTSIDE and bool(note.session)
        return Word.UNAPPROVED if is_stamped and shelf.kind == "project" else Word.USERS

    def is_users_word(self, note: Note, shelf: Shelf, claim_of: Callable[[Note], str]) -> bool:
        """`claim_of` is `force_claim` or `retiring_claim`."""
        note = self.as_written(note)
        claim = claim_of(note)
        word = self._word_on(note, shelf, claim)
        with contextlib.suppress(OSError):  # a home that cannot be written
            self._keep(claim, note.path, word)
        return word != Word.UNAPPROVED
