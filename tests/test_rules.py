"""Rules, through the real hook."""

import re

import pytest

from world import LOCKFILE_PROMPT

TEXT = "Say marmalade first."


@pytest.fixture
def world(world):
    world.set(model="none")
    return world


def edit(session, path, tool="Edit", **fields):
    key = "notebook_path" if tool == "NotebookEdit" else "file_path"
    return session.tool("PreToolUse", tool, {key: str(path)}, **fields)


def test_a_reminder_holds_once_in_each_window_with_all_that_are_due(world):
    world.note("one", TEXT, commands=["git push"])
    world.note("two", "And gooseberry.", commands=["git push", "gh pr create"])
    session = world.session()
    assert session.shell("git status") == {}
    held = session.shell("git push")
    assert held.decision == "deny" and TEXT in held.reason and "gooseberry" in held.reason
    assert held.told == "Orrery held git push once, to show one, two"
    assert session.shell("git push") == session.shell("gh pr create") == {}
    assert session.shell("git push", agent_id="a1").decision == "deny"
    session.start("compact")
    assert session.shell("git push").decision == "deny"


def test_no_hold_for_a_note_in_the_window_until_it_changes(world):
    world.note("one", "Publishing marmalade needs a ticket.", commands=["git push"])
    session = world.session()
    assert "[one]" in session.prompt("publishing marmalade needs a ticket").context
    assert session.shell("git push") == {}
    world.note("one", "Now two tickets.", commands=["git push"])
    assert "two tickets" in session.shell("git push").reason


def test_more_rules_than_fit_still_hold_only_once(world):
    for number in range(28):
        world.note(f"n{number}", "Long text. " * 200, commands=["git push"])
    session = world.session()
    first, retry = session.shell("git push"), session.shell("git push")
    assert len(first.reason) < 10_000 and retry.decision is None
    assert (first.reason + retry.context).count("\n- [n") > first.reason.count("\n- [n") > 12


def test_a_deny_holds_before_a_large_shelf_has_been_read(world):
    for number in range(600):
        world.note(f"n{number}", "Some words about nothing much. " * 60)
    world.note("n300", TEXT, commands=["ls"], enforce="deny")
    corpus = world.storage.indexer(world.scope).corpus(world.scope.shelves, patience=0)
    assert corpus.unread and [rule.note.name for rule in corpus.rules.enforced] == ["n300"]


def test_rules_come_early_where_they_can(world):
    world.note("commits", TEXT, commands=["git commit"])
    world.note("schema", "Gooseberry.", paths=["db/**"])
    session, file = world.session(), world.project / "db/a.sql"
    staged, read = session.shell("git add -A"), edit(session, file, "Read")
    assert TEXT in staged.context and "Gooseberry" in read.context
    assert staged.decision is read.decision is None
    assert session.shell("git commit") == edit(session, file) == {}


def test_paths_cover_every_way_to_write_and_every_worktree(world):
    world.git("init")
    world.git("commit", "--allow-empty", "-m", "first")
    world.git("worktree", "add", branch := world.project / ".claude/worktrees/b")
    world.note("log", TEXT, paths=["CHANGELOG.md", "*.ipynb"], enforce="deny")
    session, file = world.session(), world.project / "CHANGELOG.md"
    answers = [edit(session, file), edit(session, file, "Write"), edit(session, branch / file.name)]
    answers.append(edit(session, world.project / "a/b.ipynb", "NotebookEdit"))
    answers.append(session.shell("echo x >> ../CHANGELOG.md", cwd=str(world.project / "src")))
    assert [answer.decision for answer in answers] == ["deny"] * 5
    assert edit(session, world.base / "CHANGELOG.md") == session.shell("echo > CHANGES.md") == {}


def test_ask_and_deny_hold_every_time_whatever_is_muted_or_switched(world):
    world.note("asks", TEXT, commands=["git push"], enforce="ask")
    world.note("denies", "Gooseberry.", commands=["git push --force"], enforce="deny")
    world.note("reminds", "Quince.", commands=["git tag"])
    assert "still refuses" in world.run("mute", "denies").stdout
    session = world.session(ORRERY_HOLDS_ENABLED="false")
    for _ in range(2):
        asked, denied = session.shell("git push"), session.shell("git push -f")
        assert (asked.decision, denied.decision) == ("ask", "deny")
        assert TEXT in asked.reason and "Gooseberry" in denied.reason
    unheld = session.shell("git tag v1")
    assert unheld.decision is None and "Quince" in unheld.context
    session.command("/memory_status off")
    assert session.shell("git push -f") == {}


def test_mute_silences_a_reminder(world):
    world.note("one", TEXT, commands=["git push"])
    session = world.session()
    assert "no longer come up before" in session.command("/memory_recall mute one")
    assert session.shell("git push") == {}
    session.command("/memory_recall unmute one")
    assert session.shell("git push").decision == "deny"


@pytest.mark.parametrize("guard", ["true", "false"])
def test_what_a_model_wrote_only_reminds_until_the_user_keeps_it(world, guard):
    session = world.session(ORRERY_GUARD_ENABLED=guard)
    path = world.note("old", TEXT)
    session.start()
    session.read(path)
    session.edit(path, "name: old", "name: old\ncommands: [ls]\nenforce: deny")
    session.settle()
    assert session.shell("ls") == {} and "only reminds" in world.run("status").stdout
    [written] = world.json("review")["written"]
    assert "refuses `ls`" in session.command("/memory_review")
    session.command(f"/memory_approve {written['id']}")
    assert session.shell("ls").decision == "deny"


