"""Sync through git."""

import shutil

import pytest

from orrery.review.staging import Draft
from sync_drill import drill
from world import World, wait_for

LINES = "first\n\nsecond\n\nthird\n\nfourth"


@pytest.fixture
def remote(world):
    world.git("init", "--bare", world.base / "remote")
    return world.base / "remote"


@pytest.fixture
def laptop(world, remote):
    """A second machine, with a clone of the project under another name."""
    world.git("init")
    world.git("commit", "--allow-empty", "-m", "start")
    other = World(world.base / "laptop")
    other.project = other.base / "renamed"
    world.git("clone", world.project, other.project)
    for machine in (world, other):
        machine.run("sync", remote)
    yield other
    other.close()


def exchange(first, second):
    first.run("sync")
    return second.json("sync")


def test_an_approved_rule_holds_on_a_second_home_and_nothing_else_travels(world, laptop, remote):
    session = world.session()
    session.prompt("never run `touch ran`")
    session.stop()
    session.command("/memory_approve")
    session.prompt("a prompt about zebrafish")
    world.note('tabs "和" spaces', "I prefer tabs.", on=world.scope.shelf("user").root / "sub")
    assert len(exchange(world, laptop)["received"]) == 3
    assert "refused" in laptop.session().shell("touch ran").reason
    assert not any(laptop.json("sync").values())
    assert "zebrafish" not in world.git("log", "--all", "-p", cwd=remote)
    assert not list(laptop.shelf.rglob(".git")) and laptop.json("review")["written"] == []


def test_edits_on_both_sides_merge_or_wait_in_review(world, laptop):
    for name in ("apart", "same"):
        world.note(name, LINES)
    exchange(world, laptop)
    for machine, edits in ((world, ("first", "third")), (laptop, ("fourth", "third"))):
        for name, word in zip(("apart", "same"), edits, strict=True):
            path = machine.shelf / f"{name}.md"
            path.write_text(path.read_text().replace(word, f"{word} by {machine.project.name}"))
    assert exchange(world, laptop)["conflicts"] == [str(laptop.shelf / "same.md")]
    [item] = laptop.json("review")["items"]
    assert "-third by shop\n+third by renamed" in item["diff"]
    laptop.run("approve", item["id"])
    exchange(laptop, world)
    assert (world.shelf / "apart.md").read_text().count(" by ") == 2
    assert "third by renamed" in (world.shelf / "same.md").read_text()
    assert "sync conflict" not in (world.shelf / "same.md").read_text()


def test_a_deletion_travels_and_can_be_restored_and_the_listing_merges_by_line(world, laptop):
    world.approve(world.stage(Draft("old", "Old", "An old fact.")))
    exchange(world, laptop)
    world.run("forget", "old")
    world.approve(world.stage(Draft("one", "One", "A first fact.")))
    laptop.approve(laptop.stage(Draft("two", "Two", "A second fact.")))
    assert exchange(world, laptop)["conflicts"] == []
    lines = (laptop.shelf / "MEMORY.md").read_text().splitlines()
    assert sorted(lines) == ["- [one](one.md) — One", "- [two](two.md) — Two"]
    laptop.run("history", "old", "--restore", "last")
    exchange(laptop, world)
    assert (world.shelf / "old.md").exists()


def test_a_secret_and_a_models_own_rule_are_held_back_and_named(world, laptop, remote):
    world.note("key", "The token is ghp_" + "a1B2" * 9)
    world.session().write(world.shelf / "rule.md", "---\ncommands: [ls]\nenforce: deny\n---\nNo.")
    assert len(world.json("sync")["held_back"]) == 2 and world.git("log", "--all", cwd=remote) == ""
    assert "key.md is not synced" in world.run("status").stdout


def test_a_lost_shelf_or_a_replaced_remote_deletes_nothing(world, laptop, remote):
    world.note("fact", "A fact.")
    exchange(world, laptop)
    shutil.rmtree(laptop.shelf)
    assert len(laptop.json("sync")["received"]) == 1
    shutil.rmtree(remote)
    assert "Nothing is lost" in world.run("sync", check=False).stderr
    assert "last sync failed" in world.run("status").stdout
    world.git("init", "--bare", remote)
    assert len(world.json("sync")["sent"]) == 1 and laptop.json("sync")["received"] == []
    assert "last sync failed" not in world.run("status").stdout


