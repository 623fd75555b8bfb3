"""UserPromptExpansion: the slash commands. Those that need no model are answered here."""

import argparse
import os
import shlex
from collections.abc import Callable
from typing import NoReturn

from orrery.errors import OrreryError
from orrery.events.call import Call
from orrery.events.peers import REVIEWER
from orrery.events.session import link_launcher
from orrery.files import write_atomic
from orrery.formatter.data import listing
from orrery.ledger import notices
from orrery.ledger.records import Session, Turn
from orrery.observe.health import health, health_text
from orrery.observe.status import status, status_text
from orrery.observe.why import why, why_text
from orrery.plain import counted
from orrery.recall_core.search import DIVERSITY, search
from orrery.review import desk, enrich, housekeeping, purging, uses, views
from orrery.review.approval import Choices
from orrery.review.consent import require_user_in_session
from orrery.settings import write_switch
from orrery.switches import Switch, set_switch
from orrery.workspace.peer_review import Reviews, brief
from orrery.workspace.separation import separate

_RESULTS, _HEALTH_SECONDS = 5, 12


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


def _hand_to_model(call: Call, context: str) -> None:
    """The notes that the model opens for this are no uses of them."""
    call.scope.require_writable()
    call.inject(context)
    turn = Turn(call.text("prompt_id"), call.now, housekeeping=True)
    call.edit(lambda session: setattr(session, "turn", turn))


def _is_attended(call: Call) -> bool:
    return call.request.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "1"


def _viewer(call: Call) -> str:
    """A model can resume this very session in print mode; the user does not see that."""
    return f"{'user' if _is_attended(call) else 'unattended'} {call.session.id}"


def _reported(call: Call, deed: str) -> str:
    if call.request.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0":
        notices.leave(call.ledger, call.scope.key, "", deed)
    return deed


def _recall(call: Call, text: str) -> str:
    memory, (verb, rest) = call.memory, _verb(text)
    last = "".join(call.session.prompts[-1:])
    if verb == "useful" and rest:
        call.scope.require_writable()
        row = memory.find(rest)
        uses.record(memory, [row], "marked", Turn(call.session.turn.id, prompt=last))
        return f"Marked {memory.corpus.notes[row].name} as useful."
    if verb in ("mute", "unmute") and rest:
        return uses.mute(memory, rest, last) if verb == "mute" else uses.unmute(memory, rest)
    parser = _Options(
        "/memory_recall WORDS [--diversity 0..1] [--dormant] | useful|mute|unmute NOTE"
    )
    parser.add_argument("--diversity", type=float, default=DIVERSITY if verb == "explore" else 0.0)
    parser.add_argument("--dormant", action="store_true")
    options, words = parser.parse_known_args((rest if verb == "explore" else text).split())
    if not (query := " ".join(words) or last):
        parser.error("Give some words to look for")
    hits = search(
        memory, query, _RESULTS, diversity=options.diversity, only_dormant=options.dormant
    )
    return listing(hits, call.scope.settings)


def _switch(call: Call, verb: str, extent: str) -> str:
    name, value = ("read_only", verb == "read-only") if "-" in verb else ("enabled", verb == "on")
    scope = call.services.scopes.get(call.request.environ, str(call.scope.folder))
    is_held = getattr(scope.settings, name) != value
    for_project = extent == "project" or (not extent and is_held and verb in ("on", "read-write"))
    switch = Switch.OFF if name == "enabled" else Switch.READ_ONLY
    own = not for_project and verb in ("off", "read-only")
    if verb == "on" and scope.unreadable:
        scope.require_enabled()
    if for_project:
        try:
            write_switch(scope.project_config, name, value)
        except OSError as error:
            raise OrreryError(
                f"{scope.project_config} cannot be written ({error.strerror}), so nothing has "
                f"changed. `/memory_status {verb} session` works even so."
            ) from None
    set_switch(scope.env, call.session.id, switch, to=own)

    def change(session: Session) -> None:  # where a resident of the first release looks
        setattr(session, "off" if name == "enabled" else "read_only", own)

    call.edit(change)
    scope = call.services.scopes.get(call.request.environ, str(call.scope.folder))
    if getattr(scope.settings, name) != value and (for_project or verb in ("on", "read-write")):
        return f"`{name}` is still set for this project, by ORRERY_{name.upper()} or its settings."
    return f"Orrery is {verb} for this {'project' if for_project else 'session'}."


def _status(call: Call, text: str) -> str:
    verb, rest = _verb(text)
    extent = rest.lower().lstrip("-")
    if verb in ("on", "off", "read-only", "read-write") and extent in ("", "session", "project"):
        return _switch(call, verb, extent)
    if verb == "health":
        call.scope.require_enabled()
        return health_text(health(call.memory, _HEALTH_SECONDS))
    if verb == "separate":
        require_user_in_session(
            call.scope,
            "move a memory folder",
            "orrery doctor --separate",
            "/memory_status separate",
        )
        return separate(call.memory)
    if verb:
        raise OrreryError(
            "Usage: /memory_status [health | separate | "
            "on|off|read-only|read-write [session|project]]"
        )
    link_launcher(call)
    data = status(call.memory, call.session.id, os.getpid())
    return status_text(call.scope, data, call.session.id, call.request.environ.get("PATH", ""))


