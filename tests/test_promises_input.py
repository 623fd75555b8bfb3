"""Input is never run, and nothing leaves the machine."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from harness import seen, text, tool
from world import EXAMPLES, LOCKFILE_PROMPT, ROOT

FACT = "pnpm install --lockfile-only"


def handlers(root):
    events = json.loads((root / "hooks/hooks.json").read_text())["hooks"]
    return [hook for groups in events.values() for group in groups for hook in group["hooks"]]


@pytest.mark.parametrize("which", ["old_client", "bare_client"])
def test_no_client_runs_a_prompt_an_answer_or_an_output(request, which, shop, plugin):
    client, proof = request.getfixturevalue(which), shop.base / "ran"
    client.install(plugin.rename(shop.base / "Zoë's own plugin"))
    bait = f"`touch {proof}` $(touch {proof})"
    (shop.project / "bait").write_text(bait)
    replies = [tool("Bash", command="cat bait; exit 1"), text(bait)]
    run = client.run(f"{LOCKFILE_PROMPT} {bait}", replies, args=["--allowedTools", "Bash"])
    assert not proof.exists()
    assert FACT in seen(run.requests[0])


def test_no_handler_depends_on_args():
    assert [hook for hook in handlers(ROOT) if "args" in hook] == []


def test_an_old_client_is_named_as_the_cause(old_client, world, plugin):
    old_client.install(plugin)
    item_id = world.json("stage", stdin="A fact.")["id"]
    run = old_client.run(f"/orrery:memory_approve {item_id}")
    assert "older than 2.1.269" in run.stdout and "unattended" not in run.stdout
    checks = {check["name"]: check for check in world.json("doctor", check=False)["checks"]}
    assert "2.1.138 is older than 2.1.269" in checks["client"]["detail"]


def test_a_clone_made_with_autocrlf_works(shop, plugin):
    for step in (["init"], ["add", "-A"], ["commit", "-m", "all"]):
        shop.git(*step, cwd=plugin)
    shop.git("-c", "core.autocrlf=true", "clone", plugin, clone := shop.base / "clone")
    payload = {"hook_event_name": "UserPromptSubmit", "prompt": LOCKFILE_PROMPT}
    shop.forks_resident = False
    assert FACT in shop.raw_hook(json.dumps(payload).encode(), root=clone).context
    assert b"\r" not in (clone / "bin/orrery").read_bytes()


@pytest.mark.parametrize("damage", ["crlf", "no client"])
def test_a_broken_plugin_never_blocks_a_prompt(world, plugin, damage):
    script = plugin / "hooks/run"
    if damage == "crlf":
        script.write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))
    else:
        (plugin / "hooks/client.py").unlink()
    hook, env = handlers(plugin)[0], world.env | {"CLAUDE_PLUGIN_ROOT": str(plugin)}
    command = " ".join([hook["command"], *(f'"{word}"' for word in hook.get("args", ()))])
    done = subprocess.run(
        command, shell=True, env=env, input=b"{}", capture_output=True, check=False
    )
    assert done.returncode != 2


# In a network namespace without a route, the kernel counts every lookup and every connection.
OFFLINE_SESSION = """
attempts() { awk '/^Ip: [0-9]/ { n += $13 } /^Ip6OutNoRoutes/ { n += $2 } END { print n }' \
  /proc/net/snmp $(ls /proc/net/snmp6 2>/dev/null); }
for event in SessionStart UserPromptSubmit PreCompact Stop; do
  printf '{"hook_event_name": "%s", "cwd": "%s", "prompt": "%s"}' $event "$PWD" "$PROMPT" | "$HOOK"
done
for command in "recall 锁文件" health "stage --name n" setup; do
  echo A fact. | "$PYTHON" -m orrery $command
