"""Review as questions: one for each item, checkboxes for lessons, and a list for a tidying."""

import itertools
import shlex
from collections.abc import Iterator

from orrery.app.operations.reviewing import QueuePage, WrittenNote
from orrery.app.replies import Option, Question
from orrery.core.messages import Command, Verb
from orrery.core.printing import clip, counted, indent, one_line
from orrery.frontends.texts import trial_lines
from orrery.hosts.claude.spelling import in_session
from orrery.notes.rule_keys import Enforce, enforcement_of, read_rule_keys
from orrery.review.findings import Finding, FindingKind, rival_of
from orrery.review.items import ItemKind, StepKind
from orrery.review.listing import ListedItem

_SHOWN_CHARACTERS = 1_200
_LESSON_CHARACTERS = 700
_DIALOG_CHARACTERS = 1_900  # the client takes 2,000
_LESSONS_A_DIALOG = 3  # a dialog takes four options, and one is for all of them
_MOMENTS = {
    "commands": "before {}",
    "paths": "before edits of {}",
    "tools": "before the tool {}",
    "finish": "before the agent finishes",
    "always": "in every session",
}
_FORCES = {Enforce.REMIND: "remind the agent", Enforce.ASK: "ask me", Enforce.DENY: "refuse"}
_LATER = Option("Decide later")


def _approving(label: str, *arguments: str) -> Option:
    return Option(label, in_session(Command(Verb.APPROVE, shlex.join(arguments))))


def _ways_to_save(item: ListedItem) -> list[Option]:
    """Return at most two. Enter chooses the first, which replaces only what `supersedes` names."""
    rival = rival_of(item.findings)
    if rival is None and item.also_in:
        return [
            _approving("Save for all projects", item.id),
            _approving("Save for this project only", item.id, "--shelf", "project"),
        ]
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


def _with_force(way: Option, force: Enforce, label: str) -> Option:
    return Option(label, f"{way.command} --enforce {force}")


def _options(item: ListedItem) -> tuple[Option, ...]:
    """Return at most four. Enter saves a rule with the force that it was staged with."""
    ways = _ways_to_save(item)
    discard = Option("Discard", in_session(Command(Verb.REJECT, item.id)))
    if not item.force:
        return (*ways, discard, _LATER)
    others = [force for force in _FORCES if force != item.force]
    if len(ways) > 1:
        label = " or ".join(_FORCES[force] for force in others).capitalize()
        command = in_session(Command(Verb.REVIEW, f"--force {item.id}"))
        return (*ways, Option(f"{label} instead…", command), discard)
    changed = (_with_force(ways[0], force, f"Save: {_FORCES[force]}") for force in others)
    return (Option(f"Save: {_FORCES[item.force]}", ways[0].command), *changed, discard)


def about_force(item: ListedItem) -> Question:
    """Return the second question about a rule that there are two ways to save."""
    options = tuple(
        _with_force(way, force, f"{way.label}: {word}")
        for way in _ways_to_save(item)
        for force, word in _FORCES.items()
        if force != item.force
    )
    return Question("\n".join([*trial_lines(item.replay), "", "What shall it do?"]), options[:4])


def _warning(finding: Finding) -> str:
    """Without the commands that it goes on to name: the options stand for those."""
    return "! " + one_line(finding.summary or finding.message.spelled(in_session), 300)


def _about_item(item: ListedItem, place: str) -> Question:
    what = {ItemKind.NOTE: "New note ", ItemKind.UPDATE: "Update to "}.get(item.kind, "")
    lines = [f"{what}{one_line(item.name, 80)} ({item.shelf} shelf{place})", ""]
    if item.evidence:
        lines.insert(0, item.evidence)
    if item.kind == ItemKind.NOTE and item.description != one_line(item.body, 150):
        lines.append(item.description)
    lines.append(clip(item.content, _SHOWN_CHARACTERS))
    if len(item.content) > _SHOWN_CHARACTERS:
        lines.append(f"(cut short; {in_session(Command(Verb.REVIEW, item.id))} shows it whole)")
    lines += ["", f"source: {one_line(item.source, 200)}", *map(_warning, item.findings), ""]
    if item.replay:
        lines += [*trial_lines(item.replay), ""]
    options = _options(item)
    if item.kind != ItemKind.NOTE:
        return Question("\n".join([*lines, "Save it?"]), options)
    edit = in_session(Command(Verb.REVIEW, f"reword {item.id}"))
    return Question("\n".join([*lines, "Save it, or type a better wording?"]), options, edit)


