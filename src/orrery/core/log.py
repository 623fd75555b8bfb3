"""The log: two files of bounded size, with no secrets in them."""

import logging
from collections.abc import Callable
from logging.handlers import RotatingFileHandler
from pathlib import Path

LOG_FILE = "orrery.log"
SIZE_LIMIT = 500_000
_ENTRY_LIMIT = 8_000


class _Redacting(logging.Formatter):
    def __init__(self, redact: Callable[[str], str]) -> None:
        super().__init__("%(asctime)s %(process)d %(levelname)s %(message)s")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record)[: 4 * _ENTRY_LIMIT])[:_ENTRY_LIMIT]


def log_to(folder: Path, redact: Callable[[str], str]) -> None:
    """Send this process's log to `folder`, passing each entry through `redact`."""
    logging.raiseExceptions = False  # a full disk must not turn into noise on stderr
    handler = RotatingFileHandler(
        folder / LOG_FILE, maxBytes=SIZE_LIMIT, backupCount=1, encoding="utf-8", delay=True
    )
    handler.errors = "replace"
    handler.setFormatter(_Redacting(redact))
    logger = logging.getLogger("orrery")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
