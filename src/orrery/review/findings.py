"""What the user should know about a staged item before saying yes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from orrery.notes.note import read_bytes
from orrery.notes.revisions import revision_of
from orrery.plain import one_line
from orrery.recall_core.memory import Memory
from orrery.recall_core.search import search
from orrery.review.items import Item
from orrery.review.likeness import compare
from orrery.review.wording import buried_facts, denied_name_words
from orrery.text.secrets import MASK
from orrery.text.terms import terms

_NEIGHBOURS = 3
_CUE_CLOSENESS = 0.25


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    note: str = ""


def _against_shelf(
    memory: Memory, item: Item, closeness: Callable[[str, str], float] | None, command: str
) -> list[Finding]:
    found, approve = [], f"{command} {item.id}"
    replaced = {
        row for name in item.keys.get("supersedes", []) for row in memory.corpus.named(name)
    }
    for hit in search(memory, item.text or item.name, _NEIGHBOURS):
        if hit.note.path == item.target or hit.superseded_by or hit.row in replaced:
            continue
        name = hit.note.name if " " not in hit.note.name else Path(hit.note.path).name
        likeness = compare(f"{hit.note.description}\n\n{hit.body}", item.text, closeness)
        if likeness and likeness.kind == "duplicate":
            advice = "To update that note"
            if len(hit.body) > 2 * len(item.body):
                advice = "That note says more, so reject this one or, to replace its whole text"
            message = (
                f"near-duplicate of {name}. {advice}: {approve} --update {name} "
                "(or --supersede, if the two disagree)"
            )
            found.append(Finding("duplicate", message, hit.note.name))
        elif likeness:
            message = (
                f"may contradict {name} ({one_line(likeness.evidence, 160)}). "
                f"To supersede it: {approve} --supersede {name}"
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
    return [Finding("cues", f"its cues don't recall it, for one: {one_line(astray[0], 80)!r}")]


def findings(memory: Memory, item: Item, approve: str = "/memory_approve") -> list[Finding]:
    if item.kind == "cues":
        return []
    found = []
    if item.kind == "update" and revision_of(read_bytes(item.target)) != item.base:
        found.append(Finding("changed", f"{item.name} has changed since this was staged"))
    if item.kind == "note" and memory.corpus.named(item.name):
        message = f"the name is taken. Approve with --update {item.name}, or --name and a new one"
        found.append(Finding("name", message, item.name))
    if item.kind == "update" and item.kept_secrets is not None and item.loses_secret:
        message = f"it has a secret that the note does not, which will be saved as {MASK}"
        found.append(Finding("secret", message))
    if not item.body:
        return found
    closeness = memory.encoder.comparer() if memory.encoder else None
    found += _against_shelf(memory, item, closeness, approve) + _of_cues(item, closeness)
    if denied := denied_name_words(item.name, item.body):
        found.append(
            Finding("name denied", f"the name says {', '.join(denied)}; the body denies it")
        )
    if item.description and item.provenance.source_type not in ("file", "url"):
        found += [
            Finding("buried fact", f"the description would never lead to: {one_line(fact, 120)}")
            for fact in buried_facts(item.description, item.cues, item.body, closeness)
        ]
    return found
