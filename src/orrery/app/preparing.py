"""Make the model and the index ready. A terminal waits for this; a hook never does."""

from collections.abc import Callable, Iterator
from typing import Protocol

from orrery.bootstrap import progress
from orrery.core.errors import OrreryError
from orrery.core.files import is_writable
from orrery.core.scope import Scope
from orrery.core.settings import NO_MODEL
from orrery.index.indexer import Indexer


class Progress(Protocol):
    """How a front end shows long work."""

    def say(self, message: str) -> None: ...

    def follow(self, steps: Iterator[tuple[int, int]], label: str = "Indexing") -> None:
        """Run `steps` to its end. Each gives the number done and the total."""


def prepare(scope: Scope, say: Callable[[str], object], *, background: bool = False) -> None:
    """Make the model and the dictionary ready, and leave word of how it went."""
    from orrery.text.lexicon import prepare_dictionary
    from orrery.text.prepare import prepare_model

    model = scope.settings.model
    with progress.running(scope.cache):
        try:
            prepare_dictionary(scope.cache)
            if model != NO_MODEL:
                prepare_model(scope.cache, model, say)
        except (OrreryError, OSError) as error:
            progress.report(
                scope.cache, str(error), failed=True, background=background, model=model
            )
            raise
        progress.report(
            scope.cache, "Orrery is ready.", failed=False, background=background, model=model
        )


def ensure_model(scope: Scope, indexer: Indexer, shown: Progress) -> None:
    if scope.settings.model == NO_MODEL or indexer.encoder():
        return
    try:
        if not is_writable(scope.cache):
            raise OrreryError(f"{scope.cache} cannot be written.")
        known = progress.read(scope.cache, scope.settings.model)
        if known and progress.failed_lately(scope.cache, scope.settings.model):
            raise OrreryError(known.message)
        prepare(scope, shown.say)
    except (OrreryError, OSError) as error:
        shown.say(f"recall is by keyword only. {error}")


def complete_index(scope: Scope, indexer: Indexer, shown: Progress) -> None:
    ensure_model(scope, indexer, shown)
    if indexer.tables.db.on_disk:  # else the work would be thrown away
        shown.follow(indexer.complete(scope.shelves))
