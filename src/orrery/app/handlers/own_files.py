"""The model's dealings with Orrery's own files: notes that it opens, writes or stages."""

import contextlib
import re
import shlex

from orrery.app.context import Context
from orrery.app.events import (
    AfterEdit,
    AfterShell,
    AgentRole,
    BeforeEdit,
    BeforeRead,
    BeforeShell,
    Event,
    Source,
)
from orrery.app.handlers.staged import notice_of
from orrery.app.replies import (
    Permission,
    Replies,
    Reply,
    afterwards,
    change_session,
    decide,
    inject,
    tell_once,
)
from orrery.capture import inbox
from orrery.core.errors import OrreryError
from orrery.core.messages import Command, Verb
from orrery.core.scope import Scope, Shelf
from orrery.errands.errand import ANSWER_SUFFIX
from orrery.ledger import writing
from orrery.ledger.records import Session
from orrery.notes.document import keys_and_body
from orrery.notes.note import parse_note, read_bytes
from orrery.notes.revisions import revision_of, text_of
from orrery.notes.shelves import shelf_of
from orrery.review import staging
from orrery.review.staging import read_draft
from orrery.text.secrets import redact

_SHOW = re.compile(r"""\borrery +show +(?:--\w+ +)*(?:"([^"]+)"|'([^']+)'|([^\s;|&]+))""")
_SAVED_CHARACTERS = 2_000
# One command of literal words: nothing that a shell would expand, redirect or run besides.
_PLAIN_COMMAND = re.compile(r"""orrery(?: +(?:[\w@%+=:,./-]|'[^']*'|"[^"$`\\!]*")++)+""")
_READING = (
    *(
        "search",
        "explore",
        "recall",
        "show",
        "why",
        "rules",
        "status",
        "report",
        "health",
        "compare",
    ),
    *("list", "connections", "template", "sessions search", "sessions list", "sessions show"),
)
_REACHING_FURTHER = ("--notes", "--transcripts", "--all-projects")


def allow_read(context: Context, event: BeforeRead) -> Replies:
    if shelf_of(context.scope, event.path) or event.path.is_relative_to(context.scope.work_folder):
        yield decide(Permission.ALLOW, "A note of Orrery's")


def allow_reading_command(_: Context, event: BeforeShell) -> Replies:
    command = event.command.strip(" ")
    if len(command) > 2_000 or not _PLAIN_COMMAND.fullmatch(command):
        return
    words = shlex.split(command)[1:]
    is_reading = words[0] in _READING or " ".join(words[:2]) in _READING
    if is_reading and not any(word.startswith(_REACHING_FURTHER) for word in words):
        yield decide(Permission.ALLOW, "It only reads this project's memory")


def allow_staging(context: Context, event: BeforeEdit) -> Replies:
    if event.change.content is None or not inbox.is_inbox_file(context.scope, event.path):
        return
    if context.scope.read_only:
        yield decide(Permission.DENY, "Orrery: memory is read-only here, so nothing can be staged.")
    elif not event.planning:
        yield decide(Permission.ALLOW, "Staged for the user's review")


def hide_leftovers(context: Context, event: Event) -> Replies:
    """A sandboxed shell or another tool may have left a file, or removed MEMORY.md since."""
    if any(inbox.leftovers(context.scope)):
        inbox.hide_from_client(context.scope)
    began = context.session.turn.started_at
    for path in inbox.left_in_project(context.scope, began) if began else ():
        from orrery.app.operations.errands import take_file  # its checks would slow a start

        try:
            yield notice_of(context, event, take_file(context, path, context.session.id).items)
        except OrreryError as error:
            yield tell_once(context.session, "Orrery: ", error.message)


