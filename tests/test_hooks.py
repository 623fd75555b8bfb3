"""The hook and the resident, as processes: every event, and every way to break them."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from orrery import __version__
from orrery.bootstrap import environment, process, progress
from orrery.bootstrap.recovery import COLD_SECONDS
from orrery.core.log import SIZE_LIMIT
from orrery.core.paths import LATE_MARK, RESIDENT_LOCK, SOCKET
from orrery.hosts.fallback import answer_without_resident
from world import LOCKFILE_PROMPT, ROOT, wait_for

NOTE = "[lockfile-before-deploy]"


def recalls(world, **env):
    return NOTE in world.session(**env).prompt(LOCKFILE_PROMPT).context


def residents(world):
    return world.processes("orrery.resident")


@pytest.mark.parametrize(
    "header",
    [
        "source_type: session\nsource_ref: abc\ncaptured_at: 2026-11-02 10:00:00+09:00",
        "source_type: unknown\nsource_ref: abc",
        "source_type: file",
        "source_type: session\nsource_ref: 1a2b3c4d-5e6f-7a8b",
        "source_type: 会话\ndescription: 预发环境拒绝过期的锁文件",
    ],
)
def test_compaction_delivers_the_same_bytes_as_the_prompt(world, header):
    world.note("n", "").write_text(
        f"---\n{header}\n---\nStaging rejects a stale lock file. 锁文件", "utf-8"
    )
    world.snapshot()
    session = world.session()
    block = session.prompt("staging rejects a stale lock file").context
    assert session.prompt("staging rejects a stale lock file") == {}
    assert session.hook("PreCompact") == {}
    again, _, afterword = session.start("compact").context.rpartition("\n")
    assert block and again == block and "orrery sessions search" in afterword
    assert session.prompt("staging rejects a stale lock file") == {}


def test_compaction_covers_recent_subjects_even_without_precompact(shop):
    session = shop.session()
    for prompt in (LOCKFILE_PROMPT, "can I flush Redis to refresh the product pages", "thanks"):
        session.prompt(prompt)
    block = session.start("compact").context
    assert NOTE in block and "[carts-live-in-redis]" in block


def test_recall_at_work_is_one_note_once_and_can_be_switched_off(shop):
    shop.note("rates", "`billing/rates.py` is generated. See also README.md.")
    shop.snapshot()
    error = {"error": "Exit code 1\nERR_PNPM_OUTDATED_LOCKFILE pnpm-lock.yaml is not up to date"}

    def fail(session, **more):
        return session.tool("PostToolUseFailure", "Bash", {"command": "pnpm i"}, **error | more)

    def edit(session, file):
        return session.tool(
            "PostToolUse", "Edit", {"file_path": str(shop.project / file)}, "recall"
        )

    session, off = (
        shop.session(),
        shop.session(ORRERY_RECALL_ON_FAILURE="no", ORRERY_RECALL_ON_EDIT="0"),
    )
    assert fail(off) == edit(off, "billing/rates.py") == fail(session, is_interrupt=True) == {}
    assert fail(session, error="Exit code 127\nbash: fooo: command not found") == {}
    assert "direct=lockfile-before-deploy lensing" in fail(session).context
    assert edit(session, "tax/rates.py") == edit(session, "README.md") == {}
    assert "names rates.py" in edit(session, "billing/rates.py").context
    assert fail(session) == edit(session, "billing/rates.py") == {}


def test_a_note_counts_as_shown_only_once_printed(shop):
    session = shop.session()
    session.start()
    payload = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": session.id,
        "prompt": LOCKFILE_PROMPT,
    }
    reading, writing = os.pipe()
    os.close(reading)
    env = shop.env | {"CLAUDE_PROJECT_DIR": str(shop.project)}
    subprocess.run(
        ["sh", ROOT / "hooks/run"],
        input=json.dumps(payload).encode(),
        stdout=writing,
        env=env,
        check=True,
    )
    os.close(writing)
    assert NOTE in session.prompt(LOCKFILE_PROMPT).context


def test_a_welcome_once_and_a_note_by_the_next_prompt(world):
    assert "/memory_stage" in world.session().start().told
    assert world.session().start() == {}
    world.note("lockfile-before-deploy", "Staging rejects the build when the version was bumped.")
    assert recalls(world)


def test_each_request_brings_its_own_settings(shop):
    (shop.base / "empty").mkdir()
    assert not recalls(shop, ORRERY_NOTES=str(shop.base / "empty"))
    assert recalls(shop) and not recalls(shop, ORRERY_ENABLED="false")
    assert shop.session(ORRERY_SHOW_RECALLED="false").prompt(LOCKFILE_PROMPT).told == ""
    assert "is off" in shop.session(ORRERY_ENABLED="false").command("/memory_review")


def test_off_and_on(shop):
    session = shop.session()
    assert session.command("/memory_status off") == "Orrery is off for this session."
    assert session.prompt(LOCKFILE_PROMPT) == {} and recalls(shop)
    assert (
        "off"
        in shop.run(
            "search", "x", "--maintenance", check=False, CLAUDE_CODE_SESSION_ID=session.id
        ).stderr
    )
    session.command("/memory_status off project")
    assert not recalls(shop)
    session.command("/memory_status on")
    assert NOTE in session.prompt(LOCKFILE_PROMPT).context


def test_a_bad_setting_is_told_once_and_spares_the_rest(shop):
    (shop.home / "config.toml").write_text("direct_slot_count = 1\nstrictness = 'high'\n")
    session = shop.session()
    answer = session.prompt(LOCKFILE_PROMPT)
    assert "`strictness` cannot be 'high'" in answer.told and answer.context.count("file: ") == 1
    assert session.prompt("ok") == {}


def test_bad_input_is_survived(shop):
    head = b'{"hook_event_name": "UserPromptSubmit", "session_id": "%d", "prompt": '
    assert recalls(shop)
    for data in (b"", b"{", b"[]", b"\xff\xfe", b"[" * 100_000, head % 0 + b"5}", b"x" * 5_000_000):
        assert shop.raw_hook(data) == {}
    assert NOTE in shop.raw_hook(head % 1 + b'"\\ud83d %s"}' % LOCKFILE_PROMPT.encode()).context
    paste = json.dumps(LOCKFILE_PROMPT + "\nstep 1 passed" * 400_000).encode()
    assert NOTE in shop.raw_hook(head % 2 + paste + b"}").context
    shop.session().start()  # a project's first start has something to say
    for event in ("PreToolUse", "PostToolUse", "Stop", "SessionStart", "PreCompact"):
        assert shop.session().hook(event, tool_name="Edit", tool_input=7, transcript_path=[]) == {}
    assert not (shop.home / "orrery.log").exists()


def test_eight_sessions_share_one_resident_which_leaves_when_they_are_gone(shop):
    shop.set(idle_seconds=1)
    script = 'printf %s "$0" | sh "$1"; echo; exec sleep 600'
    clients = [
        subprocess.Popen(
            [
                "sh",
                "-c",
                script,
                json.dumps(
                    {
                        "hook_event_name": "SessionStart",
                        "session_id": str(n),
                        "cwd": str(shop.project),
                    }
                ),
                ROOT / "hooks/run",
            ],
            env=shop.env,
            stdout=subprocess.PIPE,
        )
        for n in range(8)
    ]
    try:
        for client in clients:
            client.stdout.readline()
        wait_for(lambda: len(residents(shop)) == 1)
        with pytest.raises(AssertionError):
            wait_for(lambda: not residents(shop), seconds=2)
    finally:
        for client in clients:
            client.kill()
            client.communicate()
    wait_for(lambda: not residents(shop))


def test_a_hook_is_asked_to_wait_longer_until_the_model_is_loaded(shop):
    def greeting():
        head = b"\0".join([__version__.encode(), b"", b"", b"1", b"0"])
        with contextlib.chdir(shop.home), socket.socket(socket.AF_UNIX) as link:
            link.connect(SOCKET)
            link.sendall(b"%08x%08x%b" % (len(head), 0, head))
            return link.recv(1)

    shop.forks_resident = False
    shop.session().settle().settle()
    assert greeting() == b"*"
    assert recalls(shop) and wait_for(lambda: greeting() == b"+")
    assert recalls(shop)  # now within the warm deadline


@pytest.mark.parametrize(("greeting", "is_awaited"), [(b"+", False), (b"*", True)])
def test_an_answer_after_the_warm_deadline_is_awaited_only_if_asked(world, greeting, is_awaited):
    def answer_late():
        link, _ = listener.accept()
        with link, contextlib.suppress(ConnectionError):
            link.recv(65_536)
            link.sendall(greeting)
            time.sleep(1)
            link.sendall(b'{"systemMessage": "A late answer."}\n')
            link.recv(1)

    world.hooks_may_be_late, world.forks_resident = True, False
    world.home.mkdir()
    (world.home / RESIDENT_LOCK).touch()
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor(1) as pool:
        with contextlib.chdir(world.home):
            listener.bind(SOCKET)
        listener.listen()
        listener.settimeout(30)
        serving = pool.submit(answer_late)
        told = world.session().prompt(LOCKFILE_PROMPT).told
        serving.result()
    assert ("A late answer." in told) == is_awaited
    assert (world.home / LATE_MARK).exists() != is_awaited


def test_a_start_whose_own_imports_are_slow_is_still_answered(world, plugin):
    with (plugin / "src/orrery/hosts/fallback.py").open("a") as module:
        module.write("import time; time.sleep(1)\n")
    payload = {"hook_event_name": "SessionStart", "session_id": "s", "source": "startup"}
    assert "/memory_stage" in world.raw_hook(json.dumps(payload).encode(), root=plugin).told


def test_a_command_waits_for_a_start_that_outlasts_a_prompts_deadline(world, plugin):
    with (plugin / "src/orrery/resident/server.py").open("a") as module:
        module.write(f"time.sleep({COLD_SECONDS})\n")
    world.set(model="none")
    world.forks_resident = False
    payload = {"hook_event_name": "UserPromptExpansion", "command_name": "orrery:memory_review"}
    answer = world.raw_hook(json.dumps(payload | {"session_id": "s"}).encode(), root=plugin)
    assert "Nothing" in answer.reason


def test_the_resident_leaves_after_an_uninstall(shop):
    (data := shop.base / "data").mkdir()
    shop.session(CLAUDE_PLUGIN_DATA=str(data), ORRERY_IDLE_SECONDS="0.5").start()
    data.rmdir()
    wait_for(lambda: shop.resident is None)


def test_a_killed_resident_is_replaced_under_eight_busy_sessions(shop):
    shop.hooks_may_be_late, shop.forks_resident = True, False

    def work(number):
        for turn in range(6):
            if (number, turn) == (0, 3):
                os.kill(wait_for(lambda: shop.resident), signal.SIGKILL)
            shop.session().prompt(LOCKFILE_PROMPT)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert recalls(shop) and wait_for(lambda: len(residents(shop)) == 1)


@pytest.mark.parametrize("event", ["UserPromptSubmit", "Stop", "PreCompact"])
def test_a_frozen_resident_blocks_nothing_and_is_replaced(shop, event):
    shop.hooks_may_be_late = True
    assert recalls(shop)
    os.kill(frozen := shop.resident, signal.SIGSTOP)
    assert shop.session().hook(event, prompt="x" * 5_000_000).context == ""
    assert recalls(shop) and shop.resident != frozen


def test_a_command_never_falls_through_to_the_model(shop):

    payload = b'{"hook_event_name": "UserPromptExpansion", "command_name": "orrery:memory_approve"}'
    answer = json.loads(answer_without_resident(payload, "", "No answer.", unknown=True))
    assert answer["decision"] == "block" and "outcome is unknown" in answer["reason"]
    assert "Usage:" in shop.session().command("/memory_approve --what")


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("damage", ["truncated", "emptied", "deleted", "overwritten"])
def test_a_broken_index_is_rebuilt(shop, damage, running):
    shop.storage.close()
    shop._storage, index = None, next(shop.home.glob("index*.db"))
    if running:
        assert recalls(shop)
    if damage == "deleted":
        index.unlink()
    elif damage == "overwritten":
        index.write_bytes(b"junk" * 5_000)
    else:
        os.truncate(index, 5_000 if damage == "truncated" else 0)
    shop.note("new", "Forces a write.")
    assert recalls(shop)
    assert shop.json("index")["notes"] == 14


def test_a_damaged_ledger_is_set_aside_and_reported(world):
    shutil.copytree(ROOT / "examples/notes", world.shelf)
    world.run("useful", "lockfile-before-deploy")
    for path in world.home.glob("ledger.db*"):
        path.write_bytes(b"junk" * 5_000)
    answer = world.session().prompt(LOCKFILE_PROMPT)
    assert NOTE in answer.context and "set aside" in answer.told
    [aside] = (p for p in world.home.glob("ledger.db.damaged-*") if not p.name.endswith("-wal"))
    assert aside.read_bytes().startswith(b"junk") and str(aside) in world.run("status").stdout


@pytest.mark.parametrize("how", ["setting", "session", "home"])
def test_read_only_recalls_and_learns_nothing(shop, how):
    session = shop.session(**{"ORRERY_READ_ONLY": "true"} if how == "setting" else {})
    if how == "session":
        session.command("/memory_status read-only")
    if how == "home":
        shop.home.chmod(0o500)
    try:
        assert NOTE in session.prompt(LOCKFILE_PROMPT).context
        assert session.prompt(LOCKFILE_PROMPT) == {}
        assert (
            "staged nothing" in session.prompt("Remember that invoices round at line level.").told
        )
        assert session.stop("See lockfile-before-deploy.") == {}
        env = session.env | {"CLAUDE_CODE_SESSION_ID": session.id}
        assert shop.json("search", "lock", "--maintenance", **env)["results"]
        shop.run("stage", stdin="x", check=False, **env)
    finally:
        shop.run("stop")
        shop.home.chmod(0o700)
    assert not shop.snapshot().learning.usage and shop.holds("invoices round") == []
    audit = [entry["action"] for entry in shop.json("status")["audit"]]
    assert ("maintenance read: search" in audit) == (how != "home")  # that one keeps nothing


FULL_DISK = """
mount -t tmpfs -o size=6m tmpfs "$ORRERY_HOME" || exit 77
orrery() { "$PYTHON" -m orrery "$@"; }
hook() { printf \
  '{"hook_event_name": "UserPromptSubmit", "session_id": "%s", "cwd": "%s", "prompt": "%s"}' \
    "$1" "$PWD" "$PROMPT" | sh "$HOOK"; echo; }
