"""What is known of a prepared model, and where it lies. Light enough for every command."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from orrery.core.files import digest
from orrery.core.serializing import from_json

DEFAULT_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
DEFAULT_REVISION = "d0638e6c9b1f30388df3fd3187951b547c422883"
_LAYOUT = 1  # raise when the prepared files change, so that they are made again


@dataclass(frozen=True)
class Profile:
    """Written last, so its presence says that the folder is complete."""

    name: str
    identity: str  # vectors of different identities are never compared
    dimensions: int
    baseline: float  # the cosine of unrelated texts
    pooling: Literal["cls", "mean"]
    window: int | None  # tokens a local layer sees each way; None for a ready-made ONNX graph
    sizes: dict[str, int]
    origin: tuple[float, ...] = ()  # the mean token state of everyday prompts


def model_folder(cache: Path, local: str) -> Path:
    """Where the default model, or the one in the folder `local`, is prepared."""
    source = DEFAULT_REVISION
    if local:
        found = sorted(p for p in Path(local).glob("**/model.*") if p.is_file())
        source = repr([local, [(p.stat().st_size, p.stat().st_mtime_ns) for p in found]])
    return cache / "models" / f"{digest(source, 12)}-{_LAYOUT}"


def read_profile(folder: Path) -> Profile | None:
    """The profile, or None while any file of the model is missing or cut short."""
    try:
        profile = from_json(Profile, (folder / "profile.json").read_bytes())
        whole = all(os.path.getsize(folder / f) == size for f, size in profile.sizes.items())
    except (OSError, ValidationError):
        return None
    return profile if whole else None
