"""Run a command, a benchmark or a resident in a process forked from one that has done the imports.

That spares each of some hundreds of runs a second. Tests of starting up use a real start.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "orrery.frontends.cli.main",
        "orrery.frontends.slash",
        "orrery.app.operations.doctor",
        "orrery.app.operations.installing",
        "orrery.app.operations.syncing",
        "orrery.resident.main",
        "orrery.resident.server",
        "orrery.rules.inference",
        "preloading",
        "bs4",
        "detect_secrets",
        "filelock",
        "onnxruntime",
    ]
)
# The server is started with this process's environment, but not with its sys.path.
_TESTS = Path(__file__).resolve().parent
os.environ["PYTHONPATH"] = f"{_TESTS.parent / 'src'}:{_TESTS}"


def _child(arguments, env, cwd, folder, steps_to_live, script):
    from orrery.frontends.cli.main import main

    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(folder / name, os.O_RDWR), number)
        setattr(sys, name, os.fdopen(number, "w" if number else "r", closefd=False))
    left = [steps_to_live]

    def die_in_time(event, _):
        if event in ("os.rename", "os.remove"):
            left[0] -= 1
            if left[0] < 0:
                os._exit(9)

    if steps_to_live is not None:
        sys.addaudithook(die_in_time)
    sys.argv = ["orrery", *arguments]
    try:
        if script:
            sys.path.insert(0, str(script.parent))
            runpy.run_path(str(script), run_name="__main__")
        else:
            main()
    except Exception:
        traceback.print_exc()
        sys.exit(1)


def run_command(arguments, env, cwd, stdin="", steps_to_live=None, script=None):
    """Run `orrery` or `script`. Status 9 ends it after `steps_to_live` renames and removals."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for stream, text in (("stdin", stdin), ("stdout", ""), ("stderr", "")):
            (folder / stream).write_bytes(text.encode())
        job = (arguments, env, cwd, folder, steps_to_live, script)
        child = _FORKS.Process(target=_child, args=job)
        child.start()
        child.join()
        out, errors = ((folder / stream).read_bytes().decode() for stream in ("stdout", "stderr"))
        return subprocess.CompletedProcess(arguments, child.exitcode, out, errors)


def _resident(home, folder, env):
    from orrery.resident.main import main
    from orrery.resident.worker import Worker

    # Hooks then wait as long as for a start, so that tests of other things are not timed.
    # test_hooks.py tests the warm deadline, without this.
    Worker.is_warm = False
    os.setsid()
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    sys.argv = ["resident", str(home)]
    main()


def start_resident(home, folder, env):
    child = _FORKS.Process(target=_resident, args=(home, folder, env), daemon=True)
    child.start()
    return child
