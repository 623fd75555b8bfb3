"""What the map says of a rule is what the judge does."""

import pytest

from orrery.app.context import ReadRequest
from orrery.app.enforcement import rules_in_force, step_of
from orrery.app.operations.inspecting import shelf_map
from orrery.core.actions import Action, ActionKind
from orrery.ledger import writing
from orrery.ledger.records import ROUTINE, Routine
from orrery.observe.rule_effects import Effect
from orrery.rules.judge import History, judge

# By name: what the rule does, what it does with `holds_enabled` off, and its keys.
RULES = {
    "deny": ("refused", "refused", {"enforce": "deny"}),
    "ask": ("asked", "asked", {"enforce": "ask"}),
    "remind": ("held", "unheld", {}),
    "breach": ("held", "unheld", {"if_contains": "now"}),
    "unapproved": ("held", "unheld", {"enforce": "deny", "originSessionId": "a-model"}),
    "superseded": ("nothing", "nothing", {"enforce": "deny"}),
    "challenged": ("refused", "refused", {"enforce": "deny"}),
    "muted": ("nothing", "nothing", {}),
    "muted-deny": ("refused", "refused", {"enforce": "deny"}),
    "doubtful": ("nothing", "nothing", {"if_contains": "("}),
    "doubtful-deny": ("asked", "asked", {"enforce": "deny", "if_contains": "("}),
    "unreadable": ("nothing", "nothing", {"enforce": "deny", "commands": ["a | b"]}),
    "path": ("refused", "refused", {"enforce": "deny", "commands": [], "paths": ["db/a.sql"]}),
    "tool": ("asked", "asked", {"enforce": "ask", "commands": [], "tools": ["WebFetch"]}),
    "finish": ("early", "early", {"commands": [], "finish": True}),
    "finish-breach": (
        "sent_back",
        "nothing",
        {"commands": [], "finish": True, "if_contains": "now"},
    ),
}
INFERRED = {"guess": ("held", "unheld"), "routine": ("unheld", "unheld")}


def meeting(world, rule, trigger):
    if trigger in rule["commands"]:
        return Action(ActionKind.COMMAND, f"{trigger} now", "Bash")
    if trigger in rule["tools"]:
        return Action(ActionKind.TOOL, "{}", trigger)
    if trigger in rule["paths"]:
        return Action(ActionKind.EDIT, "now", "Edit", str(world.project / trigger))
    if rule["conditions"]:
        return Action(ActionKind.FINISH, "It works now.")
    return Action(ActionKind.EDIT, "now", "Edit", str(world.project / "any.py"))


def judged(context, name, action):
    verdict = judge(rules_in_force(context), step_of(context, [action]), History())
    for effect, matches in vars(verdict).items():
        if name in [match.rule.note.name for match in matches]:
            return Effect.SENT_BACK if action.kind == ActionKind.FINISH else effect
    return Effect.NOTHING


@pytest.mark.parametrize("holds", [True, False])
def test_the_map_and_the_judge_agree(world, holds):
    world.set(model="none", holds_enabled=holds)
    world.note("successor", "Fine by now.", supersedes="superseded")
    world.snapshot()  # what the client stamps from here on is a model's word
    for name, (*_, keys) in RULES.items():
        world.note(name, "A rule.", **{"commands": [f"make {name}"]} | keys)
    world.note("guess", "Never run `git push --force`.", type="feedback")
    world.note("routine", "Never run `npm publish`.", type="feedback")
    world.note("challenger", "Fine by now.", supersedes="challenged", originSessionId="a-model")
    writing.set_fact(
        world.storage.ledger, ROUTINE + world.scope.key, Routine(triggers=["npm publish"])
    )
    for name in ("muted", "muted-deny"):
        world.run("mute", name)

    context, shown = world.context(), {}
    for note in shelf_map(context, ReadRequest())["notes"]:
        for effect, triggers in note["rule"]["effects"].items() if note["rule"] else ():
            shown[note["name"]] = effect
            for trigger in triggers:
                action = meeting(world, note["rule"], trigger)
                assert judged(context, note["name"], action) == effect, note["name"]
    assert shown == {name: row[0 if holds else 1] for name, row in (RULES | INFERRED).items()}
