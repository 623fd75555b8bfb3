"""Make .venv from requirements-dev.lock, unless it is up to date. Runs on Python 3.9."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "src"))

from orrery.bootstrap.environment import install  # noqa: E402
from orrery.core.errors import OrreryError  # noqa: E402
from orrery.core.files import digest  # noqa: E402

lock, stamp = ROOT / "requirements-dev.lock", ROOT / ".venv/stamp"
wanted = digest(lock.read_text() + os.environ.get("ORRERY_PYTHON", "") + str(ROOT))
if not stamp.exists() or stamp.read_text() != wanted:
    try:
        install(ROOT / ".venv", lock, show=True)
    except OrreryError as error:
        sys.exit(f"Could not make .venv: {error}")
    stamp.write_text(wanted)
