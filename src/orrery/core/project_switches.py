"""Keep a project's off and read-only switches with its folder, wherever that goes.

They are stored under a key made of the project's path. So a project that has one set gets a tag
with that key, by which it is recognised at another path. Only switches that take away follow a
tag, since a download could bring one.
"""

import contextlib
import dataclasses
import os
import re
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.project import Project, own_files, write_own_file
from orrery.core.scope import Scope, load_scope
from orrery.core.settings import CAUTIOUS, read_settings, write_switch
from orrery.core.unindexed import Marks

_TAG = "orrery-project"


def _switches_of(home: Path, key: str) -> dict[str, bool]:
    """The switches that take something away in the user's own file for a project."""
    try:
        values = read_settings(home / "projects" / key / "config.toml", [])
    except OrreryError:
        return {"enabled": False}  # as it was, while that file could not be read
    return {name: value for name, value in CAUTIOUS.items() if values.get(name) is value}


def _tagged_key(project: Project) -> str:
    for path in filter(os.path.isfile, own_files(project.root, _TAG)):
        with contextlib.suppress(OSError), path.open(encoding="latin-1") as stream:
            key = stream.readline(100).strip()
            return key if re.fullmatch("[0-9a-f]+", key) else ""
    return ""


def tag_project(project: Project) -> None:
    """Record the project's present key in its folder, if that can be written."""
    with contextlib.suppress(OSError):
        if project.root.is_dir():  # a session may outlive its folder, which must stay gone
            write_own_file(project.root, _TAG, f"{project.key}\n".encode())


def _take_over(scope: Scope, former_key: str) -> Scope:
    switches = _switches_of(scope.home, former_key)
    try:
        for name, value in switches.items():
            write_switch(scope.project_config, name, value)
        Marks(scope.env).copy(former_key, scope.project.key)
    except (OSError, OrreryError):  # they hold even so, and the next call tries again
        settings = scope.settings.model_copy(update=switches)
        return dataclasses.replace(scope, settings=settings)
    tag_project(scope.project)
    return load_scope(scope.host, scope.env, scope.folder)


def follow_move(scope: Scope) -> Scope:
    """Return the scope with the switches that its project had before it was moved or copied."""
    key = _tagged_key(scope.project)
    if key == scope.project.key:
        return scope
    if key:
        return _take_over(scope, key)
    is_restricted = any(getattr(scope.settings, name) is value for name, value in CAUTIOUS.items())
    if is_restricted and _switches_of(scope.home, scope.project.key):
        tag_project(scope.project)  # the switch was set by hand, or by an earlier version
    return scope


def kept_apart(home: Path, marks: Marks, folder: Path) -> bool:
    """Whether `folder` was once a project whose sessions the one around it must not inherit."""
    key = Project(folder, folder).key
    if not os.path.isdir(home / "projects" / key):
        return False
    return not os.path.isdir(folder) or bool(_switches_of(home, key) or marks.spans(key))
