from collections.abc import Callable

import pytest

from orrery.review.likeness import Likeness, compare

Closeness = Callable[[str, str], float]

BACKUPS = "Ledger backups\n\nLedger backups are kept for 35 days."
FILLER = "\n\n".join(f"Widget {n} is drawn by the canvas layer after layout." for n in range(40))
LONG = f"Operations\n\n{FILLER}\n\nLedger backups are kept for 35 days.\n\n{FILLER}"


def note(subject: str, body: str) -> str:
    return f"{subject}\n\n{body}"


@pytest.mark.parametrize(
    ("subject", "before", "after"),
    [
        ("Staging size", "Staging runs 2 replicas.", "Staging runs 4 replicas."),
        ("Worker config", "The worker reads /etc/a.toml.", "The worker reads /opt/b.toml."),
        ("Merging", "Squash pull requests.", "Do not squash pull requests."),
        ("Diagrams", "Draw diagrams with Graphviz.", "Draw diagrams with Mermaid."),
        ("订单超时", "订单三十分钟后自动取消。", "订单十五分钟后自动取消。"),
        ("認証", "検証環境には認証をかけている。", "検証環境には認証をかけていない。"),
        ("정산 파일", "정산 파일은 30일 동안 보관한다.", "정산 파일은 90일 동안 보관한다."),
    ],
)
def test_another_value_or_a_negation_contradicts(subject: str, before: str, after: str) -> None:
    found = compare(note(subject, before), note(subject, after), None)
    assert found == Likeness("contradiction", before)


def test_another_value_for_another_subject_is_no_finding(closeness: Closeness) -> None:
    staging = note("Staging API size", "Staging runs 2 replicas of the API.")
    production = note("Production API size", "Production runs 8 replicas of the API.")
    assert compare(staging, production, closeness) is None


def test_the_same_value_in_another_unit_is_a_duplicate() -> None:
    found = compare(BACKUPS, BACKUPS.replace("35 days", "5 weeks"), None)
    assert found is not None
    assert found.kind == "duplicate"


@pytest.mark.parametrize("text", [BACKUPS, LONG], ids=["short", "long"])
def test_a_note_duplicates_itself(text: str) -> None:
    found = compare(text, text, None)
    assert found is not None
    assert found.kind == "duplicate"


def test_the_model_finds_a_rewording(closeness: Closeness) -> None:
    old = note("Keep focus outlines", "Never remove the focus outline. Keyboard users need it.")
    new = note("Focus stays visible", "People who navigate by keyboard must see a focus ring.")
    assert compare(old, new, None) is None
    found = compare(old, new, closeness)
    assert found is not None
    assert found.kind == "duplicate"


def test_the_sentence_is_found_in_a_long_note_with_few_encodings(closeness: Closeness) -> None:
    seen: set[str] = set()

    def counting(a: str, b: str) -> float:
        seen.update((a, b))
        return closeness(a, b)

    evidence = "Ledger backups are kept for 35 days."
    assert compare(LONG, BACKUPS, counting) == Likeness("duplicate", evidence)
    changed = BACKUPS.replace("35", "14")
    assert compare(LONG, changed, counting) == Likeness("contradiction", evidence)
    assert len(seen) <= 8


@pytest.mark.parametrize("text", ["", "\n\n", "```\ncode\n```", "(), ;", "9" * 5_000], ids=len)
def test_text_without_prose_is_no_finding(text: str) -> None:
    assert compare(text, BACKUPS, None) is None
    assert compare(BACKUPS, text, None) is None
