"""Give a project a memory folder of its own when its slug collides with another's."""

import json
from pathlib import Path

from orrery.errors import OrreryError
from orrery.files import write_atomic
from orrery.notes.listing_file import set_line
from orrery.notes.note import read_bytes
from orrery.notes.writing import open_for_change
from orrery.plain import counted
from orrery.recall_core.memory import Memory


def separate(memory: Memory) -> str:
    """Notes are copied, not moved: some may be the other project's too."""
    scope, revisions = memory.scope, memory.stores.revisions
    if not memory.stores.neighbours.of(scope).roots:
        return "No other project shares this project's memory folder."
    file = scope.project.root / ".claude/settings.local.json"
    try:
        settings = {**json.loads(read_bytes(file) or b"{}")}
    except (ValueError, TypeError):
        raise OrreryError(f"{file} is not a JSON object. Mend it and try again.") from None
    old = scope.shelves[0]
    new = old.root.parent.with_name(f"{scope.project.slug[:200]}-{scope.project.key}") / "memory"
    rows = [r for r, s in enumerate(memory.corpus.shelves) if s == old and not memory.is_foreign(r)]
    for note in (memory.corpus.notes[row] for row in rows):
        path = new / Path(note.path).relative_to(old.root)
        with open_for_change(scope.home, revisions, path) as copy:
            copy.write(copy.data or read_bytes(note.path), note.name)
        set_line(scope.home, revisions, new, path, (note.name, note.description))
    text = json.dumps(settings | {"autoMemoryDirectory": str(new)}, indent=2, ensure_ascii=False)
    write_atomic(file, f"{text}\n".encode())
    return (
        f"Copied {counted(len(rows), 'note')} to {new} and set autoMemoryDirectory in {file}. "
        "Restart Claude Code in this project for it to follow."
    )
