"""A session's own off and read-only switches.

Each is an empty file, which a full disk can still take and a damaged database cannot lose.
"""

import os
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.core.paths import home_folder, make_private, spare_folder


class Switch(StrEnum):
    OFF = "off"
    READ_ONLY = "read-only"


def _files(env: Mapping[str, str], session: str, switch: Switch) -> list[Path]:
    """In the home and, for a home that cannot be written, in the user's private spare folder."""
    name = f"{digest(session)}.{switch}"
    return [home_folder(env) / "switches" / name, spare_folder(env) / name]


def is_set(env: Mapping[str, str], session: str, switch: Switch) -> bool:
    return any(map(os.path.exists, _files(env, session, switch)))


def set_switch(env: Mapping[str, str], session: str, switch: Switch, *, to: bool) -> None:
    own, spare = _files(env, session, switch)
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
                "Free some disk, or start the client with ORRERY_ENABLED=false."
            ) from None


def hand_over(env: Mapping[str, str], old: str, new: str) -> None:
    """To the user, clearing or branching a conversation does not end their session."""
    for switch in Switch:
        if old and is_set(env, old, switch):
            set_switch(env, new, switch, to=True)
