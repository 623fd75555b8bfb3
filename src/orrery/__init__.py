"""Long-term memory for Claude Code. The public surface is listed in docs/reference.md."""

import os

__version__ = "0.3.0"

# These libraries report to their makers unless told otherwise before they are imported. Every
# process of Orrery's comes through here first.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_XET_TELEMETRY_ENABLED="false",
    PYDANTIC_DISABLE_PLUGINS="1",
)
