"""Sync tells projects apart that began with the same commit."""

import shutil
from pathlib import Path

import pytest

from orrery.sync.projects import address_of
from sync_drill import sync
from world import ROOT, World

SAMPLE = ROOT / "tests/formats/2/sync"


@pytest.fixture
def remote(world, monkeypatch):
    monkeypatch.setenv("HOME", str(world.user))
    world.git("init", "--bare", world.base / "remote")
    world.git("init", world.base / "starter")
    world.git("commit", "--allow-empty", "-m", "start", cwd=world.base / "starter")
    return world.base / "remote"


@pytest.fixture
def laptop(world):
    other = World(world.base / "laptop")
    yield other
    other.close()


def clone(machine, source, name, origin=None, *, commits=True):
    """Make a clone the machine's project. An empty `origin` removes it, and None leaves it."""
    path = machine.base / "work" / name
    machine.git("clone", source, path, cwd=machine.base)
    machine.project = path
    if origin:
        machine.git("remote", "set-url", "origin", origin)
    elif origin is not None:
        machine.git("remote", "remove", "origin")
    if commits:
        machine.git("commit", "--allow-empty", "-m", name)
    return path


def on_shelf(machine):
    return sorted(path.stem for path in machine.shelf.rglob("*.md"))


def offered_id(machine, report):
    return report.held_back[str(machine.shelf)].partition("--join ")[2].partition("`")[0]


@pytest.fixture
def shop(world, remote):
    path = clone(world, world.base / "starter", "shop", "git@example.com:me/shop.git")
    world.note("prices", "Prices are in cents.")
    sync(world, remote)
    return path


@pytest.mark.parametrize("origin", ["git@example.com:me/blog.git", ""])
def test_products_of_one_starter_keep_their_own_notes(world, laptop, remote, shop, origin):
    blog = clone(world, world.base / "starter", "blog", origin)
    world.note("posts", "Posts are Markdown.")
    assert "apart from example.com/me/shop" in sync(world).notices[0]
    assert on_shelf(world) == ["posts"]
    clone(laptop, blog, "journal", origin or None)
    assert not sync(laptop, remote).held_back and on_shelf(laptop) == ["posts"]
    clone(laptop, shop, "store", "https://me:hunter2@example.com/me/shop")
    assert not sync(laptop).held_back and on_shelf(laptop) == ["prices"]
    assert "hunter2" not in world.git("log", "--all", "-p", cwd=remote)


def test_products_that_still_have_the_starter_as_origin_are_asked_about(world, laptop, remote):
    for machine, name in ((world, "shop"), (laptop, "blog")):
        clone(machine, world.base / "starter", name)
        machine.note(name, "A fact.")
        report = sync(machine, remote)
    assert offered_id(laptop, report) and not report.sent and not report.received
    laptop.run("sync", "--separate")
    assert not sync(laptop).held_back and not sync(world).held_back
    assert (on_shelf(world), on_shelf(laptop)) == (["shop"], ["blog"])


def test_a_fork_is_asked_about_once_and_exchanges_nothing_until_then(world, laptop, remote, shop):
    clone(laptop, shop, "fork", "git@example.com:you/shop.git")
    laptop.note("taxes", "Taxes are added last.")
    project = offered_id(laptop, sync(laptop, remote))
    session = laptop.session()
    assert f"--join {project}" in session.prompt("hello").told
    assert not sync(laptop).sent and on_shelf(laptop) == ["taxes"]
    assert "--join" not in session.prompt("hello again").told
    assert f"{project} is example.com/me/shop" in laptop.run("sync", "--join=x", check=False).stderr
    refused = laptop.run("sync", "--join", project, check=False, CLAUDECODE="1")
    assert "Only the user" in refused.stderr
    laptop.run("sync", "--join", project)
    assert not sync(laptop).held_back and not sync(world).held_back
    assert on_shelf(world) == on_shelf(laptop) == ["prices", "taxes"]


