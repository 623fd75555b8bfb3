"""SessionStart and SessionEnd, and the few things that the user is told unasked."""

import functools
import itertools
import sys
import time
from pathlib import Path

from orrery.bootstrap import environment, launch, progress
from orrery.database import set_aside_files
from orrery.errors import OrreryError
from orrery.events.call import Call
from orrery.events.file_tools import guard_of
from orrery.files import replace_link
from orrery.ledger import notices, writing
from orrery.ledger.records import Session, Turn
from orrery.observe.status import (
    collision_warning,
    damage_warning,
    launcher_link,
    refused_folder_warning,
)
from orrery.places import plugin_folder
from orrery.plain import counted
from orrery.review import enrich, inbox
from orrery.review.queue import Queue
from orrery.review.retention import expire_prompts
from orrery.review.staging import announcement
from orrery.settings import NO_MODEL
from orrery.workspace.peer_review import Reviews

_ENRICH_FROM = 5
_PROBLEMS_TOLD = 3  # `status` names them all
_WELCOME = (
    'Orrery has no notes for this project yet. To save a first one, say "remember that …" '
    "or type /memory_stage; you approve each note before it is kept."
)


def _tell_if_new(call: Call, key: str, value: str, message: str) -> bool:
    """Tell the user, across sessions, unless `key` already stands at `value`."""
    if call.ledger.fact(key, str, "") == value:
        return False
    call.tell(message)
    call.afterwards.append(lambda: writing.set_fact(call.ledger, key, value))
    return True


def report_settings(call: Call) -> None:
    for problem in call.scope.problems:
        call.tell_once(f"Orrery: {problem}")


def report_deeds(call: Call) -> None:
    attended = call.request.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"
    found = notices.waiting(call.ledger, call.scope.key, call.session.id, attended=attended)
    for key, deed in found.items():
        call.tell(f"Orrery, at the model's request: {deed}")
        call.afterwards.append(functools.partial(writing.drop_fact, call.ledger, key))


def expire_daily(call: Call) -> None:
    """For a session that stays open for days."""
    if call.now - call.services.expired_at > 86_400:
        call.services.expired_at = call.now
        call.at_leisure.append(lambda: expire_prompts(call.open_memory(10)))


def report_trouble(call: Call) -> None:
    """On every prompt too, since set-up ends and databases break in mid-session."""
    report_settings(call)
    if folder := call.scope.refused_folder:
        warning = f"Orrery: {refused_folder_warning(folder)}"
        _tell_if_new(call, f"folder told:{call.scope.key}", str(folder), warning)
    for file, why in itertools.islice(call.memory.corpus.problems.items(), _PROBLEMS_TOLD):
        _tell_if_new(call, f"skipped:{file}", why, f"Orrery: {file} is {why}.")
    result = progress.read(call.scope.cache, call.scope.settings.model)
    if result and result.background and not result.failed:
        is_news = _tell_if_new(call, "set-up told", str(result.at), result.message)
        if is_news and call.event != "SessionStart" and not call.scope.read_only:
            _greet(call)  # the first session began before there was a resident to do so
    elif (
        result
        and result.failed
        and call.scope.settings.model != NO_MODEL
        and not call.memory.encoder
    ):
        call.tell_once(f"Orrery recalls by keyword only. {result.message}")
    if call.scope.home_writable and not call.ledger.db.on_disk:
        call.tell_once(
            f"Orrery still recalls, but can save nothing in {call.scope.home}. Free some disk."
        )
    if call.event == "SessionStart" or call.stores.has_set_aside():
        for path in set_aside_files(call.scope.home):
            _tell_if_new(call, f"damage told:{path.name}", "yes", f"Orrery: {damage_warning(path)}")


def _greet(call: Call) -> None:
    memory, key = call.memory, call.scope.key
    if not len(memory.corpus) and not memory.corpus.unembedded:
        _tell_if_new(call, f"welcomed:{key}", "yes", _WELCOME)
    elif not call.ledger.fact(f"enrich offered:{key}", str, ""):
        work = enrich.plan(memory, with_cards=False)
        if len(work.rows) >= _ENRICH_FROM:
            offer = (
                f"Orrery: {len(work.rows)} notes have no cues, which make recall much better. "
                f"/memory_enrich writes them, for about {work.tokens:,} tokens."
            )
            _tell_if_new(call, f"enrich offered:{key}", "yes", offer)


def _sweep_and_count(call: Call) -> None:
    scope, queue = call.scope, Queue(call.scope.home)
    for path in inbox.leftovers(scope):
        try:
            if item := inbox.take(call.memory, path):
                call.tell(announcement(item))
        except OrreryError as error:
            _tell_if_new(call, f"leftover:{path}", str(error), f"Orrery: {error}")
    expired, due = queue.expire(scope.key, scope.settings.staged_expiry_days, call.now)
    if expired:
        ids = " ".join(item.id for item in expired)
        call.tell(
            f"Orrery archived {counted(len(expired), 'expired item')}; "
            f"they can still be approved: {ids}"
        )
    if waiting := queue.waiting(scope.key):
        warning = f", {len(due)} about to expire" * bool(due)
        line = (
            f"Orrery: {counted(len(waiting), 'staged item')} waiting{warning}. See /memory_review"
        )
        if _tell_if_new(call, f"queue told:{scope.key}", time.strftime("%F"), line):
            call.afterwards.append(lambda: queue.mark_warned(due, call.now))


def link_launcher(call: Call) -> None:
    if call.scope.home_writable:
        replace_link(launcher_link(call.scope), plugin_folder() / "bin/orrery")


def _tidy(call: Call) -> None:
    scope = call.scope
    call.services.expired_at = call.now
    expire_prompts(call.open_memory(10))
    if scope.home_writable:
        scope.trust.add_missing_token()
        Reviews(scope).prune(call.now)
    link_launcher(call)
    if scope.settings.model != NO_MODEL and not call.memory.encoder:
        launch.start_in_background(call.request.environ, scope.folder, scope.settings.model)
    call.services.stale.refresh(call.open_memory(10))


def record_loaded_files(call: Call) -> None:
    guard_of(call).record_start()


def on_start(call: Call) -> None:
    call.edit(lambda session: setattr(session, "ended", False))
    if call.text("source") == "compact":
        return
    call.at_leisure.append(lambda: _tidy(call))
    call.stores.neighbours.forget()
    if roots := call.stores.neighbours.of(call.scope).roots:
        call.tell_once(f"Orrery: {collision_warning(roots)}")
    if call.scope.team_root.is_dir() and not call.scope.trusted:
        offer = "Orrery: this repository has a team shelf. Read it, then run `orrery team trust`."
        _tell_if_new(call, f"team told:{call.scope.key}", "yes", offer)
    if not call.scope.read_only:
        _greet(call)
        _sweep_and_count(call)


def start_extraction(call: Call) -> None:
    transcript = Path(call.text("transcript_path"))
    if call.scope.settings.capture_by_model and not call.scope.read_only and not call.agent:
        argv = environment.command(
            sys.executable, "orrery.cli.main", "extract", str(transcript), call.session.id
        )
        environment.detach(argv, call.request.environ, call.scope.folder)


def on_end(call: Call) -> None:
    def end(session: Session) -> None:
        session.ended, session.prompts, session.turn = True, [], Turn()
        session.windows = {"": session.window()}

    call.edit(end)
