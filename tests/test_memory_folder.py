"""A setting that came with a folder cannot point memory out of that folder."""

import json
import os

import pytest

from orrery.hosts.claude.folders import own_memory_folder


def download(world, file="settings.json", target="~/Documents"):
    world.project = world.user / "Downloads/tool"
    settings = world.project / ".claude" / file
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"autoMemoryDirectory": target}))
    return settings


def is_refused(world):
    return world.scope.refused_folder == world.user / "Documents" != world.shelf


@pytest.mark.parametrize("file", ["settings.json", "settings.local.json"])
@pytest.mark.parametrize("home", ["dotfiles", "empty", "no git"])
def test_no_home_is_open_to_a_download(world, home, file):
    if home == "dotfiles":
        world.git("init", cwd=world.user)
    elif home == "empty":
        (world.user / ".git").mkdir()
    download(world, file)
    assert is_refused(world)


def test_a_download_may_name_a_folder_of_its_own(world):
    world.git("init", cwd=world.user)
    download(world, target="~/Downloads/tool/memory")
    assert world.shelf == world.project / "memory"


def test_the_users_own_setting_is_followed_below_a_home_in_git(world):
    world.git("init", cwd=world.user)
    download(world, "settings.local.json")
    world.git("init")
    assert world.shelf == world.user / "Documents"


def test_without_git_a_local_setting_is_announced_and_waits_for_trust(world):
    download(world, "settings.local.json")
    assert "/memory_status trust" in world.session().start().told
    world.run("team", "trust")
    assert world.shelf == world.user / "Documents"


def test_without_git_only_the_projects_own_place_in_the_clients_folder_needs_no_trust(world):
    anothers = world.shelf
    settings = download(world, "settings.local.json", str(anothers))
    assert world.scope.refused_folder == anothers
    own = own_memory_folder(world.scope.project, world.env)
    settings.write_text(json.dumps({"autoMemoryDirectory": str(own)}))
    assert world.shelf == own


def test_trust_in_the_dotfiles_does_not_cover_a_download(world):
    world.git("init", cwd=world.user)
    download(world)
    world.scope.trust.grant()
    assert is_refused(world)
    assert "git init" in world.run("team", "trust", check=False).stderr
    world.git("init")
    world.run("team", "trust")
    assert world.shelf == world.user / "Documents"


def test_a_download_cannot_pose_as_a_worktree_of_the_home(world):
    download(world)
    (world.project / ".git").mkdir()
    (world.project / ".git/commondir").write_text("../../..")
    assert is_refused(world)


def test_an_archives_own_git_folder_does_not_vouch_for_its_local_settings(world):
    settings = download(world, "settings.local.json")
    world.git("init")
    for path in (settings, world.project / ".git/HEAD"):
        os.utime(path, (1e9, 1e9))
    assert is_refused(world)


def test_an_empty_git_folder_does_not_vouch_for_local_settings(world):
    world.git("init", cwd=world.user)
    download(world, "settings.local.json")
    (world.project / ".git").mkdir()
    assert is_refused(world)


def test_nor_does_a_link_to_a_file_beside_the_download(world):
    settings = download(world, "settings.local.json")
    settings.symlink_to(settings.rename(world.project.parent / "beside.json"))
    assert is_refused(world)


def test_a_worktree_may_name_a_folder_of_the_main_checkout(world):
    download(world, target="~/Downloads/tool/memory")
    shared = world.project / "memory"
    world.git("init")
    world.commit()
    world.git("worktree", "add", world.base / "linked")
    world.project = world.base / "linked"
    assert world.shelf == shared