def _about_tidying(item: ListedItem, place: str) -> Question:
    """Ask about all its steps at once. The user's own words are the numbers to leave out."""
    count = len(item.steps)
    if all(step.kind == StepKind.RETIRE for step in item.steps):
        head, yes = "These notes seem to be about finished work", f"Retire all {count}"
    else:
        head, yes = "These notes can be put right", f"Do all {count}"
    ask = "Go ahead, or type the numbers to leave out? It can be undone."
    text = "\n".join([f"{head} ({item.shelf} shelf, {place}):", "", item.content, "", ask])
    keep = Option("Keep them as they are", in_session(Command(Verb.REJECT, item.id)))
    options = (_approving(yes if count > 1 else "Go ahead", item.id), keep, _LATER)
    return Question(text, options, in_session(Command(Verb.APPROVE, f"{item.id} --except")))


def _about_written(note: WrittenNote) -> Question:
    lines = [f"The model wrote the note {one_line(note.name, 80)}, which is already recalled:"]
    lines.append(one_line(note.description, 300))
    if note.rule:
        lines.append(f"Once kept, it {one_line(note.rule, 500)}.")
    lines += [*trial_lines(note.replay), *map(_warning, note.findings)]
    forget = Option("Forget it", in_session(Command(Verb.REJECT, note.id)))
    return Question(
        "\n".join([*lines, "", "Keep it?"]), (_approving("Keep", note.id), forget, _LATER)
    )


def _fits_a_checkbox(item: ListedItem) -> bool:
    """Tell whether an item is a short new lesson that needs no decision but yes or no."""
    is_plain = item.kind == ItemKind.NOTE and item.shelf == "project" and not item.findings
    is_short = len(item.description) + len(item.body) <= _LESSON_CHARACTERS
    has_force = bool(item.force or enforcement_of(read_rule_keys(item.keys)))
    return bool(item.evidence) and is_plain and is_short and not has_force


def _lesson_text(place: int, item: ListedItem) -> str:
    lines = [*dict.fromkeys([item.description, item.body]), f"“{item.quote}”"]
    keys = [
        _MOMENTS.get(key, f"with {key}: {{}}").format(
            value if isinstance(value, str) else ", ".join(value)
        )
        for key, value in item.keys.items()
        if key != "cues"
    ]
    lines.append(f"Comes {'; '.join(keys) or 'with prompts on its subject'}")
    lines += trial_lines([trial for trial in item.replay if trial.rule.conditions])
    return f"{place}. {item.evidence}\n" + indent("\n".join(lines), "   ")


def _about_lessons(lessons: list[ListedItem], place: str) -> Question:
    texts = itertools.starmap(_lesson_text, enumerate(lessons, 1))
    # The client answers with the labels, joined by commas.
    options = [Option(one_line(item.name, 60).replace(",", " "), item.id) for item in lessons]
    options.append(Option("All of these", " ".join(item.id for item in lessons)))
    text = "\n\n".join([*texts, f"Which shall Orrery keep? ({place})"])
    return Question(text, tuple(options), for_ticked=in_session(Command(Verb.APPROVE)))


def _groups(items: list[ListedItem]) -> Iterator[list[ListedItem]]:
    """Yield the items of each dialog, in the order of each dialog's first."""
    lessons = [item for item in items if _fits_a_checkbox(item)]
    led_by: dict[str, list[ListedItem]] = {}
    group: list[ListedItem] = []
    for lesson in lessons:
        size = sum(len(_lesson_text(1, one)) for one in (*group, lesson))
        if not group or len(group) == _LESSONS_A_DIALOG or size > _DIALOG_CHARACTERS:
            group = led_by[lesson.id] = []
        group.append(lesson)
    for item in items:
        if item.id in led_by:
            yield led_by[item.id]
        elif item not in lessons:
            yield [item]


def review_questions(page: QueuePage) -> tuple[Question, ...]:
    """Return the questions that go through a page of the queue."""
    questions, done = [], 0
    count = len(page.items) + page.more
    for group in _groups(page.items):
        if len(group) > 1:
            questions.append(_about_lessons(group, f"{done + 1} to {done + len(group)} of {count}"))
        elif group[0].kind == ItemKind.TIDY:
            questions.append(_about_tidying(group[0], f"{done + 1} of {len(page.items)}"))
        else:
            questions.append(_about_item(group[0], f", {done + 1} of {count}" if count > 1 else ""))
        done += len(group)
    if any(item.kind == ItemKind.TIDY for item in page.items):
        return tuple(questions)  # many of the notes that the model wrote are about to go
    return (*questions, *map(_about_written, page.written))


def about_unticked(ids: list[str]) -> Question:
    text = f"Discard the {counted(len(ids), 'lesson')} that you did not tick, for good?"
    discard = Option("Discard", in_session(Command(Verb.REJECT, " ".join(ids))))
    return Question(text, (_LATER, discard))


def about_learning(offer: str) -> Question:
    agree = Option("Yes, in this project", in_session(Command(Verb.STAGE, "past auto")))
    return Question(f"{offer}\n\nShall it?", (Option("No, only when I ask"), agree))
