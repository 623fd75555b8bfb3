"""Put notes into the review queue, or have the session's model do so."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from orrery.app.context import Context, Request
from orrery.capture import inbox
from orrery.capture.importing import read_memories
from orrery.core.errors import OrreryError
from orrery.core.messages import Message
from orrery.notes.provenance import Provenance
from orrery.review import staging
from orrery.review.batches import build_batch
from orrery.review.findings import Finding, findings
from orrery.review.items import Item
from orrery.review.staging import Draft


class StageRequest(Request):
    """`text` may have frontmatter; the other fields override that."""

    text: str
    name: str = ""
    description: str = ""
    type: str = ""
    update: str = ""
    shelf: str = ""
    keys: dict[str, list[str] | str | bool] = Field(
        default={}, description="Such as cues, supersedes, or a rule's triggers and conditions."
    )
    enforce: str = ""
    source_type: str = ""
    source_ref: str = ""


@dataclass(frozen=True)
class Staged:
    id: str
    name: str
    findings: list[Finding]
    announcement: Message


def _enqueued(context: Context, item: Item) -> Staged:
    item = staging.enqueue(context.scope, item)
    return Staged(item.id, item.name, findings(context.snapshot, item), staging.announcement(item))


def _built(context: Context, draft: Draft) -> Item:
    session = context.caller.session
    return staging.build_item(context.scope, context.corpus, context.revisions, draft, session)


def stage(context: Context, request: StageRequest) -> Staged:
    context.scope.require_writable()
    draft = staging.read_draft(request.text)
    draft.name = request.name or draft.name
    draft.description = request.description or draft.description
    draft.type = request.type or draft.type
    draft.update = request.update or draft.update
    draft.shelf = request.shelf or draft.shelf
    given = {k: str(v).lower() if isinstance(v, bool) else v for k, v in request.keys.items()}
    draft.keys |= staging.read_keys(given, "", keep_unknown=True).keys
    if request.enforce:
        draft.keys["enforce"] = request.enforce
    if request.source_type or request.source_ref:
        draft.provenance = Provenance(request.source_type, request.source_ref or None)
    return _enqueued(context, _built(context, draft))


class IngestRequest(Request):
    sources: list[str]
    shelf: str = "project"


def ingest(context: Context, request: IngestRequest) -> list[Staged]:
    """Stage all of the documents, or none."""
    from orrery.capture.ingest import read_source  # its HTTP client is slow to import

    context.scope.require_writable()
    items = []
    for place, source in enumerate(request.sources, 1):
        try:
            draft = dataclasses.replace(read_source(source), shelf=request.shelf)
            items.append(_built(context, draft))
        except OrreryError as error:
            if len(request.sources) == 1:
                raise
            raise OrreryError(
                f"Source {place} failed, so nothing was staged. ", error.message
            ) from None
    return [_enqueued(context, item) for item in items]


class ImportRequest(Request):
    path: Path
    shelf: str = "project"
    project: str = Field(default="", description="Its name in claude-mem, if not the folder's.")


@dataclass(frozen=True)
class ImportedNote:
    id: str  # the batch's
    name: str
    provenance: Provenance


@dataclass(frozen=True)
class Imported:
    id: str | None
    items: list[ImportedNote]
    skipped: dict[str, str]


def import_memories(context: Context, request: ImportRequest) -> Imported:
    """Stage all that is new as one item."""
    scope = context.scope
    scope.require_writable()
    if str(request.path).startswith(("http:/", "https:/")):
        raise OrreryError("Import takes a file or a folder. `orrery ingest URL` stages a web page.")
    path = Path(os.path.realpath(request.path.expanduser()))
    found = read_memories(path, request.project or scope.project.root.name, scope.project.worktree)
    shelf = scope.shelf(request.shelf).kind
    drafts = [dataclasses.replace(draft, shelf=shelf) for draft in found.drafts]
    batch = build_batch(scope, context.corpus, context.revisions, drafts, path, found.skipped)
    if batch is None:
        return Imported(None, [], found.skipped)
    batch = staging.enqueue(scope, batch)
    notes = [ImportedNote(batch.id, note.name, note.provenance) for note in batch.notes]
    return Imported(batch.id, notes, found.skipped)


@dataclass(frozen=True)
class Instructions:
    """Work for the session's model."""

    text: str
    notice: str = ""  # for the user


def ask_model_to_stage(context: Context) -> Instructions:
    context.scope.require_writable()
    if context.scope.host.has_whole_plugin:
        return Instructions(f"The staging folder is {context.scope.staging_folders[0]}")
    task = "Stage what the user names or, if nothing, what this conversation has shown to last."
    return Instructions(f"{task} {inbox.how_to_stage(context.scope)}")
