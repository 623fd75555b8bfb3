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
from orrery.review.items import Item, ItemKind
from orrery.review.likeness import compare
from orrery.review.wording import buried_facts, denied_name_words
from orrery.text.secrets import MASK
from orrery.text.terms import terms

_NEIGHBOURS = 3
_CUE_CLOSENESS = 0.25


@dataclass(frozen=True)
class Finding:
    kind: str
    message: Message
    note: str = ""


def _against_shelf(
    snapshot: Snapshot, item: Item, closeness: Callable[[str, str], float] | None
) -> list[Finding]:
    found = []
    replaced = {
        row for name in item.keys.get("supersedes", []) for row in snapshot.corpus.named(name)
    }
    for hit in search(snapshot, item.text or item.name, _NEIGHBOURS):
        if hit.note.path == item.target or hit.superseded_by or hit.row in replaced:
            continue
        name = hit.note.name if " " not in hit.note.name else Path(hit.note.path).name
        likeness = compare(f"{hit.note.description}\n\n{hit.body}", item.text, closeness)
        if likeness and likeness.kind == "duplicate":
            advice = "To update that note"
            if len(hit.body) > 2 * len(item.body):
                advice = "That note says more, so reject this one or, to replace its whole text"
            message = Message(
                f"near-duplicate of {name}. {advice}: ",
                Command(Action.APPROVE, f"{item.id} --update {name}"),
                " (or --supersede, if the two disagree)",
            )
            found.append(Finding("duplicate", message, hit.note.name))
        elif likeness:
            message = Message(
                f"may contradict {name} ({one_line(likeness.evidence, 160)}). To supersede it: ",
                Command(Action.APPROVE, f"{item.id} --supersede {name}"),
            )
            found.append(Finding("contradiction", message, hit.note.name))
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
    if item.kind == ItemKind.CUES:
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
    found += _against_shelf(snapshot, item, closeness) + _of_cues(item, closeness)
    if denied := denied_name_words(item.name, item.body):
        add("name denied", f"the name says {', '.join(denied)}; the body denies it")
    if item.description and item.provenance.source_type not in ("file", "url"):
        for fact in buried_facts(item.description, item.cues, item.body, closeness):
            add("buried fact", f"the description would never lead to: {one_line(fact, 120)}")
    return found
