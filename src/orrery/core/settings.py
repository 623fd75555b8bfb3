"""Every setting, and how files and variables become one `Settings`. See docs/settings.md."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from orrery.core.decoding import read_text
from orrery.core.errors import OrreryError
from orrery.core.files import write_atomic

Share = Annotated[float, Field(ge=0, le=1)]
Slots = Annotated[int, Field(ge=0, le=10)]
Count = Annotated[int, Field(ge=0)]

NO_MODEL = "none"
_FILE_LIMIT = 100_000
# What a switch means when its value is unclear.
CAUTIOUS = {"enabled": False, "read_only": True, "sessions_enabled": False}
_PLAIN_HEADINGS = ("", "orrery", "tool_orrery", "general", "settings")
_QUOTES = "\"'“”‘’"


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    enabled: bool = True
    read_only: bool = False
    notes: str = ""
    model: str = ""
    idle_seconds: Annotated[float, Field(gt=0, le=86_400)] = 60

    strictness: Annotated[float, Field(ge=-10, le=10)] = 0
    direct_slot_count: Slots = 3
    block_characters: Annotated[int, Field(ge=600, le=9_000)] = 2_400
    window_characters: Count = 20_000
    show_recalled: bool = True
    expose_reason: bool = True
    reason_bm25_strong_threshold: Share = 0.5
    reason_dominance_mass_threshold: Annotated[float, Field(ge=1, le=50)] = 2.0
    lensing_enabled: bool = True
    lensing_gap_threshold: Share = 0.05
    associations_enabled: bool = True
    ambient_dormant_slot_enabled: bool = True
    ambient_dormant_slot_count: Slots = 1
    ambient_dormant_relevance_floor: Share = 0.5
    recall_for_subagents: bool = True
    recall_on_failure: bool = True
    recall_on_edit: bool = True
    recall_follow_ups: bool = True

    holds_enabled: bool = True
    always_characters: Annotated[int, Field(ge=0, le=9_000)] = 4_000
    capture_enabled: bool = True
    capture_by_model: bool = False
    capture_model: str = "haiku"
    capture_daily_calls: Count = 10
    strict_writes: bool = False
    unattended_approval: bool = False
    staged_expiry_days: Annotated[int, Field(ge=1)] = 30

    sessions_enabled: bool = True
    keep_sessions_days: Annotated[int, Field(ge=0, le=36_500)] = 0

    sync_automatically: bool = False

    guard_enabled: bool = True
    guard_globs: tuple[str, ...] = ("CLAUDE.md",)

    traces_enabled: bool = True
    trace_days: Annotated[int, Field(ge=1)] = 30
    connections_grouped_by_source: bool = True


FIELDS = tuple(Settings.model_fields)
PATH_FIELDS = ("notes", "model")


def _convert(name: str, value: object) -> object:
    if isinstance(value, str):
        value = value.strip()
        if name == "guard_globs":
            parts = (part.strip(f" {_QUOTES}") for part in value.strip("[]").split(","))
            value = [part for part in parts if part]
    return getattr(Settings.model_validate({name: value}), name)


def _normal_name(key: str) -> str:
    return key.lower().replace("-", "_").removeprefix("orrery_")


def checked(values: Mapping[str, object], origin: str, problems: list[str]) -> dict[str, Any]:
    """The usable entries of `values`; each of the others adds a line to `problems`."""
    usable = {}
    for key, value in values.items():
        name = _normal_name(key)
        if name not in FIELDS:
            near = difflib.get_close_matches(name, FIELDS, 1)
            remedy = f"Did you mean `{near[0]}`?" if near else "See docs/settings.md."
            problems.append(f"{origin}: `{key}` is not a setting. {remedy}")
            continue
        try:
            usable[name] = _convert(name, value)
        except ValidationError as error:
            cause = error.errors()[0]["msg"]
            problem = f"{origin}: `{key}` cannot be {value!r} ({cause}). Correct or remove it."
            if name in CAUTIOUS:
                usable[name] = CAUTIOUS[name]
                problem += f" Until then it counts as {str(CAUTIOUS[name]).lower()}."
            problems.append(problem)
    return usable


def _key_under(heading: str, key: str) -> str:
    """`enabled` under `[lensing]` is `lensing_enabled`; other headings only group the keys."""
    joined = _normal_name(f"{heading}_{key}")
    return joined if joined in FIELDS else key


def _flattened(table: Mapping[str, object], heading: str = "") -> Iterator[tuple[str, str, object]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{heading}_{key}".lstrip("_"))
        else:
            yield heading, _key_under(heading, key), value


def read_settings(path: Path, problems: list[str]) -> dict[str, Any]:
    """A file's usable settings. Raises if the file is there but cannot be read as TOML."""
    if not os.path.lexists(path):
        return {}
    try:
        table = tomllib.loads(read_text(path, _FILE_LIMIT))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise OrreryError(
            f"{path} is not valid TOML: {error}. Write `name = value`, with true and false in "
            "lower case and text in straight quotes."
        ) from None
    values: dict[str, Any] = {}
    for heading, key, value in _flattened(table):
        found = checked({key: value}, str(path), problems)
        if found.get("enabled") is False and heading.lower() not in _PLAIN_HEADINGS:
            problems.append(
                f"{path}: `enabled` under [{heading}] turns all of Orrery off. For one feature, "
                "use its own setting; see docs/settings.md."
            )
        for name, setting in found.items():
            if name not in CAUTIOUS or values.get(name) != CAUTIOUS[name]:
                values[name] = setting
    return values


def read_variables(env: Mapping[str, str], problems: list[str]) -> dict[str, Any]:
    names = (f"ORRERY_{name.upper()}" for name in FIELDS)
    return checked({name: env[name] for name in names if env.get(name)}, "environment", problems)


def write_switch(path: Path, name: str, value: bool) -> None:
    """Set one switch in a settings file, leaving its other lines alone."""
    text = read_text(path, _FILE_LIMIT) if path.exists() else ""
    lines, heading = [f"{name} = {str(value).lower()}\n"], ""
    for line in text.splitlines(keepends=True):
        if table := re.match(r"\s*\[([\w.-]+)\]", line):
            heading = table[1].replace(".", "_")
        if _normal_name(_key_under(heading, line.partition("=")[0].strip())) != name:
            lines.append(line)
    write_atomic(path, "".join(lines).encode())


def respell_socks_proxies() -> None:
    """Rewrite GNOME's `socks://`, which curl takes and httpx refuses. Call before any request."""
    for name, address in list(os.environ.items()):
        if name.lower().endswith("_proxy") and address.startswith("socks://"):
            os.environ[name] = address.replace("socks://", "socks5://", 1)
