"""Review as questions, each of which one key answers."""

import shlex

from orrery.app.operations.reviewing import QueuePage, WrittenNote
from orrery.app.replies import Option, Question
from orrery.core.messages import Command, Verb
from orrery.core.printing import clip, one_line
from orrery.hosts.claude.spelling import in_session
from orrery.review.findings import Finding, FindingKind, rival_of
from orrery.review.items import ItemKind
from orrery.review.listing import ListedItem

_SHOWN_CHARACTERS = 1_200
_LATER = Option("Decide later")


def _approving(label: str, *arguments: str) -> Option:
    return Option(label, in_session(Command(Verb.APPROVE, shlex.join(arguments))))


def _ways_to_save(item: ListedItem) -> list[Option]:
    """Return at most two. Enter chooses the first, which replaces only what `supersedes` names."""
    rival = rival_of(item.findings)
    if rival is None or item.kind != ItemKind.NOTE:
        return [_approving("Save", item.id)]
    name = one_line(rival.note, 50)
    if rival.kind == FindingKind.REPLACES:
        return [
            _approving(f"Replace {name}", item.id),
            _approving("Keep both", item.id, "--keep-both"),
        ]
    if any(finding.kind == FindingKind.NAME for finding in item.findings):
        return [
            _approving("Keep both", item.id, "--name", f"{item.name}-{item.id}"),
            _approving(f"Replace the text of {name}", item.id, "--update", rival.note),
        ]
    return [
        _approving("Save", item.id),
        _approving(f"Replace {name}", item.id, "--supersede", rival.note),
    ]


def _warning(finding: Finding) -> str:
    """Without the commands that it goes on to name: the options stand for those."""
    return "! " + one_line(finding.summary or finding.message.spelled(in_session), 300)


def _about_item(item: ListedItem, place: str) -> Question:
    what = {ItemKind.NOTE: "New note ", ItemKind.UPDATE: "Update to "}.get(item.kind, "")
    lines = [f"{what}{one_line(item.name, 80)} ({item.shelf} shelf{place})", ""]
    if item.kind == ItemKind.NOTE and item.description != one_line(item.body, 150):
        lines.append(item.description)
    lines.append(clip(item.content, _SHOWN_CHARACTERS))
    if len(item.content) > _SHOWN_CHARACTERS:
        lines.append(f"(cut short; {in_session(Command(Verb.REVIEW, item.id))} shows it whole)")
    lines += ["", f"source: {one_line(item.source, 200)}", *map(_warning, item.findings), ""]
    options = (
        *_ways_to_save(item),
        Option("Discard", in_session(Command(Verb.REJECT, item.id))),
        _LATER,
    )
    if item.kind != ItemKind.NOTE:
        return Question("\n".join([*lines, "Save it?"]), options)
    edit = in_session(Command(Verb.REVIEW, f"reword {item.id}"))
    return Question("\n".join([*lines, "Save it, or type a better wording?"]), options, edit)


def _about_written(note: WrittenNote) -> Question:
    lines = [f"The model wrote the note {one_line(note.name, 80)}, which is already recalled:"]
    lines.append(one_line(note.description, 300))
    if note.rule:
        lines.append(f"Once kept, it {one_line(note.rule, 500)}.")
    forget = Option("Forget it", in_session(Command(Verb.REJECT, note.id)))
    return Question(
        "\n".join([*lines, "", "Keep it?"]), (_approving("Keep", note.id), forget, _LATER)
    )


def review_questions(page: QueuePage) -> tuple[Question, ...]:
    count = len(page.items)
    places = [f", {place + 1} of {count}" if count > 1 else "" for place in range(count)]
    return (*map(_about_item, page.items, places), *map(_about_written, page.written))
