"""What the user said that a proposed lesson rests on."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from orrery.core.printing import counted
from orrery.notes.provenance import Provenance, timestamp
from orrery.review.items import Fate, Item, Saying
from orrery.review.queue import Queue
from orrery.text.terms import terms

_WEEK = 6 * 86_400  # so that a weekday's name is never today's
_SESSIONS_NAMED = 10


def _how_often(sayings: Sequence[Saying]) -> str:
    if len(sayings) == 1:
        return "once"
    return f"{len(sayings)} times in {counted(len({s.session for s in sayings}), 'session')}"


def _day(at: float) -> str:
    return time.strftime("%F", time.localtime(at))


def summary(sayings: Sequence[Saying], now: float) -> str:
    """Return such as "You said this 12 times in 9 sessions, last on Tuesday"; empty for none."""
    if not sayings:
        return ""
    last = sayings[-1].at
    when = f"on {_day(last)}"
    if _day(last) == _day(now):
        when = "today"
    elif 0 < now - last < _WEEK:
        when = time.strftime("on %A", time.localtime(last))
    return f"You said this {_how_often(sayings)}, {'last ' if len(sayings) > 1 else ''}{when}"


def best_quote(item: Item) -> str:
    """Return the saying that has the most of the lesson in it, and the least besides."""
    lesson = set(terms(item.text or item.name))

    def fit(saying: Saying) -> float:
        words = set(terms(saying.quote))
        return len(words & lesson) / (len(words | lesson) or 1)

    return max(item.sayings, key=fit).quote


def quoted_body(item: Item) -> str:
    """Return the body that a new note is saved with. A lesson ends in the user's own words."""
    return f"{item.body}\n\n> {best_quote(item)}" if item.sayings else item.body


def as_keys(sayings: Sequence[Saying]) -> dict[str, str | list[str]]:
    """Return the count, the dates and the latest sessions, for a new note's frontmatter."""
    if not sayings:
        return {}
    days = " to ".join(dict.fromkeys([_day(sayings[0].at), _day(sayings[-1].at)]))
    sessions = list(dict.fromkeys(saying.session for saying in sayings))
    return {"said": f"{_how_often(sayings)}, {days}", "said_in": sessions[-_SESSIONS_NAMED:]}


def erase_sayings(home: Path, is_erased: Callable[[Saying], bool]) -> None:
    """Take sayings out of every item. One that was never saved goes with its last saying."""
    queue = Queue(home)
    for found in queue.everything():
        if any(map(is_erased, found.sayings)):
            with queue.holding(found.id) as item:
                item.sayings = [saying for saying in item.sayings if not is_erased(saying)]
                if item.sayings:
                    last = item.sayings[-1]
                    item.provenance = Provenance("session", last.session, timestamp(last.at))
                if item.sayings or item.outcome == Fate.APPROVED:
                    queue.save(item)
                else:
                    queue.erase(item.id)
