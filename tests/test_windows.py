"""On native Windows, Orrery says that it needs WSL."""

import subprocess
import sys

from world import ROOT


def test_the_hook_says_so_once_and_is_otherwise_silent(world):
    uname = world.base / "tmp/uname"
    uname.write_text("#!/bin/sh\necho MINGW64_NT-10.0-26100\n")
    uname.chmod(0o755)
    world.forks_resident = False
    (world.cache / "current").unlink()
    session = world.session(PATH=f"{uname.parent}:{world.env['PATH']}")
    assert session.prompt("hello") == {}
    assert "WSL" in session.start().told
    assert session.start() == {} == session.shell("ls")


def test_the_command_says_so(world):
    script = "import runpy, sys; sys.platform = 'win32'; runpy.run_path(sys.argv[1])"
    command = [sys.executable, "-c", script, ROOT / "bin/orrery"]
    done = subprocess.run(command, env=world.env, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "WSL" in done.stderr and "Traceback" not in done.stderr