id=$(echo Fact. | orrery stage --name fact --shelf user --json |
  sed -n 's/.*"id": "\\(.*\\)".*/\\1/p')
orrery index >/dev/null
[ -z "$WARM" ] || hook 0 >/dev/null
cat /dev/zero > "$ORRERY_HOME/filler" 2>/dev/null
hook 1; hook 2; hook 3
orrery approve "$id" && exit 1
rm "$ORRERY_HOME/filler"
orrery approve "$id"; orrery stop
"""


@pytest.mark.parametrize("warm", ["", "yes"])
def test_a_full_disk_blocks_no_prompt_and_loses_no_item(world, warm):
    shutil.copytree(ROOT / "examples/notes", world.shelf)
    private = ["unshare", "--mount", "--map-root-user"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("needs a mount namespace")
    env = {
        "PYTHON": sys.executable,
        "PYTHONPATH": str(ROOT / "src"),
        "HOOK": str(ROOT / "hooks/run"),
    }
    env |= world.env | {"PROMPT": LOCKFILE_PROMPT, "WARM": warm, "ORRERY_IDLE_SECONDS": "5"}
    done = subprocess.run(
        [*private, "sh", "-c", FULL_DISK],
        env=env,
        cwd=world.project,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(NOTE) == 3 and "Saved fact" in done.stdout and "disk" in done.stderr


def test_a_clock_set_back_harms_nothing(shop):
    shop.run("useful", "lockfile-before-deploy", "--for", LOCKFILE_PROMPT)
    snapshot = shop.snapshot(days_later=-400)
    assert snapshot.mass(snapshot.corpus.find("lockfile-before-deploy", Path())) == pytest.approx(
        1.049
    )
    assert NOTE in shop.recall(LOCKFILE_PROMPT, days_later=-400).text


def test_a_newer_version_takes_over_and_an_older_never_takes_back(shop, plugin):
    for file in ("hooks/client.py", "src/orrery/__init__.py"):
        (plugin / file).write_text(
            (plugin / file).read_text().replace(f'"{__version__}"', '"0.10.0"')
        )
    with (plugin / "requirements.lock").open("a") as lock:
        lock.write("# newer\n")
    session = shop.session()
    payload = json.dumps({"hook_event_name": "Notification"}).encode()
    assert NOTE in session.prompt(LOCKFILE_PROMPT).context
    old = shop.resident
    shop.raw_hook(payload, root=plugin)
    assert shop.resident == old  # its environment is not ready yet

    folder = environment.folder_for(shop.cache, plugin)
    with progress.running(shop.cache):
        folder.symlink_to(sys.prefix)
        folder.with_suffix(".ready").write_text("0.10.0")
    environment.remove_old(shop.cache)
    assert environment.is_ready(folder)
    subprocess.run([sys.executable, plugin / "bin/orrery", "--version"], env=shop.env, check=True)
    shop.raw_hook(payload, root=plugin)
    new = shop.resident
    for root in (ROOT, plugin, ROOT):
        shop.raw_hook(payload, root=root)
    shop.session().start()
    assert old != new == shop.resident and environment.current(shop.cache) == folder
    assert session.prompt(LOCKFILE_PROMPT) == {}  # what the session was shown is still known


def test_indexing_a_large_note_again_and_again_keeps_nothing(world):
    world.set(model="none")
    for number in range(3):
        world.note("huge", f"word{number} " * 700_000)
        world.note("large", f"word{number} " * 100_000)
        corpus = world.snapshot().corpus
    tables = world.storage.indexer(world.scope).tables
    assert tables.db.value("SELECT count(*) FROM bodies") == corpus.size < 5
    assert tables.db.value("SELECT count(*) FROM passages") < 200


def test_the_log_is_capped_and_redacted(tmp_path):
    script = (
        "from orrery.text.secrets import redact\n"
        "import logging, pathlib, orrery.core.log; orrery.core.log.log_to(pathlib.Path(), redact)\n"
        "for _ in range(400): logging.getLogger('orrery').error('ghp_' + 'a1B2' * 9 + ' x' * 2000)"
    )
    subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env={"PYTHONPATH": str(ROOT / "src")},
        check=True,
    )
    logs = [path.read_text() for path in Path(tmp_path).iterdir()]
    assert len(logs) == 2 and all(len(log) <= SIZE_LIMIT and "ghp_" not in log for log in logs)


def test_help_loads_no_operation_and_no_heavy_library(world):
    command = [sys.executable, "-X", "importtime", "-m", "orrery", "--help"]
    env = world.env | {"PYTHONPATH": str(ROOT / "src")}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    imported = {row.split()[-1] for row in done.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numpy", "pydantic", "orrery.app", "yaml"}


def test_the_hook_imports_only_built_in_modules_on_its_way(shop):
    assert recalls(shop)
    command = [sys.executable, "-I", "-S", "-X", "importtime"]

    def imported(*arguments):
        done = subprocess.run(
            [*command, *arguments], input=b"{}", env=shop.env, capture_output=True, check=True
        )
        return {row.split()[-1] for row in done.stderr.decode().splitlines()}

    assert imported(ROOT / "hooks/client.py", shop.home) - imported("-c", "") == {"_socket"}
    assert process.stop(shop.home) and not process.stop(shop.home)
