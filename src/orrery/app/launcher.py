"""The link in the home that always leads to the newest plugin's `orrery` command."""

import contextlib
from pathlib import Path

from orrery.core.files import replace_link
from orrery.core.paths import plugin_folder
from orrery.core.scope import Scope


def launcher_link(scope: Scope) -> Path:
    return scope.home / "bin" / "orrery"


def link_launcher(scope: Scope) -> None:
    with contextlib.suppress(OSError):  # a full disk; the next session tries again
        if scope.home_writable:
            replace_link(launcher_link(scope), plugin_folder() / "bin/orrery")
