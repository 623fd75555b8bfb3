"""One law for every note: nothing here knows a note's source, type or shelf."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

DAY = 86_400
IDLE_DAYS = 7
_GAIN = 0.05
_CEILING = 50
_MASS_HALF_LIFE_DAYS = 30
_NUDGE = 0.5  # the most that mass adds to a note's rank, in the gate's log-odds
_PULL = 0.6
_PULL_BOUND = 0.8
_PULL_HALF_LIFE_DAYS = 90
_PULL_MEMORY = 8  # older prompts have leaked away to under a thousandth


@dataclass(frozen=True)
class UseEvent:
    """A use, reduced to what the field may know of it."""

    note: str
    turn: str
    at: float
    prompt: str


def _remaining(idle_seconds: float, half_life_days: float) -> float:
    """Return the share that outlasts an idle time. A clock set back counts as no time passed."""
    return float(0.5 ** (max(idle_seconds / DAY - IDLE_DAYS, 0) / half_life_days))


@dataclass(frozen=True)
class NoteUsage:
    """A note as of its last use."""

    mass: float = 1.0
    used_at: float = 0.0
    uses: int = 0
    pulls: tuple[tuple[str, float], ...] = ()  # prompts, with weights that sum to under 1

    def mass_at(self, now: float) -> float:
        return 1 + (self.mass - 1) * _remaining(now - self.used_at, _MASS_HALF_LIFE_DAYS)

    def pull_at(self, now: float) -> float:
        """The share of its displacement that the note still has."""
        return _remaining(now - self.used_at, _PULL_HALF_LIFE_DAYS)

    def after(self, event: UseEvent) -> "NoteUsage":
        mass = self.mass_at(event.at)
        kept = self.pull_at(event.at) * (1 - _PULL if event.prompt else 1)
        pulls = [(prompt, weight * kept) for prompt, weight in self.pulls]
        if event.prompt:
            pulls.append((event.prompt, _PULL * _PULL_BOUND))
        return NoteUsage(
            mass + _GAIN * (1 - mass / _CEILING),
            max(event.at, self.used_at),
            self.uses + 1,
            tuple(pulls[-_PULL_MEMORY:]),
        )


UNUSED = NoteUsage()


def co_use(events: Iterable[UseEvent]) -> Counter[tuple[str, str]]:
    """For each pair of notes, the turns in which both were used."""
    turns: dict[str, set[str]] = {}
    for event in events:
        turns.setdefault(event.turn, set()).add(event.note)
    return Counter(pair for n in turns.values() for pair in itertools.combinations(sorted(n), 2))


def nudge(mass: float) -> float:
    """Return what a note's mass adds to its rank, in log-odds."""
    return _NUDGE * (1 - 1 / mass)


def lowest_tenth(masses: Sequence[float], note_count: int) -> float:
    """The mass up to which a note is in the lowest tenth; notes not in `masses` weigh 1."""
    place = max(note_count - 1, 0) // 10 - (note_count - len(masses))
    return 1.0 if place < 0 or not masses else sorted(masses)[place]
