"""`orrery review` in a terminal: one item at a time."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import typer

from orrery.cli.common import session_id, warn
from orrery.decoding import read_text
from orrery.errors import OrreryError
from orrery.notes import editing
from orrery.notes.note import SIZE_LIMIT
from orrery.recall_core.memory import Memory
from orrery.review import desk, staging, views
from orrery.review.approval import Choices, Outcome
from orrery.review.consent import require_user_at_terminal
from orrery.review.findings import findings
from orrery.review.items import Item


def _ask(choices: list[str]) -> str:
    menu = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
    while True:
        typed = str(typer.prompt(menu, default="skip", show_default=False)).strip().lower()
        if chosen := next((choice for choice in choices if choice.startswith(typed)), None):
            return chosen


def _edited(memory: Memory, item: Item) -> Item:
    editor = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{item.id}.md"
        path.write_text(editing.compose(item.frontmatter, item.body), "utf-8")
        try:
            subprocess.run([*editor, str(path)], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise OrreryError(
                f"The editor failed ({error}). Set EDITOR to one that works."
            ) from None
        return staging.revise(memory, item.id, staging.read_draft(read_text(path, SIZE_LIMIT)))


def _report(outcomes: list[Outcome]) -> bool:
    print(views.outcomes_text(outcomes))
    return outcomes[0].outcome != "refused"


def _decide(memory: Memory, item: Item) -> bool:
    """False when the user quits."""
    while True:
        memory = memory.stores.memory(memory.scope)
        found = findings(memory, item, "orrery approve")
        print("\n" + views.item_text(memory, item, found, whole=True))
        viewer = f"stepping {memory.scope.key}"
        desk.remember_shown(memory, desk.Listing([(item, found)]), viewer)
        rival = next((finding.note for finding in found if finding.note), "")
        offers = ["update that note", "overrule it (supersede)"] if rival else []
        choice = _ask(
            ["approve", *offers, *["edit"] * (item.kind != "cues"), "reject", "skip", "quit"]
        )
        if choice in ("skip", "quit"):
            return choice == "skip"
        if choice == "edit":
            try:
                item = _edited(memory, item)
            except OrreryError as error:
                warn(str(error))
        elif choice == "reject":
            return _report(desk.reject(memory, [item.id], session_id())) or True
        else:
            choices = Choices(
                rival * choice.startswith("update"), rival * choice.startswith("overrule")
            )
            if _report(desk.approve(memory, [item.id], choices, session_id(), viewer)):
                return True


def step_through(memory: Memory, listing: desk.Listing) -> None:
    require_user_at_terminal(memory.scope, "approve", "orrery review", "/memory_review")
    if not all(_decide(memory, item) for item, _ in listing.items):
        return
    for note_id, note in listing.written.items():
        print(f"\nWritten by Claude Code itself:\n{views.written_text(note_id, note)}")
        choice = _ask(["keep", "forget", "skip", "quit"])
        if choice == "quit":
            return
        if choice == "keep":
            _report(desk.approve(memory, [note_id], Choices(), session_id()))
        elif choice == "forget":
            _report(desk.reject(memory, [note_id], session_id()))
