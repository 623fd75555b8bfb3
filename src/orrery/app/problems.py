"""What is wrong with a home or a project, as `status`, `doctor` and the hooks say it."""

import shlex
from pathlib import Path

from orrery.app.context import Context
from orrery.app.enforcement import awaiting_a_yes, enforcement
from orrery.bootstrap import progress
from orrery.core.database import set_aside_files
from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.core.settings import NO_MODEL
from orrery.notes.shelves import list_shelf
from orrery.review.queue import Queue
from orrery.sync import projects
from orrery.sync.identity import stranded_shelves
from orrery.text.encoder import Encoder
from orrery.text.secrets import redact


def refused_folder_warning(folder: Path) -> Message:
    return Message(
        f"This repository's settings name {one_line(str(folder), 300)} as its memory folder, which "
        "lies outside it, so Orrery does not read there. If you want that, run `",
        Command(Verb.TRUST),
        "`.",
    )


def damage_warning(path: Path) -> str:
    return (
        f"A damaged database was set aside as {path}; its history starts afresh. "
        "Your notes are untouched. "
        "Delete that file to clear this message."
    )


def collision_warning(scope: Scope, roots: tuple[str, ...]) -> Message:
    return Message(
        f"{scope.host.title} gives this project and {', '.join(roots)} the same memory folder. "
        "Orrery leaves the other's notes out; `",
        Command(Verb.SEPARATE),
        "` gives this one a folder of its own.",
    )


def stranded_warnings(scope: Scope, own: projects.KnownProject) -> list[str]:
    warnings = [
        f"This project seems to have been {other.root}, and left notes behind. "
        f"`orrery import {shlex.quote(other.shelf)}` brings them here; then delete that folder."
        for other in stranded_shelves(scope, own)
    ]
    former = scope.former_memory
    if former and list_shelf(former).stamps and not list_shelf(scope.shelves[0].root).stamps:
        warnings.append(
            f"The client keeps this project's memory in {scope.client_memory}, but there are notes "
            f"in its usual folder. `orrery import {shlex.quote(str(former))}` brings them here."
        )
    return warnings


def stopped_rules(context: Context) -> dict[str, str]:
    """Return, by note, a sentence on each rule whose line in an instruction file is no more."""
    snapshot, found = context.quick_snapshot, {}
    for row, quotation in snapshot.corpus.rules.quotations.items():
        if snapshot.has_lost_its_line(row) and row not in snapshot.relations.successors:
            note = snapshot.corpus.notes[row]
            file, words = one_line(quotation.file, 120), one_line(redact(quotation.words), 100)
            cause = f"{file} no longer says “{words}”"
            found[note.path] = f"The rule {one_line(note.name, 80)} has stopped, since {cause}."
    return found


def problems(context: Context) -> list[Message]:
    scope, queue = context.scope, Queue(context.scope.home)
    queue.waiting(scope.key)
    found: list[str | Message] = [*scope.problems, *queue.problems]
    found += map(damage_warning, set_aside_files(scope.home))
    found += [f"{path} is {why}." for path, why in context.snapshot.corpus.problems.items()]
    found += [f"{note.path}: {problem}." for note, problem in context.corpus.rules.problems()]
    for rule in enforcement(context).unreadable:
        found.append(f"{rule.path} no longer reads as a rule, so you are asked. Mend its header.")
    for sentence in stopped_rules(context).values():
        found.append(Message(f"{sentence} ", Command(Verb.FORGET, "NOTE"), " removes it."))
    for note, retired in awaiting_a_yes(context):
        effect = f"does not retire {retired[0].name}" if retired else "only reminds"
        doubt = f"{note.name} may not be your own word, so it {effect} until you keep it in "
        found.append(Message(doubt, Command(Verb.REVIEW), "."))
    if roots := context.storage.neighbours.of(scope).roots:
        found.append(collision_warning(scope, roots))
    found += context.ledger.fact("sync trouble", list[str], [])
    found += stranded_warnings(scope, projects.remember(scope))
    if scope.refused_folder:
        found.append(refused_folder_warning(scope.refused_folder))
    if scope.team_root.parent.is_dir() and not scope.trusted:
        ignored = f"{scope.team_root.parent} is ignored until you run `"
        found.append(Message(ignored, Command(Verb.TRUST), "`."))
    if scope.home_writable and not context.ledger.db.on_disk:
        found.append(f"Nothing can be saved in {scope.home}. Free some disk.")
    return [Message(problem) for problem in found]


def model_state(scope: Scope, encoder: Encoder | None) -> str:
    if encoder:
        return encoder.profile.name
    if scope.settings.model == NO_MODEL:
        return "none, by your setting; recall is by keyword only"
    if progress.is_under_way(scope.cache):
        return "being set up; recall is by keyword only until then"
    known = progress.read(scope.cache, scope.settings.model)
    cause = known.message if known and known.failed else "Run `orrery setup`."
    return f"not ready; recall is by keyword only. {cause}"
