"""The report, on one screen."""

from orrery.core.messages import Command, Speller, Verb
from orrery.core.printing import counted, one_line
from orrery.observe.report import Lesson, NoteReport, Report

_ROWS = 5  # of each list
_REMEDIES = 3


def _section(title: str, rows: list[str], most: int = _ROWS) -> list[str]:
    if not rows:
        return []
    more = [f"- and {len(rows) - most} more"] if len(rows) > most else []
    return ["", title, *(f"- {row}" for row in rows[:most]), *more]


def _counts(**counts: int) -> str:
    named = (f"{label.replace('_', ' ')} {count}" for label, count in counts.items() if count)
    return ", ".join(named)


def _rule_row(note: NoteReport) -> str:
    stops = _counts(
        held=note.held, asked=note.asked, refused=note.refused, sent_back=note.sent_back
    )
    sequels = _counts(changed_its_call=note.changed, repeated_it=note.repeated)
    return f"{one_line(note.name, 50)}: {stops}" + (f"; the agent {sequels}" if sequels else "")


def _lesson_rows(lessons: list[Lesson], speller: Speller) -> list[str]:
    rows = [
        f"{one_line(one.name, 50)}: you said it again {counted(one.said_since, 'time')}"
        for one in lessons
        if one.said_since
    ][: _ROWS - 2]
    if quiet := [one.name for one in lessons if one.said_since == 0]:
        rows.append(f"Not said again in the prompts read since: {one_line(', '.join(quiet), 150)}")
    if unknown := [one.name for one in lessons if one.said_since is None]:
        check = speller(Command(Verb.STAGE, "past"))
        rows.append(
            f"Not known until {check} has read later prompts: {one_line(', '.join(unknown), 120)}"
        )
    return rows


def report_text(report: Report, speller: Speller) -> str:
    since = report.since[:10]
    if report.is_empty:
        return f"Orrery has delivered nothing in this project since {since}."
    cost = f"about {report.tokens:,} tokens"
    if report.errand_tokens:
        cost += f", {report.errand_tokens:,} of them for errands"
    learned = sum(lesson.is_new for lesson in report.lessons)
    recalled = report.recalled_notes()
    lines = [
        f"Since {since}, in {counted(report.sessions, 'session')}, Orrery cost {cost}.",
        f"- Lessons learned: {learned}",
        f"- Notes: recalled {counted(report.recalled, 'time')}, used {report.used}",
        f"- Calls: held {report.held}, asked about {report.asked}, refused {report.refused}",
        f"- Turns sent back: {report.sent_back}",
        *_section("Rules", [_rule_row(note) for note in report.notes if note.stops]),
        *_section("Lessons", _lesson_rows(report.lessons, speller)),
        *_section(
            "Notes",
            [f"{one_line(n.name, 50)}: recalled {n.recalled}, used {n.used}" for n in recalled],
        ),
        *_section(
            "Worth a look",
            [
                f"{one_line(n.name, 50)}: {one_line(n.remedy.spelled(speller), 300)}"
                for n in report.notes
                if n.remedy
            ],
            _REMEDIES,
        ),
    ]
    return "\n".join(lines)
