"""The keys that make a note a rule: its triggers and conditions, `enforce` and `always`."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from orrery.notes.header import as_list, as_text

FINISH = "the end of a turn"
PATTERN_KEYS = ("if_contains", "unless_contains")
LIST_KEYS = ("commands", "paths", "tools", "if_branch", "if_edited", "unless_edited", "unless_ran")
_PATTERN_LIMIT = 4_000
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
    tools: tuple[str, ...] = ()
    finish: bool = False

    def __bool__(self) -> bool:
        return bool(self.commands or self.paths or self.tools or self.finish)

    def texts(self) -> list[str]:
        return [*self.commands, *self.paths, *self.tools, *([FINISH] if self.finish else [])]


@dataclass(frozen=True, slots=True)
class Conditions:
    """A rule that has any is silent unless all of them hold."""

    if_branch: tuple[str, ...] = ()
    if_contains: str = ""
    unless_contains: str = ""
    if_edited: tuple[str, ...] = ()
    unless_edited: tuple[str, ...] = ()
    unless_ran: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.if_branch or self.if_contains or self.unless_contains or self.need_work)

    @property
    def need_work(self) -> bool:
        """Whether they ask what the session has edited or run."""
        return bool(self.if_edited or self.unless_edited or self.unless_ran)

    def given(self) -> dict[str, str | tuple[str, ...]]:
        return {key: value for key, value in asdict(self).items() if value}


@dataclass(frozen=True, slots=True)
class RuleKeys:
    triggers: Triggers = field(default_factory=Triggers)
    enforce: Enforce = Enforce.REMIND
    always: bool = False
    problems: tuple[str, ...] = ()  # with the keys themselves; `rules` checks each trigger
    conditions: Conditions = field(default_factory=Conditions)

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


def read_pattern(value: Any) -> str:
    """Read a regular expression with its blanks as they are. A list means any of its items."""
    if isinstance(value, list):
        value = "|".join(f"(?:{item})" for item in value if isinstance(item, str))
    if not isinstance(value, str):
        return ""
    # Between double quotes YAML reads `\b` as a backspace, which nobody means.
    text = value[: _PATTERN_LIMIT + 1].rstrip("\n").replace("\b", r"\b")
    return text.encode("utf-8", "replace").decode()


def _switch(key: str, value: Any, problems: list[str]) -> bool:
    text = str(value).lower() if isinstance(value, bool) else as_text(value).lower()
    if text not in (*_YES, *_NO):
        problems.append(f"`{key}` must be true or false, not {text[:40]!r}")
    return text in _YES


def _conditions(keys: Mapping[str, Any], problems: list[str]) -> Conditions:
    for key in PATTERN_KEYS:
        if not _is_plain_list(keys.get(key)):
            problems.append(f"`{key}` must be one regular expression; put it in single quotes")
        elif len(read_pattern(keys.get(key))) > _PATTERN_LIMIT:
            problems.append(f"`{key}` is over {_PATTERN_LIMIT:,} characters; shorten it")
    return Conditions(
        if_branch=tuple(trigger_list(keys.get("if_branch"))),
        if_contains=read_pattern(keys.get("if_contains")),
        unless_contains=read_pattern(keys.get("unless_contains")),
        if_edited=tuple(trigger_list(keys.get("if_edited"))),
        unless_edited=tuple(trigger_list(keys.get("unless_edited"))),
        unless_ran=tuple(trigger_list(keys.get("unless_ran"))),
    )


def read_rule_keys(keys: Mapping[str, Any]) -> RuleKeys | None:
    """Return a note's rule keys, and what is wrong with them; None if it has none."""
    problems = [
        f"`{key}` must be a list of plain strings"
        for key in (*LIST_KEYS, "globs")
        if not _is_plain_list(keys.get(key))
    ]
    paths = [*trigger_list(keys.get("paths")), *trigger_list(keys.get("globs"))]
    triggers = Triggers(
        commands=tuple(trigger_list(keys.get("commands"))),
        paths=tuple(dict.fromkeys(paths)),
        tools=tuple(trigger_list(keys.get("tools"))),
        finish=_switch("finish", keys.get("finish"), problems),
    )
    conditions = _conditions(keys, problems)
    wanted = as_text(keys.get("enforce")).lower() or Enforce.REMIND
    try:
        enforce = Enforce(wanted)
    except ValueError:
        enforce = Enforce.REMIND
        problems.append(f"`enforce` must be remind, ask or deny, not {wanted[:40]!r}; it reminds")
    if not triggers:
        idle = [
            *conditions.given(),
            *([f"enforce: {enforce}"] if enforce != Enforce.REMIND else []),
        ]
        lacking = "`commands`, `paths`, `tools` or `finish`"
        problems += [f"`{key}` does nothing without {lacking}" for key in idle]
    elif enforce != Enforce.REMIND and triggers == Triggers(finish=True) and not conditions:
        problems.append(f"`enforce: {enforce}` does nothing at `finish` without a condition")
    always = _switch("always", keys.get("always") or keys.get("alwaysapply"), problems)
    found = RuleKeys(triggers, enforce, always, tuple(problems), conditions)
    return None if found == RuleKeys() else found


def conditions_in_words(conditions: Conditions) -> str:
    """Return a clause such as "if the branch is `main`"; empty if there is no condition."""
    forms = {
        "if_branch": "if the branch is {}",
        "if_contains": "if it contains {}",
        "unless_contains": "unless it contains {}",
        "if_edited": "if {} was edited",
        "unless_edited": "unless {} was edited",
        "unless_ran": "unless {} has run",
    }
    clauses = []
    for key, value in conditions.given().items():
        texts = [value] if isinstance(value, str) else value
        clauses.append(forms[key].format(" or ".join(f"`{text}`" for text in texts)))
    return ", ".join(clauses)


def enforcement_of(rule: RuleKeys | None) -> str:
    """Return what an `ask` or `deny` rule does, in words; empty for any other note."""
    if rule is None or not rule.is_enforced:
        return ""
    actions = [f"`{text}`" for text in (*rule.triggers.commands, *rule.triggers.tools)]
    actions += [f"edits of `{path}`" for path in rule.triggers.paths]
    effects = []
    if actions:
        verb = "refuses" if rule.enforce == Enforce.DENY else "asks you before"
        effects.append(f"{verb} {', '.join(actions)}")
    if rule.triggers.finish:
        effects.append(f"sends the agent back at {FINISH}")
    return f"{' and '.join(effects)} {conditions_in_words(rule.conditions)}".rstrip()
