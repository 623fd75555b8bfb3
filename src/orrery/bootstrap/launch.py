"""What bin/orrery does: make what is missing, then hand over to the command line."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from orrery.bootstrap import environment, progress
from orrery.core.errors import OrreryError
from orrery.core.paths import cache_folder

BACKGROUND = "--background"


def start_in_background(env: Mapping[str, str], cwd: Path | str = "/", model: str = "") -> None:
    """Start set-up, unless it is under way or has just failed."""
    cache = cache_folder(env)
    if not progress.is_under_way(cache) and not progress.failed_lately(cache, model):
        argv = environment.command(sys.executable, __name__, "setup", BACKGROUND)
        environment.detach(argv, env, cwd)


def main() -> None:
    arguments, cache = sys.argv[1:], cache_folder(os.environ)
    background = BACKGROUND in arguments
    if background and progress.failed_lately(cache) and environment.is_needed(cache):
        return
    try:
        folder = environment.ensure(
            cache, lambda message: print(message, file=sys.stderr), show=not background
        )
    except OrreryError as error:
        progress.report(cache, str(error), failed=True, background=background)
        print(f"orrery: {error}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    argv = environment.command(folder / "bin/python", environment.COMMAND_LINE, *arguments)
    os.execv(argv[0], argv)
