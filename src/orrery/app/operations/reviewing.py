"""Look at the queue, and decide on what waits in it."""

import dataclasses
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from orrery.app.consent import report_to_user, require_user_to_write
from orrery.app.context import Context, Request
from orrery.app.enforcement import (
    awaiting_a_yes,
    leave_word_of_rules,
    require_consent_to_forget,
)
from orrery.app.operations.sessions import SessionsRequest, folder_of
from orrery.app.replaying import try_proposals
from orrery.core.errors import OrreryError
from orrery.core.messages import Command, Message, Verb
from orrery.ledger import writing
from orrery.notes.document import compose
from orrery.notes.links import link_key
from orrery.notes.note import Note
from orrery.notes.rule_keys import enforcement_of
from orrery.review import approval, staging
from orrery.review.approval import Choices, Outcome, Verdict
from orrery.review.findings import Finding, of_rules
from orrery.review.items import Item, ItemKind
from orrery.review.listing import ListedItem, listed, written_id, written_notes
from orrery.review.queue import WHERE_IDS_ARE, Queue
from orrery.review.trials import Trial, proposed_rules
from orrery.rules.forms import requested_rule
from orrery.sharing.peer_review import Reviews
from orrery.text.terms import terms
from orrery.upkeep import housekeeping, tidying

_CHECKING_SECONDS = 12  # the replay follows, and a typed command waits 29
_LEAST_PART = 4  # bytes of a name


class ReviewRequest(Request):
    ids: list[str] = []
    limit: int | None = None  # with one, checking also stops after some seconds
    transcripts: Path | None = None
    with_replay: bool = True


@dataclass(frozen=True)
class WrittenNote:
    """A note that the client wrote by itself, to keep or forget."""

    id: str
    name: str
    description: str
    path: str
    rule: str  # what keeping it would enforce
    replay: list[Trial]
    findings: list[Finding]


@dataclass
class QueuePage:
    items: list[ListedItem]
    written: list[WrittenNote]
    more: int
    problems: list[str]
    peer_reviews: list[str]


def _written(context: Context) -> dict[str, Note]:
    found = written_notes(context.scope, context.quick_snapshot, context.revisions)
    return found | {written_id(note): note for note, _ in awaiting_a_yes(context)}


def _effect_of_keeping(context: Context, note: Note) -> str:
    effects = [enforcement_of(note.rule)]
    for waiting, retired in awaiting_a_yes(context):
        if waiting.path == note.path:
            effects += [f"retires your rule {rule.name}" for rule in retired]
    return " and ".join(filter(None, effects))


def _parsed(context: Context, references: Sequence[str]) -> list[str]:
    """Ids. What waits also goes by its name, and a staged item by a part that no other has."""
    words = re.findall(r"[^,\s]+", " ".join(references).lower())
    names = [word for word in words if not re.fullmatch(r"all|[a-fn][0-9a-f]{4,5}", word)]
    if not names:
        return list(dict.fromkeys(words))
    waiting, written = Queue(context.scope.home).waiting(context.scope.key), _written(context)

    def named(name: str) -> list[str]:
        items = [item.id for item in waiting if item.name.lower() == name]
        notes = [
            key
            for key, note in written.items()
            if link_key(name) in (link_key(note.name), link_key(note.stem))
        ]
        return items or notes

    if len(whole := named(" ".join(words))) == 1:  # a name with spaces
        return whole
    ids = []
    for word in words:
        found = named(word) if word in names else []
        if not found and word in names and len(word.encode()) >= _LEAST_PART:
            found = [item.id for item in waiting if word in item.name.lower()]
        ids.append(found[0] if len(found) == 1 else word)
    return list(dict.fromkeys(ids))


def _last_listed(context: Context) -> dict[str, str]:
    return context.ledger.fact(_shown_key(context), dict[str, str], {})


def _listed_note(context: Context, key: str, note: Note, trials: list[Trial]) -> WrittenNote:
    effect = _effect_of_keeping(context, note)
    return WrittenNote(
        key, note.name, note.description, note.path, effect, trials, of_rules([note])
    )


def _trials(
    context: Context, request: ReviewRequest, items: list[Item], written: dict[str, Note]
) -> dict[str, list[Trial]]:
    if not request.with_replay:
        return {}
    rules = {item.id: proposed_rules(context.revisions, item) for item in items}
    rules |= {key: [note] for key, note in written.items()}
    return try_proposals(
        context, rules, folder_of(SessionsRequest(transcripts=request.transcripts))
    )


