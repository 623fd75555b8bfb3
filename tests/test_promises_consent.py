"""Nothing happens without a yes, and off stays off."""

import shutil
import subprocess
import sys

import pytest

from world import LOCKFILE_PROMPT, ROOT

NOTE = "[lockfile-before-deploy]"


def stage(world, name, body="A fact.", *more, **env):
    return world.json("stage", "--name", name, *more, stdin=body, **env)["id"]


def waiting(world):
    return [item["name"] for item in world.json("review")["items"]]


def shell_of(session):
    return {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": session.id}


@pytest.mark.parametrize("way", ["shell", "print mode"])
def test_all_means_what_the_user_was_shown(world, way):
    session = world.session()
    stage(world, "seen")
    session.command("/memory_review")
    for name in ("second", "third"):
        stage(world, name, **shell_of(session))
    if way == "shell":
        world.run("review", **shell_of(session))
    else:
        world.session(session.id, CLAUDE_CODE_SESSION_ATTENDED="0").command("/memory_review")
    assert "Saved seen" in session.command("/memory_approve all")
    assert waiting(world) == ["second", "third"]


def test_all_leaves_out_what_did_not_fit_the_answer(world):
    ids = [stage(world, name, f"{name} words here. " * 2_200) for name in ("one", "two", "three")]
    session = world.session()
    assert "new note three" not in session.command(f"/memory_review {' '.join(ids)}")
    session.command("/memory_approve all")
    assert "three" in waiting(world)


def test_several_items_are_never_written_over_one_note(world):
    path, session = world.note("target", "Mine."), world.session()
    ids = ",".join(stage(world, name) for name in "ab")
    session.command("/memory_review")
    assert "one id" in world.run("approve", ids, "--update", "target", check=False).stderr
    for named in (ids, "ALL", "all,"):
        assert "one id" in session.command(f"/memory_approve {named} --update target")
    assert "Mine." in path.read_text()


def test_review_shows_the_text_as_it_will_be_saved(world):
    stage(world, "howto", text := "Type /memory_approve ID to keep a note.")
    stage(world, "hidden", "Use tabs.\U000e0061")
    shown = world.run("review", "--list").stdout
    assert text in shown and "Use tabs.\ufffd" in shown


def test_the_models_shell_cannot_purge_the_installation(shop):
    refusal = shop.run("uninstall", "--purge", check=False, CLAUDECODE="1").stderr
    assert "Only the user" in refusal and (shop.cache / "current").exists()


def test_the_user_is_told_what_the_model_forgot_or_rejected(shop):
    session, item_id = shop.session(), stage(shop, "proposal")
    shop.run("forget", "prices-in-cents", **shell_of(session))
    shop.run("reject", item_id, **shell_of(session))
    told = session.stop().told
    assert "Forgot prices-in-cents" in told and "Rejected proposal" in told
    assert session.stop() == {}
    shop.session(CLAUDE_CODE_SESSION_ATTENDED="0").command("/memory_forget stock-row-lock")
    assert "Forgot stock-row-lock" in session.stop().told
    shop.run("forget", "releasing")
    assert session.stop() == {}


@pytest.mark.parametrize("switch", ["off", "read-only"])
def test_a_sessions_switch_outlives_a_damaged_ledger(world, switch):
    shutil.copytree(ROOT / "examples/notes", world.shelf)
    session = world.session()
    session.command(f"/memory_status {switch}")
    world.run("stop")
    for path in world.home.glob("ledger.db*"):
        path.write_bytes(b"junk" * 5_000)
    answer = session.prompt(f"Remember that {LOCKFILE_PROMPT}")
    session.stop()
    assert (NOTE in answer.context) == (switch == "read-only") and waiting(world) == []


OFF_ON_A_FULL_DISK = """
mount -t tmpfs -o size=6m tmpfs "$ORRERY_HOME"
hook() { printf '{"hook_event_name": "%s", "session_id": "%s", "cwd": "%s", "prompt": "%s",
  "command_name": "orrery:memory_status", "command_args": "off"}' "$1" "$2" "$PWD" "$PROMPT" |
  "$HOOK"; echo; }
hook UserPromptSubmit other
cat /dev/zero > "$ORRERY_HOME/filler" 2>/dev/null
hook UserPromptExpansion own
hook UserPromptSubmit own
"$PYTHON" -m orrery stop
rm "$ORRERY_HOME/filler"
hook UserPromptSubmit own
"$PYTHON" -m orrery stop
"""


def test_off_holds_on_a_full_disk(world):
    private = ["unshare", "--mount", "--map-root-user"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("needs a mount namespace")
    shutil.copytree(ROOT / "examples/notes", world.shelf)
    env = world.env | {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT / "src")}
    env |= {"HOOK": str(ROOT / "hooks/run"), "PROMPT": LOCKFILE_PROMPT}
    output = subprocess.check_output(
        [*private, "sh", "-c", OFF_ON_A_FULL_DISK], env=env, cwd=world.project, text=True
    )
    assert "off for this session" in output and output.count(NOTE) == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"# caf\xe9\nenabled = false\n", "not valid UTF-8 at line 1"),
        (b"strictness = 1\nenabled: False\n", "line 2"),
        (b"enabled = 'flase'\n", "counts as false"),
        (b"[dormant]\nenabled = false\n", "turns all of Orrery off"),
    ],
)
def test_unclear_settings_mean_off_and_say_why_once(shop, data, cause):
    (shop.home / "config.toml").write_bytes(data)
    session = shop.session()
    answer = session.prompt(LOCKFILE_PROMPT)
    assert answer.context == "" and cause in answer.told and "config.toml" in answer.told
    assert session.prompt(LOCKFILE_PROMPT) == {}
    assert cause in shop.run("status").stdout


def test_enabled_under_a_features_table_is_about_that_feature(shop):
    (config := shop.scope.project_config).parent.mkdir(parents=True)
    config.write_text("[lensing]\nenabled = false\n")
    session = shop.session()
    assert NOTE in session.prompt(LOCKFILE_PROMPT).context
    session.command("/memory_status off project")
    session.command("/memory_status on project")
    assert shop.scope.settings.enabled and not shop.scope.settings.lensing_enabled
