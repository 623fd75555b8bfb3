"""Sync knows a note under another name or form, and tells of the rules that it moves."""

import shutil
import subprocess

import pytest

from case_blind_disk import ignore_case
from orrery.core.project import current_branch, find_project, head_moved_at
from sync_drill import sync
from world import World

FACTS = "".join(f"Fact {number} about the ferry.\n" for number in range(1, 10))
CORRECTED = FACTS.replace("Fact 8", "Corrected 8")
RULE = "---\ncommands: [git push]\nenforce: deny\n---\nNo.\n"


@pytest.fixture
def other(world, monkeypatch):
    """A second machine; both have synced."""
    monkeypatch.setenv("HOME", str(world.user))
    world.git("init", "--bare", world.base / "remote")
    second = World(world.base / "other")
    for machine in (world, second):
        sync(machine, world.base / "remote")
        (machine.home / "notes").mkdir(exist_ok=True)
    yield second
    second.close()


def write(machine, name, text):
    path = machine.home / "notes" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def notes(machine):
    root = machine.home / "notes"
    return {str(p.relative_to(root)): p.read_bytes().decode() for p in root.rglob("*.md")}


def rename(machine, old, new):
    """Through another name, as `git mv` does."""
    root = machine.home / "notes"
    (root / old).rename(root / "between").rename(root / new)


def settle(first, second):
    return [sync(machine) for machine in (first, second, first)]


def share(world, other, name, text):
    write(world, name, text)
    sync(world)
    sync(other)


@pytest.mark.parametrize("renamer_first", [True, False])
def test_a_renamed_note_takes_the_other_sides_edit(world, other, renamer_first):
    share(world, other, "ferry.md", FACTS)
    rename(world, "ferry.md", "boats.md")
    write(world, "boats.md", FACTS.replace("Fact 1", "Mended 1"))
    write(other, "ferry.md", CORRECTED)
    reports = settle(world, other) if renamer_first else settle(other, world)
    assert notes(world) == notes(other) == {"boats.md": CORRECTED.replace("Fact 1", "Mended 1")}
    assert not any(report.deleted or report.conflicts for report in reports)


def test_a_note_that_both_sides_rename_stays_one(world, other):
    share(world, other, "ferry.md", FACTS)
    rename(world, "ferry.md", "boats.md")
    rename(other, "ferry.md", "ships.md")
    settle(world, other)
    assert notes(world) == notes(other) == {"boats.md": FACTS}


def test_a_new_note_is_not_taken_for_a_deleted_one_by_its_frontmatter(world, other):
    header = "---\ntype: project\nsource_type: session\nsource_ref: one-long-session-id\n---\n"
    share(world, other, "old.md", header + "Old.\n")
    (world.home / "notes/old.md").unlink()
    write(world, "new.md", header + "New.\n")
    write(other, "old.md", header + "Edited.\n")
    settle(world, other)
    assert notes(world) == {"new.md": header + "New.\n", "old.md": header + "Edited.\n"}


def test_a_rename_that_is_held_back_deletes_nothing(world, other):
    share(world, other, "ferry.md", FACTS)
    rename(world, "ferry.md", "boats.md")
    write(world, "boats.md", FACTS + "ghp_" + "a1B2" * 9)
    settle(world, other)
    assert notes(other) == {"ferry.md": FACTS}


@pytest.mark.parametrize("name", ["ferry.md", "MEMORY.md"])
@pytest.mark.parametrize("converter_first", [True, False])
def test_other_line_ends_are_no_conflict(world, other, name, converter_first):
    share(world, other, name, FACTS)
    write(world, name, FACTS.replace("\n", "\r\n"))
    write(other, name, CORRECTED)
    settle(world, other) if converter_first else settle(other, world)
    assert notes(world) == notes(other) == {name: CORRECTED.replace("\n", "\r\n")}


def test_a_name_and_a_text_in_two_unicode_forms_are_one_note(world, other):
    write(world, "caf\u00e9.md", "Caf\u00e9 at noon.\n")
    write(other, "cafe\u0301.md", "Cafe\u0301 at noon.\r\n")
    assert not any(report.conflicts for report in settle(world, other))
    assert notes(world) == notes(other) == {"caf\u00e9.md": "Caf\u00e9 at noon.\n"}


@pytest.mark.parametrize(
    ("note", "old", "new"), [("api.md", "api.md", "API.md"), ("docs/api.md", "docs", "Docs")]
)
def test_a_change_of_case_travels_between_disks_that_ignore_it(
    world, other, monkeypatch, note, old, new
):
    for machine in (world, other):
        ignore_case(monkeypatch, machine.home / "notes")
    share(world, other, note, FACTS)
    rename(world, old, new)
    write(other, note, CORRECTED)
    settle(world, other)
    assert notes(world) == notes(other) == {note.replace(old, new): CORRECTED}
    assert not any(report.sent for report in settle(other, world))


