"""The keys that make a note a rule: `commands`, `paths`, `enforce` and `always`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from orrery.notes.header import as_list, as_text

_YES = ("true", "yes", "on", "1")
_NO = ("false", "no", "off", "0", "")
_SEPARATOR = re.compile(r"[,，、\n](?![^{}]*\})")  # not a comma inside {a,b}


class Enforce(StrEnum):
    REMIND = "remind"
    ASK = "ask"
    DENY = "deny"


@dataclass(frozen=True, slots=True)
class Triggers:
    commands: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.commands or self.paths)


@dataclass(frozen=True, slots=True)
class RuleKeys:
    triggers: Triggers = field(default_factory=Triggers)
    enforce: Enforce = Enforce.REMIND
    always: bool = False
    problems: tuple[str, ...] = ()  # with the keys themselves; `rules` checks each trigger

    @property
    def is_enforced(self) -> bool:
        return self.enforce != Enforce.REMIND and bool(self.triggers)


def trigger_list(value: Any) -> list[str]:
    """From a list, or from one string with commas, as Cursor writes its `globs`."""
    if isinstance(value, str):
        value = _SEPARATOR.split(value)
    items: list[str] = []
    for item in as_list(value):
        if items and items[-1].count("{") > items[-1].count("}") and "{" not in item:
            items[-1] += f",{item}"  # an unquoted flow list was cut inside the braces
        else:
            items.append(item)
    return items


def _is_plain_list(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(item, str) for item in value)
    return value is None or isinstance(value, str)


def read_rule_keys(keys: Mapping[str, Any]) -> RuleKeys | None:
    """None for a note that has none of these keys."""
    problems = [
        f"`{key}` must be a list of plain strings"
        for key in ("commands", "paths", "globs")
        if not _is_plain_list(keys.get(key))
    ]
    paths = [*trigger_list(keys.get("paths")), *trigger_list(keys.get("globs"))]
    triggers = Triggers(tuple(trigger_list(keys.get("commands"))), tuple(dict.fromkeys(paths)))
    wanted = as_text(keys.get("enforce")).lower() or Enforce.REMIND
    try:
        enforce = Enforce(wanted)
    except ValueError:
        enforce = Enforce.REMIND
        problems.append(f"`enforce` must be remind, ask or deny, not {wanted[:40]!r}; it reminds")
    if enforce != Enforce.REMIND and not triggers:
        problems.append(f"`enforce: {enforce}` does nothing without `commands` or `paths`")
    always = as_text(keys.get("always") or keys.get("alwaysapply")).lower()
    if always not in (*_YES, *_NO):
        problems.append(f"`always` must be true or false, not {always[:40]!r}")
    found = RuleKeys(triggers, enforce, always in _YES, tuple(problems))
    return None if found == RuleKeys() else found


def enforcement_of(rule: RuleKeys | None) -> str:
    """What an `ask` or `deny` rule does, in words; empty for any other note."""
    if rule is None or not rule.is_enforced:
        return ""
    actions = [f"`{command}`" for command in rule.triggers.commands]
    actions += [f"edits of `{path}`" for path in rule.triggers.paths]
    verb = "refuses" if rule.enforce == Enforce.DENY else "asks you before"
    return f"{verb} {', '.join(actions)}"
