"""Past sessions as the model and the user read them."""

from orrery.core.printing import clip, indent, one_line
from orrery.sessions.records import Excerpt, Kind, Message, PastSession, local_time

HEADING = "earlier sessions (a record of what was said, not an approved note)"
_MOST_FILES = 8
_SHOWN_CHARACTERS, _CENTRE_CHARACTERS = 1_500, 12_000
_ASIDE_SHARE = 0.3  # of the room, for each line but the one that matters most


def searchable(program: str) -> str:
    command = f'{program} sessions search "WORDS"'
    return f"What was said before the compaction can be found with `{command}`."


def quotation(excerpt: Excerpt, room: int) -> str:
    """The excerpt's lines in about `room` characters."""
    texts = [" ".join(text[: 4 * room].split()) for _, text in excerpt.lines]
    main = len(texts) - 1
    if excerpt.message.kind == Kind.USER and not excerpt.is_recap:
        main = 0
    aside = int(room * _ASIDE_SHARE)
    limits = [min(len(text), aside) for text in texts]
    for place in [main, *range(len(texts))] if texts else ():
        limits[place] = min(len(texts[place]), limits[place] + max(room - sum(limits), 0))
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
    return f"orrery sessions show {session} --around {message}"


def entry(excerpt: Excerpt, room: int) -> str:
    title = heading(excerpt.session, excerpt.message.at, excerpt.message.branch)
    if excerpt.is_recap:
        title += ": how it began and ended"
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