def test_two_notes_that_a_disk_cannot_tell_apart_both_survive(world, other, monkeypatch):
    ignore_case(monkeypatch, other.home / "notes")
    write(world, "API.md", "Upper.\n")
    write(world, "api.md", "Lower.\n")
    for _ in range(2):
        assert "rename one" in settle(world, other)[1].held_back[str(other.home / "notes/api.md")]
    assert notes(world) == {"API.md": "Upper.\n", "api.md": "Lower.\n"}
    (other.home / "notes/API.md").unlink()
    settle(other, world)
    assert notes(world) == notes(other) == {"api.md": "Lower.\n"}


def test_each_rule_that_comes_changes_or_goes_is_named(world, other):
    def told():
        sync(world)
        return " ".join(sync(other).notices)

    write(world, "fact.md", FACTS)
    assert told() == ""
    path = write(world, "no-push.md", RULE)
    sync(world)
    said = other.run("sync").stdout
    assert "brought the rule no-push" in said and "refuses `git push`" in said
    path.write_text(RULE.replace("deny", "ask"))
    assert "Now it asks you before `git push`" in told()
    path.write_text(RULE.replace("deny", "remind"))
    assert "no longer asks you" in told()
    path.write_text("---\nalways: true\n---\nBe brief.\n")
    assert "Now it is sent to every session" in told()
    rename(world, "no-push.md", "brief.md")
    assert "renamed the rule no-push" in told()
    (world.home / "notes/brief.md").unlink()
    assert "removed the rule brief" in told()


def test_a_session_names_once_the_rules_of_a_sync_in_the_background(world, other):
    write(other, "seen-already.md", RULE.replace("push", "rebase"))
    settle(other, world)
    write(other, "no-push.md", RULE)
    sync(other)
    world.run("sync", "--background")
    session = world.session()
    told = session.prompt("hello").told
    assert "brought the rule no-push" in told and "rule seen-already" not in told
    assert "rule no-push" not in session.prompt("hello again").told


@pytest.mark.parametrize(
    ("theirs", "own"),
    [
        ("owner: ann\n---\nAlpha.", "owner: bob\n---\nAlpha."),
        ("tags: [y]\n---\nAlpha.", "tags: [z]  # for now\nteam:\n  lead: bob\n---\nAlpha."),
        ("cues: [ferry]\n---\nAlpha.", "---\nAlpha."),
        ("owner: me\n---\nBeta.", "owner: me\n---"),
    ],
    ids=["custom key", "tags", "key removed", "body removed"],
)
def test_approving_a_conflict_restores_this_machines_whole_version(world, other, theirs, own):
    theirs, own = (f"---\ndescription: alpha\n{text}\n" for text in (theirs, own))
    share(world, other, "a.md", "---\ndescription: alpha\nowner: me\n---\nAlpha.\n")
    write(world, "a.md", theirs)
    write(other, "a.md", own)
    settle(world, other)
    [item] = other.json("review")["items"]
    assert notes(other) == {"a.md": theirs}
    for line in set(theirs.splitlines()) - set(own.splitlines()):
        assert f"-{line}" in item["diff"]
    other.run("approve", item["id"])
    settle(other, world)
    assert notes(world) == notes(other) == {"a.md": own}


def test_a_lock_left_anywhere_in_the_repository_is_cleared(world, other):
    lock = world.home / "sync.git/reftable/tables.list.lock"
    lock.parent.mkdir(exist_ok=True)
    lock.touch()
    share(world, other, "ferry.md", FACTS)
    assert not lock.exists() and notes(other) == {"ferry.md": FACTS}


def test_the_branch_and_a_commit_are_seen_in_a_reftable(world):
    world.env["PATH"] = shutil.which("git").removesuffix("/git")
    try:
        world.git("init", "--ref-format=reftable", "--initial-branch=ferry")
    except subprocess.CalledProcessError:
        pytest.skip("needs git 2.45")
    assert current_branch(find_project(world.project)) == "ferry"
    assert head_moved_at(world.project)


def test_a_reftables_placeholder_is_never_taken_for_the_branch(world):
    world.git("init")
    (world.project / ".git/HEAD").write_text("ref: refs/heads/.invalid\n")
    assert current_branch(find_project(world.project)) == ""


def test_a_models_supersedes_does_not_retire_a_rule_on_the_next_machine(world, other):
    share(world, other, "no-push.md", RULE)
    session = world.session()
    session.write(world.home / "notes/new.md", "---\nsupersedes: no-push\n---\nPushing is fine.\n")
    session.settle()
    settle(world, other)
    assert other.session().shell("git push").decision == "deny"
