"""The last-seen guard and its lease."""

import subprocess
import sys
import time

import pytest

from orrery.core.paths import expand
from orrery.notes import locking
from orrery.review.staging import Draft
from orrery.sharing.guard import guarded_path
from world import LOCKFILE_PROMPT, ROOT


def test_a_stale_write_is_denied_once_and_the_same_write_asks(world):
    path, one, other = world.note("n", "alpha\nbeta"), world.session(), world.session()
    one.read(path)
    other.read(path)
    assert other.edit(path, "beta", "gamma") == {}
    denied = one.write(path, "mine\n")
    assert denied.decision == "deny" and "+gamma" in denied.reason and other.id[:8] in denied.reason
    assert one.write(path, "mine\n").decision == "ask"
    assert one.write(path, "mine\ngamma\n") == {}
    assert one.edit(path, "mine", "ours") == {}
    assert (
        str(path)
        in next(s for s in world.json("status")["sessions"] if s["id"] == one.id)["touched"]
    )


def test_an_outside_change_is_noticed_and_kept(world):
    path, session = world.note("n", "alpha"), world.session()
    session.read(path)
    path.write_text("by hand\n")
    assert "an editor, git or a shell" in session.edit(path, "by hand", "x").reason
    assert len(world.json("history", "n")["revisions"]) == 2
    path.unlink()
    assert "was deleted" in session.write(path, "back").reason


def test_each_subagent_has_its_own_view(world):
    path, session = world.project / "CLAUDE.md", world.session()
    path.write_text("one\n")
    session.start()
    assert session.edit(path, "one", "two", agent_id="a1") == {}
    assert "subagent a1" in session.edit(path, "two", "three").reason


def test_an_edit_of_the_listing_passes_if_it_is_clear_of_the_missed_lines(world):
    path, session = world.note("MEMORY", ""), world.session()
    path.write_text("- a\n- b\n- c\n")
    session.start()
    path.write_text("- a\n- b\n- c2\n")
    session.edit(path, "- a", "- a2")
    assert session.before.decision is None and "+- c2" in session.before.context
    path.write_text("- a2\n- b2\n- c2\n")
    assert session.edit(path, "- b", "- B").decision == "deny"


@pytest.mark.parametrize(
    ("glob", "named", "other"),
    [
        ("CLAUDE.md", "~/.claude/claude.md", "docs/NOT-CLAUDE.md"),
        ("ADR-*.md", "../elsewhere/adr-1.md", "ADR-old.md/one.md"),
        ("docs/*.md", "docs/a.md", "app/docs/a.md"),
        ("docs/**/*.md", "docs/a.md", "a.md"),
        ("./plan.md", "plan.md", "../plan.md"),
        ("~/wiki/*.md", "~/wiki/a.md", "wiki/a.md"),
        ("../wiki/*.md", "../wiki/a.md", "wiki/a.md"),
        ("[unclosed, a.md", "a.md", "b.md"),
    ],
)
def test_a_glob_is_a_name_in_any_folder_or_a_path_from_the_root(world, glob, named, other):
    world.set(guard_globs=glob)
    named, other = (expand(path, world.env, world.project) for path in (named, other))
    assert guarded_path(world.scope, named) == named and guarded_path(world.scope, other) is None


@pytest.mark.parametrize(("globs", "guarded"), [("CLAUDE.md", False), ("docs/**/*.md", True)])
def test_other_markdown_is_guarded_by_glob(world, globs, guarded):
    path = world.note("plan", "x", on=world.project / "docs")
    assert (world.session(ORRERY_GUARD_GLOBS=globs).write(path, "y").decision == "deny") == guarded


def test_a_lease_holds_others_off_until_it_ends(world, monkeypatch):
    path, one, other = world.shelf / "n.md", world.session(), world.session()
    arguments = {"file_path": str(path), "content": "x"}
    assert one.tool("PreToolUse", "Write", arguments) == {}
    assert "retry" in other.tool("PreToolUse", "Write", arguments).reason
    with pytest.raises(locking.BusyError), locking.exclusive(world.home, path, wait=0.01):
        pass
    one.tool("PostToolUseFailure", "Write", arguments, error="no")
    assert other.tool("PreToolUse", "Write", arguments) == {}
    lease, now = locking.lease_on(world.home, path), time.time()
    for shift in (5, -3_600):
        monkeypatch.setattr(time, "time", lambda shift=shift: now + shift)
        assert not lease.is_live()


def test_a_read_counts_while_another_holds_the_lock(world):
    path, session = world.note("n", "alpha"), world.session()
    session.start()
    with locking.locked(world.home, path):
        session.read(path)
    assert session.edit(path, "alpha", "beta") == {}


def test_if_the_guard_cannot_decide_the_write_goes_through_and_the_user_is_told(world):
    path, session = world.note("n", "x" * 1_100_000), world.session()
    answer = session.tool("PreToolUse", "Write", {"file_path": str(path), "content": "y"})
    assert answer.decision is None and "could not check this write" in answer.told


def test_the_next_prompt_says_that_a_shown_note_changed(shop):
    session, path = shop.session(), shop.shelf / "lockfile-before-deploy.md"
    session.prompt(LOCKFILE_PROMPT)
    path.write_text(path.read_text() + "More.\n")
    assert "[lockfile-before-deploy] was changed by an editor" in session.prompt("ok").context
    assert session.prompt("ok") == {}


@pytest.mark.parametrize("guard", [True, False])
def test_the_drill(world, guard):
    """16 processes, 40 rounds each, on four files, with approvals among them and two killed."""
    world.set(model="none", guard_enabled=guard, notes=world.base / "notes")
    files = [world.note(name, "start") for name in ("MEMORY", "a", "b", "c")]
    world.session().start()
    env = world.env | {"CLAUDE_PROJECT_DIR": str(world.project)}
    workers = [
        subprocess.Popen(
            [sys.executable, "-S", ROOT / "tests/drill.py", f"s{n}", "40", *files],
            env=env,
            stdout=subprocess.PIPE,
            text=True,
        )
        for n in range(16)
    ]
    try:
        acknowledged = [victim.stdout.readline() for victim in workers[:2] for _ in range(20)]
        for victim in workers[:2]:
            victim.kill()
        for number in range(5):
            item = world.stage(Draft(f"new{number}", "d", f"Fact {number}."))
            assert world.approve(item).outcome == "approved"
            acknowledged.append(f"- [new{number}](new{number}.md) — d\n")
        acknowledged += [
            line for w in workers for line in w.communicate(timeout=300)[0].splitlines(True)
        ]
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
    assert [worker.returncode for worker in workers[2:]] == [0] * 14
    kept = {line for path in files for line in path.read_text("utf-8").splitlines(True)}
    assert len(acknowledged) > 14 * 40 and (set(acknowledged) <= kept) == guard
