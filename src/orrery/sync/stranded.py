"""Notes that a project left behind when its folder was renamed."""

import os
from pathlib import Path

from orrery.core.scope import Scope
from orrery.notes.document import keys_and_body
from orrery.notes.note import read_bytes
from orrery.notes.revisions import text_of
from orrery.notes.shelves import list_shelf
from orrery.sync.identity import remote_folder
from orrery.sync.projects import KnownProject, earlier_names
from orrery.sync.replica import unsent_notes


def _body(path: str) -> str:
    return keys_and_body(text_of(read_bytes(path)))[1]


def _has_more(scope: Scope, earlier: KnownProject) -> bool:
    ours = list_shelf(scope.shelves[0].root).stamps
    names = {os.path.basename(path) for path in ours}
    if any(os.path.basename(path) not in names for path in list_shelf(Path(earlier.shelf)).stamps):
        return True
    unsent = unsent_notes(scope.home, Path(earlier.shelf), remote_folder(scope.home, earlier))
    return bool(unsent and set(map(_body, unsent)).difference(map(_body, ours)))


def stranded_shelves(scope: Scope, own: KnownProject) -> list[KnownProject]:
    """This project under earlier names, where it left notes or edits that its shelf now lacks."""
    return [earlier for earlier in earlier_names(scope, own) if _has_more(scope, earlier)]
