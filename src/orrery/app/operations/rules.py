"""List the rules, those that an action would meet, or what they would have done."""

from typing import TypedDict

from orrery.app.context import Context, ReadRequest
from orrery.app.enforcement import rules_in_force, step_of
from orrery.app.operations.sessions import SessionsRequest, folder_of
from orrery.app.replaying import PastSessions, shown_of
from orrery.core.actions import Action, ActionKind
from orrery.core.paths import expand
from orrery.formatter.data import HitData, hit_data
from orrery.notes.provenance import timestamp
from orrery.notes.rule_keys import Enforce, Triggers
from orrery.recall_core.by_rule import recall_of_rules, recall_of_standing
from orrery.recall_core.result import Hit
from orrery.rules.book import Match, Rule, each_once, rule_problems
from orrery.rules.conditions import Work
from orrery.rules.judge import rules_met
from orrery.rules.replay import Effect


class RulesRequest(ReadRequest):
    command: str | None = None
    path: str | None = None


class RuleData(HitData):
    enforce: Enforce  # what it does, which is `remind` while the user has not approved it
    commands: list[str]
    paths: list[str]
    tools: list[str]
    finish: bool
    conditions: dict[str, str | tuple[str, ...]]
    inferred: bool
    always: bool
    awaits_approval: bool
    silenced: bool  # muted or superseded, or its line in an instruction file is no more
    problems: list[str]  # what can never match


def _matches(context: Context, request: RulesRequest) -> list[Match]:
    scope = context.scope
    if request.command is None and request.path is None:
        rules = sorted(context.corpus.rules.rules.values(), key=lambda rule: rule.inferred)
        return [Match(rule, rule.triggers.texts()[0]) for rule in rules]
    actions = [Action(ActionKind.COMMAND, request.command or "")]
    # From where the user stands, or from the project's root.
    for folder in (scope.folder, scope.project.worktree) if request.path else ():
        path = expand(request.path or "", scope.env, folder)
        actions.append(Action(ActionKind.EDIT, path=str(path)))
    step, in_force = step_of(context, actions), rules_in_force(context)
    # No lines are given with a path, so a rule about an edit's text counts by its trigger.
    by_path = [
        match
        for match in in_force.book.matches_of(step)
        if match.text == "" and in_force.force_of(match.rule)
    ]
    return each_once([*rules_met(in_force, step, Work()), *by_path])


def _data(context: Context, hit: Hit) -> RuleData:
    rule = context.corpus.rules.rules.get(hit.row) or Rule(hit.row, hit.note, Triggers(), False)
    force = rules_in_force(context).force_of(rule)
    return {
        **hit_data(hit, context.scope.settings),
        "enforce": force or rule.enforce,
        "commands": list(rule.triggers.commands),
        "paths": list(rule.triggers.paths),
        "tools": list(rule.triggers.tools),
        "finish": rule.triggers.finish,
        "conditions": rule.conditions.given(),
        "inferred": rule.inferred,
        "always": bool(hit.note.rule and hit.note.rule.always),
        "awaits_approval": force == Enforce.REMIND and rule.enforce != Enforce.REMIND,
        "silenced": force is None,
        "problems": list(rule_problems(hit.note.rule)) if hit.note.rule else [],
    }


def list_rules(context: Context, request: RulesRequest) -> list[RuleData]:
    context = context.for_reading(request, "rules")
    snapshot = context.quick_snapshot
    hits = recall_of_rules(snapshot, _matches(context, request)).direct
    if request.command is None and request.path is None:
        standing = recall_of_standing(snapshot).direct
        hits += [hit for hit in standing if hit.row not in snapshot.corpus.rules.rules]
    return [_data(context, hit) for hit in hits if not snapshot.is_foreign(hit.row)]


class Replayed(TypedDict):
    name: str
    session: str
    step: str  # the tool call's id or, for the end of a turn, that of the answer's row
    at: str
    shown: str
    effect: Effect


def replay_rules(context: Context, request: SessionsRequest) -> tuple[list[Replayed], int]:
    """Return each time that a rule was met or broken, oldest first, and the number of sessions."""
    context = context.for_reading(request, "replay")
    past, rules = PastSessions(context, folder_of(request)), rules_in_force(context)
    found: list[Replayed] = []
    for transcript in past.transcripts if rules.book.rules else ():
        found += [
            {
                "name": spoken.match.rule.note.name,
                "session": transcript.id,
                "step": spoken.action.id,
                "at": timestamp(spoken.action.at),
                "shown": shown_of(spoken),
                "effect": spoken.effect,
            }
            for spoken in past.spoken_in(transcript, rules)
        ]
    return sorted(found, key=lambda one: one["at"]), len(past.transcripts)
