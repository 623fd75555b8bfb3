"""The map and the timeline, each as one self-contained HTML page."""

import base64
import hashlib
import math
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from functools import cache
from importlib import resources
from typing import Any

import jinja2

from orrery.core.messages import Message, in_terminal
from orrery.core.printing import counted, one_line, printable
from orrery.ledger.journal import Moment, Role
from orrery.observe.note_html import note_html
from orrery.observe.report import Report

_GATE = 0.5
_ENTRIES = ("direct", "lensing", "whisper")  # the slots whose notes come with their text
_LEADS = ("lead", "associations")  # these are only named
_MAP_SCRIPTS = ("layout.js", "labels.js", "sky.js", "panel.js", "address.js", "map.js")


def render_map(data: Mapping[str, Any]) -> str:
    """A page of `notes` as bodies sized by mass, joined by `links` (indexes into `notes`)."""
    shelf = _clean({"title": "", "notes": [], "links": [], **data})
    for note in shelf["notes"]:
        note["html"] = note_html(note["text"], note.pop("links", {}))
    scripts = _MAP_SCRIPTS if shelf["notes"] else ()
    return _render("map", scripts, shelf=shelf)


def render_timeline(data: Mapping[str, Any]) -> str:
    """A page that opens with the `report` and replays `turns`: traces, and what came of them."""
    turns = _clean(data.get("turns", []))
    for turn in turns:
        turn["given"] = _count(turn, _ENTRIES, (Role.ENTRY, Role.CAUSE, Role.BREACH))
        turn["named"] = _count(turn, _LEADS, (Role.LEAD,))
    report = _head(data["report"]) if "report" in data else None
    return _render(
        "timeline", (), report=report, turns=turns, gate=_GATE, entries=_ENTRIES, Moment=Moment
    )


def _worded(message: Message | None) -> str:
    return message.spelled(lambda command: f"`{in_terminal(command)}`") if message else ""


def _head(report: Report) -> Any:
    """Return the report as plain data; None if it has nothing to say."""
    if report.is_empty:
        return None
    notes = [vars(n) | {"stops": n.stops, "remedy": _worded(n.remedy)} for n in report.notes]
    lists = {
        "notes": notes,
        "lessons": [vars(lesson) for lesson in report.lessons],
        "recalled_notes": [vars(note) for note in report.recalled_notes()],
    }
    return _clean(vars(report) | lists)


def _count(turn: Mapping[str, Any], outcomes: Collection[str], roles: Collection[Role]) -> int:
    """Count the notes that reached the model in these ways, with the prompt or later."""
    paths = {note["path"] for note in turn["notes"] if note["outcome"] in outcomes}
    for delivery in turn["deliveries"]:
        if delivery["moment"] != Moment.ASKED:  # that text is for the user
            paths |= {path for path, role in delivery["roles"].items() if role in roles}
    return len(paths)


def _render(page: str, scripts: tuple[str, ...], **context: object) -> str:
    style = _source("base.css") + _source(f"{page}.css")
    script = "\n".join(map(_source, scripts))
    # Only these exact bytes may run, so a slip in escaping still can't execute or fetch.
    policy = (
        f"default-src 'none'; style-src {_allow(style)}; script-src {_allow(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    template = _environment().get_template(f"{page}.html")
    return template.render(context, style=style, script=script, policy=policy)


def _allow(source: str) -> str:
    if not source:
        return "'none'"
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _source(name: str) -> str:
    return (resources.files("orrery.observe") / "templates" / name).read_text(encoding="utf-8")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_source),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters.update(
        counted=counted, one_line=one_line, moment=_moment, percent=_percent, score=_score
    )
    return environment


def _clean(value: Any) -> Any:
    """A copy that can be written as UTF-8 and that a browser's JSON parser accepts."""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, Mapping):
        return {_clean(key): _clean(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_clean(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return 0.0
    return value


def _moment(seconds: float, pattern: str = "%Y-%m-%d %H:%M:%S %Z") -> str:
    try:
        return datetime.fromtimestamp(seconds, UTC).astimezone().strftime(pattern)
    except (OverflowError, OSError, ValueError):
        return "unknown time"


def _percent(part: float, whole: float = 1) -> str:
    return f"{min(max(part / whole, 0), 1) if whole > 0 else 0:.2%}"


def _score(confidence: float) -> str:
    """Two decimals, but a near miss is never rounded up to the gate that it missed."""
    return f"{min(confidence, _GATE - 0.01) if confidence < _GATE else confidence:.2f}"
