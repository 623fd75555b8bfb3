"""Put notes into the review queue, or have the session's model do so."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from orrery.app import past
from orrery.app.context import Context, Done, Request
from orrery.capture import enrich, extraction, from_past
from orrery.capture.candidates import find_candidates
from orrery.capture.importing import read_memories
from orrery.core.errors import OrreryError
from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import counted
from orrery.notes.provenance import Provenance
from orrery.review import staging
from orrery.review.batches import build_batch
from orrery.review.findings import Finding, findings
from orrery.review.items import Item
from orrery.review.staging import Draft
from orrery.sessions.reading import Reader

_MOST_WORK_FILES = 40
_INDEXING_SECONDS = 15


class StageRequest(Request):
    """`text` may have frontmatter; the other fields override that."""

    text: str
    name: str = ""
    description: str = ""
    type: str = ""
    update: str = ""
    shelf: str = ""
    keys: dict[str, list[str]] = Field(
        default={}, description="Lists such as cues, aliases or supersedes."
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
    draft.keys |= {key: values for key, values in request.keys.items() if values}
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
    found = read_memories(path, request.project or scope.project.root.name)
    shelf = scope.shelf(request.shelf).kind
    drafts = [dataclasses.replace(draft, shelf=shelf) for draft in found.drafts]
    batch = build_batch(scope, context.corpus, context.revisions, drafts, path, found.skipped)
    if batch is None:
        return Imported(None, [], found.skipped)
    batch = staging.enqueue(scope, batch)
    notes = [ImportedNote(batch.id, note.name, note.provenance) for note in batch.notes]
    return Imported(batch.id, notes, found.skipped)


@dataclass(frozen=True)
class Errand:
    """Work for the session's model."""

    instructions: str
    notice: str = ""  # for the user


def ask_model_to_stage(context: Context) -> Errand:
    context.scope.require_writable()
    return Errand(f"The staging folder is {context.scope.staging_folders[0]}")


def _work_order(files: list[Path], *, by_subagents: bool) -> str:
    if by_subagents:
        order = (
            "Launch one `orrery:enricher` subagent for each of these work files, up to five at a "
            "time, with the prompt `Read PATH and do as it says.` Do not read them yourself."
        )
    else:
        order = "Read these work files and do as they say, yourself and with no subagent."
    return "\n".join([order, *map(str, files[:_MOST_WORK_FILES])])


def ask_model_to_enrich(context: Context) -> Errand | Done:
    context.scope.require_writable()
    if not len(context.snapshot.corpus):
        stage_one = Command(Verb.STAGE)
        return Done(Message("There are no notes here yet. ", stage_one, " proposes a first one."))
    work = enrich.plan(context.scope, context.snapshot)
    if not work.rows and not work.clusters:
        review = Command(Verb.REVIEW)
        return Done(Message("There is nothing to add, beyond what may wait in ", review, "."))
    files = enrich.write_work(context.scope, context.snapshot.corpus, work)
    return Errand(
        _work_order(files, by_subagents=work.needs_subagents),
        f"Orrery: writing example prompts for {counted(len(work.rows), 'note')}, so that they are "
        f"found more often. That takes about {work.tokens:,} tokens.",
    )


def ask_model_about_the_past(context: Context) -> Errand | Done:
    """Have notes proposed from earlier sessions. Each run goes on where the last one stopped."""
    scope = context.scope
    scope.require_writable()
    past.require_sessions(scope)
    indexing = past.indexing_of(context, scope)
    past.catch_up(context, indexing, _INDEXING_SECONDS, with_vectors=False)
    reader = Reader(indexing.store, scope.host)
    found = find_candidates(reader, from_past.done_codes(scope, context.ledger))
    if not found:
        looked = f"Orrery went through {counted(reader.count(), 'past session')}"
        return Done(Message(f"{looked}, and found no new correction, decision or cause."))
    chosen = found[: from_past.BATCH * from_past.MOST_BATCHES]
    files, tokens = from_past.write_work(scope, chosen)
    notice = (
        f"Orrery picked {counted(len(chosen), 'exchange')} from past sessions. Writing notes from "
        f"them takes about {tokens:,} tokens; Esc stops that."
    )
    if len(found) > len(chosen):
        notice += f" {len(found) - len(chosen)} more wait for the next run."
    return Errand(_work_order(files, by_subagents=len(files) > 1), notice)


class ExtractRequest(Request):
    transcript: Path
    session: str


def extract(context: Context, request: ExtractRequest) -> list[Item]:
    """Capture by model. It has a process of its own, whose environment the client needs."""
    return extraction.extract(
        context.scope, context.snapshot, context.ledger, context.revisions,
        request.transcript, request.session, os.environ,
    )  # fmt: skip
