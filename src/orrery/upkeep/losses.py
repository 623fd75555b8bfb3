"""Find the notes that vanished, shrank or lost rule keys by no hand that Orrery saw."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.notes.document import keys_and_body
from orrery.notes.header import as_text
from orrery.notes.note import read_bytes
from orrery.notes.revisions import FOUND, GONE, OUTSIDE, Revision, Revisions, revision_of, text_of
from orrery.notes.rule_keys import Enforce, RuleKeys, read_rule_keys
from orrery.notes.shelves import is_list_name, shelf_of, shelf_of_list
from orrery.upkeep.undoing import Cause, Change, new_id

_LEAST_LOSS = 80  # characters; a note has shrunk if it lost these, and half of its text
_RUN = 6  # characters; texts are compared by such runs, which needs no language's words
_LEAST_KEPT = 0.7  # of the runs of a text that is still there


class Loss(Enum):
    VANISHED = auto()
    RULE = auto()
    SHRANK = auto()


@dataclass(frozen=True)
class _Version:
    entry: Revision
    text: str
    rule: RuleKeys

    @functools.cached_property
    def runs(self) -> set[str]:
        return {self.text[at : at + _RUN] for at in range(max(len(self.text) - _RUN, 0) + 1)}


def _version(revisions: Revisions, entry: Revision) -> _Version:
    keys, body = keys_and_body(text_of(revisions.read(entry.revision)))
    text = f"{as_text(keys.get('description'))}\n{body}".strip()
    return _Version(entry, text, read_rule_keys(keys) or RuleKeys())


def _lost_keys(old: RuleKeys, new: RuleKeys) -> bool:
    if old.always and not new.always:
        return True
    order = list(Enforce)
    return bool(old.triggers) and (
        not set(old.triggers.texts()) <= set(new.triggers.texts())
        or order.index(new.enforce) < order.index(old.enforce)
        or new.conditions != old.conditions
    )


def _loss(old: _Version, new: _Version) -> Loss | None:
    is_empty_list = not old.text and is_list_name(Path(old.entry.path).name)
    if old.entry.revision == GONE or is_empty_list:
        return None
    if new.entry.revision == GONE:
        return Loss.VANISHED
    if _lost_keys(old.rule, new.rule):
        return Loss.RULE
    if len(old.text) - len(new.text) >= max(_LEAST_LOSS, len(old.text) / 2):
        return Loss.SHRANK
    return None


def _lives_on(old: _Version, new: _Version) -> bool:
    """Tell whether `new` has the rule keys of `old`, and most of its text."""
    return not _loss(old, new) and len(old.runs & new.runs) >= _LEAST_KEPT * len(old.runs)


def _outside_losses(
    revisions: Revisions, path: str, since: float
) -> Iterator[tuple[Loss, _Version, _Version]]:
    """Yield each version that a run of outside changes has harmed, with what that run left."""
    history, end = revisions.history(path), 0
    for is_outside, run in itertools.groupby(
        history, lambda one: one.author == OUTSIDE and one.at > since
    ):
        start, end = end, end + len(list(run))
        if is_outside and end > 1:
            *earlier, left = (_version(revisions, one) for one in history[max(start - 1, 0) : end])
            yield from ((loss, old, left) for old in earlier if (loss := _loss(old, left)))


def _arrivals(corpus: Corpus, revisions: Revisions, since: float) -> list[tuple[float, _Version]]:
    """Return the notes that are new since then, each with when it came."""
    return [
        (history[0].at, _version(revisions, history[-1]))
        for history in map(revisions.history, corpus.row_of)
        if history and history[0].author != FOUND and history[0].at > since
    ]


def _was_renamed(old: _Version, corpus: Corpus, arrivals: list[tuple[float, _Version]]) -> bool:
    """Tell whether a note has a copy, or goes on in a newer file by its text or its name."""
    return any(note.revision == old.entry.revision for note in corpus.notes) or any(
        _lives_on(old, new) or (new.entry.name == old.entry.name and not _loss(old, new))
        for came_at, new in arrivals
        if came_at > old.entry.at
    )


def losses(
    scope: Scope,
    corpus: Corpus,
    revisions: Revisions,
    latest: list[Revision],
    since: float,
    now: float,
) -> Iterator[tuple[Loss, Change]]:
    """Yield what the files with these `latest` entries have lost since then, and not got back."""
    arrivals = functools.cache(lambda: _arrivals(corpus, revisions, since))
    for last in latest:
        path = Path(last.path)
        shelf = shelf_of(scope, path) or shelf_of_list(scope, path)
        was_forgotten = last.revision == GONE and last.author != OUTSIDE
        if shelf is None or shelf.is_by_teammates(path) or was_forgotten:
            continue
        found = list(_outside_losses(revisions, last.path, since))
        if not found or revision_of(read_bytes(path)) != last.revision:
            continue
        loss, old, left = max(found, key=lambda one: (one[1].rule.is_enforced, len(one[1].text)))
        if _lives_on(old, _version(revisions, last)):
            continue
        if last.revision == GONE and _was_renamed(old, corpus, arrivals()):
            continue
        is_list = is_list_name(path.name)
        name = path.name if is_list else old.entry.name or path.stem
        states = old.entry.revision, left.entry.revision
        may_be_listed = shelf.kind == "project" and not is_list
        yield loss, Change(new_id(now), Cause.LOSS, now, last.path, name, *states, may_be_listed)
