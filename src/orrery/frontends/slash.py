"""The slash commands. Those that need no model are answered here."""

import argparse
import dataclasses
import re
import shlex
from collections.abc import Callable
from typing import NoReturn

from pydantic import ValidationError

from orrery.app.context import Context, Done
from orrery.app.events import CommandTyped
from orrery.app.launcher import link_launcher
from orrery.app.operations import (
    errands,
    inspecting,
    keeping,
    listing,
    proposing,
    recalling,
    reporting,
    reviewing,
    sessions,
    sharing,
    state,
)
from orrery.app.operations.proposing import Instructions
from orrery.app.operations.rules import RulesRequest, list_rules, replay_rules
from orrery.app.replies import (
    Option,
    Question,
    Replies,
    Reply,
    afterwards,
    change_session,
    inject,
    tell,
)
from orrery.core.errors import OrreryError
from orrery.core.messages import Message, in_terminal
from orrery.frontends import dialogs, texts
from orrery.frontends.listing_text import notes_text, replay_text, rules_text
from orrery.frontends.report_text import report_text
from orrery.frontends.status_text import status_text
from orrery.ledger.records import Session, Turn
from orrery.recall_core.search import DIVERSITY
from orrery.review.approval import Choices

_RESULTS, _SESSIONS, _HEALTH_SECONDS, _PAGE_ITEMS = 5, 3, 12, 20
_PAGE_CHARACTERS = 40_000  # below what the client shows of an answer
Answer = str | Message | Done | Instructions | Reply


