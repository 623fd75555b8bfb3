"""Tell the user what was staged. A short item is shown whole, so that one word can save it."""

from orrery.app.context import Context
from orrery.app.events import Event, SessionEnded
from orrery.app.replies import Reply, afterwards, tell
from orrery.core.host import Actor
from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import counted, indent, one_line
from orrery.notes.rule_keys import enforcement_of, read_rule_keys
from orrery.review import evidence
from orrery.review.items import Item, ItemKind
from orrery.review.superseding import named_rows, replacement_of

_WHOLE_CHARACTERS, _WHOLE_LINES = 700, 14


def _whole_text(context: Context, item: Item) -> str:
    from orrery.review.listing import content  # its checks would slow a start

    lines = [content(context.revisions, item)]
    if item.kind == ItemKind.NOTE and item.description != one_line(item.body, 150):
        lines.insert(0, item.description)
    if item.sayings:
        lines.insert(0, evidence.summary(item.sayings, context.now))
    return "\n".join(lines)


def _contradictions(context: Context, item: Item) -> Message:
    """Return a line for each note that the item may contradict, which approval leaves in force."""
    from orrery.review.findings import FindingKind, findings  # its checks would slow a start

    lines = Message()
    for finding in findings(context.snapshot, item):
        if finding.kind == FindingKind.CONTRADICTION:
            lines = Message(lines, "  ! ", finding.message, "\n")
    return lines


def _mark_announced(context: Context, items: dict[str, str]) -> None:
    from orrery.app.operations.reviewing import mark_announced  # a prompt never needs it

    mark_announced(context, items)


def notice_of(context: Context, event: Event, items: list[Item]) -> Reply:
    review = Command(Verb.REVIEW)
    if items and items[0].kind == ItemKind.TIDY:
        notes = counted(sum(len(step.changed) for item in items for step in item.steps), "note")
        found = f"Orrery proposes to retire or rewrite {notes}. "
        return tell(found, review, " lets you choose.") + afterwards(_mark_announced, context, {})
    if len(items) > 1 and items[0].sayings:
        first = f"{evidence.summary(items[0].sayings, context.now)}: {items[0].description}"
        found = f"Orrery found {len(items)} lessons. {one_line(first, 200)}\n"
        return tell(found, review, " lets you choose which to keep.")
    if len(items) != 1:
        what = counted(len(items), "note")
        return tell(f"Orrery staged {what}. See ", review) if items else Reply()
    [item] = items
    what = one_line(item.name, 60)
    if item.kind == ItemKind.UPDATE:
        what = f"an update to {what}"
    head = f"Orrery staged {what} as {item.id}"
    if item.shelf != "project":
        head += f", for the {item.shelf} shelf"
    replaced = named_rows(context.corpus, item.keys.get("supersedes", []))
    for row in replaced:
        head += f", replacing {replacement_of(context.corpus, row, 100)}"
    head += "."
    if enforcement := enforcement_of(read_rule_keys(item.keys)):
        head += f" Once kept, it {one_line(enforcement, 300)}."
    text = _whole_text(context, item)
    # Nobody may see what a hook says inside a subagent, or as the session ends.
    is_seen = not event.source.agent and not isinstance(event, SessionEnded)
    if len(text) > _WHOLE_CHARACTERS or text.count("\n") > _WHOLE_LINES or not is_seen:
        return tell(f"{head} See ", review) + afterwards(_mark_announced, context, {})
    approve = Command(Verb.APPROVE, "" if context.caller.actor == Actor.USER else item.id)
    effect = (
        " replaces the old note; add --keep-both if that still holds." if replaced else " saves it."
    )
    warnings = _contradictions(context, item)
    shown = tell(f"{head}\n{indent(text, '  │ ')}\n", warnings, approve, effect)
    return shown + afterwards(_mark_announced, context, {item.id: item.digest})
