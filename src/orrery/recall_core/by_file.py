"""The note to bring when the model first edits a file."""

import re
from pathlib import PurePosixPath

from orrery.recall_core.choosing import Chooser, WindowState
from orrery.recall_core.details import add_details
from orrery.recall_core.query import literal
from orrery.recall_core.result import Recall
from orrery.recall_core.scoring import score
from orrery.recall_core.snapshot import Snapshot
from orrery.text.lexicon import WORD, Term

# Every project has several of these, so the bare name points at none of them.
_COMMON = re.compile(
    r"(?i)(?:readme|index|__init__|main|mod|lib|app|utils?|types?|config|settings|tests?|conftest"
    r"|changelog|claude|package|models?|views?|helpers?|constants)\.\w+"
)
_INVENTORY = 12  # a note that names more files than this is a list, not advice on each


def recall_for_file(snapshot: Snapshot, relative: str, window: WindowState) -> Recall:
    """At most one note that names the file at `relative`, a path within the project."""
    name = PurePosixPath(relative).name
    result = Recall(query=relative, name_shelves=snapshot.has_team_shelf)
    namings = snapshot.relations.files.get(name, [])
    elsewhere = {
        r for r, path in namings if "/" in path and not f"/{relative}".endswith(f"/{path}")
    }
    named: dict[int, str] = {}
    for row, path in sorted(namings, key=lambda naming: len(naming[1])):
        note = snapshot.corpus.indexed[row].note
        headline = path in note.description
        exact = "/" in path and f"/{relative}".endswith(f"/{path}")
        bare = path == name and row not in elsewhere and (headline or not _COMMON.fullmatch(name))
        if (exact or bare) and (headline or sum("." in f for f in note.files) <= _INVENTORY):
            named[row] = path
    if not named:
        return result
    scoring = score(snapshot, literal(relative), named)
    hits = [hit for hit in scoring.ranked() if hit.row in named]
    hits.sort(key=lambda hit: "/" not in named[hit.row])
    for hit in hits:
        hit.breakdown.names_file = name
    result.direct = Chooser(snapshot, window, scoring, relative).take_direct(hits, 1)
    add_details(snapshot, result.direct, None, [Term(name, WORD, name)])
    return result
