"""Check the lessons that a model found against Orrery's records, and stage them with evidence."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from orrery.core.errors import OrreryError
from orrery.core.printing import clip
from orrery.errands.answers import Proposal, draft_of
from orrery.errands.errand import Desk, Result
from orrery.errands.prompts import Typed
from orrery.notes.links import link_key
from orrery.notes.note import parse_note, read_bytes
from orrery.notes.provenance import Provenance, timestamp
from orrery.notes.revisions import text_of
from orrery.notes.shelves import list_shelf
from orrery.review.items import Fate, Item, ItemKind, Keys, Saying
from orrery.review.likeness import compare
from orrery.review.queue import Queue
from orrery.review.staging import (
    Draft,
    build_item,
    cleaned_keys,
    enqueue,
    read_draft,
    rule_among,
    slug,
)
from orrery.text.sentences import sentences
from orrery.text.terms import terms

_QUOTE_CHARACTERS = 200
_COMPARED = 3  # of the texts that have the most words in common with a lesson
_COMPARED_CHARACTERS = 2_000


@dataclass(frozen=True)
class _Known:
    """A note or an item that a lesson may be the same as."""

    name: str
    text: str
    where: str  # an item's id, or the name of the note's project
    words: frozenset[str]
    wordings: frozenset[tuple[str, ...]] = frozenset()  # of its description and its body


def _known(name: str, description: str, body: str, where: str = "") -> _Known:
    text = f"{description}\n\n{body[:_COMPARED_CHARACTERS]}"
    parts = (description, body[:_COMPARED_CHARACTERS])
    wordings = {tuple(re.findall(r"\w+", part.casefold())) for part in parts} - {()}
    return _Known(name, text, where, frozenset(terms(text)), frozenset(wordings))


def _in_same_words(lesson: _Known, among: Sequence[_Known]) -> _Known | None:
    """Return what has the lesson's very description or body.

    Likeness is not enough: the model has seen these and told them apart, and a lesson's reversal
    has all of its words.
    """
    return next((other for other in among if other.wordings & lesson.wordings), None)


def _same_as(lesson: _Known, among: Sequence[_Known]) -> _Known | None:
    """Return what has the lesson's name or, failing that, its words."""
    namesakes = (other for other in among if link_key(other.name) == link_key(lesson.name))
    return next(namesakes, None) or _in_same_words(lesson, among)


def _notes_elsewhere(desk: Desk) -> Iterator[_Known]:
    own = {shelf.root for shelf in desk.scope.shelves}
    for other in desk.other_projects():
        root = other.shelves[0].root
        for path in () if root in own else list_shelf(root).stamps:
            with contextlib.suppress(OrreryError, OSError):
                note, body = parse_note(path, read_bytes(path) or b"")
                yield _known(note.name, note.description, body, other.project.root.name)


def _quote(prompt: str, lesson: frozenset[str]) -> str:
    """Return a short prompt whole, and of a long one the sentence that is nearest the lesson."""
    if len(prompt) > _QUOTE_CHARACTERS:
        prompt = max(sentences(prompt), key=lambda one: len(lesson.intersection(terms(one))))
    return clip(prompt, _QUOTE_CHARACTERS)


def _sayings(prompts: Sequence[Typed], lesson: frozenset[str]) -> list[Saying]:
    return [Saying(one.id, one.session, one.at, _quote(one.text, lesson)) for one in prompts]


def _extended(keys: Keys, had: Keys) -> Keys:
    """Return `keys` with each list appended to the one that `had` has under its name."""
    extended = dict(keys)
    for key, value in keys.items():
        if isinstance(value, list) and isinstance(old := had.get(key), list):
            extended[key] = list(dict.fromkeys([*old, *value]))
    return extended


