"""What Orrery assumes of the machine, the client, git and the network."""

import hashlib
import json
import os
import platform
import socket
import socketserver
import subprocess
import sys
import threading
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import seen, tool
from orrery.bootstrap import environment
from orrery.capture.ingest import read_source
from orrery.core.errors import OrreryError
from orrery.index.tables import shelf_key
from orrery.text.terms import terms
from world import LOCKFILE_PROMPT, ROOT, wait_for

CONTENT = bytes(range(256)) * 400


@pytest.mark.parametrize(
    ("system", "version", "processor", "lock", "named"),
    [
        ("darwin", "13.6.1", "arm64", "requirements-fallback.lock", "macOS 13.6.1 on arm64"),
        ("darwin", "14.0", "arm64", "requirements.lock", "macOS 14.0 on arm64"),
        ("darwin", "13.6", "x86_64", "requirements.lock", "macOS 13.6 on x86_64"),
        ("linux", "2.17", "x86_64", "requirements-fallback.lock", "glibc 2.17 on x86_64"),
        ("linux", "2.28", "aarch64", "requirements.lock", "glibc 2.28 on aarch64"),
        ("linux", "", "x86_64", "requirements-fallback.lock", "musl on x86_64"),
    ],
)
def test_each_machine_gets_a_lock_with_builds(monkeypatch, system, version, processor, lock, named):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(platform, "mac_ver", lambda: (version, "", ""))
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc" if version else "", version))
    monkeypatch.setattr(platform, "machine", lambda: processor)
    assert environment.lock_file() == lock and environment.machine_description().endswith(named)


def test_a_machine_without_builds_is_named_and_the_network_is_not_blamed(monkeypatch, tmp_path):
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")
    (tmp_path / "envs").write_text("in the way")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(OrreryError, match=r"on riscv64.*built only for") as caught:
        environment.ensure(tmp_path, print, show=False)
    assert "network" not in str(caught.value)


@pytest.mark.parametrize(
    "layout", ["named", "remote", "override", "decomposed", "moved", "~/", "~/../x", "/"]
)
def test_the_project_shelf_is_the_real_clients_folder(bare_client, world, layout):
    variables = {
        "named": {"CLAUDE_CODE_PROJECT_DIR_NAME": "my_name"},
        "remote": {"CLAUDE_CODE_REMOTE_MEMORY_DIR": str(world.base / "remote")},
        "override": {"CLAUDE_COWORK_MEMORY_PATH_OVERRIDE": str(world.base / "cowork")},
    }.get(layout, {})
    world.env |= variables
    bare_client.env |= variables
    if layout == "decomposed":
        world.project = world.base / unicodedata.normalize("NFD", "café")
        world.project.mkdir()
    elif layout == "moved":
        world.git("init")
        world.git("commit", "--allow-empty", "-m", "first")
        world.git("worktree", "add", world.base / "before")
        world.project = (world.base / "before").rename(world.base / "after")
    elif "/" in layout:
        (world.user / ".claude").mkdir(exist_ok=True)
        (world.user / ".claude/settings.json").write_text(
            json.dumps({"autoMemoryDirectory": layout})
        )
    bare_client.project = world.project
    assert f"`{world.shelf}/`" in seen(bare_client.run("hello").requests[0])


def test_notes_in_the_usual_folder_are_offered_when_the_client_uses_another(world):
    usual = world.note("ferry", "It skips Sundays.").parent
    world.env["CLAUDE_COWORK_MEMORY_PATH_OVERRIDE"] = str(world.base / "cowork")
    [problem] = world.json("status")["problems"]
    assert "orrery import" in problem and usual.parent.name in problem


def test_a_repository_cannot_move_the_folder_through_a_variable(world):
    variables = {"CLAUDE_COWORK_MEMORY_PATH_OVERRIDE": str(world.user / "Documents")}
    (world.project / ".claude").mkdir()
    (world.project / ".claude/settings.json").write_text(json.dumps({"env": variables}))
    world.env |= variables
    assert world.shelf.name == "memory" and world.scope.refused_folder == world.user / "Documents"


def test_a_file_left_in_staging_is_never_listed_to_the_model(client, world):
    left = world.shelf / "_staged/quokka-plan.answer.md"
    client.run("hello", [tool("Write", file_path=str(left), content="no answer in this form")])
    assert left.exists()
    assert "quokka" not in seen(client.run("hello again").requests[0])


