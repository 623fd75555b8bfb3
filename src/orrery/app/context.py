"""What an operation or a handler works with: who asks, in which scope, on which storage."""

import dataclasses
import functools
import time
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict, Field

from orrery.app.preparing import Progress, complete_index
from orrery.app.stale_cache import StaleCache
from orrery.app.storage import Storage
from orrery.core.host import Caller
from orrery.core.messages import Message
from orrery.core.project_switches import follow_move
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.ledger import writing
from orrery.ledger.reading import Ledger
from orrery.ledger.records import Session
from orrery.notes.revisions import Revisions
from orrery.observe.stale import stale_notes
from orrery.recall_core.details import add_stale_warnings
from orrery.recall_core.result import Hit
from orrery.recall_core.snapshot import Snapshot


class Request(BaseModel):
    """What an operation is asked to do."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class ReadRequest(Request):
    maintenance: bool = Field(
        default=False, description="Mark this read in the audit trail; learn nothing."
    )


@dataclass(frozen=True)
class Done:
    """The result of an operation that has only a sentence to report."""

    message: Message


@dataclass
class Context:
    scope: Scope
    storage: Storage
    caller: Caller
    session: Session  # as the ledger had it when the call began
    progress: Progress | None = None  # given by a front end that can wait for the whole index
    patience: float | None = None  # seconds to wait for indexing, for one that cannot
    stale: StaleCache | None = None  # the resident's; without it, git is asked
    now: float = field(default_factory=time.time)

    @property
    def ledger(self) -> Ledger:
        return self.storage.ledger

    @property
    def revisions(self) -> Revisions:
        return self.storage.revisions

    @functools.cached_property
    def snapshot(self) -> Snapshot:
        """With the model, if it is ready, and the index as far as it has come."""
        return self.storage.snapshot(self.scope, self.patience)

    def complete_snapshot(self) -> Snapshot:
        if self.progress:
            complete_index(self.scope, self.storage.indexer(self.scope), self.progress)
        return self.snapshot

    @functools.cached_property
    def quick_snapshot(self) -> Snapshot:
        """For work that needs no meaning: the model is neither loaded nor run on new notes."""
        if "snapshot" in vars(self):
            return self.snapshot
        return self.storage.snapshot(self.scope, self.patience, with_model=False)

    @property
    def corpus(self) -> Corpus:
        return self.quick_snapshot.corpus

    def find(self, reference: str) -> int:
        return self.corpus.find_loosely(reference, self.scope.folder)

    def warn_of_stale(self, hits: list[Hit]) -> None:
        if not hits:
            return
        corpus = self.snapshot.corpus
        if self.stale:
            found = self.stale.get(self.scope, corpus)
        else:
            rows = {hit.note_row for hit in hits if hit.note_row < len(corpus)}
            found = stale_notes(self.scope.project.worktree, corpus, rows)
        add_stale_warnings(hits, found)

    def for_reading(self, request: ReadRequest, action: str) -> "Context":
        """Refuses when Orrery is off. A maintenance read is audited, and teaches nothing."""
        self.scope.require_enabled()
        if not request.maintenance:
            return self
        entry = f"maintenance read: {action}"
        writing.audit(self.ledger, self.now, self.scope.key, self.caller.session, entry)
        return dataclasses.replace(self, scope=self.scope.restricted(off=False, read_only=True))


def open_context(scope: Scope, storage: Storage, caller: Caller) -> Context:
    """A context under the caller's session's own switches."""
    session = storage.ledger.session(caller.session)
    scope = follow_move(scope).for_session(session.id)
    scope = scope.restricted(off=session.off, read_only=session.read_only)
    return Context(scope, storage, caller, session)
