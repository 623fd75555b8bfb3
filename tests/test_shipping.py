"""Set-up, installation, settings, stored formats, and the manual's promises."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from harness import seen
from orrery import __version__
from orrery.bootstrap import progress
from orrery.core import paths
from orrery.core.settings import FIELDS, Settings, read_settings
from orrery.frontends.cli.main import app
from orrery.frontends.slash import COMMANDS
from world import EXAMPLES, LOCKFILE_PROMPT, ROOT, SHARED_CACHE, wait_for

# What an installer needs in order to reach this machine's package mirror, if it has one.
NETWORK = {
    k: v for k, v in os.environ.items() if re.match(r"(?i)PIP_|UV_|SSL_|REQUESTS_|\w+_proxy", k)
}


def test_set_up_does_itself_once_from_session_start(world):
    shutil.copytree(EXAMPLES, world.shelf)
    world.forks_resident = False
    shutil.rmtree(world.cache)
    world.cache.mkdir()
    (world.cache / "models").symlink_to(SHARED_CACHE / "models")
    world.env |= NETWORK | {
        "PATH": f"{sys.prefix}/bin:/usr/bin:/bin",
        "PIP_CACHE_DIR": str(SHARED_CACHE / "pip"),
        "PIP_COMPILE": "0",
    }
    sessions = [world.session() for _ in range(3)]
    assert all("setting itself up" in session.start().told for session in sessions)
    assert sessions[0].prompt(LOCKFILE_PROMPT) == {}
    result = wait_for(lambda: progress.read(world.cache), seconds=400)
    assert not result.failed, result
    wait_for(lambda: not world.processes("--background"))
    # Of the compiling that pip was spared above, the part that the resident needs.
    imports = (
        "import orrery.resident.server, filelock, frontmatter, markdown_it, regex, onnxruntime"
    )
    imports += "; orrery.text.secrets.rules()"
    python = world.cache / "current/bin/python"
    subprocess.run([python, "-c", imports], env={"PYTHONPATH": str(ROOT / "src")}, check=True)
    answer = sessions[0].prompt(LOCKFILE_PROMPT)
    assert "lockfile-before-deploy" in answer.context and "Orrery is ready." in answer.told
    assert len([path for path in (world.cache / "envs").iterdir() if path.is_dir()]) == 1


def test_a_failed_set_up_says_why(world):
    world.forks_resident = False
    shutil.rmtree(world.cache)
    world.env |= {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin", "PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}
    world.session().start()
    wait_for(lambda: progress.read(world.cache), seconds=120)
    session = world.session()
    assert re.search("Could not set up.*needs the network", session.start().told)
    assert "Could not set up" in session.command("/memory_review")


def test_the_session_that_saw_set_up_through_gets_the_welcome(world):
    progress.report(world.cache, "Orrery is ready.", failed=False, background=True)
    assert re.search("ready.*no notes", world.session().prompt("hello there").told, re.DOTALL)


@pytest.mark.parametrize("half", [False, True], ids=["no model", "half a model"])
def test_without_the_model_recall_is_by_keyword_and_status_says_so(world, half):
    shutil.copytree(EXAMPLES, world.shelf)
    (world.cache / "models").unlink()
    if half:
        skip = shutil.ignore_patterns("*.bf16")
        shutil.copytree(SHARED_CACHE / "models", world.cache / "models", ignore=skip)
    session = world.session()
    session.start()
    wait_for(lambda: progress.read(world.cache))
    answer = session.prompt(LOCKFILE_PROMPT)
    assert "lockfile-before-deploy" in answer.context and "Could not download" in answer.told
    assert "keyword only" in world.run("recall", LOCKFILE_PROMPT).stderr
    assert world.json("status")["mode"] == "keyword"


def test_a_wheel_installs_a_working_plugin_and_uninstalls_it(bare_client, shop):
    dist = shop.base / "dist"
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", dist],
        cwd=ROOT,
        check=True,
    )
    shutil.unpack_archive(next(dist.glob("*.whl")), shop.base / "site", "zip")

    def orrery(*arguments):
        bare_client.env["PYTHONPATH"] = str(shop.base / "site")
        done = bare_client.command([sys.executable, "-m", "orrery", *arguments])
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shutil.rmtree(shop.cache / "envs")
    orrery("install")
    assert (shop.cache / "current").resolve() == Path(sys.prefix).resolve()
    orrery("install")
    assert "warn" not in orrery("doctor")  # it has to start the resident itself
    assert "--lockfile-only" in seen(bare_client.run(LOCKFILE_PROMPT).requests[0])
    item_id = shop.json("stage", stdin="A fact.")["id"]
    shop.session().prompt(LOCKFILE_PROMPT)  # this session never ends
    assert re.search(r"B  index: ", orrery("uninstall")) and shop.resident is None
    assert "--lockfile-only" not in seen(bare_client.run(LOCKFILE_PROMPT).requests[0])
    remains = {
        entry["what"] for entry in json.loads(orrery("uninstall", "--purge", "--json"))["remains"]
    }
    assert {"project notes", "staged items"} <= remains and not remains & {
        "index",
        "model",
        "environment",
    }
    assert (shop.home / f"staged/{item_id}.json").exists() and shop.holds("since I bumped") == []


def test_status_says_how_to_get_the_command_across_updates(shop):
    session = shop.session()  # as in the first session, whose start found no resident
    subprocess.run(
        ["sh", "-c", session.command("/memory_status").splitlines()[-1]], env=shop.env, check=True
    )
    version = subprocess.check_output(
        [sys.executable, shop.user / ".local/bin/orrery", "--version"], env=shop.env
    )
    assert version.decode().strip() == __version__


def test_shell_completion(world):
    completing = {"_ORRERY_COMPLETE": "complete_bash", "COMP_WORDS": "orrery re", "COMP_CWORD": "1"}
    assert set(world.run(**completing).stdout.split()) == {"recall", "review", "reject", "report"}
    world.note("rounding", "A fact.")
    completing |= {"COMP_WORDS": "orrery show ro", "COMP_CWORD": "2"}
    assert world.run(**completing).stdout.split() == ["rounding"]


def test_the_stub_and_the_package_agree_on_the_places_of_macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    home, cache = paths.home_folder({"HOME": "$HOME"}), paths.cache_folder({"HOME": "$HOME"})
    assert f'data="{home.parent}" cache="{cache.parent}"' in (ROOT / "hooks/run").read_text()


@pytest.mark.parametrize("variables", [{}, {"XDG_DATA_HOME": "/d a", "XDG_CACHE_HOME": "{}/c"}])
def test_the_stub_and_the_package_agree_on_places(tmp_path, variables):
    env = {"HOME": str(tmp_path)} | {
        name: value.format(tmp_path) for name, value in variables.items()
    }
    python = paths.cache_folder(env) / "current/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\nprintf %s "$4"\n')
    python.chmod(0o755)
    assert subprocess.check_output(["/bin/sh", ROOT / "hooks/run"], env=env).decode() == str(
        paths.home_folder(env)
    )


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbfread_only = true\r\nguard_globs = ['a.md']\r\n",
        "[orrery]\nRead-Only = 'yes'\nguard_globs = 'a.md'\n".encode("utf-16"),
    ],
    ids=["bom", "utf-16"],
)
def test_settings_as_people_save_them(tmp_path, data):
    (tmp_path / "config.toml").write_bytes(data)
    problems = []
    assert read_settings(tmp_path / "config.toml", problems) == {
        "read_only": True,
        "guard_globs": ("a.md",),
    }
    assert problems == []


def test_a_misspelt_setting_gets_a_suggestion(world):
    assert "Did you mean `read_only`?" in "".join(_problems(world, "readonly = true"))
    assert "line 1" in "".join(_problems(world, "what is this"))


def _problems(world, text):
    (world.scope.home / "config.toml").write_text(text)
    return world.scope.problems


def test_eval_reads_prompts_as_people_save_them(shop):
    cases = [{"text": LOCKFILE_PROMPT, "relevant": "lockfile-before-deploy.md"}, {"text": "thanks"}]
    file = shop.project / "prompts"
    for data in (
        "\n".join(map(json.dumps, cases)).encode("utf-16"),
        "\r\n\r\n".join(map(json.dumps, cases)).encode("utf-8-sig"),
    ):
        file.write_bytes(data)
        assert (
            shop.run("eval", file).stdout
            == "found: 100.0% of 1 prompt\nfalse injection: 0.0% of 1 prompt\n"
            "reached, counting leads: 100.0% of 1 prompt\n"
            "chatter, counting leads: 0.0% of 1 prompt\n"
        )
    file.write_text(json.dumps(cases, indent=2))
    assert "prompts, line 1: not JSON" in shop.run("eval", file, check=False).stderr
    file.write_text('{"text": "a"}\n{"text": "b", "relevant": ["typo.md"]}')
    assert "line 2: There is no note called 'typo.md'" in shop.run("eval", file, check=False).stderr


def test_eval_names_a_misspelt_key(shop):
    (file := shop.project / "prompts").write_text('{"text": "a", "relevent": ["x.md"]}')
    assert 'Did you mean "relevant"?' in shop.run("eval", file, check=False).stderr


def test_the_versions_agree():
    for folder in (".", ".claude-plugin", ".codex-plugin"):
        assert json.loads((ROOT / folder / "plugin.json").read_text())["version"] == __version__
    assert f'VERSION = b"{__version__}"' in (ROOT / "hooks/client.py").read_text()


def test_every_command_and_setting_is_documented():
    reference, settings = (
        (ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("reference", "settings")
    )
    commands = [name for name, c in typer.main.get_command(app).commands.items() if not c.hidden]
    assert [name for name in commands if f"`orrery {name}" not in reference] == []
    assert [
        name
        for name in COMMANDS
        if f"`/{name}" not in reference or not (ROOT / "skills" / name).is_dir()
    ] == []
    documented = dict(re.findall(r"^\| `(\w+)` \| ?([^|]*?) \|", settings, re.MULTILINE))
    assert documented == {name: json.dumps(getattr(Settings(), name)).strip('"') for name in FIELDS}


def test_the_guide_and_its_skill_are_twins():
    skill = (
        (ROOT / "skills/memory_guide/SKILL.md")
        .read_text("utf-8")
        .partition("# Working with memory\n")[2]
    )
    assert (ROOT / "docs/guide.md").read_text("utf-8").endswith(skill) and skill
