"""The pairs of notes that are most often used together."""

from typing import Any

from orrery.field.dynamics import co_use
from orrery.notes.note import Note
from orrery.plain import counted, one_line
from orrery.recall_core.memory import Memory

_GROUPS = {
    "persona": "values, intentions and commitments",
    "agent_user": "from sessions, or of unknown source",
    "ingest": "from files or URLs; likely an artifact of being read in together",
}


def _group(one: Note, other: Note) -> str:
    if all(note.type in ("value", "intention", "commitment") for note in (one, other)):
        return "persona"
    ingested = any(note.provenance.source_type in ("file", "url") for note in (one, other))
    return "ingest" if ingested else "agent_user"


def connections(memory: Memory, limit: int) -> dict[str, Any]:
    """The groups only sort the flat list; they hold the same pairs with the same counts."""
    corpus = memory.corpus
    strongest = sorted(co_use(memory.field.events).items(), key=lambda item: (-item[1], item[0]))
    pairs = []
    for paths, count in strongest[:limit]:
        one, other = (corpus.notes[corpus.row_of[path]] for path in paths)
        pair = {"notes": [one.name, other.name], "paths": list(paths), "count": count}
        pairs.append((_group(one, other), pair))
    if not memory.scope.settings.connections_grouped_by_source:
        return {"pairs": [pair for _, pair in pairs]}
    return {group: [pair for own, pair in pairs if own == group] for group in _GROUPS}


def connections_text(data: dict[str, Any]) -> str:
    if not any(data.values()):
        return "No two notes have been used in the same turn yet."
    lines = []
    for group, pairs in data.items():
        if group in _GROUPS:
            lines.append(f"{group} ({_GROUPS[group]})")
        names = ((" + ".join(one_line(n, 60) for n in p["notes"]), p["count"]) for p in pairs)
        lines += [f"  {both}: {counted(count, 'turn')}" for both, count in names] or ["  none"]
    return "\n".join(lines)
