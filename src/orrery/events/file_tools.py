"""Read, Edit and Write on Markdown: permission, the guard, staging, and what was opened."""

import contextlib
import logging
import re

from orrery.errors import OrreryError
from orrery.events.call import Call
from orrery.ledger.records import Session
from orrery.notes.note import keys_and_body, read_bytes
from orrery.notes.revisions import revision_of, text_of
from orrery.notes.shelves import shelf_of
from orrery.review import inbox
from orrery.review.enrich import work_folder
from orrery.review.staging import announcement, read_draft, stage
from orrery.text.secrets import redact
from orrery.workspace.guard import Guard, guarded_path

log = logging.getLogger(__name__)

_WRITERS = ("Edit", "Write")
_SHOW = re.compile(r"""\borrery +show +(?:--\w+ +)*(?:"([^"]+)"|'([^']+)'|([^\s;|&]+))""")
_SAVED_CHARACTERS = 2_000


def guard_of(call: Call) -> Guard:
    return Guard(call.scope, call.stores, call.session.id, call.agent)


def allow_own_files(call: Call) -> None:
    path, scope = call.file, call.scope
    if path is None:
        return
    if call.tool == "Read" and (shelf_of(scope, path) or path.is_relative_to(work_folder(scope))):
        call.decide("allow", "A note of Orrery's")
    elif call.tool == "Write" and inbox.is_inbox_file(scope, path):
        if scope.read_only:
            call.decide("deny", "Orrery: memory is read-only here, so nothing can be staged.")
        elif call.text("permission_mode") != "plan":
            call.decide("allow", "Staged for the user's review")


def _resulting_text(call: Call, old: str) -> str:
    if call.tool == "Write":
        return str(call.arguments.get("content", ""))
    before, after = (str(call.arguments.get(key, "")) for key in ("old_string", "new_string"))
    count = -1 if call.arguments.get("replace_all") else 1
    return old.replace("\r\n", "\n").replace(before, after, count)


def _divert_to_staging(call: Call) -> bool:
    """Under `strict_writes`, what the client would write to a shelf is staged instead."""
    path = call.file
    if not (call.scope.settings.strict_writes and path and (shelf := shelf_of(call.scope, path))):
        return False
    old = read_bytes(path)
    draft = read_draft(_resulting_text(call, text_of(old)), path.stem)
    draft.shelf, draft.update = shelf.kind, "" if old is None else str(path)
    try:
        item = stage(call.memory, draft, call.session.id)
    except OrreryError as error:
        call.decide(
            "deny", f"Orrery: notes go through staging here, and this one could not. {error}"
        )
    else:
        call.tell(announcement(item))
        done = f"Orrery staged this as {item.id} for the user's approval instead of writing it."
        call.decide("deny", f"{done} That is all: do not retry, and add no line to MEMORY.md.")
    return True


def before_write(call: Call) -> None:
    if call.tool not in _WRITERS or call.named_file is None:
        return
    path, guard = guarded_path(call.scope, call.named_file), guard_of(call)
    try:
        verdict = path and guard.check(path, call.tool, call.arguments, call.text("tool_use_id"))
    except Exception as error:
        log.exception("the guard could not decide on %s", path)
        call.tell(
            f"Orrery could not check this write against other sessions ({error}); it went ahead."
        )
        verdict = None
    if path and verdict:
        call.afterwards.append(lambda: guard.record_shown(path, verdict))
        if verdict.decision != "pass":
            call.decide(verdict.decision, verdict.message)
        else:
            call.inject(verdict.message)
    if not (verdict and verdict.decision == "deny") and _divert_to_staging(call) and path:
        guard.finish(path, call.text("tool_use_id"), wrote=False)


def _whole_content(call: Call) -> str | None:
    file = call.mapping("tool_response").get("file")
    if (
        isinstance(file, dict)
        and file.get("startLine") == 1
        and file.get("numLines") == file.get("totalLines")
    ):
        return file["content"] if isinstance(file.get("content"), str) else None
    return None


def after_read(call: Call) -> None:
    if call.tool != "Read" or call.named_file is None or call.file is None:
        return
    if path := guarded_path(call.scope, call.named_file):
        guard_of(call).record_read(path, _whole_content(call))
    if shelf_of(call.scope, call.file):
        _note_opened(call, str(call.file), revision_of(read_bytes(call.file)))


def _note_opened(call: Call, path: str, revision: str) -> None:
    def change(session: Session) -> None:
        session.window(call.agent).shown[path] = revision
        if path not in session.turn.opened and not call.text("agent_type").startswith("orrery:"):
            session.turn.opened.append(path)

    call.edit(change)


def after_shell(call: Call) -> None:
    """In the model's shell `orrery show` leaves the use to us: a sandbox keeps it from writing,
    and only at the turn's end is it known whether the note was opened to be edited."""
    for groups in _SHOW.findall(str(call.arguments.get("command"))) if call.tool == "Bash" else ():
        with contextlib.suppress(OrreryError):
            note = call.memory.corpus.notes[call.memory.find("".join(groups))]
            _note_opened(call, note.path, note.revision)


def after_write(call: Call) -> None:
    if call.tool not in _WRITERS or call.named_file is None or call.file is None:
        return
    wrote, file = call.event == "PostToolUse", call.file
    if path := guarded_path(call.scope, call.named_file):
        guard_of(call).finish(path, call.text("tool_use_id"), wrote=wrote)
    if wrote and inbox.is_inbox_file(call.scope, file):
        _take_from_inbox(call)
    elif wrote and (path or shelf_of(call.scope, file)):
        revision, added = revision_of(read_bytes(file)), call.arguments.get("new_string")
        keys, body = keys_and_body(str(call.arguments.get("content") or added or ""))

        def change(session: Session) -> None:
            session.turn.worked_on.append(str(file))
            if session.turn.requests:
                text = f"{keys.get('description', '')}\n{body}".strip()
                session.turn.saved.append(redact(text[:_SAVED_CHARACTERS]))
            if shelf_of(call.scope, file):  # its author needs no news of it, and no recall
                session.window(call.agent).shown[str(file)] = revision

        call.edit(change)


def _take_from_inbox(call: Call) -> None:
    assert call.file
    try:
        item = inbox.take(call.memory, call.file, call.session.id)
    except OrreryError as error:
        call.inject(f"Orrery: {error} Write the file again, corrected.")
        return
    if item:
        call.tell(announcement(item))
        call.inject(
            f"Orrery moved that file to the review queue as {item.id}. It is saved only if the "
            f"user types /memory_approve {item.id}. Add no line to MEMORY.md."
        )
