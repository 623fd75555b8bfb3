"""What a model did to memory, kept until a hook has told the user."""

import time

from orrery.ledger import writing
from orrery.ledger.reading import Ledger


def leave(ledger: Ledger, project: str, session: str, deed: str) -> None:
    key = f"notice:{project}:{time.time_ns()}"
    writing.set_fact(ledger, key, [session, deed])


def waiting(ledger: Ledger, project: str, session: str, *, attended: bool) -> dict[str, str]:
    """By key, oldest first. An unattended session gets only its own, since nobody may be there."""
    found = ledger.facts(f"notice:{project}:", list[str])
    return {key: deed for key, (own, deed) in found.items() if attended or own == session}


def switch_key(project: str, name: str = "") -> str:
    """The fact that holds news of a project's switch; without `name`, the start of all such."""
    return f"switched:{project}:{name}"
