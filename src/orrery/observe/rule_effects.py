"""What a rule would do if it were met now. A test holds this against the judge."""

from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import TypedDict

from orrery.notes.rule_keys import FINISH, Enforce, Triggers, conditions_in_words
from orrery.recall_core.by_rule import is_in_force
from orrery.recall_core.snapshot import Snapshot
from orrery.rules.book import Rule, rule_problems
from orrery.rules.judge import Rules


class Effect(StrEnum):
    """The first five are named as the judge's `Verdict` names them."""

    REFUSED = "refused"
    ASKED = "asked"
    HELD = "held"
    UNHELD = "unheld"
    EARLY = "early"
    SENT_BACK = "sent_back"
    NOTHING = "nothing"


class RuleEffects(TypedDict):
    commands: list[str]
    paths: list[str]
    tools: list[str]
    finish: bool
    conditions: str  # in words
    enforce: str  # as it is in force; empty for a silent rule and for one without triggers
    inferred: bool
    always: bool  # it is really given at a session's start
    effects: dict[Effect, list[str]]  # the triggers that have each effect
    caveats: list[str]  # why it does other than its header says


def _before_action(rules: Rules, rule: Rule, trigger: str) -> Effect:
    force = rules.force_of(rule)
    if force is None or trigger in rule.ignored_triggers():
        return Effect.NOTHING
    if rule.has_malformed_condition():
        return Effect.NOTHING if force == Enforce.REMIND else Effect.ASKED
    if force != Enforce.REMIND:
        return Effect.REFUSED if force == Enforce.DENY else Effect.ASKED
    is_routine = rule.inferred and trigger in rules.routine
    return Effect.HELD if rules.may_hold and not is_routine else Effect.UNHELD


def _at_finish(rules: Rules, rule: Rule) -> Effect:
    if rules.force_of(rule) is None or rule.has_malformed_condition():
        return Effect.NOTHING
    if not rule.conditions:
        return Effect.EARLY
    return Effect.SENT_BACK if rules.may_hold or rule.row in rules.enforced else Effect.NOTHING


def _effects(rules: Rules, rule: Rule) -> dict[Effect, list[str]]:
    triggers = rule.triggers
    found: dict[Effect, list[str]] = {}
    for trigger in (*triggers.commands, *triggers.paths, *triggers.tools):
        found.setdefault(_before_action(rules, rule, trigger), []).append(trigger)
    if triggers.finish:
        found.setdefault(_at_finish(rules, rule), []).append(FINISH)
    return found


def _why_silent(snapshot: Snapshot, row: int) -> str:
    if snapshot.is_foreign(row):
        return "It belongs to another project that shares this folder."
    if snapshot.has_lost_its_line(row):
        return "The line that it quotes is no longer in its instruction file."
    if row in snapshot.relations.successors:
        return "It is superseded."
    return "It is muted. `orrery mute --undo` with its name undoes that."


def _caveats(snapshot: Snapshot, rules: Rules, rule: Rule) -> Iterator[str]:
    force = rules.force_of(rule)
    if not rule.triggers:  # a mute does not touch `always`
        if not is_in_force(snapshot, rule.row):
            yield _why_silent(snapshot, rule.row)
    elif force is None:
        yield _why_silent(snapshot, rule.row)
    elif force != rule.enforce:
        yield f"Its `{rule.enforce}` waits for your yes in `orrery review`. Until then it reminds."
    elif rule.row in snapshot.relations.successors:
        yield "It stays in force until you keep the note that supersedes it, in `orrery review`."
    if force == Enforce.REMIND and rule.triggers and not rules.may_hold:
        yield "`holds_enabled` is off, so it stops nothing."
    for problem in rule_problems(rule.note.rule) if rule.note.rule else ():
        yield f"Mend its header: {problem}."


def rule_effects(
    snapshot: Snapshot, rules: Rules, row: int, standing: Collection[int]
) -> RuleEffects | None:
    """Describe the rule in a row; None for any other note.

    `standing` holds the rows of the `always` notes that fit a session's start.
    """
    note = snapshot.corpus.notes[row]
    if row not in rules.book.rules and note.rule is None:
        return None
    rule = rules.book.rules.get(row) or Rule(row, note, Triggers(), inferred=False)
    caveats = list(_caveats(snapshot, rules, rule))
    if row in rules.book.always and row not in standing and is_in_force(snapshot, row):
        caveats.append("It is marked `always`, but other such notes fill `always_characters`.")
    return {
        "commands": list(rule.triggers.commands),
        "paths": list(rule.triggers.paths),
        "tools": list(rule.triggers.tools),
        "finish": rule.triggers.finish,
        "conditions": conditions_in_words(rule.conditions),
        "enforce": (rules.force_of(rule) or "") if rule.triggers else "",
        "inferred": rule.inferred,
        "always": row in standing,
        "effects": _effects(rules, rule),
        "caveats": caveats,
    }
