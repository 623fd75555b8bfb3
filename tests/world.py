"""A throwaway machine: a home, a project, and Orrery's real entry points on them."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

from forking import run_command, start_resident
from orrery import __version__
from orrery.app.context import open_context
from orrery.app.operations import reviewing
from orrery.app.storage import Storage
from orrery.bootstrap import environment, process
from orrery.core.host import Actor, Caller
from orrery.core.paths import LATE_MARK, SOCKET, home_folder, run_folder
from orrery.core.scope import load_scope
from orrery.formatter.block import render
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.notes.document import compose
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.pipeline import recall
from orrery.recall_core.query import from_prompt
from orrery.review import staging
from orrery.review.approval import Choices
from preloading import SHARED_CACHE

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples/notes"
DAY = 86_400
LOCKFILE_PROMPT = "staging rejects the build since I bumped the version, ERR_PNPM_OUTDATED_LOCKFILE"


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def names(hits):
    return [hit.note.name for hit in hits]


class Answer(dict):
    """A hook's output."""

    @property
    def specific(self):
        return self.get("hookSpecificOutput", {})

    @property
    def context(self):
        return self.specific.get("additionalContext", "")

    @property
    def told(self):
        return self.get("systemMessage", "")

    @property
    def decision(self):
        return self.specific.get("permissionDecision")

    @property
    def reason(self):
        return self.get("reason") or self.specific.get("permissionDecisionReason", "")