def review(context: Context, request: ReviewRequest) -> QueuePage:
    scope, queue = context.scope, Queue(context.scope.home)
    scope.require_enabled()
    snapshot = context.complete_snapshot()
    if not scope.read_only:
        queue.expire(scope.key, scope.settings.staged_expiry_days, context.now)
    items, written = queue.waiting(scope.key), _written(context)
    items.sort(key=lambda item: -len(item.sayings))
    reviews = Reviews(scope)
    peers = reviews.all()[-5:]
    if only := _parsed(context, request.ids):
        if unknown := set(only) - {*written, *(item.id for item in items)}:
            raise OrreryError(f"{', '.join(unknown)} is not waiting. ", WHERE_IDS_ARE)
        items = [item for item in items if item.id in only]
        written = {key: note for key, note in written.items() if key in only}
        peers = [peer for peer in peers if peer.subject in only]
    started = time.monotonic()
    checked = []
    for item in items[: request.limit]:
        if request.limit and time.monotonic() - started > _CHECKING_SECONDS:
            break
        checked.append(listed(scope, snapshot, context.ledger, context.revisions, item))
    shown = dict(list(written.items())[: request.limit])
    trials = _trials(context, request, items[: len(checked)], shown)
    checked = [dataclasses.replace(item, replay=trials.get(item.id, [])) for item in checked]
    notes = [_listed_note(context, key, note, trials.get(key, [])) for key, note in shown.items()]
    return QueuePage(
        items=checked,
        written=notes,
        more=len(items) + len(written) - len(checked) - len(notes),
        problems=list(dict.fromkeys(queue.problems)),
        peer_reviews=list(map(reviews.describe, peers)),
    )


def _shown_key(context: Context) -> str:
    """What a model saw, in its shell or in a session that it resumed, the user has not seen."""
    caller = context.caller
    return f"listed:{caller.actor.name} {caller.session} {context.scope.key}"


def mark_shown(context: Context, items: Sequence[ListedItem]) -> None:
    """Call once the items have reached the caller, for whom `all` then means these, as they are."""
    if not context.scope.read_only:
        shown = {item.id: item.digest for item in items}
        writing.set_fact(context.ledger, _shown_key(context), shown)
        noticed = announced(context)
        if seen_again := {key: shown[key] for key in noticed if key in shown}:
            mark_announced(context, noticed | seen_again)
        due = [item.id for item in items if item.days_left]
        Queue(context.scope.home).mark_warned(due, context.now)


def _announced_key(context: Context) -> str:
    return f"{_shown_key(context)} in a notice"


def mark_announced(context: Context, items: dict[str, str]) -> None:
    """An approval with no id means the items that the latest turn's notices showed whole."""
    turn, key = context.session.turn.id, _announced_key(context)
    with context.ledger.db.transaction():
        known = context.ledger.fact(key, dict[str, dict[str, str]], {})
        writing.set_fact(context.ledger, key, {turn: known.get(turn, {}) | items})


def announced(context: Context) -> dict[str, str]:
    """Those of them that still wait, each with its digest."""
    waiting = {item.id for item in Queue(context.scope.home).waiting(context.scope.key)}
    turns = context.ledger.fact(_announced_key(context), dict[str, dict[str, str]], {})
    return {key: seen for items in turns.values() for key, seen in items.items() if key in waiting}


def _decide_each(
    context: Context, ids: list[str], decide: Callable[[str, str], Outcome], shown: dict[str, str]
) -> list[Outcome]:
    """`decide` gets an id, and the digest under which the caller saw that item."""
    chosen = {item_id: shown.get(item_id, "") for item_id in ids if item_id != "all"}
    if "all" in ids:
        if not shown:
            text = "`all` means the staged items last shown here, and none has been. Run `"
            raise OrreryError(text, Command(Verb.REVIEW), "` first.")
        waiting = {item.id for item in Queue(context.scope.home).waiting(context.scope.key)}
        if waiting and waiting.isdisjoint(shown):
            text = "`all` means the items last shown here, and only newer ones still wait. Run `"
            raise OrreryError(text, Command(Verb.REVIEW), "` first.")
        chosen = shown | chosen
    if not chosen and not Queue(context.scope.home).waiting(context.scope.key):
        raise OrreryError("Nothing is staged.")
    if not chosen:
        raise OrreryError("Give the ids of staged items, or `all`. ", WHERE_IDS_ARE)
    outcomes = []
    for item_id, shown_as in chosen.items():
        try:
            outcome = decide(item_id, shown_as)
        except OrreryError as error:
            outcome = Outcome(item_id, Verdict.REFUSED, error.message)
        else:
            action = f"{outcome.outcome} {item_id}"
            writing.audit(
                context.ledger, context.now, context.scope.key, context.caller.session, action
            )
        outcomes.append(outcome)
    return outcomes


class ApproveRequest(Request):
    ids: list[str]
    choices: Choices = Choices()


