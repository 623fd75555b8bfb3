"""What waits for the user, as review shows it."""

import time
from dataclasses import dataclass, field

from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.core.scope import Scope
from orrery.ledger.reading import Ledger
from orrery.notes.note import Note
from orrery.notes.provenance import INSTRUCTIONS, QUOTE_KEY, Provenance
from orrery.notes.revisions import OUTSIDE, Revisions, diff, text_of
from orrery.notes.rule_keys import Enforce, enforcement_of
from orrery.recall_core.snapshot import Snapshot
from orrery.review import evidence
from orrery.review.approval import updated_note
from orrery.review.batches import batch_content
from orrery.review.findings import Finding, findings, of_rules
from orrery.review.items import Cues, Item, ItemKind, Keys, Saying, Step
from orrery.review.queue import WARNING_DAYS
from orrery.review.staging import redacted_anew
from orrery.review.trials import Trial, proposed_rules
from orrery.text.secrets import redact


def written_id(note: Note) -> str:
    """A yes to a rule is a yes to what was listed, so its id changes with what it claims."""
    claims = enforcement_of(note.rule) + "".join(note.targets("supersedes"))
    return f"n{digest(note.path + claims, 5)}"


def written_notes(scope: Scope, snapshot: Snapshot, revisions: Revisions) -> dict[str, Note]:
    """By id, the notes that the client wrote straight to the shelf after Orrery's first run."""
    corpus, found = snapshot.corpus, {}
    for first in revisions.unreviewed(scope.shelves[0].root):
        row = corpus.row_of.get(first.path)
        if row is not None and not snapshot.is_foreign(row):
            note = corpus.notes[row]
            if first.author != OUTSIDE or note.session:  # the client stamps what it writes
                found[written_id(note)] = note
    return found


def days_left(scope: Scope, item: Item) -> int | None:
    """Only once the item is close to expiring."""
    left = scope.settings.staged_expiry_days - (time.time() - item.staged_at) / 86_400
    return max(round(left), 1) if left <= WARNING_DAYS else None


def _proposed(entry: Cues) -> str:
    triggers = [
        f"({key}: {value if isinstance(value, str) else ', '.join(value)})"
        for key, value in entry.keys.items()
        if key != "cues"
    ]
    return " ".join([f"{entry.name}: {' | '.join(entry.cues)}".rstrip(), *triggers])


def _steps_text(steps: list[Step]) -> str:
    lines = []
    for number, step in enumerate(steps, 1):
        first, *rest = step.lines()
        lines += [f"{number:2}. {first}", *(f"    {line}" for line in rest)]
    return "\n".join(lines)


def content(revisions: Revisions, item: Item) -> str:
    """What approval would write: a new note's text, an update's diff, or a batch's cues."""
    if item.kind == ItemKind.IMPORT:
        return batch_content(item)
    if item.kind == ItemKind.TIDY:
        return _steps_text(item.steps)
    if item.kind == ItemKind.CUES:
        return "\n".join(map(_proposed, item.batch))
    if item.kind == ItemKind.UPDATE and (old := revisions.read(item.base)):
        try:
            return redact(diff(text_of(old), text_of(updated_note(item, old)))) or "(no change)"
        except OrreryError as error:
            return str(error)
    shown = {
        key: value for key, value in item.keys.items() if (key, value) != (QUOTE_KEY, item.body)
    }
    keys = (f"{k}: {v if isinstance(v, str) else ' | '.join(v)}" for k, v in shown.items())
    return "\n".join([evidence.quoted_body(item), *keys])


@dataclass(frozen=True)
class ListedItem:
    id: str
    kind: ItemKind
    name: str
    description: str
    type: str
    body: str
    shelf: str
    target: str
    provenance: Provenance
    cues: list[str]
    diff: str | None
    findings: list[Finding]
    content: str  # what approval would write
    days_left: int | None
    digest: str
    source: str
    keys: Keys
    evidence: str  # of a lesson: how often it was said, and when last
    sayings: list[Saying]
    quote: str
    also_in: str
    steps: list[Step]  # of a tidying
    replay: list[Trial] = field(default_factory=list)  # for each rule that it proposes

    @property
    def force(self) -> Enforce | None:
        """What its one rule does as it is staged; None where there is no force to pick."""
        is_one_note = self.kind in (ItemKind.NOTE, ItemKind.UPDATE)
        if is_one_note and self.replay and self.replay[0].can_stop_a_call:
            return self.replay[0].rule.enforce
        return None


def _source(ledger: Ledger, provenance: Provenance) -> str:
    if provenance.source_type == INSTRUCTIONS:
        return f"{provenance.source_ref}; the rule stops if that line changes"
    if provenance.source_type in ("file", "url"):
        return f"{provenance.label} ({provenance.source_ref})"
    return ledger.described(provenance.label) if provenance.known else "as the note has it"


def _evidence(item: Item) -> str:
    text = evidence.summary(item.sayings, time.time())
    if item.also_in:
        text += f". Your project {item.also_in} has it too, so it is offered for the user shelf"
    return text


def listed(
    scope: Scope, snapshot: Snapshot, ledger: Ledger, revisions: Revisions, item: Item
) -> ListedItem:
    item = redacted_anew(item)
    text = content(revisions, item)
    return ListedItem(
        item.id, item.kind, item.name, item.description, item.type, item.body, item.shelf,
        item.target, item.provenance, item.cues,
        diff=text if item.kind == ItemKind.UPDATE else None,
        findings=findings(snapshot, item) + of_rules(proposed_rules(revisions, item)),
        content=text,
        days_left=days_left(scope, item),
        digest=item.digest,
        source=_source(ledger, item.provenance),
        keys=item.keys,
        evidence=_evidence(item),
        sayings=item.sayings,
        quote=evidence.best_quote(item) if item.sayings else "",
        also_in=item.also_in,
        steps=item.steps,
    )  # fmt: skip
