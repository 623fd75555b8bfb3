"""The stretch of time that a question speaks of, in the four languages."""

import functools
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta

from orrery.core.errors import OrreryError
from orrery.sessions.records import Period
from orrery.text.words import DAYS_IN, NUMBERS, WEEKDAYS

Days = tuple[date, date]  # the first and the last

_MONTH_DAYS = 30
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(sorted(NUMBERS, key=len, reverse=True))})"
_UNIT = r"(?P<unit>days?|weeks?|months?|天|日|周|週間?|个?星期|[个個ヶか]月|일|주|개월|달)"


def _length(match: re.Match[str]) -> tuple[int, int]:
    """In days, the whole length and that of its unit."""
    unit = DAYS_IN.get(match["unit"].lstrip("个")[0].lower(), _MONTH_DAYS)
    count = match["count"].lower()
    return unit * (NUMBERS.get(count) or int(count)), unit


def _ago(match: re.Match[str], today: date) -> Days:
    length, unit = _length(match)
    leeway = timedelta(max(unit // 2, 1 if length > 1 else 0))  # nobody counts exactly
    if match["count"].lower() in ("a few", "几", "幾", "数"):
        leeway = timedelta(2 * unit)
    return today - timedelta(length) - leeway, today - timedelta(length) + leeway


def _back(days: int) -> Callable[[re.Match[str], date], Days]:
    return lambda _, today: (today - timedelta(days), today - timedelta(days))


def _last_week(_: re.Match[str], today: date) -> Days:
    """From the Monday before last. People also say it of five days ago, whatever the calendar."""
    monday = today - timedelta(today.weekday())
    return monday - timedelta(7), max(monday - timedelta(1), today - timedelta(5))


def _last_month(_: re.Match[str], today: date) -> Days:
    last = today.replace(day=1) - timedelta(1)
    return last.replace(day=1), last


def _weekday(match: re.Match[str], today: date) -> Days:
    day = today - timedelta((today.weekday() - WEEKDAYS.index(match[1].lower())) % 7 or 7)
    return day, day


_PHRASES: dict[str, Callable[[re.Match[str], date], Days]] = {
    r"(?:the )?day before yesterday|前天|一昨日|おととい|그저께|그제": _back(2),
    r"yesterday(?:'s)?|last night|昨[天日晚夜]|きのう|어제|어젯밤": _back(1),
    r"(?:earlier )?today|this morning|今[天日朝]|오늘": _back(0),
    rf"(?:in |over )?(?:the )?(?:last|past|最近|過去|过去|지난) ?{_COUNT} ?{_UNIT}": (
        lambda match, today: (today - timedelta(_length(match)[0]), today)
    ),
    rf"{_COUNT} ?{_UNIT} ?(?:ago|以?前|之前|전)": _ago,
    r"last week(?:'s)?|上[个個]?(?:[周週]|星期|[礼禮]拜)|先週|(?:지난|저번) ?주": _last_week,
    r"this week|[这這本][个個]?(?:[周週]|星期)|今週|이번 ?주": (
        lambda _, today: (today - timedelta(today.weekday()), today)
    ),
    r"last month|上[个個]?月|先月|(?:지난|저번) ?달": _last_month,
    r"this month|[这這本][个個]?月|今月|이번 ?달": lambda _, today: (today.replace(day=1), today),
    rf"(?:last|on) ({'|'.join(WEEKDAYS)})": _weekday,
}


def _period(first: date, last: date) -> Period:
    start, end = (datetime.combine(day, time()) for day in (first, last + timedelta(1)))
    return Period(start.timestamp(), end.timestamp())


@functools.cache
def _any_phrase() -> re.Pattern[str]:
    """One pattern, since every prompt is searched. Only the one that matched needs its groups."""
    phrases = re.sub(r"\(\?P<\w+>", "(?:", "|".join(_PHRASES))
    return re.compile(rf"(?<![a-z\d])(since )?({phrases})(?![a-z])", re.IGNORECASE)


def period_in(text: str, now: float) -> tuple[Period | None, str]:
    """The period that `text` names, in local time, and the text without those words."""
    if match := _any_phrase().search(text):
        for phrase, days in _PHRASES.items():
            if named := re.fullmatch(phrase, match[2], re.IGNORECASE):
                period = _period(*days(named, date.fromtimestamp(now)))
                rest = f"{text[: match.start()]} {text[match.end() :]}"
                return Period(period.since) if match[1] else period, rest
    return None, text


def parse_date(text: str, now: float) -> Period:
    """What `--since` or `--until` was given."""
    if short := re.fullmatch(r"(\d{1,4}) ?([dw])", text.strip()):
        day = date.fromtimestamp(now) - timedelta(int(short[1]) * DAYS_IN[short[2]])
        return _period(day, day)
    if period := period_in(text, now)[0]:
        return period
    try:
        moment = datetime.fromisoformat(text.strip())
        if ":" in text:
            return Period(moment.timestamp(), moment.timestamp())
        return _period(moment.date(), moment.date())
    except (ValueError, OverflowError):
        raise OrreryError(
            f"{text!r} is not a date. Write it as 2026-11-02, yesterday, 'last week' or 7d."
        ) from None
