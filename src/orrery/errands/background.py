"""Capture by model: the `past` errand, run through the user's own client, once they said yes."""

import subprocess
import time
from collections.abc import Mapping

from orrery.core.errors import OrreryError
from orrery.core.host import ModelCall
from orrery.core.printing import clip
from orrery.errands import kinds
from orrery.errands.answers import Answer
from orrery.errands.errand import Desk, Errand
from orrery.errands.prompts import unread_count
from orrery.ledger import writing
from orrery.ledger.reading import Ledger
from orrery.notes.locking import locked
from orrery.text.secrets import redact

_INSTRUCTIONS = "Do the errand that you are given, and answer in the form that it asks for."
_WORTH_A_CALL = 25  # prompts; fewer wait until a day has passed
_DAY = 86_400
_LONGEST_CALL = 900  # seconds; after that, a call that never reported back counts as dead


def _claim_call(desk: Desk, ledger: Ledger, unread: int) -> bool:
    """Count a call against today's cap, if one is due and no other process is making it."""
    scope, now = desk.scope, time.time()
    key = f"learning call:{scope.key}"
    with locked(scope.home, "spending"):
        spent = ledger.spending(now)
        began, has_ended = ledger.fact(key, tuple[float, bool], (0, True))
        is_under_way = not has_ended and now - began < _LONGEST_CALL
        is_due = unread >= _WORTH_A_CALL or (unread > 0 and now - began >= _DAY)
        if is_under_way or not is_due or spent.calls_today >= scope.settings.capture_daily_calls:
            return False
        spent.calls_today += 1
        spent.calls += 1
        writing.set_fact(ledger, "extraction", spent)
        writing.set_fact(ledger, key, (now, False))
    return True


def _settle_call(desk: Desk, ledger: Ledger, cost: float, failure: str) -> None:
    with locked(desk.scope.home, "spending"):
        spent = ledger.spending(time.time())
        spent.cost_usd += cost
        spent.last_error = failure
        writing.set_fact(ledger, "extraction", spent)
        writing.set_fact(ledger, f"learning call:{desk.scope.key}", (time.time(), True))


def _ask(desk: Desk, errand: Errand, environ: Mapping[str, str]) -> tuple[str, float]:
    scope = desk.scope
    schema = Answer.model_json_schema()
    call = ModelCall(scope.settings.capture_model, _INSTRUCTIONS, errand.text, schema)
    folder = scope.home / "work/call"  # empty, so that the model finds nothing to read
    folder.mkdir(parents=True, exist_ok=True)
    return scope.host.ask_model(call, environ, folder)


def learn(desk: Desk, ledger: Ledger, environ: Mapping[str, str]) -> None:
    """Make at most one call, and stage its lessons. `status` shows the cost and any failure."""
    if not desk.scope.settings.capture_by_model:
        return
    if not _claim_call(desk, ledger, unread_count(desk.scope, desk.past_sessions())):
        return
    cost, failure = 0.0, ""
    try:
        for errand in kinds.due(desk, "past")[:1]:
            answer, cost = _ask(desk, errand, environ)
            kinds.take_answer(desk, errand.id, answer)
    except (OrreryError, OSError, ValueError, subprocess.TimeoutExpired) as error:
        failure = clip(redact(str(error)), 200)
    finally:
        _settle_call(desk, ledger, cost, failure)
