"""The rules that a staged item proposes, and what a replay of past sessions shows of each."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from orrery.core.printing import counted
from orrery.notes.document import keys_and_body
from orrery.notes.note import Note
from orrery.notes.revisions import Revisions, text_of
from orrery.notes.rule_keys import Enforce, RuleKeys, Triggers, read_rule_keys
from orrery.review.items import Item, Keys
from orrery.review.staging import RULE_KEYS

_FEW_CALLS = 5  # so few say nothing, however short the history
_BREACHES_A_SESSION = 0.5
_MATCHES_A_SESSION = 5


@dataclass
class Trial:
    """What a proposed rule would have done in the latest sessions."""

    name: str
    rule: RuleKeys
    sessions: int = 0  # that were replayed
    times: int = 0  # that it would have spoken as a reminder
    calls: int = 0  # that it met or, with a condition, that broke it; `ask` and `deny` stop each
    in_sessions: int = 0
    examples: list[str] = field(default_factory=list)

    @property
    def can_stop_a_call(self) -> bool:
        """Whether `ask` and `deny` would differ from `remind`."""
        triggers = self.rule.triggers
        return bool(triggers.commands or triggers.paths or triggers.tools)

    @property
    def is_too_often(self) -> bool:
        most = _BREACHES_A_SESSION if self.rule.conditions else _MATCHES_A_SESSION
        return self.calls > max(_FEW_CALLS, most * self.sessions)

    @property
    def summary(self) -> str:
        """Complete "The rule …"."""
        if self.rule.triggers == Triggers(finish=True) and not self.rule.conditions:
            return "comes with the first edit in a context window, and holds nothing"
        if not self.sessions:
            return "is untried: there is no past session to replay"
        latest = f"in your last {counted(self.sessions, 'session')}"
        if self.rule.enforce != Enforce.REMIND and self.can_stop_a_call:
            verb = "refused" if self.rule.enforce == Enforce.DENY else "asked you"
            return f"would have {verb} {counted(self.calls, 'time')} {latest}"
        text = f"would have spoken {counted(self.times, 'time')} {latest}"
        if self.calls > self.times:
            text += f"; to ask or refuse would have stopped {counted(self.calls, 'call')}"
        return text


def keys_at(revisions: Revisions, revision: str) -> dict[str, object]:
    """Return the keys of the note that is being changed; none for a new note."""
    return keys_and_body(text_of(revisions.read(revision)))[0] if revision else {}


def _changes(item: Item) -> Iterator[tuple[str, str, Keys]]:
    """Yield for each note that an item writes its name, its present revision and its new keys."""
    yield from ((cues.name, cues.revision, cues.keys) for cues in item.batch)
    yield from ((note.name, note.base, note.keys) for note in (item, *item.notes))


def proposed_rules(revisions: Revisions, item: Item) -> list[Note]:
    """Return the rules as they would be once the item is approved, each with a path of its own."""
    found: list[Note] = []
    for name, revision, keys in _changes(item):
        if keys.keys() & RULE_KEYS and (
            rule := read_rule_keys(keys_at(revisions, revision) | keys)
        ):
            found.append(Note(f"{item.id}/{len(found)}", item.id, name, rule=rule))
    return found
