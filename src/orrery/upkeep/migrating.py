"""Bring what earlier versions stored into today's form. Each step is done once."""

from collections.abc import Iterable

from orrery.core.files import digest
from orrery.ledger import writing
from orrery.ledger.reading import Ledger
from orrery.notes.note import Note
from orrery.rules.authority import Authority

_APPROVAL = "rule approved:"


def _approval_key_of_format_2(note: Note) -> str:
    """It was the digest of a `repr`, which is spelt out here as it then was."""
    assert note.rule
    rule, triggers = note.rule, note.triggers
    keys = (
        f"RuleKeys(triggers=Triggers(commands={triggers.commands!r}, paths={triggers.paths!r}), "
        f"enforce={rule.enforce!r}, always={rule.always!r}, problems={rule.problems!r})"
    )
    return _APPROVAL + digest(f"({note.name!r}, {keys}, {note.targets('supersedes')!r})")


def carry_approvals(ledger: Ledger, authority: Authority, rules: Iterable[Note]) -> None:
    """Move the user's yes to any of these rules from the ledger to the folder of approvals."""
    waiting = {key for key, state in ledger.facts(_APPROVAL, str).items() if state == "yes"}
    for note in rules if waiting else ():
        key = _approval_key_of_format_2(authority.as_written(note))
        if key in waiting:
            authority.approve(note)
            writing.set_fact(ledger, key, "carried")  # a resident of 0.2 may still look for it
