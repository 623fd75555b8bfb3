"""Lists of notes and of rules, as text for people."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from orrery.core.printing import counted, one_line
from orrery.notes.note import headline
from orrery.rules.replay import Effect

if TYPE_CHECKING:  # `orrery list` should not load what a replay needs
    from orrery.app.operations.listing import ListedNote
    from orrery.app.operations.rules import Replayed, RuleData


def notes_text(notes: "list[ListedNote]") -> str:
    lines = []
    for note in notes:
        marks = [note.type, "rule" if note.is_rule else ""]
        marks.append(f"{note.shelf} shelf" if note.shelf != "project" else "")
        marks += [f"written {note.written}", note.activity]
        marks.append(f"replaced by {note.superseded_by}" if note.superseded_by else "")
        facts = one_line(", ".join(filter(None, marks)))
        lines.append(f"{one_line(note.name, 80)} ({facts}): {one_line(note.description, 120)}")
    return "\n".join(lines) or "There is no such note here."


def rules_text(rules: "Iterable[RuleData]") -> str:
    lines = []
    for rule in rules:
        marks = {
            rule["enforce"].value: bool(rule["commands"] or rule["paths"] or rule["tools"]),
            "at the end of a turn" if rule["conditions"] else "with the first edit": rule["finish"],
            "always": rule["always"],
            "inferred": rule["inferred"],
            "until you keep it in review": rule["awaits_approval"],
            "muted, superseded or stopped": rule["silenced"],
            "does not work as written": bool(rule["problems"]),
        }
        state = ", ".join(mark for mark, applies in marks.items() if applies)
        summary = one_line(rule["description"] or headline(rule["excerpt"]), 120)
        lines.append(f"{one_line(rule['name'], 80)} ({state}): {summary}")
        triggers = {"commands": rule["commands"], "paths": rule["paths"], "tools": rule["tools"]}
        for key, value in (*triggers.items(), *rule["conditions"].items()):
            if value:
                text = value if isinstance(value, str) else ", ".join(value)
                lines.append(f"    {key}: {one_line(text, 400)}")
        lines += [f"    ! {one_line(problem, 400)}" for problem in rule["problems"]]
    return "\n".join(lines)


def replay_text(found: "list[Replayed]", sessions: int) -> str:
    """List the rules, the most talkative first, each with its latest examples."""
    by_name: dict[str, list[Replayed]] = {}
    for one in found:
        by_name.setdefault(one["name"], []).append(one)
    lines = [f"Replayed {counted(sessions, 'session')}."]
    for name, own in sorted(by_name.items(), key=lambda item: -len(item[1])):
        spoken = [one for one in own if one["effect"] != Effect.KNOWN]
        places = counted(len({one["session"] for one in spoken}), "session")
        line = f"{one_line(name, 80)} would have spoken {counted(len(spoken), 'time')} in {places}"
        if len(own) > len(spoken):
            line += f"; as `ask` or `deny`, {len(own)} times"
        lines.append(line)
        lines += [f"    {one['at'][:10]}  {one['shown']}" for one in spoken[-3:]]
    return "\n".join(lines if found else [*lines, "No rule would have spoken."])
