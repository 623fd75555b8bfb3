"""What the user has typed, how far errands have read it, and what is carried to the next one."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from orrery.core.files import digest, write_atomic
from orrery.core.scope import Scope
from orrery.core.serializing import from_json, to_json
from orrery.sessions.reading import Reader
from orrery.text.negation import content_terms
from orrery.text.terms import idf

_END_CHARACTERS = 1_500  # of a long paste, only so much at each end is ever shown or quoted
_MOST_DOUBTFUL = 100
_MOST_ALIKE = 50
_COMPARED_PROMPTS = 1_500  # the latest of those that were read
_COMPARED_CHARACTERS = 500
_LEAST_SHARED_TERMS = 2


@dataclass(frozen=True)
class Typed:
    """A prompt, or words typed into a dialog."""

    id: str
    session: str
    at: float
    text: str  # redacted, on one line


def _on_one_line(text: str) -> str:
    if len(text) > 2 * _END_CHARACTERS:
        text = f"{text[:_END_CHARACTERS]} … {text[-_END_CHARACTERS:]}"
    return " ".join(text.split())


def typed_prompts(reader: Reader) -> list[Typed]:
    """Return all that a person typed, session by session, oldest first."""
    found = (Typed(m.id, session, m.at, _on_one_line(m.text)) for session, m in reader.typed())
    return [prompt for prompt in found if prompt.text]


def _file(scope: Scope) -> Path:
    return scope.home / "learned" / f"{scope.key}.json"


def _key(message: str) -> str:
    return digest(message, 12)


@dataclass
class Bookmark:
    """Which prompts have been read. It holds digests of their ids, and none of their words."""

    read: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)  # a lesson, said a model, if typed again
    read_until: float = 0  # the time of the latest prompt that was read
    said: dict[str, list[float]] = field(default_factory=dict)  # by the digest of a note's path

    @classmethod
    def of(cls, scope: Scope) -> "Bookmark":
        try:
            return from_json(cls, _file(scope).read_bytes())
        except (FileNotFoundError, ValidationError):  # at worst, the prompts are read again
            return cls()

    def has_read(self, message: str) -> bool:
        return _key(message) in self.read

    def times_said(self, path: str) -> list[float]:
        """Return when the user typed what a saved note says, as far as errands have found."""
        return self.said.get(_key(path), [])

    def note_times(self, read: Iterable[float], said: Mapping[str, list[float]]) -> None:
        self.read_until = max([self.read_until, *read])
        for path, times in said.items():
            self.said[_key(path)] = sorted({*self.times_said(path), *times})

    def advance(self, scope: Scope, read: Iterable[str], doubtful: Iterable[str]) -> None:
        """Add these messages, and save. The caller holds the project's lock on answers."""
        self.read.update(map(_key, read))
        self.doubtful.update(map(_key, doubtful))
        stored = {**vars(self), "read": sorted(self.read), "doubtful": sorted(self.doubtful)}
        write_atomic(_file(scope), to_json(stored))


def unread_count(scope: Scope, reader: Reader) -> int:
    bookmark = Bookmark.of(scope)
    return sum(not bookmark.has_read(message) for message in reader.typed_ids())


def _most_alike(earlier: Sequence[Typed], fresh: Sequence[Typed]) -> list[Typed]:
    """Return the earlier prompts that share the most telling words with some fresh one."""
    words = {p.id: set(content_terms(p.text[:_COMPARED_CHARACTERS])) for p in (*earlier, *fresh)}
    counts = Counter(term for found in words.values() for term in found)
    weight = {term: idf(count, len(words)) for term, count in counts.items()}
    size = {id_: sum(weight[term] for term in found) for id_, found in words.items()}

    def likeness(old: str, new: str) -> float:
        shared = words[old] & words[new]
        if len(shared) < _LEAST_SHARED_TERMS:
            return 0
        return sum(weight[term] for term in shared) / math.sqrt(size[old] * size[new])

    distinct = {prompt.text: prompt for prompt in earlier}.values()
    scores = {old: max(likeness(old.id, new.id) for new in fresh) for old in distinct}
    # Room that is left goes to the latest, since a repeat may share no word with its first saying.
    return sorted(scores, key=lambda prompt: (-scores[prompt], -prompt.at))[:_MOST_ALIKE]


def carried_forward(
    prompts: Sequence[Typed], bookmark: Bookmark, cited: Collection[str], fresh: Sequence[Typed]
) -> list[Typed]:
    """Return the prompts, read before and cited by no lesson, that `fresh` ones may repeat.

    They are those that a model marked, and those that are worded most like a fresh one.
    """
    earlier = [p for p in prompts if bookmark.has_read(p.id) and p.id not in cited]
    if not earlier:
        return []
    doubtful = [p for p in earlier if _key(p.id) in bookmark.doubtful][-_MOST_DOUBTFUL:]
    chosen = {*doubtful, *_most_alike(earlier[-_COMPARED_PROMPTS:], fresh)}
    return [prompt for prompt in earlier if prompt in chosen]