class World:
    def __init__(self, base):
        self.base = Path(os.path.realpath(base))
        # Spaces, quotes and Han characters, and a socket path far past the 104-byte limit.
        self.user = self.base / "Zoë's 文档"
        self.project, self.cache = self.base / "shop", self.user / "cache"
        self.home = self.user / ("orrery-" + "x" * 60)
        self.project.mkdir(parents=True)
        (self.base / "tmp").mkdir()
        self.env = {
            "HOME": str(self.user),
            "PATH": "/usr/bin:/bin",
            "TMPDIR": str(self.base / "tmp"),
            "LC_ALL": "C",
            "HF_HUB_OFFLINE": "1",
            "ORRERY_HOME": str(self.home),
            "ORRERY_CACHE": str(self.cache),
        }
        self.hooks_may_be_late = False
        self.forks_resident = True  # else the hook starts it, as it does any later one
        self._storage = None
        self.link_cache(self.cache)

    def link_cache(self, cache):
        """A cache as set-up leaves it, borrowing this interpreter and the shared model."""
        folder = environment.folder_for(cache, ROOT)
        folder.parent.mkdir(parents=True)
        folder.symlink_to(sys.prefix)
        folder.with_suffix(".ready").write_text(__version__)
        (cache / "current").symlink_to(folder.relative_to(cache))
        for name in ("models", "jieba"):
            (cache / name).symlink_to(SHARED_CACHE / name)

    def close(self):
        process.stop(run_folder(self.env))
        if self._storage:
            self._storage.close()

    def set(self, **settings):
        self.env |= {f"ORRERY_{name.upper()}": str(value) for name, value in settings.items()}

    @property
    def scope(self):
        return load_scope(CLAUDE_CODE, self.env, self.project)

    @property
    def shelf(self):
        return self.scope.shelves[0].root

    @property
    def storage(self):
        self._storage = self._storage or Storage(self.home)
        self._storage.revive()
        return self._storage

    @property
    def resident(self):
        return process.resident_pid(run_folder(self.env))

    def note(self, name, body, *, on=None, **keys):
        path = (on or self.shelf) / f"{name}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(compose({"name": name, **keys}, body).encode())
        return path

    def examples(self):
        shutil.copytree(EXAMPLES, self.shelf, dirs_exist_ok=True)
        self.snapshot()
        return self

    def snapshot(self, days_later=0):
        """Fully indexed, as `orrery index` leaves it."""
        scope = self.scope
        for _ in self.storage.indexer(scope).complete(scope.shelves):
            pass
        return self.storage.snapshot(scope, now=time.time() + days_later * DAY)

    def context(self, session=""):
        self.snapshot()
        return open_context(self.scope, self.storage, Caller(Actor.USER, session))

    def stage(self, draft, session=""):
        return staging.stage(
            self.scope, self.snapshot().corpus, self.storage.revisions, draft, session
        )

    def approve(self, item, **choices):
        request = reviewing.ApproveRequest(ids=[item.id], choices=Choices(**choices))
        return reviewing.approve(self.context(), request)[0]

    def processes(self, word):
        """The ids of this world's own processes that have `word` in their command line."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_ours = f"HOME={self.user}\0".encode() in (folder / "environ").read_bytes()
                if is_ours and word.encode() in (folder / "cmdline").read_bytes():
                    found.append(int(folder.name))
        return found

    def recall(self, prompt, days_later=0, **context):
        snapshot = self.snapshot(days_later)
        found = recall(snapshot, from_prompt(prompt), WindowState(**context))
        return render(found, snapshot.settings)

    def run(self, *arguments, stdin="", check=True, **env):
        done = run_command(list(map(str, arguments)), self.env | env, self.project, stdin)
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode == 0) == check, done.stdout + done.stderr
        return done

    def run_until(self, step, *arguments):
        """Kill the command before that many renames and removals are done; False if it ends."""
        return run_command(arguments, self.env, self.project, steps_to_live=step).returncode == 9

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def _fork_resident(self):
        self.forks_resident, folder = False, run_folder(self.env)
        if not process.is_running(folder):
            child = start_resident(home_folder(self.env), folder, process.own_variables(self.env))
            wait_for(lambda: (folder / SOCKET).exists() or not child.is_alive())

    def raw_hook(self, data, *role, root=ROOT, **env):
        if self.forks_resident:
            self._fork_resident()
        done = subprocess.run(
            ["/bin/sh", root / "hooks/run", *role],
            input=data,
            cwd=self.project,
            env=self.env | {"CLAUDE_PROJECT_DIR": str(self.project)} | env,
            capture_output=True,
            check=False,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        # A hook that times out prints nothing, which must not pass for a silent answer.
        assert self.hooks_may_be_late or not (run_folder(self.env) / LATE_MARK).exists()
        return Answer(json.loads(done.stdout) if done.stdout else {})

    def session(self, session_id=None, **env):
        return Session(self, session_id or str(uuid.uuid4()), env)

    def git(self, *arguments, cwd=None):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, "-c", "init.defaultBranch=main", *map(str, arguments)]
        return subprocess.check_output(
            command, cwd=cwd or self.project, env=self.env, stderr=subprocess.STDOUT
        ).decode()

    def commit(self, message="change"):
        self.git("add", "-A")
        self.git("commit", "-m", message)

    def holds(self, text):
        """The files of the home in which `text` can be found."""
        found = []
        for path in self.home.rglob("*"):
            with contextlib.suppress(OSError):
                if text.encode() in path.read_bytes():
                    found.append(path.name)
        return found


class Session:
    """Plays the client's part toward the real hook."""

    def __init__(self, world, session_id, env):
        self.world, self.id, self.turn = world, session_id, ""
        self.env = {"CLAUDE_CODE_SESSION_ATTENDED": "1"} | env

    def hook(self, event, *role, **fields):
        payload = {"hook_event_name": event, "session_id": self.id, "prompt_id": self.turn}
        payload |= {"cwd": str(self.world.project), **fields}
        return self.world.raw_hook(json.dumps(payload).encode(), *role, **self.env)

    def start(self, source="startup"):
        return self.hook("SessionStart", source=source)

    def settle(self):
        """Returns once the resident has recorded this session's earlier hooks."""
        self.hook("Notification")
        return self

    def prompt(self, text, **fields):
        self.turn = str(uuid.uuid4())
        return self.hook("UserPromptSubmit", prompt=text, **fields)

    def stop(self, answer="Done."):
        return self.hook("Stop", last_assistant_message=answer)

    def expand(self, line):
        name, _, arguments = line.removeprefix("/").partition(" ")
        assert self.prompt(line) == {}
        fields = {"command_name": f"orrery:{name}", "command_args": arguments}
        return self.hook("UserPromptExpansion", **fields)

    def command(self, line):
        answer = self.expand(line)
        assert answer["decision"] == "block"
        return answer.reason

    def tool(self, event, tool, arguments, *role, call="call", **fields):
        fields |= {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"{self.id}-{call}"}
        return self.hook(event, *role, **fields)

    def shell(self, command, **fields):
        return self.tool("PreToolUse", "Bash", {"command": command}, **fields)

    def read(self, path, **fields):
        content = path.read_text("utf-8")
        file = {"content": content, "startLine": 1, "numLines": 1, "totalLines": 1}
        arguments = {"file_path": str(path)}
        self.tool("PostToolUse", "Read", arguments, tool_response={"file": file}, **fields)
        return content

    def write(self, path, content, **fields):
        """Returns PreToolUse's answer if that stopped the write, else PostToolUse's."""
        return self._change("Write", path, {"content": content}, lambda: content, fields)

    def edit(self, path, old, new, **fields):
        arguments = {"old_string": old, "new_string": new}
        return self._change(
            "Edit", path, arguments, lambda: path.read_text("utf-8").replace(old, new), fields
        )

    def _change(self, tool, path, arguments, content, fields):
        arguments["file_path"] = str(path)
        self.before = self.tool("PreToolUse", tool, arguments, **fields)
        if self.before.decision in ("deny", "ask"):
            return self.before
        text = content()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return self.tool("PostToolUse", tool, arguments, **fields)