def test_a_moved_origin_is_asked_about_on_one_machine_only(world, laptop, remote, shop):
    clone(laptop, shop, "shop", "git@example.com:me/shop.git", commits=False)
    sync(laptop, remote)
    world.git("remote", "set-url", "origin", "git@example.org:firm/shop.git")
    world.note("taxes", "Taxes are added last.")
    report = sync(world)
    assert not report.sent
    world.run("sync", "--join", offered_id(world, report))
    assert not sync(laptop).held_back and on_shelf(laptop) == ["prices", "taxes"]
    laptop.git("remote", "set-url", "origin", "git@example.org:firm/shop.git")
    assert not sync(laptop).held_back


def test_once_separate_deleting_the_strays_leaves_the_originals(world, laptop, remote, shop):
    clone(laptop, shop, "blog", "git@example.com:me/shop.git")
    sync(laptop, remote)
    laptop.git("remote", "set-url", "origin", "git@example.com:me/blog.git")
    (laptop.shelf / "prices.md").unlink()
    assert not sync(laptop).sent
    laptop.run("sync", "--separate")
    assert not sync(laptop).held_back and not sync(world).received
    assert (on_shelf(world), on_shelf(laptop)) == (["prices"], [])


def test_a_project_without_an_origin_may_be_renamed_and_get_one(world, remote):
    clone(world, world.base / "starter", "shop", "")
    world.note("prices", "Prices are in cents.")
    sync(world, remote)
    world.project = world.project.rename(world.base / "store")
    assert not sync(world).held_back and on_shelf(world) == ["prices"]
    world.git("remote", "add", "origin", "git@example.com:me/shop.git")
    assert not sync(world).held_back


def test_a_deleted_sibling_is_not_taken_for_a_projects_earlier_name(world, shop):
    clone(world, world.base / "starter", "blog", "git@example.com:me/blog.git")
    shutil.rmtree(shop)
    assert "left notes behind" not in world.run("status").stdout


def test_the_clients_team_memory_stays_out_of_the_remote(world, remote, shop):
    world.note("rota", "Ana is on call.", on=world.shelf / "team")
    own = world.note("mine", "My team is small.", on=world.home / "notes/team")
    assert sync(world).sent == [str(own)]
    assert "on call" not in world.git("log", "--all", "-p", cwd=remote)


def test_a_remote_of_format_2_opens(world, remote):
    world.git("fetch", SAMPLE / "remote.bundle", "orrery:orrery", cwd=remote)
    clone(world, SAMPLE / "project.bundle", "shop", "git@example.com:me/shop.git")
    assert not sync(world, remote).held_back
    assert on_shelf(world) == ["prices"]  # and not the team's note, which that format carried
    assert "tabs" in (world.home / "notes/tabs.md").read_text()
    world.note("taxes", "Taxes are added last.")
    sync(world)
    first = world.git("rev-list", "--max-parents=0", "HEAD").strip()
    kept = world.git("ls-tree", "-r", "--name-only", f"orrery:projects/{first}", cwd=remote)
    assert kept.split() == [".orrery-project", "prices.md", "taxes.md", "team/rota.md"]


def test_a_folder_of_format_2_that_two_products_may_own_is_asked_about(world, remote):
    world.git("fetch", SAMPLE / "remote.bundle", "orrery:orrery", cwd=remote)
    for name in ("blog", "shop"):
        clone(world, SAMPLE / "project.bundle", name, f"git@example.com:me/{name}.git")
        world.run("status")
    report = sync(world, remote)
    assert len(report.held_back) == 2 and on_shelf(world) == []
    world.run("sync", "--join", offered_id(world, report))
    assert on_shelf(world) == ["prices"]
    world.project = world.project.with_name("blog")
    assert on_shelf(world) == []


@pytest.mark.parametrize(
    "url",
    [
        "git@example.com:Me/Shop.git",
        "example.com:/me/shop",
        "ssh://git@example.com:2222/me/shop.git",
        "https://me:p@ss@Example.com/me/shop/?token=x",
    ],
)
def test_an_origin_is_the_same_over_every_transport(url):
    assert address_of(url, Path("/work")) == "example.com/me/shop"
