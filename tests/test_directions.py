"""Rules from the instruction files that a project already has."""

import re

import pytest

from orrery.core import last_known
from test_errands import answer, waiting
from transcripts import Transcript

LINE = "Never run `docker system prune`:\n  it wipes the shared build cache."
TEXT = f"# Shop\n\n1. Be brief.\n2. {LINE}\n"
RULE = {
    "name": "no-prune",
    "file": "CLAUDE.md",
    "line": 4,
    "quote": "Never run `docker system prune`: it wipes",
    "commands": ["docker system prune"],
}


@pytest.fixture
def world(world):
    world.set(model="none")
    write(world.project, {"CLAUDE.md": TEXT})
    return world


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def errand(world):
    [found] = world.json("errand", "enrich")["errands"]
    return found


def adopt(world, *options):
    [item] = answer(world, errand(world), RULE)["items"]
    world.run("approve", item["id"], "--enforce", "deny", *options)


@pytest.mark.parametrize("has_git", [True, False])
def test_the_errand_holds_what_the_clients_load_and_nothing_from_outside(world, has_git):
    if has_git:
        world.git("init")
    imports = "@docs/a.md, `@docs/quoted.md` @../outside.md @~/diary.md @link.md @.env"
    loaded = ["GEMINI.md", ".claude/rules/db/keys.md", "docs/b.md", "wéb/AGENTS.md"]
    own = [".claude/style.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"]
    write(world.project, dict.fromkeys(loaded, "Loaded.") | {".gitignore": "node_modules"})
    write(world.project, {"AGENTS.md": f"{imports}\n<!--\nPrivate.\n-->\nkey: ghp_{'a1B2' * 9}"})
    write(world.project, {"docs/a.md": "@b.md @../AGENTS.md"})
    unloaded = ["docs/quoted.md", "../outside.md", ".env", "node_modules/x/AGENTS.md"]
    write(world.project, dict.fromkeys(unloaded, "Private."))
    write(world.user, dict.fromkeys(own, "Loaded.") | {"diary.md": "Private."})
    write(world.user, {".claude/CLAUDE.md": "@style.md @~/diary.md"})
    (world.project / "link.md").symlink_to(world.user / "diary.md")
    text = errand(world)["text"]
    wanted = {"CLAUDE.md", "AGENTS.md", "docs/a.md", *loaded, "~/.claude/CLAUDE.md"}
    assert set(re.findall(r"(?m)^File (\S+)", text)) == wanted | {f"~/{name}" for name in own}
    assert "Private" not in text and "a1B2" not in text and "(about wéb/ only)" in text


def test_a_quotation_is_checked_and_only_what_has_changed_is_read_again(world):
    invented = RULE | {"name": "invented", "quote": "Never run docker."}
    idle = {"name": "brief", "quote": "Be brief.", "always": True}
    done = answer(world, errand(world), invented, idle, RULE | {"file": "x.md", "line": 9})
    [item] = waiting(world)
    assert len(done["problems"]) == 2 and item.body == " ".join(LINE.split())
    assert "source: CLAUDE.md:4" in world.run("review").stdout
    assert world.json("errand", "enrich")["errands"] == []
    world.run("reject", item.id)
    write(world.project, {"CLAUDE.md": f"{TEXT}3. Use pnpm."})
    due = errand(world)
    assert "\n4 [settled] 2. Never" in due["text"] and "\n6 3. Use pnpm" in due["text"]
    assert "rejected" in answer(world, due, RULE | {"name": "renamed"})["skipped"][0]


def test_a_sub_folders_rule_keeps_to_it_and_a_quote_may_lose_its_marks(world):
    write(world.project, {"web/AGENTS.md": "- **Don’t** use `any`.\n- No yarn."})
    typed = {"name": "no-any", "quote": "Don't use any", "paths": ["*.ts"], "if_contains": "any"}
    yarn = {"name": "no-yarn", "quote": "No yarn.", "commands": ["yarn"], "if_contains": "yarn"}
    answer(world, errand(world), typed, yarn)
    keys = {item.name: item.keys for item in waiting(world)}
    assert keys["no-any"]["quote"] == "**Don’t** use `any`."
    assert keys["no-any"]["paths"] == ["web/**/*.ts"] and keys["no-yarn"]["if_edited"] == ["web/**"]


def test_a_rule_follows_its_line_and_stops_with_it(world):
    adopt(world)
    assert (world.project / "CLAUDE.md").read_text() == TEXT
    assert not (world.shelf / "MEMORY.md").exists()
    session = world.session()
    assert not session.prompt("does docker system prune wipe the shared build cache?").context

    def is_refused(files):
        write(world.project, files)
        was_known = bool(last_known.known_rules(world.env, world.project))
        return was_known, session.shell("docker system prune").decision == "deny"

    assert is_refused({"CLAUDE.md": f"* {' '.join(LINE.split())}\r\n\r\nNew."}) == (True, True)
    assert is_refused({"CLAUDE.md": "@AGENTS.md", "AGENTS.md": TEXT})[1]
    assert is_refused({"AGENTS.md": f"<!--\n{TEXT}-->"}) == (False, False)
    assert is_refused({"CLAUDE.md": TEXT})[1] and not session.prompt("go on").told
    assert is_refused({"CLAUDE.md": f"{LINE} Except in CI."}) == (False, False)
    assert "no-prune has stopped, since CLAUDE.md" in session.prompt("go on").told
    assert not session.prompt("go on").told and "has stopped" in world.run("status").stdout
    adopt(world)
    assert session.shell("docker system prune").decision == "deny"
    assert "has stopped" not in world.run("status").stdout


def test_a_projects_rule_can_go_to_the_team_and_the_users_own_cannot(world):
    world.git("init")
    world.run("team", "init")
    write(world.user, {".claude/CLAUDE.md": "Never push."})
    own = {"name": "no-push", "quote": "Never push.", "commands": ["git push"]}
    ours, mine = (item["id"] for item in answer(world, errand(world), RULE, own)["items"])
    assert "team does not" in world.run("approve", mine, "--shelf", "team", check=False).stderr
    assert "user shelf" in world.run("approve", mine).stdout
    world.run("approve", ours, "--shelf", "team", "--enforce", "deny")
    assert "others" in world.run("move", "no-prune", "user", check=False).stderr
    world.commit()
    world.git("clone", ".", "../clone")
    (world.project / "CLAUDE.md").unlink()
    world.project = world.base / "clone"
    world.run("team", "trust")
    assert world.session().shell("docker system prune").decision == "deny"


def test_it_is_offered_once_together_with_learning(world):
    Transcript(world, days_ago=1).user("run the linter")
    session = world.session()
    told = session.start().told
    assert "/memory_stage past" in told and "CLAUDE.md: /memory_enrich" in told
    assert "no notes" not in told and not session.settle().start().told
    assert "from 1 instruction file" in session.expand("/memory_enrich").told
