"""Record uses and mutes, by which the user teaches recall, and let their prompts expire."""

import contextlib
import re
import time
import uuid
from collections.abc import Collection, Iterable
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.messages import Command, Message, Verb
from orrery.core.scope import Scope, load_scope
from orrery.index.corpus import Corpus
from orrery.ledger import erasing, writing
from orrery.ledger.reading import Ledger
from orrery.ledger.records import Fingerprint, Mute, Turn, Use
from orrery.notes.rule_keys import Enforce, enforcement_of
from orrery.recall_core.query import PROMPT_LIMIT, from_prompt
from orrery.recall_core.snapshot import Snapshot
from orrery.text.secrets import redact
from orrery.text.terms import term_digests
from orrery.upkeep.migrating import move_deliveries

_WORD = re.compile(r"[\w./-]{1,200}", re.ASCII)
_MARKED = re.compile(r"\[([^\[\]\n]{1,200})\]|`([^`\n]{1,200})`|\*\*([^*\n]{1,200})\*\*")

_DAY = 86_400


def kept_prompt(prompt: str) -> str:
    """As much of a prompt as recall reads, without its secrets."""
    return from_prompt(redact(prompt[:PROMPT_LIMIT])).text


def record(
    scope: Scope, corpus: Corpus, ledger: Ledger, rows: Iterable[int], kind: str, turn: Turn
) -> None:
    """Record a use of each row. Outside a session each call is a turn of its own."""
    turn_id = turn.id or uuid.uuid4().hex
    placed = ((corpus.notes[row], str(corpus.shelves[row].root)) for row in rows)
    uses = [
        Use(n.path, root, n.name, turn_id, time.time(), kind, turn.prompt) for n, root in placed
    ]
    if uses and not scope.read_only:
        writing.record_uses(ledger, uses)


def named_in(corpus: Corpus, answer: str, shown: Collection[str]) -> list[int]:
    """The notes that an answer names. A name that is an ordinary word, such as `testing`, counts
    only for a note that was shown, and only in brackets, code or bold."""
    answer = answer[:100000]
    words = {word.rpartition("/")[2].strip(".-") for word in _WORD.findall(answer)}
    marked = {"".join(groups) for groups in _MARKED.findall(answer)}
    rows = {row for w in words if len(re.findall(r"[-_]|\.md$", w)) > 1 for row in corpus.named(w)}
    rows |= {row for name in marked if re.search("[-_]", name) for row in corpus.named(name)}
    for row in (corpus.row_of[path] for path in shown if path in corpus.row_of):
        name = corpus.notes[row].name
        distinct = {w for w in words if re.search(r"[-_]|\.md$", w)}
        in_prose = (" " in name or not name.isascii()) and len(name) > 3 and name in answer
        if in_prose or any(row in corpus.named(word) for word in marked | distinct):
            rows.add(row)
    return sorted(rows)


def mute(scope: Scope, corpus: Corpus, ledger: Ledger, reference: str, prompt: str) -> Message:
    """Keep a note out of prompts like `prompt`, and stop a rule's reminders."""
    row = corpus.find_loosely(reference, scope.folder)
    rule = corpus.rules.rules.get(row)
    if not prompt and rule is None:
        raise OrreryError(
            "There is no prompt to mute it for; one such as “ok” or “hello” recalls nothing. "
            "Give one with --for PROMPT."
        )
    note = corpus.notes[row]
    writing.add_mute(ledger, Mute(note.path, str(corpus.shelves[row].root), note.name, prompt))
    undo = Command(Verb.UNMUTE, note.name)
    effects = ["will stay out of prompts like that one"] if prompt else []
    if rule and rule.enforce == Enforce.REMIND:
        effects.append("will no longer come up before commands or edits")
    elif rule:
        effects.append(f"still {enforcement_of(note.rule)}; change its `enforce` to end that")
    return Message(f"{note.name} {', and '.join(effects)}. `", undo, "` undoes the mute.")


def unmute(scope: Scope, corpus: Corpus, ledger: Ledger, reference: str) -> str:
    scope.require_writable()
    row = corpus.find_loosely(reference, scope.folder)
    note, root = corpus.notes[row], str(corpus.shelves[row].root)
    removed = writing.remove_mutes(ledger, note.path, root, note.name)
    return f"{note.name} is no longer muted." if removed else f"{note.name} was not muted."


def _fingerprint(snapshot: Snapshot, prompt: str) -> Fingerprint:
    kept = Fingerprint(term_digests=sorted(term_digests(prompt)))
    if snapshot.encoder:
        kept.model = snapshot.encoder.profile.identity
        kept.vector = [round(value, 4) for value in snapshot.encoder.encode(prompt).tolist()]
    return kept


def _trace_days(scope: Scope, project: str, root: str) -> int:
    """Return how long a project keeps its prompts, by its own settings."""
    if project == scope.key:
        return scope.settings.trace_days
    return load_scope(scope.host, scope.env, Path(root or "/")).settings.trace_days


def expire_prompts(scope: Scope, snapshot: Snapshot, ledger: Ledger) -> None:
    """Erase the prompts that are older than `trace_days`, in every project of the home."""
    move_deliveries(ledger)
    shortest = scope.settings.trace_days
    for project, root in ledger.project_roots().items():
        days = _trace_days(scope, project, root)
        erasing.expire_project(ledger, project, snapshot.now - days * _DAY)
        shortest = min(shortest, days)
    erasing.expire_sessions(ledger, snapshot.now)
    # Uses, pages and damaged ledgers belong to no one project.
    before = snapshot.now - shortest * _DAY
    erasing.expire_learnt_prompts(ledger, before, lambda prompt: _fingerprint(snapshot, prompt))
    damaged = [*scope.home.glob("ledger.db.damaged-*"), *scope.home.glob("journal.db.damaged-*")]
    for path in (*scope.home.glob("pages/timeline.html"), *damaged):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < before:
                path.unlink()
    ledger.db.empty_log()