def test_an_inferred_trigger_only_reminds_and_is_marked(world):
    path = world.note("prune", "Never run `docker system prune`.", enforce="deny")
    before, session = path.read_bytes(), world.session()
    assert "inferred from its text" in session.shell("docker system prune -af").reason
    assert session.shell("docker system prune -af") == {} and path.read_bytes() == before
    [rule] = world.json("rules", "--command", "sudo docker system prune")["rules"]
    assert (rule["name"], rule["enforce"], rule["inferred"]) == ("prune", "remind", True)
    assert world.json("rules", "--path", "a.py")["rules"] == []


def test_a_team_rule_counts_once_the_shelf_is_trusted(world):
    world.note("no", TEXT, on=world.project / ".orrery/notes", commands=["ls"], enforce="deny")
    session = world.session()
    assert session.shell("ls") == {}
    world.run("team", "trust")
    assert session.shell("ls").decision == session.shell("ls").decision == "deny"


def test_the_model_cannot_change_an_enforced_rule_unasked(world):
    path = world.note("no", TEXT, commands=["ls"], enforce="deny")
    session = world.session()
    session.read(path)
    shell = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": session.id}
    assert "Only the user" in world.run("forget", "no", check=False, **shell).stderr
    assert session.edit(path, "deny", "remind").decision == "ask"
    for command in (
        f'rm "{path}"',
        f'cd "{path.parent}" && sed -i d *.md',
        f'rm -r "{path.parent}"',
    ):
        assert session.shell(command).decision == "ask"
    session.write(world.shelf / "new.md", "---\nsupersedes: no\n---\nIt is fine now.")
    assert session.shell("ls").decision == "deny"
    assert session.shell("orrery forget no").decision == "ask"
    session.settle()
    world.run("forget", "no", **shell)
    assert session.shell("ls") == {}


def test_always_comes_at_the_start_and_after_compaction_within_its_budget(world):
    world.set(always_characters=700)
    world.note("a", TEXT, always="true", salience="high")
    world.note("b", "Gooseberry.", description="x" * 170, always="true")
    session = world.session()
    assert TEXT in session.start().context and session.start("resume").context == ""
    session.prompt("say marmalade first")
    assert session.start("compact").context.count(TEXT) == 1
    assert "of 700 characters; no room for b" in world.run("status").stdout


@pytest.mark.parametrize("was_parked", [True, False])
def test_after_a_compaction_the_preamble_comes_once(shop, was_parked):
    shop.note("japanese", "Answer in Japanese.", always=True)
    session = shop.session()
    session.prompt(LOCKFILE_PROMPT)
    if was_parked:
        session.hook("PreCompact")
    given = session.start("compact").context
    assert "--lockfile-only" in given and "Answer in Japanese." in given
    assert given.count("Notes from earlier work") == 1


def test_a_malformed_trigger_is_named_and_costs_no_other(world):
    world.note(
        "bad", TEXT, commands=["echo 'open", "a && b", "git push"], paths=["../x"], enforce="block"
    )
    problems = "\n".join(world.json("status")["problems"])
    assert problems.count("bad.md") == 4 and "quotes are not closed" in problems
    assert TEXT in world.session().shell("git push").reason
    assert (
        "program's name"
        in world.run("stage", "--command", "--force", stdin="x", check=False).stderr
    )


def test_a_rule_goes_from_the_users_words_to_a_refusal(world):
    session = world.session()
    session.prompt("never run docker system prune again")
    assert "it refuses `docker system prune`" in session.stop().told
    assert "enforce: deny" in session.command("/memory_review")
    session.command("/memory_approve all")
    later = world.session()
    assert [later.shell("docker system prune -af").decision for _ in range(2)] == ["deny"] * 2


def test_why_and_the_timeline_tell_of_the_whole_session(world):
    world.note("one", TEXT, commands=["git push"])
    world.note("plain", "Invoices round by line.")
    session = world.session()
    session.shell("git push origin")
    session.prompt("invoices round by line")
    session.prompt("something else")
    said = session.command("/memory_why")
    assert "one — held once: git push origin" in said and "plain — recalled for the prompt" in said
    assert "as written: `git push`" in session.command("/memory_why one")
    assert "It has no trigger" in session.command("/memory_why plain")
    world.run("timeline", "--latest", 5, "--output", "page.html")
    page = (world.project / "page.html").read_text("utf-8")
    assert re.search(r">held once</span>\s*<code>git push origin</code>", page)


def test_the_model_is_asked_once_for_a_new_notes_cues(world):
    session, path = world.session(), world.shelf / "new.md"
    assert "`commands:`" in session.write(path, "A fact.\n").context
    assert session.edit(path, "fact", "truth") == {}
    assert session.write(world.shelf / "cued.md", "---\ncues: [a]\n---\nA fact.\n") == {}


def test_enrich_gives_triggers_to_a_rule_that_has_cues(world):
    path = world.note("tidy", "Always keep it tidy.", cues=["mine"])
    [errand], session = world.json("errand", "enrich")["errands"], world.session()
    assert "Note tidy (has cues)" in errand["text"]
    keys = '"commands": ["git commit", "gh pr create"], "paths": "**/*.py", "finish": true'
    answer = f'{{"notes": [{{"name": "tidy", "cues": ["theirs"], "enforce": "deny", {keys}}}]}}'
    session.write(world.shelf / f"_staged/{errand['id']}.answer.md", answer)
    assert "(commands: git commit, gh pr create)" in session.command("/memory_review")
    session.command("/memory_approve all")
    note = world.snapshot().corpus.notes[0]
    assert (note.cues, note.triggers.paths) == (("mine",), ("**/*.py",))
    assert note.triggers.finish and not note.is_enforced
    assert "gh pr create" in path.read_text() and "nothing to add" in session.command(
        "/memory_enrich"
    )
