"""What the user must hear of a sync, kept until a terminal or a session has told them."""

from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.core.printing import one_line
from orrery.ledger import writing
from orrery.ledger.reading import Ledger
from orrery.notes.note import parse_note
from orrery.notes.rule_keys import enforcement_of

_PREFIX = "sync news:"


def _force(path: Path, data: bytes | None) -> str:
    """What an `ask`, `deny` or `always` note does, in words; empty for any other."""
    try:
        rule = parse_note(str(path), data or b"")[0].rule
    except OrreryError:
        return ""
    effects = [enforcement_of(rule), "is sent to every session" if rule and rule.always else ""]
    return one_line(" and ".join(filter(None, effects)), 200)


def about_rule(path: Path, old: bytes | None, new: bytes | None) -> str:
    """A sentence on this change of a note, if it has or had force."""
    before, after = _force(path, old), _force(path, new)
    if old == new or not (before or after):
        return ""
    rule = f"the rule {one_line(path.stem, 80)} ({one_line(str(path.parent), 300)})"
    if old is None:
        return f"Sync brought {rule}. It {after}."
    if new is None:
        return f"Sync removed {rule}. It no longer {before}."
    if not after:
        return f"Sync changed {rule}. It no longer {before}."
    return f"Sync changed {rule}. Now it {after}."


def about_renamed_rule(old: Path, new: Path, data: bytes | None) -> str:
    """A sentence on a note's new name, if it has force."""
    if not _force(new, data):
        return ""
    return f"Sync renamed the rule {one_line(old.stem, 80)} to {one_line(str(new), 300)}."


def leave(ledger: Ledger, notice: str) -> None:
    """Keep a notice until the user has been told."""
    writing.set_fact(ledger, _PREFIX + digest(notice), notice)


def drop(ledger: Ledger, notice: str) -> None:
    writing.drop_fact(ledger, _PREFIX + digest(notice))


def waiting(ledger: Ledger) -> dict[str, str]:
    """Return the notices that are yet to be told, by the key of their fact."""
    return ledger.facts(_PREFIX, str)
