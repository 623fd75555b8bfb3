"""Notes that have lain unused."""

import dataclasses

from orrery.field.dynamics import DAY, IDLE_DAYS, lowest_tenth
from orrery.recall_core.memory import Memory
from orrery.recall_core.result import Hit


def idle_days(memory: Memory, row: int) -> float:
    """Since the note's last use or, if it was never used, its first indexing."""
    return (
        memory.now - (memory.body_of(row).used_at or memory.corpus.entries[row].first_seen)
    ) / DAY


def dormant(memory: Memory, hits: list[Hit]) -> list[Hit]:
    """Copies of the dormant ones among `hits`, with their age and mass percentile."""
    idle = [hit for hit in hits if idle_days(memory, hit.row) >= IDLE_DAYS]
    if not idle:
        return []
    masses, count = [memory.mass(row) for row in memory.field.bodies], len(memory.corpus)
    ceiling, found = lowest_tenth(masses, count), []
    for hit in idle:
        if (mass := hit.breakdown.mass) <= ceiling:
            lighter = sum(m < mass for m in masses) + (count - len(masses)) * (mass > 1)
            breakdown = dataclasses.replace(
                hit.breakdown,
                dormant_days=int(idle_days(memory, hit.row)),
                mass_percentile=100 * lighter // count,
            )
            found.append(dataclasses.replace(hit, breakdown=breakdown))
    return found
