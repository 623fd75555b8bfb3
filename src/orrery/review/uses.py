"""Record uses and mutes: the two ways in which the user teaches recall."""

import re
import uuid
from collections.abc import Collection, Iterable

from orrery.errors import OrreryError
from orrery.ledger import writing
from orrery.ledger.records import Mute, Turn, Use
from orrery.recall_core.memory import Memory
from orrery.recall_core.query import PROMPT_LIMIT, from_prompt
from orrery.text.secrets import redact

_WORD = re.compile(r"[\w./-]{1,200}", re.ASCII)
_MARKED = re.compile(r"\[([^\[\]\n]{1,200})\]|`([^`\n]{1,200})`|\*\*([^*\n]{1,200})\*\*")


def kept_prompt(prompt: str) -> str:
    """As much of a prompt as recall reads, without its secrets."""
    return from_prompt(redact(prompt[:PROMPT_LIMIT])).text


def record(memory: Memory, rows: Iterable[int], kind: str, turn: Turn) -> None:
    """Outside a session each call is a turn of its own."""
    corpus, turn_id = memory.corpus, turn.id or uuid.uuid4().hex
    placed = ((corpus.notes[row], str(corpus.shelves[row].root)) for row in rows)
    uses = [Use(n.path, root, n.name, turn_id, memory.now, kind, turn.prompt) for n, root in placed]
    if uses and not memory.scope.read_only:
        writing.record_uses(memory.stores.ledger, uses)


def named_in(memory: Memory, answer: str, shown: Collection[str]) -> list[int]:
    """The notes that an answer names. A name that is an ordinary word, such as `testing`, counts
    only for a note that was shown, and only in brackets, code or bold."""
    corpus, answer = memory.corpus, answer[:100_000]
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


def mute(memory: Memory, reference: str, prompt: str) -> str:
    memory.scope.require_writable()
    if not prompt:
        raise OrreryError("There is no earlier prompt to mute it for. Give one with --for PROMPT.")
    row = memory.find(reference)
    note, root = memory.corpus.notes[row], str(memory.corpus.shelves[row].root)
    writing.add_mute(memory.stores.ledger, Mute(note.path, root, note.name, prompt))
    return f"{note.name} will stay out of prompts like that one. `unmute {note.name}` undoes it."


def unmute(memory: Memory, reference: str) -> str:
    memory.scope.require_writable()
    row = memory.find(reference)
    note, root = memory.corpus.notes[row], str(memory.corpus.shelves[row].root)
    removed = writing.remove_mutes(memory.stores.ledger, note.path, root, note.name)
    return f"{note.name} is no longer muted." if removed else f"{note.name} was not muted."
