"""Run a client's own program: its `plugin` command, or one call of its model."""

import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.printing import one_line

PLUGIN_ID = "orrery@orrery"
_MODEL_SECONDS = 180


def run_plugin_command(program: str, title: str, *arguments: str) -> str:
    client = shutil.which(program)
    if not client:
        raise OrreryError(
            f"`{program}` is not on the PATH. Install {title}, or name another client with --host."
        )
    try:
        done = subprocess.run(
            [client, "plugin", *arguments], stdin=subprocess.DEVNULL, capture_output=True,
            text=True, timeout=120, check=False,
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        raise OrreryError(f"`{program} plugin` did not finish. Try again.") from None
    if done.returncode:
        said = one_line(done.stderr or done.stdout, 400)
        raise OrreryError(f"`{program} plugin {arguments[0]}` failed: {said}")
    return done.stdout


def run_model(command: list[str], text: str, env: Mapping[str, str], cwd: Path) -> bytes:
    """Give a client one prompt on its standard input, and return what it prints."""
    client = shutil.which(command[0], path=env.get("PATH"))
    if not client:
        raise OrreryError(
            f"`{command[0]}` is not on the PATH; put it there or unset `capture_by_model`"
        )
    done = subprocess.run(
        [client, *command[1:]],
        input=text.encode(),
        env={**env, "ORRERY_ENABLED": "false"},  # should any hook fire, it stays idle
        cwd=cwd,
        capture_output=True,
        timeout=_MODEL_SECONDS,
        check=False,
    )
    if done.returncode and not done.stdout.strip():
        raise OrreryError(done.stderr.decode(errors="replace")[-200:])
    return done.stdout