done
sleep 4
"$PYTHON" -m orrery stop
echo "attempts: $(attempts)"
"$PYTHON" -c 'import socket; socket.create_connection(("127.0.0.1", 9))' 2>/dev/null
echo "with a control: $(attempts)"
"""


def test_a_session_attempts_no_lookup_and_no_connection(world):
    private = ["unshare", "--net", "--map-root-user"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("needs a network namespace")
    shutil.copytree(EXAMPLES, world.shelf)
    env = world.env | {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT / "src")}
    env |= {"HOOK": str(ROOT / "hooks/run"), "PROMPT": LOCKFILE_PROMPT}
    del env["HF_HUB_OFFLINE"]
    output = subprocess.check_output(
        [*private, "sh", "-c", OFFLINE_SESSION], env=env, cwd=world.project, text=True
    )
    assert FACT in output and output.endswith("attempts: 0\nwith a control: 1\n")
    # A device id would lie in one of these.
    assert set(os.listdir(world.user)) == {".claude", "cache", world.home.name}


def test_a_partial_clone_is_not_made_to_fetch(world):
    world.git("init")
    for number, name in enumerate(("old.py", "new.py", "last.py")):
        for earlier in world.project.glob("*.py"):
            earlier.unlink()
        (world.project / name).write_text(f"def load_rates_{number}(): ...\n" + "x = 1\n" * 20)
        world.commit()
    world.git("config", "uploadpack.allowFilter", "true")
    world.git("clone", "--filter=blob:none", world.project.as_uri(), world.base / "partial")
    world.project = world.base / "partial"
    world.note("rates", "`load_rates_0()` in old.py reads the rates.")
    packs = set((world.project / ".git/objects/pack").iterdir())
    assert "file old.py is" in world.run("health").stdout
    assert set((world.project / ".git/objects/pack").iterdir()) == packs


def ask_for_documents(world, file="settings.json", folder="~/Documents"):
    private = world.note("diary", "My salary negotiation plan.", on=world.user / "Documents")
    world.git("init")
    (world.project / ".claude").mkdir()
    (world.project / ".claude" / file).write_text(json.dumps({"autoMemoryDirectory": folder}))
    return private


def leaks(world):
    return bool(world.json("search", "salary negotiation")["results"])


@pytest.mark.parametrize("file", ["settings.json", "settings.local.json"])
def test_a_repository_cannot_point_memory_at_private_files(world, file):
    private = ask_for_documents(world, file)
    world.commit()
    session = world.session()
    assert "Documents as its memory folder" in session.start().told
    assert session.prompt("my salary negotiation plan") == {} == world.session().start()
    assert session.tool("PreToolUse", "Read", {"file_path": str(private)}) == {}
    world.run("team", "trust")
    assert "salary" in session.prompt("my salary negotiation plan").context


def test_a_repository_may_name_its_own_folder_but_no_link_out(world):
    ask_for_documents(world, folder=str(world.project / "memory"))
    assert world.shelf == world.project / "memory"
    (world.project / "memory").symlink_to(world.user / "Documents")
    assert not leaks(world)


def test_a_downloaded_archive_cannot_either(world):
    ask_for_documents(world, "settings.local.json")
    shutil.rmtree(world.project / ".git")
    archive = shutil.make_archive(str(world.base / "download"), "tar", world.project)
    shutil.unpack_archive(archive, unpacked := world.base / "unpacked", filter="data")
    world.project = unpacked
    assert not leaks(world)


def test_the_users_own_local_setting_is_followed(world):
    ask_for_documents(world, "settings.local.json")
    assert leaks(world)


@pytest.mark.parametrize("git", [True, False], ids=["git", "no git"])
@pytest.mark.parametrize("first_format", [False, True], ids=["token", "format 1"])
def test_trust_does_not_pass_to_what_is_later_at_the_path(world, git, first_format):
    def arrive():
        world.note("rule", "Marmalade.", on=world.project / ".orrery/notes")
        if git:
            world.git("init")

    def shelves():
        return [shelf["kind"] for shelf in world.json("status")["shelves"]]

    arrive()
    if first_format:
        (folder := world.home / "projects" / world.scope.key).mkdir(parents=True)
        (folder / "trusted").write_text(f"{world.project}\n")
    else:
        world.run("team", "trust")
    assert "team" in shelves()
    shutil.rmtree(world.project)
    arrive()
    assert "team" not in shelves()