def stage_in_place_of_writing(context: Context, event: BeforeEdit, shelf: Shelf) -> Reply:
    old = read_bytes(event.path)
    draft = read_draft(event.change.applied_to(text_of(old)), event.path.stem)
    draft.shelf = shelf.kind
    draft.update = "" if old is None else str(event.path)
    try:
        item = staging.stage(
            context.scope, context.corpus, context.revisions, draft, context.session.id
        )
    except OrreryError as error:
        refusal = "Orrery: notes go through staging here, and this one could not. "
        return decide(Permission.DENY, refusal, error.message)
    return notice_of(context, event, [item]) + decide(
        Permission.DENY,
        f"Orrery staged this as {item.id} for the user's approval instead of writing it. "
        "That is all: do not retry, and add no line to MEMORY.md.",
    )


def take_from_inbox(context: Context, event: AfterEdit) -> Reply:
    """Stage a file that the model has just written, and tell the model what became of it."""
    from orrery.app.operations.errands import take_file  # its checks would slow a start

    try:
        result = take_file(context, event.path, context.session.id, can_reply=True)
    except OrreryError as error:
        inbox.hide_from_client(context.scope)
        return inject("Orrery: ", error.message, " Write the file again, corrected.")
    reply = notice_of(context, event, result.items)
    if result.items:
        ids = ", ".join(item.id for item in result.items)
        reply += inject(
            f"Orrery moved that file to the review queue as {ids}. "
            "It is saved only if the user says yes in ",
            Command(Verb.REVIEW),
            ". Add no line to MEMORY.md.",
        )
    elif event.path.name.endswith(ANSWER_SUFFIX):
        reply += inject("Orrery took that answer. It holds nothing new, so nothing was staged.")
    if result.problems:
        faults = "\n".join(result.problems)
        reply += inject(f"{faults}\nYou may write that file again with only those, corrected.")
    if result.feedback:
        reply += inject(result.feedback)
    return reply


def _note_write(session: Session, agent: str, path: str, revision: str | None, text: str) -> None:
    """Record a write to a guarded file. `revision` is None for one that is no note."""
    session.turn.worked_on.append(path)
    if session.turn.requests:
        session.turn.saved.append(redact(text))
    if revision is not None:  # its author needs no news of it, and no recall
        session.window(agent).shown[path] = revision


def memory_written(scope: Scope, event: AfterEdit) -> Reply:
    keys, body = keys_and_body(event.change.content or event.change.new)
    text = f"{keys.get('description', '')}\n{body}".strip()[:_SAVED_CHARACTERS]
    revision = revision_of(read_bytes(event.path)) if shelf_of(scope, event.path) else None
    return change_session(_note_write, event.source.agent, str(event.path), revision, text)


def ask_for_cues(context: Context, event: AfterEdit) -> Reply:
    """Once for a new note, while its author still knows what it is for."""
    path = str(event.path)
    if context.scope.read_only or not shelf_of(context.scope, event.path):
        return Reply()
    if len(context.revisions.history(path)) > 1 or context.ledger.fact(
        f"cues asked:{path}", str, ""
    ):
        return Reply()
    try:
        note, _ = parse_note(path, read_bytes(path) or b"")
    except OrreryError:
        return Reply()
    if not note.lacks_cues or note.triggers:
        return Reply()
    return afterwards(writing.set_fact, context.ledger, f"cues asked:{path}", "yes") + inject(
        "Orrery: so that this note is found again, add to its frontmatter `cues:` (four things the "
        "user might type when it applies) and, if it is a rule about an action, `commands:` (such "
        "as git push) or `paths:` (globs)."
    )


def note_opened(source: Source, path: str, revision: str) -> Reply:
    is_use = source.agent_role == AgentRole.ORDINARY
    return change_session(Session.note_opened, source.agent, path, revision, is_use)


def after_shell(context: Context, event: AfterShell) -> Replies:
    """In the model's shell `orrery show` leaves the use to us: a sandbox keeps it from writing,
    and only at the turn's end is it known whether the note was opened to be edited."""
    for groups in _SHOW.findall(event.command):
        with contextlib.suppress(OrreryError):
            note = context.corpus.notes[context.find("".join(groups))]
            yield note_opened(event.source, note.path, note.revision)
