"""Ask git about a repository, without letting it fetch, prompt or take locks."""

import os
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

_OPTIONS = (
    *("-c", "core.quotePath=false", "-c", "core.fsmonitor=false"),
    *("-c", "color.ui=never", "-c", "submodule.recurse=false"),
)
# A partial clone fetches what it lacks. The first variable stops that; a git too old to know it
# is stopped by the second, which leaves it no transport.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_TERMINAL_PROMPT": "0"}


class GitError(Exception):
    """Git failed, is missing or took too long, so the answer is unknown."""


def git_lines(folder: Path, *arguments: str, seconds: float = 20) -> Iterator[str]:
    """Lines of output as they come. Exit status 1 is git's "no match", and no failure."""
    try:
        process = subprocess.Popen(
            ["git", "--no-optional-locks", *_OPTIONS, *arguments],
            cwd=folder,
            env=os.environ | _OFFLINE,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise GitError(str(error)) from error
    with process:
        timer = threading.Timer(seconds, process.kill)
        timer.daemon = True
        timer.start()
        try:
            for line in process.stdout or ():
                yield line.rstrip("\n")
            if process.wait() not in (0, 1):
                raise GitError(f"git {arguments[0]} ended with status {process.returncode}")
        finally:
            timer.cancel()
            process.kill()
