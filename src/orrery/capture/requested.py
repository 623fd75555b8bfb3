"""Stage what the user asked, in their own prompt, to have remembered. No model is called."""

import re
from collections.abc import Sequence

from orrery.core.errors import OrreryError
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.ledger.records import Capture, Session
from orrery.notes.revisions import Revisions
from orrery.recall_core.search import search
from orrery.recall_core.snapshot import Snapshot
from orrery.review.corrections import replaced_note
from orrery.review.items import Fate, Item
from orrery.review.queue import Queue
from orrery.review.staging import Draft, slug, stage
from orrery.review.superseding import reference_to
from orrery.rules.requested import requested_rule
from orrery.text.terms import STOP_WORDS, terms

JUST_SAVED = "the turn already saved it"
_SAME_TURN_OVERLAP, _SAME_TURN_CLOSENESS = 0.5, 0.55


def _squeezed(text: str) -> str:
    return re.sub(r"\W+", "", text).casefold()


def _was_just_saved(snapshot: Snapshot, fact: str, saved: Sequence[str]) -> bool:
    """The model words a fact its own way, and perhaps in another language."""
    words = set(terms(fact))
    closeness = snapshot.encoder.comparer() if snapshot.encoder else None
    return any(
        len(words.intersection(terms(text))) >= _SAME_TURN_OVERLAP * max(len(words), 1)
        or (closeness is not None and closeness(fact, text[:400]) >= _SAME_TURN_CLOSENESS)
        for text in saved
    )


def already_known(scope: Scope, snapshot: Snapshot, fact: str) -> str:
    """Why `fact` need not be staged, if it need not. Only its very words count as known:
    a close note might be the one that the user is correcting."""
    wanted = _squeezed(fact)
    for item in Queue(scope.home).everything():
        undecided_or_refused = item.outcome in (Fate.WAITING, Fate.REJECTED)
        if item.project == scope.key and undecided_or_refused and wanted == _squeezed(item.body):
            return f"it was already {item.outcome or 'staged'} as {item.id}"
    for hit in search(snapshot, fact, 3):
        sentences = re.split(r"(?<=[.!?。！？])\s*|\n", hit.body)
        if wanted in (_squeezed(hit.body), *map(_squeezed, sentences)) and not hit.superseded_by:
            return f"the note {hit.note.name} already says it"
    return ""


def _name(scope: Scope, corpus: Corpus, fact: str) -> str:
    telling = STOP_WORDS - {"no", "not", "don"}
    words = [
        word for word in re.findall(r"\w+", fact.lower().replace("'", "")) if word not in telling
    ]
    name = slug(" ".join(word[:16] for word in words), 6) or "request"
    taken = {item.name for item in Queue(scope.home).waiting(scope.key)}
    names = (name, *(f"{name}-{number}" for number in range(2, 1_000)))
    return next(n for n in names if n not in taken and not corpus.named(n))


def aim_at_replaced_note(snapshot: Snapshot, draft: Draft, fact: str, session: Session) -> None:
    """If `fact` corrects a note that the session was given, the draft supersedes that note."""
    window = session.window()
    if not (draft.update or draft.keys.get("supersedes")) and (
        hit := replaced_note(
            snapshot, fact, {*window.shown, *window.leads} - {*session.turn.worked_on}
        )
    ):
        draft.keys["supersedes"] = [reference_to(snapshot.corpus, hit.row, draft.name)]


def aim_models_draft(snapshot: Snapshot, draft: Draft, session: Session) -> None:
    """The model words a correction its own way, and often leaves out what it corrects."""
    for fact in session.turn.requests:
        if _was_just_saved(snapshot, fact, [f"{draft.description}\n{draft.body}"]):
            aim_at_replaced_note(snapshot, draft, fact, session)


def capture(
    scope: Scope,
    snapshot: Snapshot,
    revisions: Revisions,
    facts: Sequence[str],
    saved: Sequence[str],
    session: Session,
) -> list[tuple[Capture, Item | None]]:
    """`saved` holds the texts that the same turn wrote to memory."""
    results: list[tuple[Capture, Item | None]] = []
    for fact in facts:
        # The model's own note can only remind, so an `ask` or a `deny` is staged even so.
        is_saved = not requested_rule(fact) and _was_just_saved(snapshot, fact, saved)
        why = JUST_SAVED if is_saved else ""
        if why := why or already_known(scope, snapshot, fact):
            results.append((Capture("skipped", why), None))
            continue
        draft = Draft(
            _name(scope, snapshot.corpus, fact),
            one_line(fact, 150),
            fact,
            "feedback",
            requested_rule(fact),
        )
        aim_at_replaced_note(snapshot, draft, fact, session)
        try:
            item = stage(scope, snapshot.corpus, revisions, draft, session.id)
        except OrreryError as error:
            results.append((Capture("refused", str(error)), None))
        else:
            why = "the prompt asks for it to be remembered"
            results.append((Capture("staged", why, item.id, item.digest), item))
    return results
