from collections.abc import Callable
from pathlib import Path

import pytest

from orrery.notes.note import parse_note
from orrery.review.wording import buried_facts, denied_name_words

Closeness = Callable[[str, str], float]

EXAMPLES = Path(__file__).parent.parent / "examples" / "notes"
DESCRIPTION = "Prices are stored in cents"
BODY = "Every price is an integer number of cents. Divide prices by 100 only for display."
STRAY = "The office printer jams whenever someone loads glossy paper."


@pytest.mark.parametrize(
    "body",
    [
        "We no longer use Redis.",
        "We no longer use Redis for sessions.",
        "Redis was removed in May. Sessions are in Postgres.",
        "We moved away from Redis.",
        "我们不再使用 Redis。",
        "Redis はもう使っていない。",
        "Redis는 더 이상 사용하지 않는다.",
    ],
)
def test_a_name_word_that_the_body_denies(body: str) -> None:
    assert denied_name_words("use-redis-sessions", body) == ["redis"]


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("no-redis", "We no longer use Redis."),
        ("redis-removed", "We no longer use Redis."),
        ("use-redis-sessions", "Never flush Redis."),
        ("use-redis-sessions", "Do not use Redis for queues."),
        ("use-redis-sessions", "We no longer use Memcached."),
    ],
)
def test_a_name_that_still_holds(name: str, body: str) -> None:
    assert denied_name_words(name, body) == []


def test_a_fact_on_another_subject_is_buried(closeness: Closeness) -> None:
    assert buried_facts(DESCRIPTION, [], f"{BODY}\n\n{STRAY}", closeness) == [STRAY]


def test_a_cue_leads_to_the_fact(closeness: Closeness) -> None:
    assert buried_facts(DESCRIPTION, ["printer stuck"], f"{BODY}\n\n{STRAY}", closeness) == []


def test_without_a_model_only_an_aside_is_buried() -> None:
    aside = "By the way, the VPN certificate expires every March."
    assert buried_facts(DESCRIPTION, [], f"{BODY} {STRAY} {aside}", None) == [aside]


def test_findings_and_encodings_are_bounded() -> None:
    seen: set[str] = set()

    def unrelated(a: str, b: str) -> float:
        seen.update((a, b))
        return 0.0

    strays = "\n\n".join(f"{c}ab {c}eb {c}ib {c}ob {c}ub." for c in "BCDFGHJKLMNPRSTV")
    cues = [f"cue {n}" for n in range(16)]
    assert len(buried_facts(DESCRIPTION, cues, f"{BODY}\n\n{strays}", unrelated)) == 2
    assert len(seen) <= 12


def test_the_example_notes_are_quiet(closeness: Closeness) -> None:
    notes = [parse_note(str(path), path.read_bytes()) for path in EXAMPLES.glob("*.md")]
    assert notes
    for note, body in notes:
        assert denied_name_words(note.name, body) == []
        assert buried_facts(note.description, note.cues, body, closeness) == []
