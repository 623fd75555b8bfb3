"""Become the home's resident, unless there already is one. Nothing heavy is imported before."""

import fcntl
import gc
import os
import sys
import time
from pathlib import Path

from orrery.bootstrap import process
from orrery.core.paths import RESIDENT_LOCK


def _take_lock() -> int | None:
    lock = os.open(RESIDENT_LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if process.is_running(Path()):
                return None
            time.sleep(0.002)  # somebody was only looking
        else:
            return lock


def main() -> None:
    """Serve the home that is the one argument, from the folder of its socket."""
    launched = time.monotonic()
    os.umask(0o077)
    if (lock := _take_lock()) is None:
        return
    process.write_record(lock, "")
    gc.disable()  # imports make no garbage, and collecting would take a tenth of the start
    from orrery.resident.server import Server

    server = Server(Path(sys.argv[1]), launched)
    gc.freeze()
    gc.enable()
    process.write_record(lock, process.READY)
    try:
        server.serve()
    finally:
        os._exit(0)  # no waiting for a thread in the middle of an embedding or a git command