def approve(context: Context, request: ApproveRequest) -> list[Outcome]:
    ids, choices, shown = _parsed(context, request.ids), request.choices, _last_listed(context)
    require_user_to_write(context, "approve", Command(Verb.APPROVE, " ".join(ids) or "ID"))
    if not ids:
        shown = announced(context)
        ids = list(shown)
    is_for_one = choices.update or choices.supersede or choices.name or choices.without
    if is_for_one and (len(ids) != 1 or "all" in ids):
        raise OrreryError("--update, --supersede, --name and --except take one id at a time.")
    scope, written = context.scope, _written(context)
    waiting = {item.id: item for item in Queue(scope.home).waiting(scope.key)}
    indexer, saved_names = context.storage.indexer(scope), set[str]()
    corpus = indexer.corpus(scope.shelves, None)

    def decide(item_id: str, shown_as: str) -> Outcome:
        nonlocal corpus
        if note := written.get(item_id):
            if choices.enforce:
                raise OrreryError(f"{note.name} is already saved. Set `enforce` in {note.path}.")
            effect = _effect_of_keeping(context, note)
            if effect and item_id not in " ".join(request.ids).lower():
                # Its id stands for what it claims, and its name does not.
                keep = Command(Verb.APPROVE, item_id)
                raise OrreryError(f"Once kept, {note.name} {effect}. To agree to that: ", keep)
            context.storage.authority.approve(note)
            context.revisions.accept(note.path)
            return Outcome(item_id, Verdict.KEPT, Message(f"Kept {note.name}."), note.path)
        item = waiting.get(item_id)
        if (known := item or Queue(scope.home).find(item_id)) and known.kind == ItemKind.TIDY:
            outcome = tidying.approve(
                scope, corpus, context.ledger, context.revisions, item_id, choices, shown_as,
                in_bulk=item_id not in ids,
            )  # fmt: skip
            corpus = indexer.corpus(scope.shelves, None)
            return outcome
        # Looking again costs time for each note of the shelf, so it is done only for an item that
        # may be about an earlier one of this batch.
        if not item or link_key(item.name) in saved_names or item.keys.get("supersedes"):
            corpus = indexer.corpus(scope.shelves, None)
        if item:
            saved_names.update(link_key(one.name) for one in (item, *item.notes))
        return approval.approve(
            scope, corpus, context.revisions, item_id, choices, shown_as, in_bulk=item_id not in ids
        )

    outcomes = _decide_each(context, ids, decide, shown)
    # The next call may find no resident, so a new rule must be known before then.
    leave_word_of_rules(dataclasses.replace(context))
    return outcomes


class RejectRequest(Request):
    ids: list[str]


def reject(context: Context, request: RejectRequest) -> list[Outcome]:
    scope = context.scope
    scope.require_writable()
    written = _written(context)

    def decide(item_id: str, _: str) -> Outcome:
        if note := written.get(item_id):
            require_consent_to_forget(context, Path(note.path))
            done = housekeeping.forget(scope, context.corpus, context.revisions, note.path)
            outcome = Outcome(item_id, Verdict.FORGOTTEN, Message(done), note.path)
        else:
            outcome = approval.reject(scope.home, item_id)
        report_to_user(context, Message(f"{item_id}: ", outcome.message))
        return outcome

    return _decide_each(context, _parsed(context, request.ids), decide, _last_listed(context))


class RewordRequest(Request):
    id: str
    text: str
    must_resemble: bool = False  # "no, discard this" typed into a dialog is no new wording


def editable_text(context: Context, item_id: str) -> str:
    """A waiting item as Markdown, in the form that `reword` takes back."""
    require_user_to_write(context, "edit an item", Command(Verb.REVIEW))
    with Queue(context.scope.home).holding(item_id) as item:
        return compose(item.frontmatter, item.body)


def reword(context: Context, request: RewordRequest) -> None:
    require_user_to_write(context, "edit an item", Command(Verb.REVIEW))
    draft = staging.read_draft(request.text)
    staging.revise(context.scope, context.corpus, context.revisions, request.id, draft)


def replace_text(context: Context, request: RewordRequest) -> str:
    """Give a waiting item a new body. What was made of the old one is made anew, while a name,
    cues and triggers that somebody wrote stay. Returns its id."""
    require_user_to_write(context, "edit an item", Command(Verb.REVIEW))
    ids = _parsed(context, [request.id])
    item_id = ids[0] if ids else ""
    with Queue(context.scope.home).holding(item_id) as item:
        if item.is_batch:
            raise OrreryError(f"{item.id} is a batch, and has no one text to edit.")
        if request.must_resemble and set(terms(request.text)).isdisjoint(terms(item.text)):
            edit = Command(Verb.REVIEW, f"edit {item.id} TEXT")
            raise OrreryError(
                f"{item.id} still waits as it was. `", edit, "` gives it a wholly new text."
            )
        draft = staging.Draft(item.name, item.description, request.text, item.type, item.keys)
    if item.kind == ItemKind.NOTE:
        draft.description = ""
        if item.name.count("-") > 1 and set(terms(item.name)) <= set(terms(item.body)):
            draft.name = ""
        if (rule := requested_rule(item.body)) and rule.items() <= item.keys.items():
            written = {key: value for key, value in item.keys.items() if key not in rule}
            draft.keys = written | requested_rule(request.text)
    staging.revise(context.scope, context.corpus, context.revisions, item.id, draft)
    return item.id
