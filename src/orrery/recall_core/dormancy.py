"""Notes that have lain unused."""

import dataclasses

from orrery.recall_core.dynamics import DAY, IDLE_DAYS, lowest_tenth
from orrery.recall_core.result import Hit
from orrery.recall_core.snapshot import Snapshot


def idle_days(snapshot: Snapshot, row: int) -> float:
    """Since the note's last use or, if it was never used, its first indexing."""
    return (
        snapshot.now - (snapshot.usage_of(row).used_at or snapshot.corpus.file_at(row).first_seen)
    ) / DAY


def dormant(snapshot: Snapshot, hits: list[Hit]) -> list[Hit]:
    """Copies of the dormant ones among `hits`, with their age and mass percentile."""
    idle = [hit for hit in hits if idle_days(snapshot, hit.row) >= IDLE_DAYS]
    if not idle:
        return []
    masses = [usage.mass_at(snapshot.now) for usage in list(snapshot.learning.usage.values())]
    count = max(len(snapshot.corpus), 1)
    ceiling, found = lowest_tenth(masses, count), []
    for hit in idle:
        if (mass := hit.breakdown.mass) <= ceiling:
            lighter = sum(other < mass for other in masses)
            if mass > 1:
                lighter += count - len(masses)  # those never used
            breakdown = dataclasses.replace(
                hit.breakdown,
                dormant_days=int(idle_days(snapshot, hit.row)),
                mass_percentile=100 * lighter // count,
            )
            found.append(dataclasses.replace(hit, breakdown=breakdown))
    return found
