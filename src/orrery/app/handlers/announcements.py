"""The few things that the user is told unasked."""

import itertools
import time

from orrery.app.context import Context
from orrery.app.events import Event, SessionStarted
from orrery.app.handlers.staged import notice_of
from orrery.app.past import indexing_of
from orrery.app.problems import (
    collision_warning,
    damage_warning,
    refused_folder_warning,
    stopped_rules,
    stranded_warnings,
)
from orrery.app.replies import Chore, Replies, Reply, afterwards, tell, tell_once
from orrery.bootstrap import progress
from orrery.capture import inbox
from orrery.core.database import set_aside_files
from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.core.host import Actor
from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import counted, one_line
from orrery.core.settings import NO_MODEL
from orrery.core.switches import Switch, is_set
from orrery.errands import directions, enrich
from orrery.errands.errand import rounded_tokens
from orrery.errands.prompts import unread_count
from orrery.ledger import notices, writing
from orrery.notes.instructions import project_files
from orrery.notes.revisions import GONE
from orrery.observe.report import summarize
from orrery.review.queue import Queue
from orrery.sessions.reading import Reader
from orrery.sync import news, projects

_ENRICH_FROM = 5
_LEARN_FROM = 50  # unread prompts
_WEEK = 7 * 86_400
_SAMPLING_SECONDS = 0.15
_TOO_MANY_TO_LIST = 1_000  # transcripts; a later start makes the offer
_PROBLEMS_TOLD = 3  # `status` names them all
_SYNC_NEWS_TOLD = 10  # the next hook tells more


def _tell_if_new(context: Context, key: str, value: str, *parts: str | Command | Message) -> Reply:
    """Tell the user, across sessions, unless `key` already stands at `value`."""
    if context.ledger.fact(key, str, "") == value:
        return Reply()
    return tell(*parts) + afterwards(writing.set_fact, context.ledger, key, value)


def report_settings(context: Context, _: Event) -> Replies:
    """Tell of wrong settings, and of a switch that a session set with perhaps nobody there."""
    for problem in context.scope.problems:
        yield tell_once(context.session, f"Orrery: {problem}")
    if context.caller.actor == Actor.UNATTENDED:
        return
    switched = context.ledger.facts(notices.switch_key(context.scope.project.key), list[str])
    for key, (session, deed) in switched.items():
        if session != context.session.id:
            yield tell(f"Orrery {deed}.") + afterwards(writing.drop_fact, context.ledger, key)


def report_still_off(context: Context, event: SessionStarted) -> Replies:
    if event.takes_over and is_set(context.scope.env, context.session.id, Switch.OFF):
        yield tell("Orrery is still off. `", Command(Verb.SWITCH, "on"), "` turns it on.")


def report_deeds(context: Context, _: Event) -> Replies:
    attended = context.caller.actor != Actor.UNATTENDED
    found = notices.waiting(
        context.ledger, context.scope.key, context.session.id, attended=attended
    )
    for key, deed in found.items():
        yield tell(f"Orrery, at the model's request: {deed}") + afterwards(
            writing.drop_fact, context.ledger, key
        )
    if attended:
        for key, notice in itertools.islice(news.waiting(context.ledger).items(), _SYNC_NEWS_TOLD):
            yield tell(f"Orrery: {notice}") + afterwards(writing.drop_fact, context.ledger, key)


def _report_set_up(context: Context, event: Event) -> Replies:
    scope = context.scope
    result = progress.read(scope.cache, scope.settings.model)
    if result and result.background and not result.failed:
        reply = _tell_if_new(context, "set-up told", str(result.at), result.message)
        yield reply
        if reply.notices and not isinstance(event, SessionStarted) and not scope.read_only:
            yield _greeting(context)  # the first session began before there was a resident
    elif (
        result
        and result.failed
        and scope.settings.model != NO_MODEL
        and not context.snapshot.encoder
    ):
        yield tell_once(context.session, f"Orrery recalls by keyword only. {result.message}")


def report_trouble(context: Context, event: Event) -> Replies:
    """On every prompt too, since set-up ends and databases break in mid-session."""
    scope = context.scope
    if folder := scope.refused_folder:
        warning = refused_folder_warning(folder)
        yield _tell_if_new(context, f"folder told:{scope.key}", str(folder), "Orrery: ", warning)
    for file, why in itertools.islice(context.snapshot.corpus.problems.items(), _PROBLEMS_TOLD):
        yield _tell_if_new(context, f"skipped:{file}", why, f"Orrery: {file} is {why}.")
    if isinstance(event, SessionStarted):
        for note, problem in itertools.islice(context.corpus.rules.problems(), _PROBLEMS_TOLD):
            key = f"trigger told:{note.path}:{digest(problem, 8)}"
            yield _tell_if_new(context, key, "yes", f"Orrery: in {note.path}, {problem}.")
    yield from _report_set_up(context, event)
    if scope.home_writable and not context.ledger.db.on_disk:
        full = f"Orrery still recalls, but can save nothing in {scope.home}. Free some disk."
        yield tell_once(context.session, full)
    if isinstance(event, SessionStarted) or context.storage.has_set_aside():
        for path in set_aside_files(scope.home):
            yield _tell_if_new(
                context, f"damage told:{path.name}", "yes", f"Orrery: {damage_warning(path)}"
            )


