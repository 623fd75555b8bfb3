"""Run a client's own `plugin` command."""

import shutil
import subprocess

from orrery.core.errors import OrreryError
from orrery.core.printing import one_line

PLUGIN_ID = "orrery@orrery"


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
