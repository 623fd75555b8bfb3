"""Past sessions as the model and the user read them."""

import shlex

from orrery.core.printing import clip, counted, indent, one_line
from orrery.sessions.records import Excerpt, Kind, Message, PastSession, Period, local_time

HEADING = "earlier sessions (a record of what was said, not an approved note)"
_MOST_FILES = 8
_SHOWN_CHARACTERS, _CENTRE_CHARACTERS = 1_500, 12_000
_ASIDE_SHARE = 0.3  # of the room, for each line but the one that matters most


def searchable(program: str) -> str:
    command = f'{program} sessions search "WORDS"'
    return f"What was said before the compaction can be found with `{command}`."


def unfinished(program: str, session: PastSession, loose_ends: list[str]) -> str:
    """The one line at a session's start."""
    command = f"{program} sessions show {shlex.quote(one_line(session.id, 80))} --handover"
    return (
        f"Unfinished work on this branch, in the session of {heading(session, session.ended, '')} "
        f"({', '.join(loose_ends)}). If the user refers to it, run `{command}`."
    )


def _even_shares(lengths: list[int], room: int) -> list[int]:
    """Give short texts all they need, and the long ones equal parts of the rest."""
    limits = [0] * len(lengths)
    for done, place in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__)):
        limits[place] = min(lengths[place], room // (len(lengths) - done))
        room -= limits[place]
    return limits


def _shares_around(main: int, lengths: list[int], room: int) -> list[int]:
    """Give the text at the place `main` most of the room."""
    limits = [min(length, int(room * _ASIDE_SHARE)) for length in lengths]
    for place in (main, *range(len(lengths))):
        limits[place] = min(lengths[place], limits[place] + max(room - sum(limits), 0))
    return limits


def quotation(excerpt: Excerpt, room: int) -> str:
    """The excerpt's lines in about `room` characters."""
    texts = [" ".join(text[: 4 * room].split()) for _, text in excerpt.lines]
    lengths = list(map(len, texts))
    if excerpt.is_handover:
        limits = _even_shares(lengths, room)
    else:
        limits = _shares_around(0 if excerpt.message.kind == Kind.USER else -1, lengths, room)
    kinds = (kind for kind, _ in excerpt.lines)
    lines = [
        f"{kind}: {clip(text, limit)}"
        for kind, text, limit in zip(kinds, texts, limits, strict=True)
    ]
    if excerpt.files:
        more = len(excerpt.files) - _MOST_FILES
        names = ", ".join(one_line(path, 80) for path in excerpt.files[:_MOST_FILES])
        lines.append(f"files changed: {names}" + (f" and {more} more" if more > 0 else ""))
    return "\n".join(lines)


def heading(session: PastSession, at: float, branch: str) -> str:
    where = f" on {one_line(branch, 60)}" if branch else ""
    return f"{local_time(at)}{where}, “{one_line(session.title, 80)}”"


def _show_command(excerpt: Excerpt) -> str:
    session, message = (one_line(id_, 80) for id_ in (excerpt.session.id, excerpt.message.id))
    part = "--handover" if excerpt.is_handover else f"--around {message}"
    return f"orrery sessions show {session} {part}"


def entry(excerpt: Excerpt, room: int) -> str:
    title = heading(excerpt.session, excerpt.message.at, excerpt.message.branch)
    if excerpt.is_handover:
        title += ": where it stands"
    return (
        f"- {title}\n{indent(quotation(excerpt, room), '  > ')}\n  more: {_show_command(excerpt)}"
    )


def listing(excerpts: list[Excerpt], room: int, projects: list[str]) -> str:
    """`projects` names each excerpt's, or is empty where that goes without saying."""
    lines = []
    for place, (excerpt, project) in enumerate(zip(excerpts, projects, strict=True), 1):
        title = heading(excerpt.session, excerpt.message.at, excerpt.message.branch)
        lines.append(f"{place}. {title}" + ("" if excerpt.confident else " (may be unrelated)"))
        lines.append(indent(quotation(excerpt, room), "   > "))
        if project:
            lines.append(f"   project: {one_line(project, 400)}")
        lines.append(f"   more: {_show_command(excerpt)}" + (" --all-projects" if project else ""))
        if excerpt.session.resume:
            lines.append(f"   resume: {one_line(excerpt.session.resume, 400)}")
    return "\n".join(lines) or "No past session matches."


def not_searched(period: Period | None, automated: int) -> str:
    """Lines to follow a listing that has no sure answer. `period` is one that the query named."""
    lines = ""
    if period:
        lines += (
            f"\nThe date in the query narrowed the search to sessions from "
            f"{local_time(period.since)[:10]}. Leave it out to search them all."
        )
    if automated:
        lines += f"\nLeft out: {counted(automated, 'automated session')}; --automated adds them."
    return lines


def handover(excerpt: Excerpt) -> str:
    """A handover at length, with its plan's own lines and all of its files."""
    session = excerpt.session
    lines = [heading(session, session.ended, session.branch)]
    for label, text in excerpt.lines:
        limit = _CENTRE_CHARACTERS if label in ("goal", "plan", "open tasks") else _SHOWN_CHARACTERS
        lines += [f"\n{label}:", indent(clip(text, limit), "> ")]
    if excerpt.files:
        lines.append(f"\nfiles changed: {one_line(', '.join(excerpt.files), _SHOWN_CHARACTERS)}")
    return "\n".join(lines)


def transcript(session: PastSession, files: list[str], messages: list[Message], centre: str) -> str:
    """The message whose id begins with `centre` is given far more room than the others."""
    lines = [heading(session, session.started, session.branch)]
    if session.resume:
        lines.append(f"resume: {one_line(session.resume, 400)}")
    if files:
        lines.append(f"files changed: {one_line(', '.join(files), _SHOWN_CHARACTERS)}")
    for message in messages:
        is_centre = bool(centre) and message.id.startswith(centre)
        text = clip(message.text, _CENTRE_CHARACTERS if is_centre else _SHOWN_CHARACTERS)
        lines.append(f"\n{message.kind}, {local_time(message.at)} ({one_line(message.id, 80)})")
        lines.append(indent(text, "> "))
    return "\n".join(lines)