def report_stopped_rules(context: Context, _: Event) -> Replies:
    """Tell once of each rule that has lost its line, and again only if it was back in between."""
    if context.caller.actor == Actor.UNATTENDED or not context.corpus.rules.quotations:
        return
    key = f"stopped rules told:{context.scope.project.worktree}"
    stopped, told = stopped_rules(context), context.ledger.fact(key, list[str], [])
    if new := [sentence for path, sentence in stopped.items() if path not in told]:
        if len(new) > _PROBLEMS_TOLD:
            new[_PROBLEMS_TOLD:] = [f"So have {len(new) - _PROBLEMS_TOLD} more."]
        yield tell(f"Orrery: {' '.join(new)} ", Command(Verb.ENRICH), " reads what has changed.")
    if sorted(stopped) != told:
        yield afterwards(writing.set_fact, context.ledger, key, sorted(stopped))


def _unread_prompts(context: Context, *, is_first_look: bool) -> int | None:
    """Count the prompts that no errand has read. A first look reads a sample, and scales it up.

    Returns None if there are too many transcripts even to list them in time.
    """
    indexing, scale = indexing_of(context, context.scope), 1.0
    reader = Reader(indexing.store, context.scope.host)
    deadline = time.monotonic() + _SAMPLING_SECONDS
    for done, due in indexing.words() if is_first_look else ():
        is_late = time.monotonic() > deadline
        if is_late and not done and due >= _TOO_MANY_TO_LIST:
            return None
        if is_late and done:
            indexed = max(reader.count(), 1)
            scale = (indexed + due - done) / indexed
            break
    return round(unread_count(context.scope, reader) * scale)


def _offer_to_learn(context: Context) -> Reply:
    """Offer the `past` errand on the first day, then at most weekly once prompts have gathered."""
    scope, key = context.scope, f"lessons offered:{context.scope.key}"
    is_unasked = scope.settings.sessions_enabled and not scope.settings.capture_by_model
    if not is_unasked or context.caller.actor == Actor.UNATTENDED:
        return Reply()
    offered_at = context.ledger.fact(key, float, -1)
    if context.now - offered_at < _WEEK:
        return Reply()
    is_first_look = offered_at < 0
    unread = _unread_prompts(context, is_first_look=is_first_look)
    if unread is None:
        return Reply()
    if unread < (1 if is_first_look else _LEARN_FROM):
        return afterwards(writing.set_fact, context.ledger, key, 0) if is_first_look else Reply()
    from orrery.errands.past import estimated_tokens  # its checks would slow a start

    return afterwards(writing.set_fact, context.ledger, key, context.now) + tell(
        "Orrery can learn what you keep repeating: ",
        Command(Verb.STAGE, "past"),
        f" reads your {'earlier' if is_first_look else f'{unread:,} new'} prompts, for about "
        f"{rounded_tokens(estimated_tokens(unread)):,} tokens. You approve each lesson.",
    )


def _offer_to_enrich(context: Context) -> Reply:
    corpus, key = context.corpus, f"enrich offered:{context.scope.key}"
    if context.ledger.fact(key, str, ""):
        return Reply()
    rows = enrich.lacking(context.scope, context.snapshot)
    without_cues = sum(corpus.notes[row].lacks_cues for row in rows)
    if without_cues < _ENRICH_FROM:
        return Reply()
    tokens = rounded_tokens(enrich.estimated_tokens(corpus, rows))
    return _tell_if_new(
        context, key, "yes",
        f"Orrery finds a note more often once it has cues: examples of prompts that should bring "
        f"it up. {without_cues} notes have none; ", Command(Verb.ENRICH),
        f" writes them, for about {tokens:,} tokens.",
    )  # fmt: skip


