"""UserPromptSubmit: a turn begins."""

import os
import time
import uuid
from pathlib import Path

from orrery.events import delivery
from orrery.events.call import Call
from orrery.ledger import writing
from orrery.ledger.records import Capture, Session, Trace, Turn
from orrery.ledger.transcript import messages, own_words
from orrery.observe.tracing import filled
from orrery.recall_core.query import from_prompt, is_follow_up, is_notification, is_own_command
from orrery.recall_core.slots import recall
from orrery.review.requests import find_requests
from orrery.review.uses import kept_prompt
from orrery.text.secrets import redact

_KEPT_PROMPTS = 4


def is_typed(call: Call) -> bool:
    prompt = call.text("prompt")
    return not (is_own_command(prompt) or is_notification(prompt))


def recent_prompts(call: Call) -> list[str]:
    """Those that said something. A resumed or read-only session has them in its transcript only."""
    if call.session.prompts:
        return call.session.prompts
    said = [m.text for m in messages(Path(call.text("transcript_path"))) if m.role == "user"]
    return [text for prompt in said[-40:] if (text := from_prompt(prompt).text)][-_KEPT_PROMPTS:]


def _news(call: Call) -> list[str]:
    """Notes in this window that are no longer as they were shown. They may then be shown anew."""
    corpus, shown = call.memory.corpus, call.session.window().shown
    news: dict[str, str] = {}
    for path, revision in shown.items():
        row = corpus.row_of.get(path)
        if len(news) < 3 and (
            not os.path.exists(path) if row is None else corpus.notes[row].revision != revision
        ):
            who = " and ".join(call.stores.revisions.authors_since(path, revision)[-2:])
            name = Path(path).stem if row is None else corpus.notes[row].name
            verb = "was removed or renamed" if row is None else f"was changed by {who}"
            news[path] = f"[{name}] {verb} since you saw it: {path}"

    def forget(session: Session) -> None:
        for path in news:
            session.window().shown.pop(path, None)

    forget(call.session)
    call.edit(forget)
    return list(news.values())


def _why_no_capture(call: Call) -> str:
    if call.scope.read_only:
        return "memory is read-only here"
    return "" if call.scope.settings.capture_enabled else "`capture_enabled` is off"


def on_prompt(call: Call) -> None:
    started, prompt = time.perf_counter(), call.text("prompt")
    follows = call.scope.settings.recall_follow_ups and is_follow_up(prompt)
    query = from_prompt(prompt, "".join(recent_prompts(call)[-1:]) if follows else "")
    memory, news = call.memory, _news(call)
    synced = time.perf_counter()
    found = recall(memory, query, delivery.context_of(call))
    found.changes = news
    block = delivery.deliver(call, found)
    timings = {"index": 1e3 * (synced - started), "total": 1e3 * (time.perf_counter() - started)}
    turn, refusal = (
        Turn(call.text("prompt_id") or str(uuid.uuid4()), call.now),
        _why_no_capture(call),
    )
    if call.scope.read_only and find_requests(own_words(prompt)):
        call.tell(f"Orrery staged nothing: {refusal}.")

    def begin(session: Session) -> None:
        if not call.scope.read_only:
            if query.views:
                session.prompts = [*session.prompts, kept_prompt(prompt)][-_KEPT_PROMPTS:]
            turn.prompt = "".join(session.prompts[-1:])  # "go on" continues the earlier prompt
        if not refusal:
            turn.requests = list(map(redact, find_requests(own_words(prompt))))
        session.turn, session.delegated = turn, []

    def trace() -> None:
        blank = Trace(
            turn.id, call.session.id, call.scope.key, call.now, prompt, skipped=query.skipped
        )
        if not turn.requests:
            why = refusal or "the prompt asks for nothing to be remembered"
            blank.captures = [Capture("refused" if refusal else "skipped", why)]
        blank.timings_ms = timings
        writing.save_trace(call.ledger, filled(blank, memory, block))

    call.edit(begin)
    if delivery.is_traced(call):
        call.afterwards.append(trace)
