"""Replies merge by rank, and each front end spells a remedy its own way."""

import itertools

from orrery.app.replies import Permission, Reply, decide
from world import ROOT


def test_deny_outranks_ask_and_ask_outranks_allow_in_any_order():
    for count in (1, 2, 3):
        for order in itertools.permutations(Permission, count):
            merged = sum((decide(permission, permission.name) for permission in order), Reply())
            assert str(merged.decision.reason) == max(order).name


def test_equal_decisions_keep_both_reasons():
    merged = decide(Permission.DENY, "one") + decide(Permission.DENY, "two")
    assert str(merged.decision.reason) == "one\n\ntwo"


def test_a_remedy_is_spelled_for_where_it_is_shown(world):
    assert "`orrery review` lists" in world.run("reject", "abcde", check=False).stderr
    assert "`/memory_review` lists" in world.session().command("/memory_review reject abcde")


def test_only_hosts_and_front_ends_know_the_clients_words():
    package = ROOT / "src/orrery"
    for path in package.rglob("*.py"):
        if path.relative_to(package).parts[0] not in ("hosts", "frontends"):
            text = path.read_text("utf-8")
            words = ("/memory_", "hook_event_name", "tool_input", "CLAUDE_", "CLAUDECODE")
            assert [word for word in words if word in text] == [], path
