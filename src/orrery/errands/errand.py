"""What an errand is, what a kind of errand provides, and where open errands are kept."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from orrery.core.errors import OrreryError
from orrery.core.files import digest, write_atomic
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.core.serializing import from_json, to_json
from orrery.errands.answers import Answer
from orrery.formatter.block import defused
from orrery.index.corpus import Corpus
from orrery.ledger.reading import Ledger
from orrery.notes.revisions import Revisions
from orrery.recall_core.snapshot import Snapshot
from orrery.review.items import Item
from orrery.sessions.reading import Reader
from orrery.text.scripts import WIDTH_OF_A_TOKEN, width

ANSWER_SUFFIX = ".answer.md"  # Markdown, since the clients' hooks watch only such files
_ID = re.compile(r"[a-z]+-[0-9a-f]{8}")


@dataclass(frozen=True)
class Desk:
    """What an errand is prepared from and checked against. The slow parts are opened on demand."""

    scope: Scope
    corpus: Corpus
    revisions: Revisions
    ledger: Ledger
    session: str
    snapshot: Callable[[], Snapshot]
    past_sessions: Callable[[], Reader]
    other_projects: Callable[[], list[Scope]]


@dataclass(frozen=True)
class Errand:
    id: str
    kind: str
    text: str  # instructions, data and the answer's form
    count: int  # of the prompts, notes or the like that it is about
    tokens: int  # to read it and to answer it
    # For each line or note that an answer may name, what that is in Orrery's own records.
    covers: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)  # instruction files, by their parts' keys


@dataclass
class Result:
    """What became of an answer."""

    items: list[Item] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # which the model can correct
    skipped: list[str] = field(default_factory=list)  # rightly formed, but nothing new
    feedback: str = ""  # on rules that would speak too often, for the model's second try
    said_again: dict[str, list[float]] = field(default_factory=dict)  # when, by a saved note's path


class Kind(Protocol):
    """A kind of errand. Each is a module, named in `kinds.KINDS`."""

    def prepare(self, desk: Desk) -> list[Errand]:
        """Return the errands that are due. Each can be answered without the others."""

    def purpose(self, errands: Sequence[Errand]) -> str:
        """Complete "Orrery is …"."""

    def stage(self, desk: Desk, errand: Errand, answer: Answer) -> Result:
        """Check an answer and stage what holds. The same answer again stages nothing more."""


def new_errand(
    kind: str,
    text: str,
    covers: dict[str, str],
    *,
    count: int,
    answer_tokens: int,
    files: dict[str, str] | None = None,
) -> Errand:
    """Make an errand. The same work always gets the same id."""
    text = defused(text)
    tokens = int(width(text) / WIDTH_OF_A_TOKEN) + answer_tokens
    errand_id = f"{kind}-{digest(to_json([text, covers]), 8)}"
    return Errand(errand_id, kind, text, count, tokens, covers, files or {})


def rounded_tokens(tokens: float) -> int:
    """Round an estimate as it is told to the user."""
    return max(int(round(tokens, -3)), 1_000) if tokens else 0


def text_file(scope: Scope, errand_id: str) -> Path:
    return scope.work_folder / "errands" / f"{errand_id}.md"


def keep(scope: Scope, errand: Errand) -> None:
    """Store an errand, for a model to read and for its answer to be checked against."""
    file = text_file(scope, errand.id)
    write_atomic(file, errand.text.encode())
    write_atomic(file.with_suffix(".json"), to_json(errand))


def find(scope: Scope, errand_id: str) -> Errand:
    """Return a stored errand, or raise."""
    record = text_file(scope, errand_id).with_suffix(".json") if _ID.fullmatch(errand_id) else None
    if record is None or not record.exists():
        raise OrreryError(
            f"This project has no open errand {one_line(errand_id, 40)!r}. "
            "`orrery errand KIND` prints those that are due, with their ids."
        )
    return from_json(Errand, record.read_bytes())