class _Stager:
    """Stages the lessons of one answer."""

    def __init__(self, desk: Desk, lines: Mapping[int, Typed]) -> None:
        self.result = Result()
        self._desk = desk
        self._lines = lines
        self._queue = Queue(desk.scope.home)
        items = [item for item in self._queue.of_project(desk.scope.key) if not item.is_batch]
        self._rejected = [
            _known(i.name, i.description, i.body) for i in items if i.outcome == Fate.REJECTED
        ]
        self._waiting = [
            _known(i.name, i.description, i.body, i.id) for i in items if not i.outcome
        ]
        self._saved = [
            _known(note.name, note.description, desk.corpus.body(row))
            for row, note in enumerate(desk.corpus.notes)
        ]
        self._elsewhere = list(_notes_elsewhere(desk))

    def _closeness(self) -> Callable[[str, str], float] | None:
        encoder = self._desk.snapshot().encoder
        return encoder.comparer() if encoder else None

    def _twin_elsewhere(self, lesson: _Known) -> _Known | None:
        """Return another project's note that says the same. The model has not seen those."""
        alike = sorted(self._elsewhere, key=lambda one: -len(one.words & lesson.words))
        for other in alike[:_COMPARED]:
            likeness = compare(other.text, lesson.text, self._closeness())
            if likeness and likeness.kind == "duplicate":
                return other
        return None

    def _cited(self, proposal: Proposal) -> list[Typed]:
        numbers = sorted(set(proposal.said).intersection(self._lines))
        if not numbers:
            raise OrreryError(
                'It cites no prompt of this errand. Give as "said" the numbers that begin the '
                "lines in which the user says it."
            )
        return sorted((self._lines[number] for number in numbers), key=lambda prompt: prompt.at)

    def _add_evidence(self, waiting: _Known, prompts: Sequence[Typed], draft: Draft) -> Item:
        """Add sayings to a waiting item, and the rule keys that a corrected answer brings."""
        rule = rule_among(cleaned_keys(draft.keys))
        with self._queue.holding(waiting.where) as item:
            # A later run's model has not seen the rule, so it cannot know what it would change.
            cited = {prompt.id for prompt in prompts}
            is_correction = any(saying.message in cited for saying in item.sayings)
            may_change = is_correction or not rule_among(item.keys)
            sayings = {s.message: s for s in (*_sayings(prompts, waiting.words), *item.sayings)}
            item.sayings = sorted(sayings.values(), key=lambda saying: saying.at)
            if item.kind == ItemKind.NOTE and "enforce" not in item.keys and may_change:
                item.keys |= _extended(rule, item.keys)
            self._queue.save(item)
        return item

    def _as_addition(self, draft: Draft) -> Draft:
        """Return an update that adds to the note's cues and triggers, which the model never saw."""
        corpus = self._desk.corpus
        note = corpus.notes[corpus.find(draft.update, self._desk.scope.folder)]
        had = read_draft(text_of(read_bytes(note.path))).keys
        return dataclasses.replace(draft, keys=_extended(draft.keys, had))

    def _new_item(self, draft: Draft, lesson: _Known, prompts: Sequence[Typed]) -> Item:
        desk, last = self._desk, prompts[-1]
        draft.provenance = Provenance("session", last.session, timestamp(last.at))
        twin = None
        if draft.update:
            draft = self._as_addition(draft)
        else:
            draft.body = draft.body or draft.description
            draft.type = draft.type or "feedback"
            if "supersedes" not in draft.keys and (twin := self._twin_elsewhere(lesson)):
                draft.shelf = "user"
        item = build_item(desk.scope, desk.corpus, desk.revisions, draft, "")
        item.sayings = _sayings(prompts, lesson.words)
        item.also_in = twin.where if twin else ""
        return enqueue(desk.scope, item)

    def _note_repeat(self, lesson: _Known, prompts: Sequence[Typed], *, is_update: bool) -> None:
        """Keep the times at which the user said what a saved note says, for the report."""
        saved = lesson if is_update else _same_as(lesson, self._saved)
        for row in self._desk.corpus.named(saved.name) if saved else ():
            times = self.result.said_again.setdefault(self._desk.corpus.notes[row].path, [])
            times += [prompt.at for prompt in prompts]

    def stage(self, proposal: Proposal) -> None:
        prompts = self._cited(proposal)
        draft = draft_of(proposal, self.result.problems)
        draft.name = draft.update or slug(draft.name) or slug(draft.description, 6)
        lesson = _known(draft.name, draft.description, draft.body)
        is_change = bool(draft.update or "supersedes" in draft.keys)
        # An update goes by its note's name, and a no to one wording is not one to the next.
        find_rejected = _in_same_words if draft.update and draft.body else _same_as
        find_saved = _in_same_words if draft.body or draft.description else _same_as
        self._note_repeat(lesson, prompts, is_update=bool(draft.update))
        if rejected := find_rejected(lesson, self._rejected):
            self.result.skipped.append(f"{proposal.label}: the user rejected {rejected.name}.")
            return
        if waiting := _same_as(lesson, self._waiting):
            item = self._add_evidence(waiting, prompts, draft)
        elif not is_change and (saved := find_saved(lesson, self._saved)):
            self.result.skipped.append(f"{proposal.label}: the note {saved.name} says it.")
            return
        else:
            item = self._new_item(draft, lesson, prompts)
            # Within one answer, only the name makes two notes one: the model told them apart.
            self._waiting.append(_Known(item.name, "", item.id, frozenset()))
        self.result.items = [other for other in self.result.items if other.id != item.id] + [item]


def stage_all(desk: Desk, proposals: Sequence[Proposal], lines: Mapping[int, Typed]) -> Result:
    """Stage each lesson that cites some of `lines` and is new. Returns the most repeated first."""
    stager = _Stager(desk, lines)
    for proposal in proposals:
        try:
            stager.stage(proposal)
        except OrreryError as error:
            stager.result.problems.append(f"{proposal.label} was not staged. {error}")
    stager.result.items.sort(key=lambda item: -len(item.sayings))
    return stager.result