def test_when_git_fails_nothing_is_called_gone(world):
    world.set(model="none")
    world.git("init")
    (world.project / "out.js").write_text("built")
    world.commit()
    (world.project / "out.js").unlink()
    world.commit()
    world.note("build", "The bundle is out.js.")
    assert "out.js is gone" in world.run("health").stdout
    programs = world.base / "programs"
    programs.mkdir()
    script = '#!/bin/sh\ncase "$*" in *check-ignore*) exit 128;; esac\nexec /usr/bin/git "$@"\n'
    (programs / "git").write_text(script)
    (programs / "git").chmod(0o755)
    assert "is gone" not in world.run("health", PATH=f"{programs}:/usr/bin:/bin").stdout
    assert "is gone" not in world.run("health", GIT_TEST_ASSUME_DIFFERENT_OWNER="1").stdout


class _Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        asked = self.headers.get("Range", "bytes=0-")
        start = int(asked.removeprefix("bytes=").rstrip("-"))
        status = (206 if start else 200) if "/main/" in self.path else self.server.refusal
        self.server.starts.append(start)
        body = CONTENT[start:] if status < 400 else b""
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if status == 206:
            self.send_header("Content-Range", f"bytes {start}-{len(CONTENT) - 1}/{len(CONTENT)}")
        self.end_headers()
        self.wfile.write(body[:70_000])  # the connection breaks there

    def log_message(self, *_):
        pass


class _Socks(socketserver.StreamRequestHandler):
    """Takes any SOCKS 5 request to this test's own mirror."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.rfile.read(10)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.server.uses += 1
        with socket.create_connection(self.server.mirror) as link:
            link.sendall(b"".join(iter(self.rfile.readline, b"\r\n")) + b"\r\n")
            while chunk := link.recv(65_536):
                self.wfile.write(chunk)


@pytest.mark.parametrize(("refusal", "scheme"), [(403, "socks5"), (404, "socks")])
def test_a_download_resumes_through_socks_from_a_mirror_with_only_main(tmp_path, refusal, scheme):
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), _Mirror) as mirror,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Socks) as proxy,
    ):
        mirror.refusal, mirror.starts = refusal, []
        proxy.mirror, proxy.uses = mirror.server_address, 0
        for server in (mirror, proxy):
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        file = tmp_path / "model.safetensors"
        file.write_bytes(CONTENT[:5_000])
        code = (
            "import pathlib, sys; from orrery.text.prepare import download_file;"
            "download_file(pathlib.Path(sys.argv[1]), sys.argv[2])"
        )
        env = {
            "PYTHONPATH": str(ROOT / "src"),
            "HOME": str(tmp_path),
            "HF_ENDPOINT": f"http://127.0.0.1:{mirror.server_port}",
            "ALL_PROXY": f"{scheme}://127.0.0.1:{proxy.server_address[1]}",
        }
        argv = [sys.executable, "-c", code, file, hashlib.sha256(CONTENT).hexdigest()]
        subprocess.run(argv, env=env, check=True, timeout=60)
        mirror.shutdown()
        proxy.shutdown()
    assert file.read_bytes() == CONTENT and proxy.uses == 3
    assert mirror.starts[:2] == [5_000, 5_000] and 60_000 < mirror.starts[2] <= 75_000


def test_a_saved_page_keeps_its_facts_and_its_encoding(tmp_path):
    page = tmp_path / "page.html"
    html = "<meta charset=shift_jis><p>上限 10<sup>6</sup> <img alt=図>"
    html += "<p hidden>x</p><button>Copy</button>"
    page.write_bytes(html.encode("shift_jis"))
    assert read_source(str(page)).body == "上限 10<sup>6</sup> (image: 図)"


def test_converting_a_page_keeps_to_the_time_limit(tmp_path):
    page = tmp_path / "page.html"
    page.write_text("<p>The ferry skips Sundays.</p>" + "<a " * 200_000)
    assert read_source(str(page)).body == "The ferry skips Sundays."
    with pytest.raises(OrreryError, match="too long to convert"):
        read_source(str(page), seconds=-1)


def test_a_burst_is_answered_and_neither_it_nor_a_huge_input_replaces_the_resident(shop):
    shop.forks_resident = False
    with ThreadPoolExecutor(8) as pool:
        burst = pool.map(lambda _: shop.session().prompt(LOCKFILE_PROMPT), range(8))
        resident = wait_for(lambda: shop.resident)
        assert all("--lockfile-only" in answer.context for answer in burst)
    assert shop.session().prompt("x " * 25_000_000) == {}
    assert shop.resident == resident and os.path.exists(f"/proc/{resident}")


def test_a_shelf_reads_no_other_shelfs_keywords(world):
    world.note("ours", "Deploy on Fridays.")
    other = world.base / "other"
    other.mkdir()
    (other / "theirs.md").write_text("Deploy on Mondays.")
    world.json("list", "--notes", other)
    corpus = world.snapshot().corpus
    [term] = terms("deploy")
    for shelf in (world.shelf, other):
        assert len(corpus.reader.postings([shelf_key(shelf)], term, prefix=False)[0]) == 1
