"""Every setting, and how files and variables become one `Settings`. See docs/settings.md."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from orrery.decoding import read_text
from orrery.errors import OrreryError
from orrery.files import write_atomic

Share = Annotated[float, Meta(ge=0, le=1)]
Slots = Annotated[int, Meta(ge=0, le=10)]
Count = Annotated[int, Meta(ge=0)]

NO_MODEL = "none"
_FILE_LIMIT = 100_000
_QUOTES = "\"'“”‘’"


class Settings(msgspec.Struct, frozen=True):
    enabled: bool = True
    read_only: bool = False
    notes: str = ""
    model: str = ""
    idle_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 60

    strictness: Annotated[float, Meta(ge=-10, le=10)] = 0
    direct_slot_count: Slots = 3
    block_characters: Annotated[int, Meta(ge=600, le=9_000)] = 2_400
    window_characters: Count = 20_000
    show_recalled: bool = True
    expose_reason: bool = True
    reason_bm25_strong_threshold: Share = 0.5
    reason_dominance_mass_threshold: Annotated[float, Meta(ge=1, le=50)] = 2.0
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

    capture_enabled: bool = True
    capture_by_model: bool = False
    capture_model: str = "haiku"
    capture_daily_calls: Count = 10
    strict_writes: bool = False
    unattended_approval: bool = False
    staged_expiry_days: Annotated[int, Meta(ge=1)] = 30

    guard_enabled: bool = True
    guard_globs: tuple[str, ...] = ("CLAUDE.md",)

    traces_enabled: bool = True
    trace_days: Annotated[int, Meta(ge=1)] = 30
    connections_grouped_by_source: bool = True


FIELDS = {field.name: field.type for field in msgspec.structs.fields(Settings)}
PATH_FIELDS = ("notes", "model")
_SWITCHES = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)
_ASSIGNMENT = re.compile(r"\s*([\w-]+)\s*[=:]\s*(.*?)\s*(?:\s#.*)?")


def _convert(name: str, value: object) -> object:
    kind = FIELDS[name]
    if isinstance(value, str):
        value = value.strip()
        if kind is bool:
            value = _SWITCHES.get(value.lower(), value)
        elif name == "guard_globs":
            parts = (part.strip(f" {_QUOTES}") for part in value.strip("[]").split(","))
            value = [part for part in parts if part]
    return msgspec.convert(value, kind, strict=False)


def checked(values: Mapping[str, object], origin: str, problems: list[str]) -> dict[str, Any]:
    """The usable entries of `values`; each of the others adds a line to `problems`."""
    usable = {}
    for key, value in values.items():
        name = key.lower().replace("-", "_").removeprefix("orrery_")
        if name not in FIELDS:
            near = difflib.get_close_matches(name, FIELDS, 1)
            remedy = f"Did you mean `{near[0]}`?" if near else "See docs/settings.md."
            problems.append(f"{origin}: `{key}` is not a setting. {remedy}")
            continue
        try:
            usable[name] = _convert(name, value)
        except msgspec.ValidationError as error:
            problems.append(
                f"{origin}: `{key}` cannot be {value!r} ({error}). Correct or remove it."
            )
    return usable


def _by_line(text: str, origin: str, problems: list[str]) -> dict[str, object]:
    """One bad line must not cost the others: one of them may be the user's off switch."""
    values: dict[str, object] = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            values |= tomllib.loads(line.strip())
        except (tomllib.TOMLDecodeError, RecursionError):
            if match := _ASSIGNMENT.fullmatch(line):
                values[match[1]] = match[2].strip(_QUOTES)
            else:
                problems.append(f"{origin}: line {number} is not `name = value`. Correct it.")
    return values


def read_file(path: Path, problems: list[str]) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        text = read_text(path, _FILE_LIMIT)
    except OrreryError as error:
        problems.append(str(error))
        return {}
    try:
        values = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        values = _by_line(text, str(path), problems)
    flat: dict[str, object] = {}
    for key, value in values.items():  # people put their keys under a heading
        flat |= value if isinstance(value, dict) else {key: value}
    return checked(flat, str(path), problems)


def read_variables(env: Mapping[str, str], problems: list[str]) -> dict[str, Any]:
    names = (f"ORRERY_{name.upper()}" for name in FIELDS)
    return checked({name: env[name] for name in names if env.get(name)}, "environment", problems)


def write_switch(path: Path, name: str, value: bool) -> None:
    """Set one switch in a settings file, leaving its other lines alone."""
    text = read_text(path, _FILE_LIMIT) if path.exists() else ""
    others = re.sub(rf"(?im)^[ \t]*{name}[ \t]*[=:].*\n?", "", text)
    write_atomic(path, f"{name} = {str(value).lower()}\n{others}".encode())