def _approve(call: Call, text: str) -> str:
    parser = _Options(
        "/memory_approve ID…|all [--update NOTE] [--supersede NOTE] [--shelf S] [--name N]"
    )
    parser.add_argument("ids", nargs="*")
    for option in Choices.__dataclass_fields__:
        parser.add_argument(f"--{option}", default="")
    options = vars(parser.parse_intermixed_args(_words(text)))
    ids = options.pop("ids")
    named = " ".join(ids) or "ID"
    require_user_in_session(
        call.scope, "approve", f"orrery approve {named}", f"/memory_approve {named}"
    )
    outcomes = desk.approve(call.memory, ids, Choices(**options), call.session.id, _viewer(call))
    return views.outcomes_text(outcomes)


def _review(call: Call, text: str) -> str:
    verb, rest = _verb(text)
    if verb == "approve":
        return _approve(call, text.strip()[len(verb) :])
    if verb == "reject":
        outcomes = desk.reject(call.memory, rest.split(), call.session.id, _viewer(call))
        return _reported(call, views.outcomes_text(outcomes))
    only = rest.split() if verb in ("show", "list") else text.lower().split()
    found, reviews = desk.look(call.memory, only), Reviews(call.scope)
    views.fit(call.memory, found, 40_000, whole=bool(only))
    call.afterwards.append(lambda: desk.remember_shown(call.memory, found, _viewer(call)))
    peers = [reviews.describe(r) for r in reviews.all()[-5:] if not only or r.subject in only]
    return "\n\n".join(
        [views.listing_text(call.memory, found, slash=True, whole=bool(only)), *peers]
    )


def _forget(call: Call, text: str) -> str:
    words = _words(text)
    if not (name := " ".join(word for word in words if word != "--purge")):
        raise OrreryError("Usage: /memory_forget NOTE [--purge]")
    if "--purge" not in words:
        return _reported(call, housekeeping.forget(call.memory, name))
    require_user_in_session(
        call.scope, "purge", f"orrery forget {name} --purge", f"/memory_forget {text}"
    )
    return purging.purge(call.memory, name)


def _why(call: Call, text: str) -> str:
    return why_text(why(call.memory, call.session.id, text.strip().strip("\"'")))


def _stage(call: Call, _: str) -> None:
    _hand_to_model(call, f"The staging folder is {call.scope.staging_folders[0]}")


def _enrich(call: Call, _: str) -> str | None:
    call.scope.require_writable()
    work = enrich.plan(call.memory)
    if not work.rows and not work.clusters:
        return "Every note has cues, or has them waiting in /memory_review."
    files = enrich.write_work(call.memory, work)
    call.tell(
        f"Orrery: {counted(len(work.rows), 'note')} to enrich, for about {work.tokens:,} tokens, "
        "counting each subagent's start."
    )
    _hand_to_model(call, "\n".join(["Work files, one for each subagent:", *map(str, files[:40])]))
    return None


def _peer_review(call: Call, text: str) -> str | None:
    (verb, rest), reviews = _verb(text), Reviews(call.scope)
    if verb in ("", "list"):
        return "\n\n".join(map(reviews.describe, reviews.all())) or "There are no peer reviews."
    if verb == "claim":
        _hand_to_model(call, _brief_for_session(call, reviews, rest))
        return None
    words = _words(rest if verb == "request" else text)
    reference = " ".join(word for word in words if word != "--session")
    review = reviews.request(
        call.memory, reference, call.session.id, by_session="--session" in words
    )
    if review.by_session:
        return f"Left as {review.id} for another session. Its findings will reach your next prompt."
    launch = (
        f"Launch the subagent {REVIEWER} with exactly this prompt: orrery-peer-review {review.id}"
    )
    _hand_to_model(call, launch)
    return None


def _brief_for_session(call: Call, reviews: Reviews, review_id: str) -> str:
    text = brief(reviews.claim(review_id, call.session.id, call.now))
    if len(text) < 4_500:
        return text
    path = enrich.work_folder(call.scope) / "reviews" / f"{review_id}.md"  # too long to inject
    write_atomic(path, text.encode())
    return f"Read {path} and do as its first lines say."


COMMANDS: dict[str, Callable[[Call, str], str | None]] = {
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


def command_of(call: Call) -> str:
    name = call.text("command_name").removeprefix("orrery:")
    return name if call.event == "UserPromptExpansion" and name in COMMANDS else ""


def on_command(call: Call) -> None:
    if name := command_of(call):
        try:
            if name != "memory_status":
                call.scope.require_enabled()
            answer = COMMANDS[name](call, call.text("command_args"))
        except OrreryError as error:
            answer = str(error)
        if answer is not None:
            call.answer(answer)
