"""`orrery review` in a terminal: one item at a time."""

import dataclasses

import click
import typer

from orrery.app.context import Context
from orrery.app.operations import reviewing
from orrery.core.errors import OrreryError
from orrery.core.printing import one_line
from orrery.frontends import texts
from orrery.frontends.cli.output import show, spell, warn
from orrery.notes.rule_keys import Enforce
from orrery.review.approval import Choices, Outcome, Verdict
from orrery.review.findings import FindingKind, rival_of
from orrery.review.items import ItemKind
from orrery.review.listing import ListedItem

# Each has a first letter that no other choice has.
_FORCES = {Enforce.REMIND: "just remind", Enforce.ASK: "make it ask", Enforce.DENY: "deny the call"}


def _ask(choices: list[str]) -> str:
    """The first word of the choice, for which its first letter may stand."""
    menu = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
    words = [choice.split()[0] for choice in choices]
    meanings = {word[0]: word for word in words} | {word: word for word in words}
    kind = click.Choice(meanings, case_sensitive=False)
    return meanings[click.prompt(menu, "skip", type=kind, show_default=False, show_choices=False)]


def _edit(context: Context, item_id: str) -> None:
    try:
        text = click.edit(
            reviewing.editable_text(context, item_id), extension=".md", require_save=False
        )
        reviewing.reword(context, reviewing.RewordRequest(id=item_id, text=text or ""))
    except click.ClickException as error:
        warn(f"{error.message}. Set EDITOR to one that works.")
    except OrreryError as error:
        warn(error.message)


def _report(outcomes: list[Outcome]) -> bool:
    show(texts.outcomes_text(outcomes))
    return outcomes[0].outcome != Verdict.REFUSED


def _choose(context: Context, item: ListedItem) -> tuple[str, Choices]:
    show("\n" + texts.item_text(item, spell, whole=True))
    reviewing.mark_shown(context, [item])
    rival = rival_of([found for found in item.findings if found.kind != FindingKind.REPLACES])
    offers = ["approve"]
    choices = {"both": Choices(keep_both=True)}
    for force, offer in _FORCES.items():
        if item.force and force != item.force:
            offers.append(offer)
            choices[offer.split()[0]] = Choices(enforce=force)
    if any(found.kind == FindingKind.REPLACES for found in item.findings):
        offers.append("both stay")
    if rival:
        name = one_line(rival.note, 50)
        offers += [f"update {name}", f"overrule {name} (supersede)"]
        choices |= {"update": Choices(update=rival.note), "overrule": Choices(supersede=rival.note)}
    if item.kind in (ItemKind.NOTE, ItemKind.UPDATE):
        offers.append("edit")
    if len(item.steps) > 1:
        offers.append("leave some out")
    choice = _ask([*offers, "reject", "skip", "quit"])
    if choice == "leave":
        return choice, Choices(without=click.prompt("Their numbers"))
    return choice, choices.get(choice, Choices())


def _as_it_is_now(context: Context, listed: ListedItem) -> ListedItem:
    """Check an item anew. Its rules are replayed again only if it has changed."""
    [item] = reviewing.review(
        context, reviewing.ReviewRequest(ids=[listed.id], with_replay=False)
    ).items
    if item.digest == listed.digest:
        return dataclasses.replace(item, replay=listed.replay)
    return reviewing.review(context, reviewing.ReviewRequest(ids=[listed.id])).items[0]


def _decide(context: Context, item: ListedItem) -> bool:
    """False when the user quits."""
    item_id = item.id
    while True:
        context = dataclasses.replace(context)  # an earlier decision may have changed the shelf
        try:
            item = _as_it_is_now(context, item)
        except OrreryError as error:  # another session has decided on it
            warn(error.message)
            return True
        choice, choices = _choose(context, item)
        if choice in ("skip", "quit"):
            return choice == "skip"
        if choice == "edit":
            _edit(context, item_id)
        elif choice == "reject":
            _report(reviewing.reject(context, reviewing.RejectRequest(ids=[item_id])))
            return True
        elif _report(
            reviewing.approve(context, reviewing.ApproveRequest(ids=[item_id], choices=choices))
        ):
            return True


def _keep_or_forget(context: Context, note: reviewing.WrittenNote) -> bool:
    show(f"\nWritten by the model itself:\n{texts.written_text(note)}")
    choice = _ask(["keep", "forget", "skip", "quit"])
    if choice == "keep":
        _report(reviewing.approve(context, reviewing.ApproveRequest(ids=[note.id])))
    elif choice == "forget":
        _report(reviewing.reject(context, reviewing.RejectRequest(ids=[note.id])))
    return choice != "quit"


def step_through(context: Context, page: reviewing.QueuePage) -> None:
    try:
        for item in page.items:
            if not _decide(context, item):
                return
        for note in page.written:
            if not _keep_or_forget(context, note):
                return
    except click.Abort:
        raise typer.Abort from None
