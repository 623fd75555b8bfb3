"""Rules as the model and the user read them."""

import dataclasses
import re
from collections.abc import Iterable, Mapping

from orrery.core.printing import indent, one_line, printable
from orrery.core.settings import Settings
from orrery.formatter.block import Block, Budget, defused, excerpt, render
from orrery.recall_core.by_rule import recall_of_standing
from orrery.recall_core.result import Hit, Recall
from orrery.recall_core.snapshot import Snapshot

_CONTEXT_ROOM = 9_600  # what a client takes in one piece
_LONGEST_PREFACE = 400
_SHORT_RULE = 600
_WRITTEN_RULE = 1_000
_INFERRED_RULE = 600
# A paragraph of the form that Claude Code gives its notes.
_REASON = re.compile(r"^\*\*Why:?\*\*.*(?:\n(?!\*\*|#).+)*\n*", re.MULTILINE)
_DIALOG_CHARACTERS = 600

HOLD = (
    "Orrery held this call once, to show the user's notes on it. It did not run. If it agrees with "
    "them, make it again; otherwise adjust it. Read the file of a note that is cut short (…)."
)
REFUSAL = (
    "Orrery refused this call: the user's rule below forbids it. Do not retry it or reach the same "
    "end another way."
)
BREACH = (
    "Orrery held this call: it breaks the user's rule below, and did not run. Change it so that it "
    "keeps the rule. Only if the user asked for this, or the rule does not apply, make the very "
    "same call again; the user will be told."
)
UNFINISHED = (
    "Orrery: by the user's rule below, this turn is not finished. Do what it asks, or say why it "
    "does not apply. Then give your whole answer again, as the user may see only that."
)


def rules_block(found: Recall, settings: Settings, spent: int) -> Block:
    """Render rules. One that is long loses the story of why it holds before it loses anything else.

    `spent` is what the context window has already been given.
    """
    is_guess = any(hit.breakdown.trigger_inferred for hit in found.direct)
    each = _INFERRED_RULE if is_guess else _WRITTEN_RULE
    for hit in found.direct:
        if len(hit.body) > _SHORT_RULE:
            hit.focus = len(_REASON.sub("…\n", hit.body[: hit.focus]))
            hit.body = _REASON.sub("…\n", hit.body)
    return render(found, settings, spent, Budget(_CONTEXT_ROOM - _LONGEST_PREFACE, each, each))


def standing_budget(settings: Settings) -> int:
    """After a compaction these notes share a hook's output with the ordinary block."""
    return min(settings.always_characters, _CONTEXT_ROOM - settings.block_characters)


def standing_block(
    snapshot: Snapshot, shown: Mapping[str, str] | None = None, spent: int = 0
) -> Block:
    """The `always` notes that fit their budget, less those that the window has as they are."""
    room = standing_budget(snapshot.settings)
    budget = Budget(room, room, room)
    block = render(recall_of_standing(snapshot), snapshot.settings, budget=budget)
    if not (shown or spent) or not block.text:
        return block
    shown = shown or {}
    fresh = [hit for hit in block.recall.direct if shown.get(hit.note.path) != hit.note.revision]
    return render(
        dataclasses.replace(block.recall, direct=fresh, leads=[]), snapshot.settings, spent, budget
    )


def for_dialog(hits: Iterable[Hit]) -> str:
    """What the user reads in the client's permission dialog."""
    parts = []
    for hit in hits:
        text = excerpt(hit, _DIALOG_CHARACTERS)
        lines = [f"Your Orrery rule “{one_line(hit.note.name, 80)}” asks you first."]
        if hit.note.description not in text:
            lines.append(one_line(hit.note.description))
        if hit.breach:
            lines.append(f"Broken by: {hit.breach}")
        lines += [indent(text, "> "), printable(hit.note.path)]
        parts.append("\n".join(lines))
    return defused("\n\n".join(parts))
