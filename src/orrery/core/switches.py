"""A session's own off and read-only switches.

Each is an empty file, which a full disk can still take and a damaged database cannot lose.
Standard library only, Python 3.9.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from enum import Enum
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.core.paths import home_folder, make_private, spare_folder
from orrery.core.unindexed import OFF, Marks


class Switch(Enum):
    OFF = "off"
    READ_ONLY = "read-only"


def _files(env: Mapping[str, str], key: str, switch: Switch) -> list[Path]:
    """In the home and, for a home that cannot be written, in the user's private spare folder."""
    name = f"{key}.{switch.value}"
    return [home_folder(env) / "switches" / name, spare_folder(env) / name]


def is_set(env: Mapping[str, str], session: str, switch: Switch) -> bool:
    return any(map(os.path.exists, _files(env, digest(session), switch)))


def set_switch(env: Mapping[str, str], session: str, switch: Switch, *, to: bool) -> None:
    """Turn a session's switch on or off, or raise if that cannot be saved."""
    own, spare = _files(env, digest(session), switch)
    if not to:
        for path in filter(os.path.exists, (own, spare)):
            path.unlink()
        return
    try:
        own.parent.mkdir(exist_ok=True)
        own.touch()
    except OSError:
        try:
            make_private(spare.parent)
            spare.touch()
        except OSError as error:
            raise OrreryError(
                f"The switch could not be saved ({error.strerror}), so nothing has changed. "
                "Free some disk, or disable the plugin in the client."
            ) from None


def hand_over(env: Mapping[str, str], old_key: str, new: str) -> None:
    """Give a new session the switches of the one whose id has the digest `old_key`.

    To the user, clearing or branching a conversation does not end their session.
    """
    for switch in Switch:
        if any(map(os.path.exists, _files(env, old_key, switch))):
            set_switch(env, new, switch, to=True)
            Marks(env).set(new, OFF, 0)
