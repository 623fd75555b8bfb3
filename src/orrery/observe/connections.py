"""The pairs of notes that are most often used together."""

from typing import TypedDict

from orrery.notes.note import Note
from orrery.recall_core.dynamics import co_use
from orrery.recall_core.snapshot import Snapshot

GROUPS = {
    "persona": "values, intentions and commitments",
    "agent_user": "from sessions, or of unknown source",
    "ingest": "from files or URLs; likely an artifact of being read in together",
}


class Pair(TypedDict):
    notes: list[str]
    paths: list[str]
    count: int


def _group(one: Note, other: Note) -> str:
    if all(note.type in ("value", "intention", "commitment") for note in (one, other)):
        return "persona"
    ingested = any(note.provenance.source_type in ("file", "url") for note in (one, other))
    return "ingest" if ingested else "agent_user"


def connections(snapshot: Snapshot, limit: int) -> dict[str, list[Pair]]:
    """The groups only sort the flat list; they hold the same pairs with the same counts."""
    corpus = snapshot.corpus
    strongest = sorted(
        co_use(snapshot.learning.events).items(), key=lambda item: (-item[1], item[0])
    )
    pairs = []
    for paths, count in strongest[:limit]:
        one, other = (corpus.notes[corpus.row_of[path]] for path in paths)
        pair: Pair = {"notes": [one.name, other.name], "paths": list(paths), "count": count}
        pairs.append((_group(one, other), pair))
    if not snapshot.settings.connections_grouped_by_source:
        return {"pairs": [pair for _, pair in pairs]}
    return {group: [pair for own, pair in pairs if own == group] for group in GROUPS}