class _Options(argparse.ArgumentParser):
    def __init__(self, usage: str) -> None:
        super().__init__(usage=usage, add_help=False, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise OrreryError(f"{message}. Usage: {self.usage}")


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:  # an apostrophe in plain prose
        return text.split()


def _verb(text: str) -> tuple[str, str]:
    first, _, rest = text.strip().partition(" ")
    return first.lower(), rest.strip().strip("\"'")


def _recall(context: Context, event: CommandTyped) -> Answer:
    verb, rest = _verb(event.arguments)
    if verb in ("useful", "mute", "unmute") and not rest:
        return f"Usage: /memory_recall {verb} NOTE. /memory_status notes lists their names."
    # "mute button on checkout" is a search, unless a note has exactly that name.
    if verb in ("useful", "mute", "unmute") and (
        " " not in rest or context.corpus.named(rest) or "/" in rest
    ):
        if verb == "useful":
            marked = recalling.mark_useful(context, recalling.UsefulRequest(notes=[rest]))
            return f"Marked {marked.used[0]} as useful."
        return recalling.mute(context, recalling.MuteRequest(note=rest, undo=verb == "unmute"))
    parser = _Options(
        "/memory_recall WORDS [--diversity 0..1] [--dormant] | useful|mute|unmute NOTE"
    )
    parser.add_argument("--diversity", type=float, default=DIVERSITY if verb == "explore" else 0.0)
    parser.add_argument("--dormant", action="store_true")
    options, words = parser.parse_known_args(
        (rest if verb == "explore" else event.arguments).split()
    )
    query = " ".join(words) or recalling.last_prompt(context)
    if not query:
        parser.error("Give some words to look for")
    request = recalling.SearchRequest(
        query=query, count=_RESULTS, diversity=options.diversity, only_dormant=options.dormant
    )
    text = recalling.search(context, request).listing
    if context.scope.settings.sessions_enabled and not (options.diversity or options.dormant):
        said = sessions.search(context, sessions.SearchRequest(query=query, count=_SESSIONS))
        if said.results:
            text += f"\n\nPast sessions\n{said.listing}"
    return text


def _notes(context: Context, words: list[str]) -> str:
    """Filters are plain words, or the flags of `orrery list`."""
    filters: dict[str, str | bool] = {}
    for place, given in enumerate(words):
        word = given.lower().lstrip("-")
        if word in ("rule", "rules"):
            filters["rules"] = True
        elif word in ("never-used", "never", "used", "unused"):
            filters["never_used"] = True
        elif word in ("project", "user", "team") and words[place - 1].lstrip("-") != "type":
            filters["shelf"] = word
        elif word not in ("type", "shelf"):
            filters["type"] = word
    return notes_text(listing.list_notes(context, listing.ListRequest.model_validate(filters)))


def _trust(context: Context, *, may_ask: bool) -> Answer:
    offer = sharing.trust_offer(context) if may_ask else ""
    if not offer:
        return sharing.trust(context)
    options = (Option("Trust it", "/memory_status trust yes"), Option("Not now"))
    question = Question(f"{offer}\n\nTrust this repository, and what its team adds later?", options)
    return Reply(answer=Message("Nothing has changed."), questions=(question,))


def _status(context: Context, event: CommandTyped) -> Answer:
    verb, rest = _verb(event.arguments)
    if not verb:
        link_launcher(context.scope)
        search_path = event.source.env.get("PATH", "")
        return status_text(context, state.status(context), context.scope.host.spell, search_path)
    if verb == "report":
        since = rest.removeprefix("--").removeprefix("since").strip()
        period = reporting.ReportRequest(since=since) if since else reporting.ReportRequest()
        return report_text(reporting.report(context, period), context.scope.host.spell)
    if verb == "health":
        report = inspecting.health(context, inspecting.HealthRequest(seconds=_HEALTH_SECONDS))
        return texts.health_text(report, context.scope.host.spell)
    if verb == "rules" and rest.lstrip("-") == "replay":
        return replay_text(*replay_rules(context, sessions.SessionsRequest()))
    if verb == "rules":
        return rules_text(list_rules(context, RulesRequest())) or "No note has a trigger yet."
    if verb == "notes":
        return _notes(context, rest.split())
    if verb == "move" and " " in rest:
        note, _, shelf = rest.rpartition(" ")
        return keeping.move(context, keeping.MoveRequest(note=note.strip("\"' "), shelf=shelf))
    if verb == "restore" and rest:
        return keeping.restore(context, keeping.RevisionRequest(note=rest, revision="last"))
    if verb == "trust":
        return _trust(context, may_ask=event.has_dialogs and rest != "yes")
    if verb == "untrust":
        return sharing.untrust(context)
    if verb == "allow":
        return state.allow_next_call(context)
    if verb == "separate":
        return sharing.separate(context)
    try:
        wanted = {"position": verb, "extent": rest.lower().lstrip("-") or None}
        request = state.SwitchRequest.model_validate(wanted)
    except ValidationError:
        return (
            "Usage: /memory_status [report [SINCE] | notes [FILTER] | rules [replay] | "
            "health | move NOTE SHELF | "
            "restore NOTE | allow | trust | untrust | separate | "
            "on|off|read-only|read-write [session|project]]"
        )
    return state.switch(context, request)


def _approve(context: Context, event: CommandTyped) -> Answer:
    parser = _Options(
        "/memory_approve [ID…|all] [--update NOTE] [--supersede NOTE] [--keep-both] [--shelf S] "
        "[--name N] [--enforce remind|ask|deny] [--except NUMBER…]"
    )
    parser.add_argument("ids", nargs="*")
    for option in ("--update", "--supersede", "--shelf", "--name", "--enforce"):
        parser.add_argument(option, default="")
    parser.add_argument("--keep-both", action="store_true")
    parser.add_argument("--except", dest="without", nargs="+", default=[])
    if event.has_dialogs and not event.arguments.strip() and not reviewing.announced(context):
        return _review(context, event)
    options = vars(parser.parse_intermixed_args(_words(event.arguments)))
    options["without"] = " ".join(options["without"])
    request = reviewing.ApproveRequest(ids=options.pop("ids"), choices=Choices(**options))
    text = texts.outcomes_text(reviewing.approve(context, request))
    if not event.has_dialogs and (offer := errands.offer_of_learning(context)):
        return Message(text, "\n", texts.learning_text(offer))
    return text


def _close_review(context: Context, unticked: list[str]) -> Reply:
    """Return what hooks/commands.js asks once the items have been gone through."""
    questions = [dialogs.about_unticked(unticked)] if unticked else []
    text = Message()
    if offer := errands.offer_of_learning(context):
        questions.append(dialogs.about_learning(offer))
        text = texts.learning_text(offer)
    return Reply(answer=text, questions=tuple(questions))


def _cut_to_fit(page: reviewing.QueuePage, *, whole: bool) -> None:
    """So that `all` cannot mean an item that the user did not get to see."""
    room = _PAGE_CHARACTERS
    for place, item in enumerate(page.items):
        room -= len(texts.item_text(item, in_terminal, whole=whole))
        if room < 0 and place:
            page.more += len(page.items) - place
            del page.items[place:]
            return


def _review(context: Context, event: CommandTyped) -> Answer:
    verb, rest = _verb(event.arguments)
    if verb == "--closing":
        return _close_review(context, rest.split())
    if verb == "--force":  # a dialog's way to its second question
        [item] = reviewing.review(context, reviewing.ReviewRequest(ids=[rest])).items
        return Reply(answer=Message(), questions=(dialogs.about_force(item),))
    if verb == "approve":
        arguments = event.arguments.strip()[len(verb) :]
        return _approve(context, dataclasses.replace(event, arguments=arguments))
    if verb == "undo":
        return keeping.undo(context, keeping.UndoRequest(ids=rest.split()))
    if verb == "reject":
        return texts.outcomes_text(
            reviewing.reject(context, reviewing.RejectRequest(ids=rest.split()))
        )
    ids = (rest if verb in ("show", "list") else event.arguments).split()
    is_edit = verb in ("edit", "reword")
    if is_edit:
        _, *words = event.arguments.split(maxsplit=2)
        if len(words) < 2:
            return "Usage: /memory_review edit ID NEW TEXT. /memory_review ID shows the old text."
        ids = [
            reviewing.replace_text(
                context,
                reviewing.RewordRequest(id=words[0], text=words[1], must_resemble=verb == "reword"),
            )
        ]
    page = reviewing.review(context, reviewing.ReviewRequest(ids=ids, limit=_PAGE_ITEMS))
    _cut_to_fit(page, whole=bool(ids))
    text = texts.queue_text(page, context.scope.host.spell, whole=bool(ids))
    # With an id, the user wants to read an item that is too long for a dialog.
    may_ask = event.has_dialogs and verb != "list" and not context.scope.read_only
    questions = dialogs.review_questions(page) if may_ask and (is_edit or not ids) else ()
    return Reply(answer=Message(text), questions=questions) + afterwards(
        reviewing.mark_shown, context, page.items
    )


def _forget(context: Context, event: CommandTyped) -> Answer:
    words = _words(event.arguments)
    names = [word for word in words if word != "--purge"]
    if not any(names):
        return "Usage: /memory_forget NOTE… [--purge]"
    return keeping.forget(context, keeping.ForgetRequest(notes=names, purge="--purge" in words))


def _why(context: Context, event: CommandTyped) -> Answer:
    request = inspecting.WhyRequest(note=event.arguments.strip().strip("\"'"))
    return texts.why_text(inspecting.why(context, request), context.scope.host.spell)


def _peer_review(context: Context, event: CommandTyped) -> Answer:
    verb, rest = _verb(event.arguments)
    if verb in ("", "list"):
        return "\n\n".join(sharing.list_peer_reviews(context)) or "There are no peer reviews."
    if event.has_dialogs:
        return Reply()  # it may become an errand, which only the client's own hook can hand over
    if verb == "claim":
        return sharing.claim_peer_review(context, sharing.ClaimRequest(id=rest))
    words = _words(rest if verb == "request" else event.arguments)
    artifact = " ".join(word for word in words if word != "--session")
    request = sharing.PeerReviewRequest(artifact=artifact, by_session="--session" in words)
    return sharing.request_peer_review(context, request)


def _stage(context: Context, event: CommandTyped) -> Answer:
    if re.fullmatch(r"(?i)past(?: (?:sessions?|week|month|work))?", event.arguments.strip()):
        return errands.hand_over(context, "past")
    if setting := re.fullmatch(r"past +(auto|manual)", event.arguments.strip().lower()):
        return errands.set_learning(context, by_itself=setting[1] == "auto")
    return proposing.ask_model_to_stage(context)


def _enrich(context: Context, event: CommandTyped) -> Answer:
    return errands.hand_over(context, "tidy" if _verb(event.arguments)[0] == "tidy" else "enrich")


COMMANDS: dict[str, Callable[[Context, CommandTyped], Answer]] = {
    "memory_approve": _approve,
    "memory_enrich": _enrich,
    "memory_forget": _forget,
    "memory_peer_review": _peer_review,
    "memory_recall": _recall,
    "memory_review": _review,
    "memory_stage": _stage,
    "memory_status": _status,
    "memory_why": _why,
}


def on_command(context: Context, event: CommandTyped) -> Replies:
    if event.name not in COMMANDS:
        return
    if event.name == "memory_peer_review" and not context.scope.host.has_whole_plugin:
        yield Reply(answer=Message(f"/{event.name} needs Claude Code."))
        return
    try:
        answer = COMMANDS[event.name](context, event)
    except OrreryError as error:
        answer = error.message
    if isinstance(answer, Reply):
        yield answer
    elif isinstance(answer, Instructions):
        if event.has_dialogs:
            return  # the client's own hook comes next, and hands it over
        # The notes that the model opens for an errand are no uses of them.
        turn = Turn(event.source.turn, context.now, housekeeping=True)
        yield (inject(answer.text) + tell(answer.notice) + change_session(Session.begin_turn, turn))
    elif isinstance(answer, Done):
        yield Reply(answer=answer.message)
    else:
        yield Reply(answer=Message(answer))
