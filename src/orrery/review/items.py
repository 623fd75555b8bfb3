"""A staged item, as it is stored. A new field needs a default, so that older files still open."""

from dataclasses import dataclass, field
from enum import StrEnum

from orrery.core.files import digest
from orrery.core.printing import indent, one_line
from orrery.core.scope import ShelfKind
from orrery.core.serializing import to_json
from orrery.notes.provenance import Provenance, Quotation, read_quotation
from orrery.text.secrets import MASK

FORMAT_VERSION = 1
Keys = dict[str, str | list[str]]  # of frontmatter; a switch is "true" or "false"


SYNC_CONFLICT = "sync conflict"  # the source of an item, but never of its note


class ItemKind(StrEnum):
    NOTE = "note"
    UPDATE = "update"
    CUES = "cues"
    IMPORT = "import"
    TIDY = "tidy"


class Fate(StrEnum):
    WAITING = ""
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"


@dataclass
class Cues:
    """Cues and triggers proposed for one note at one revision."""

    path: str
    revision: str
    name: str
    cues: list[str]
    commands: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    triggers_considered: bool = False  # false in a batch of format 1
    further: Keys = field(default_factory=dict)  # the other rule keys

    @property
    def keys(self) -> Keys:
        lists = {"cues": self.cues, "commands": self.commands, "paths": self.paths}
        found: Keys = {key: list(dict.fromkeys(values)) for key, values in lists.items() if values}
        return found | self.further

    def set_rule(self, rule: Keys) -> None:
        self.further = dict(rule)
        self.commands = list(self.further.pop("commands", []))
        self.paths = list(self.further.pop("paths", []))


class StepKind(StrEnum):
    RETIRE = "retire"
    REPLACE = "replace"
    MERGE = "merge"
    TRIM = "trim"


@dataclass(frozen=True)
class Subject:
    """A note that a step is about, at the revision that the model read."""

    path: str
    revision: str
    name: str
    gist: str
    facts: str  # its date and its use

    @property
    def line(self) -> str:
        return f"{one_line(self.name, 60)} ({self.facts}): {one_line(self.gist, 100)}"


@dataclass
class Step:
    """One decision of a tidying: the notes that go, and the one that stays in their place."""

    kind: StepKind
    retired: list[Subject] = field(default_factory=list)
    kept: Subject | None = None
    why: str = ""
    description: str = ""  # the kept note's new text, if it gets one
    body: str = ""

    @property
    def changed(self) -> list[Subject]:
        return [self.kept, *self.retired] if self.kept and self.body else self.retired

    @property
    def subjects(self) -> list[Subject]:
        return [self.kept, *self.retired] if self.kept else self.retired

    def lines(self) -> list[str]:
        """Return all that the step does, as the user reads it."""
        going = [f"retire {subject.line}" for subject in self.retired]
        if self.kept is None:
            return going
        if self.kind == StepKind.REPLACE:
            return [*going, f"contradicted by {self.kept.line}", *filter(None, [self.why])]
        text = indent(f"{self.description}\n{self.body}".strip(), "> ").splitlines()
        verb = "merge into" if self.kind == StepKind.MERGE else "cut down"
        return [*going, f"{verb} {self.kept.line}", *text]


@dataclass(frozen=True)
class Saying:
    """One time that the user said a lesson."""

    message: str
    session: str
    at: float
    quote: str


@dataclass
class Item:
    id: str
    kind: ItemKind
    project: str
    shelf: ShelfKind
    root: str  # the shelf's folder
    name: str
    staged_at: float
    provenance: Provenance
    version: int = FORMAT_VERSION
    description: str = ""
    type: str = ""
    body: str = ""
    keys: Keys = field(default_factory=dict)  # further frontmatter: cues, aliases, edges
    target: str = ""  # of an update: the note's path, and its revision at staging
    base: str = ""
    batch: list[Cues] = field(default_factory=list)
    planned: str = ""  # the revision that an approval set out to write; lets it resume
    warned_at: float = 0
    outcome: Fate = Fate.WAITING
    saved_to: str = ""
    replaced_texts: list[str] = field(default_factory=list)  # digests, as they were at staging
    # Version 0.2 guessed `supersedes` from the words, and kept no record of when it had.
    supersedes_is_explicit: bool = False
    may_contradict: list[str] = field(default_factory=list)  # what such an item was to replace
    notes: "list[Item]" = field(default_factory=list)  # of an import
    # Of an update: what each mask in the body stands for. None in an item of format 1.
    kept_secrets: list[tuple[int, int] | None] | None = None
    # Of a sync conflict: this machine's whole file, since `keys` has only those that Orrery reads.
    own_version: str | None = None
    sayings: list[Saying] = field(default_factory=list)  # of a lesson; the oldest first
    also_in: str = ""  # another project that has this lesson
    steps: list[Step] = field(default_factory=list)  # of a tidying

    @property
    def is_batch(self) -> bool:
        return self.kind in (ItemKind.CUES, ItemKind.IMPORT, ItemKind.TIDY)

    @property
    def cues(self) -> list[str]:
        return list(self.keys.get("cues", []))

    @property
    def quotation(self) -> Quotation | None:
        return read_quotation(self.provenance, self.keys)

    @property
    def frontmatter(self) -> Keys:
        return {"name": self.name, "description": self.description, "type": self.type, **self.keys}

    @property
    def text(self) -> str:
        return f"{self.description}\n\n{self.body}".strip()

    @property
    def digest(self) -> str:
        """Differs whenever approving the item would write something else."""
        content: tuple[object, ...]
        content = (self.name, self.description, self.type, self.body, self.keys, self.batch)
        content += (*self.sayings, *self.steps)
        secrets = [*(self.kept_secrets or ()), *(note.digest for note in self.notes)]
        whole = [] if self.own_version is None else [self.own_version]
        return digest(to_json([self.root, self.target, self.base, *content, *secrets, *whole]))

    @property
    def loses_secret(self) -> bool:
        """Whether a mask will be saved in place of a secret."""
        return self.body.count(MASK) > sum(map(bool, self.kept_secrets or ()))
