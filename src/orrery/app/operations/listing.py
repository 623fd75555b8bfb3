"""List the notes."""

from dataclasses import dataclass

from orrery.app.context import Context, ReadRequest
from orrery.core.errors import OrreryError
from orrery.notes.note import headline
from orrery.upkeep.ageing import activities, day, written_at


class ListRequest(ReadRequest):
    type: str = ""
    shelf: str = ""
    rules: bool = False
    never_used: bool = False


@dataclass(frozen=True)
class ListedNote:
    name: str
    path: str
    description: str
    type: str
    shelf: str
    uses: int
    is_rule: bool
    superseded_by: str | None
    written: str  # the day on which its text last changed
    in_use: bool  # used, or a rule that was delivered or stands guard
    activity: str


def list_notes(context: Context, request: ListRequest) -> list[ListedNote]:
    """Those that meet every filter, by shelf and path."""
    snapshot = context.for_reading(request, "list").quick_snapshot
    if request.shelf not in ("", "project", "user", "team"):
        raise OrreryError(f"There is no shelf {request.shelf!r}. Choose project, user or team.")
    corpus, found = snapshot.corpus, []
    activity = activities(snapshot, context.ledger.journal)
    for row, note in enumerate(corpus.notes):
        successor = snapshot.relations.successors.get(row)
        listed = ListedNote(
            note.name,
            note.path,
            note.description or headline(corpus.body(row)),
            note.type,
            corpus.shelves[row].kind,
            snapshot.usage_of(row).uses,
            is_rule=row in corpus.rules.rules,
            superseded_by=None if successor is None else corpus.notes[successor].name,
            written=day(written_at(context.revisions, note, context.now)),
            in_use=activity[row].is_in_use,
            activity=activity[row].summary,
        )
        fits = [
            request.type.lower() in ("", listed.type.lower()),
            request.shelf in ("", listed.shelf),
            listed.is_rule or not request.rules,
            not (listed.in_use and request.never_used),
        ]
        if all(fits) and not snapshot.is_foreign(row):
            found.append(listed)
    return found