def _offer_of_rules(context: Context) -> Reply:
    """Offer, once, to make rules of the project's instruction files."""
    scope, key = context.scope, f"rules offered:{context.scope.key}"
    if context.caller.actor == Actor.UNATTENDED or context.ledger.fact(key, str, ""):
        return Reply()
    files = project_files(scope, nested=False)
    if not files or not (tokens := rounded_tokens(directions.estimated_tokens(scope))):
        return Reply()
    names = one_line(files[0].name, 80) + (" and others" if len(files) > 1 else "")
    return _tell_if_new(
        context, key, "yes",
        f"Orrery can hold the agent to the directions in {names}: ", Command(Verb.ENRICH),
        f" proposes rules from them, for about {tokens:,} tokens, and edits no file.",
    )  # fmt: skip


def _greeting(context: Context) -> Reply:
    """Return the most useful thing that the user could do next, if they have not been told."""
    scope, key = context.scope, context.scope.key
    is_empty = not context.corpus.size and not context.corpus.unembedded
    if is_empty and (stranded := stranded_warnings(scope, projects.without_asking_git(scope))):
        return _tell_if_new(context, f"stranded told:{key}", "yes", f"Orrery: {stranded[0]}")
    offer = _offer_to_learn(context) + _offer_of_rules(context)
    if offer.notices:
        return offer + afterwards(writing.set_fact, context.ledger, f"welcomed:{key}", "yes")
    if not is_empty:
        return offer + _offer_to_enrich(context)
    files = (last for shelf in scope.shelves for last in context.revisions.latest(shelf.root))
    if any(last.revision == GONE for last in files):  # it has had notes
        return offer
    return offer + _tell_if_new(
        context, f"welcomed:{key}", "yes",
        'Orrery has no notes for this project yet. To save a first one, say "remember that …" '
        "or type ", Command(Verb.STAGE), "; you approve each note before it is kept.",
    )  # fmt: skip


def _sweep_inbox(context: Context, event: Event) -> Replies:
    for path in inbox.leftovers(context.scope):
        from orrery.app.operations.errands import take_file  # its checks would slow a start

        try:
            yield notice_of(context, event, take_file(context, path, "").items)
        except OrreryError as error:
            yield _tell_if_new(context, f"leftover:{path}", str(error), "Orrery: ", error.message)


def _report_queue(context: Context) -> Replies:
    scope, queue = context.scope, Queue(context.scope.home)
    expired, due = queue.expire(scope.key, scope.settings.staged_expiry_days, context.now)
    if expired:
        ids = " ".join(item.id for item in expired)
        count = counted(len(expired), "expired item")
        yield tell(f"Orrery archived {count}; they can still be approved: {ids}")
    if waiting := queue.waiting(scope.key):
        line = f"Orrery: {counted(len(waiting), 'staged item')} waiting"
        if due:
            line += f", {len(due)} about to expire"
        today = time.strftime("%F")
        reply = _tell_if_new(
            context, f"queue told:{scope.key}", today, f"{line}. See ", Command(Verb.REVIEW)
        )
        if reply.notices:
            yield reply + afterwards(queue.mark_warned, [item.id for item in due], context.now)


def _point_to_report(context: Context) -> Reply:
    """Once a week, say what memory did, if it did anything."""
    ledger, project = context.ledger, context.scope.key
    key = f"report told:{project}"
    last = ledger.fact(key, float, 0) or ledger.journal.began_at(project) or context.now
    if context.now - last < _WEEK or context.caller.actor == Actor.UNATTENDED:
        return Reply()
    week = summarize(
        context.quick_snapshot, 0, ledger.journal.of_project(project, context.now - _WEEK), []
    )
    counts = {
        "note recalled": week.recalled,
        "call stopped": week.held + week.asked + week.refused,
        "turn sent back": week.sent_back,
    }
    deeds = []
    for label, count in counts.items():
        noun, _, deed = label.partition(" ")
        if count:
            deeds.append(f"{counted(count, noun)} {deed}")
    if not deeds:
        return Reply()
    line = f"Orrery this week: {', '.join(deeds)}, for about {week.tokens:,} tokens. See "
    told = afterwards(writing.set_fact, ledger, key, context.now)
    return tell(line, Command(Verb.STATUS, "report")) + told


def on_start(context: Context, event: SessionStarted) -> Replies:
    if event.after_compaction:
        return
    scope, neighbours = context.scope, context.storage.neighbours
    yield Reply(chores=(Chore.TIDY,))
    neighbours.forget()
    if roots := neighbours.of(scope).roots:
        yield tell_once(context.session, "Orrery: ", collision_warning(scope, roots))
    if scope.team_root.is_dir() and not scope.trusted:
        offer = "Orrery: this repository has a team shelf. To use its notes and rules: "
        yield _tell_if_new(context, f"team told:{scope.key}", "yes", offer, Command(Verb.TRUST))
    if not scope.read_only:
        yield _greeting(context)
        yield from _sweep_inbox(context, event)
        yield from _report_queue(context)
        yield _point_to_report(context)
