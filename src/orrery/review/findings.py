"""What the user should know about a staged item before saying yes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from orrery.core.messages import Action, Command, Message
from orrery.core.printing import one_line
from orrery.notes.note import read_bytes
from orrery.notes.revisions import revision_of
from orrery.recall_core.search import search
from orrery.recall_core.snapshot import Snapshot
from orrery.review.corrections import may_correct
from orrery.review.items import Item, ItemKind
from orrery.review.likeness import Likeness, compare
from orrery.review.superseding import named_rows, replacement_of
from orrery.text.secrets import MASK
from orrery.text.terms import terms

_NEIGHBOURS = 3
_CUE_CLOSENESS = 0.25
_CORRECTION_CHARACTERS = 400


@dataclass(frozen=True)
class Finding:
    kind: str
    message: Message
    note: str = ""
    summary: str = ""  # the message without its advice, if it has any


def _against_shelf(
    snapshot: Snapshot, item: Item, closeness: Callable[[str, str], float] | None
) -> list[Finding]:
    found = []
    replaced = named_rows(snapshot.corpus, item.keys.get("supersedes", []))
    for row in replaced:
        old = snapshot.corpus.notes[row]
        said = replacement_of(snapshot.corpus, row, 200)
        found.append(Finding("replaces", Message(f"replaces {old.name}: {said}"), old.name))
    for hit in search(snapshot, item.text or item.name, _NEIGHBOURS):
        if hit.note.path == item.target or hit.superseded_by or hit.note_row in replaced:
            continue
        name = hit.note.name if " " not in hit.note.name else Path(hit.note.path).name
        likeness = compare(f"{hit.note.description}\n\n{hit.body}", item.text, closeness)
        if (
            len(item.body) <= _CORRECTION_CHARACTERS
            and not likeness
            and may_correct(item.body, hit)
        ):
            likeness = Likeness("contradiction", hit.note.description or hit.body)
        if likeness and hit.section:  # --update or --supersede would take the whole file
            verb = "near-duplicate of" if likeness.kind == "duplicate" else "may contradict"
            summary = f"{verb} {name}, line {hit.section.line}"
            message = Message(f"{summary} ({one_line(likeness.evidence, 160)})")
            found.append(Finding(likeness.kind, message, hit.note.name, summary))
        elif likeness and likeness.kind == "duplicate":
            advice = "To update that note"
            if len(hit.body) > 2 * len(item.body):
                advice = "That note says more, so reject this one or, to replace its whole text"
            message = Message(
                f"near-duplicate of {name}. {advice}: ",
                Command(Action.APPROVE, f"{item.id} --update {name}"),
                " (or --supersede, if the two disagree)",
            )
            found.append(Finding("duplicate", message, hit.note.name, f"near-duplicate of {name}"))
        elif likeness:
            summary = f"may contradict {name} ({one_line(likeness.evidence, 160)})"
            message = Message(
                f"{summary}. To replace it: ",
                Command(Action.APPROVE, f"{item.id} --supersede {name}"),
            )
            found.append(Finding("contradiction", message, hit.note.name, summary))
    return found


def _of_cues(item: Item, closeness: Callable[[str, str], float] | None) -> list[Finding]:
    """A cue always matches itself, so each is held against the note without it."""
    words = set(terms(f"{item.name} {item.text}"))
    astray = [
        cue
        for cue in item.cues
        if not words.intersection(terms(cue))
        and (not terms(cue) or closeness is None or closeness(cue, item.text) < _CUE_CLOSENESS)
    ]
    if len(astray) * 2 <= len(item.cues):
        return []
    message = Message(f"its cues don't recall it, for one: {one_line(astray[0], 80)!r}")
    return [Finding("cues", message)]


def findings(snapshot: Snapshot, item: Item) -> list[Finding]:
    if item.is_batch:
        return []
    found = []

    def add(kind: str, text: str, note: str = "") -> None:
        found.append(Finding(kind, Message(text), note))

    if item.kind == ItemKind.UPDATE:
        if revision_of(read_bytes(item.target)) != item.base:
            add("changed", f"{item.name} has changed since this was staged")
        if item.kept_secrets is not None and item.loses_secret:
            add("secret", f"it has a secret that the note does not, which will be saved as {MASK}")
    elif snapshot.corpus.named(item.name):
        text = f"the name is taken. Approve with --update {item.name}, or --name and a new one"
        add("name", text, item.name)
    if not item.body:
        return found
    closeness = snapshot.encoder.comparer() if snapshot.encoder else None
    return found + _against_shelf(snapshot, item, closeness) + _of_cues(item, closeness)