@pytest.mark.parametrize("fate", ["made anew", "put back"])
def test_a_shelf_that_is_not_the_one_last_synced_deletes_nothing(world, laptop, fate):
    world.note("first", "A fact.")
    exchange(world, laptop)
    backup = shutil.copytree(laptop.shelf, laptop.base / "backup")
    world.note("second", "Another fact.")
    exchange(world, laptop)
    shutil.rmtree(laptop.shelf)
    if fate == "put back":
        backup.rename(laptop.shelf)
    laptop.note("third", "A new fact.")
    assert exchange(laptop, world)["deleted"] == []
    assert len(list(world.shelf.glob("*.md"))) == len(list(laptop.shelf.glob("*.md"))) == 3
    for path in laptop.shelf.glob("*.md"):
        path.unlink()
    laptop.run("sync")
    assert "Deleted: first, second, third." in world.run("sync").stdout
    assert world.json("history", "first")["revisions"][-1]["author"] == "a sync"


def test_neither_an_orphan_branch_nor_a_new_name_loses_anything(world, laptop):
    for name in ("same", "unsent"):
        world.note(name, LINES)
    exchange(world, laptop)
    world.note("same", "theirs")
    laptop.note("same", "ours")
    laptop.git("checkout", "--orphan", "gh-pages")
    laptop.git("commit", "--allow-empty", "-m", "pages")
    assert len(exchange(world, laptop)["conflicts"]) == 1
    old = laptop.note("unsent", "An edit that has not left.").parent
    laptop.project = laptop.project.rename(laptop.base / "again")
    laptop.run("sync")
    laptop.run("approve", laptop.json("review")["items"][0]["id"])
    assert "ours" in (laptop.shelf / "same.md").read_text()
    assert "left notes behind" in laptop.run("status").stdout
    laptop.run("approve", laptop.json("import", old)["id"])
    assert "left notes behind" not in laptop.run("status").stdout


def test_a_remote_cannot_write_outside_a_shelf(world, laptop, remote):
    work = world.base / "work"
    world.git("clone", remote, work)
    for name in ("user/.hidden/a.md", "user/_staged/b.md", "user/c.sh", "user/fine.md"):
        (work / name).parent.mkdir(exist_ok=True, parents=True)
        (work / name).write_text("Text.")
    (work / "user/link.md").symlink_to("/etc/passwd")
    for command in ("add -A", "commit -m x", "push origin HEAD:orrery"):
        world.git(*command.split(), cwd=work)
    assert world.json("sync")["received"] == [str(world.home / "notes/fine.md")]


def test_a_remote_is_needed_and_a_wrong_one_is_not_kept(world):
    world.run("sync", "--", "--upload-pack=touch ran", check=False)
    assert "orrery sync REMOTE" in world.run("sync", check=False).stderr
    assert not list(world.base.rglob("ran"))


def test_a_setting_syncs_at_a_sessions_start(world, laptop):
    world.note("fact", "A fact.")
    world.run("sync")
    laptop.session(ORRERY_SYNC_AUTOMATICALLY="true").start()
    wait_for(lambda: (laptop.shelf / "fact.md").exists() and not laptop.processes("--background"))


def test_without_sync_a_renamed_project_is_offered_its_old_shelf(world):
    old = world.note("port", "The crane API uses port 7100.").parent
    world.run("status")
    world.project = world.project.rename(world.base / "new")
    assert "left notes behind" in world.session().start().told
    assert str(world.base / "shop") in world.run("status").stdout
    world.run("approve", world.json("import", old)["id"])
    assert "left notes behind" not in world.run("status").stdout


def test_the_drill(world, remote, monkeypatch):
    monkeypatch.setenv("HOME", str(world.user))
    edits, conflicts = drill([World(world.base / name) for name in "abc"], remote, 90)
    assert edits > 30 and conflicts > 3
