"""Errands: what a model is given, what is made of its answer, and how the user decides."""

import json
import re

import pytest

from harness import seen, structured, tool
from orrery.errands.answers import read_answer
from orrery.ledger import writing
from orrery.review.queue import Queue
from transcripts import Transcript
from world import DAY

LINT = {
    "name": "lint-first",
    "description": "Run the linter before every commit",
    "body": "Run `make lint` before you commit.",
    "cues": ["commit this"],
}
SUBJECTS = "tabs invoices fonts kafka redis sentry helm swagger storybook terraform".split()  # noqa: SIM905


@pytest.fixture
def world(world):
    world.set(model="none")
    return world


def waiting(world):
    return Queue(world.home).waiting(world.scope.key)


def errand(world, *options):
    [found] = world.json("errand", "past", *options)["errands"]
    return found


def lines_with(errand, words):
    lines = re.findall(r"(?m)^(\d+) (.*)", errand["text"])
    return [int(number) for number, text in lines if words in text]


def answer(world, errand, *notes, **more):
    text = json.dumps({"notes": notes, **more})
    return world.json("errand", "answer", errand["id"], stdin=text)


def learn_linting(world, **keys):
    due = errand(world)
    return answer(world, due, LINT | {"said": lines_with(due, "linter")} | keys)


def in_dialog(session, line):
    name, _, arguments = line.removeprefix("/").partition(" ")
    return session.hook(
        "UserPromptExpansion", command_name=name, command_args=arguments, from_module=True
    )


def ten_lessons(world, rules=()):
    """Returns an errand, and an answer in which the last subject was said most often."""
    for days in (3, 2):
        session = Transcript(world, days_ago=days)
        for subject in SUBJECTS:
            session.user(f"and check the {subject} afterwards")
    session.user(f"you forgot the {SUBJECTS[-1]}")
    due = errand(world)
    notes = [
        {"name": one, "description": f"About {one}", "body": one, "said": lines_with(due, one)}
        | ({"commands": ["git push"]} if one in rules else {})
        for one in SUBJECTS
    ]
    return due, json.dumps({"notes": notes})


def test_the_errand_holds_what_was_typed_and_what_is_known(world):
    world.note("ports", "Port 7890.", description="The dashboard's port")
    (world.project / "CLAUDE.md").write_text("# Rules\n\n1 thing: indent with tabs\n")
    session = Transcript(world, days_ago=2).user("リンターを実行して\n7 回も言った")
    session.agent("Shall I squash them?").user("no, never")
    session.user("start " + "log line\n" * 900 + "end, token=ghp_" + "a1B2" * 9)
    Transcript(world, days_ago=1).user("nightly report, please", entrypoint="sdk-cli")
    found = world.json("errand", "past")
    text = found["errands"][0]["text"]
    first, second, third = re.findall(r"(?m)^\d+ .*", text)
    assert (first, second) == ("1 リンターを実行して 7 回も言った", "2 no, never")
    assert third.startswith("3 start log") and third.endswith("[redacted]") and len(third) < 1_000
    assert "Shall I squash them?)\n2 " in text and "nightly" not in text
    assert "- ports: The dashboard's port" in text and "indent with tabs" in text
    assert found["tokens"] > len(text) / 4 and world.json("errand", "past") == found


def test_a_lesson_gets_its_evidence_from_orrerys_own_records(world):
    Transcript(world, days_ago=30).user("fix the cart, then run the linter").user("thanks")
    last = Transcript(world, days_ago=20).user("run the linter before you commit").user("linter!")
    keys = {"finish": True, "always": False, "tools": ["Agent"], "said_in": ["x"], "owner": "qa"}
    [item] = learn_linting(world, source_ref="invented", **keys)["items"]
    assert re.search(r"You said this 3 times in 2 sessions, last on 2", world.run("review").stdout)
    world.run("approve", item["id"])
    saved = (world.shelf / "lint-first.md").read_text()
    assert saved.endswith("before you commit.\n\n> run the linter before you commit\n")
    for line in ("finish: true", "  - Agent", "owner: qa", f"source_ref: {last.id}"):
        assert f"\n{line}\n" in saved
    assert "3 times in 2 sessions" in saved and "always" not in saved and "- x" not in saved
    assert world.json("errand", "past") == {"errands": [], "tokens": 0}


@pytest.mark.parametrize(
    "text",
    [
        'Here you are:\n```json\n{"notes": [{"name": "a", "said": [1, 2]}]}\n```\nAnything {else}?',
        '{"notes": []} or: {"notes": [{"name": "a", "said": ["#1", "2"], "body": null},]}',
        '{"notes": [{"name": "a", "said": ["1-2"]}]}',
        '[{"name": "a", "said": "1, 2", "body": "two\nlines"}]',
        '{"notes": [{"name": "a", "said": [1, 2]}, {"name": "cut sho',
        '{"notes": [7, {"name": "b", "said": {}}, {"name": "a", "said": [1, 2]}], "maybe": 1.5}',
    ],
)
def test_an_answer_is_found_in_whatever_a_model_wrote(text):
    assert [(note.name, note.said) for note in read_answer(text).notes] == [("a", [1, 2])]


def test_one_bad_note_costs_no_other_and_a_bad_answer_reads_nothing(world):
    Transcript(world).user("run the linter")
    due = errand(world)
    command = ("errand", "answer", due["id"])
    invented = {"name": "invented", "body": "Nobody said this.", "said": [99]}
    assert '{"notes"' in world.run(*command, stdin="I found none.", check=False).stderr
    refusal = world.run(*command, stdin=json.dumps({"notes": [invented]}), check=False).stderr
    assert "'invented'" in refusal and '"said"' in refusal and errand(world) == due
    assert "no open errand" in world.run("errand", "answer", "../x", check=False).stderr
    good = LINT | {"said": [1, 99], "commands": ["git commit", "'"]}
    assert len(answer(world, due, invented, good)["problems"]) == 2
    corrected = good | {"commands": ["git push"], "conditions": {"unless_ran": ["make lint"]}}
    assert not answer(world, due, corrected)["problems"]
    [item] = waiting(world)
    assert item.keys["unless_ran"] == ["make lint"]
    assert len(item.sayings) == 1 and item.keys["commands"] == ["git commit", "git push"]


def test_what_was_said_once_is_carried_forward_and_a_waiting_lesson_gathers_evidence(world):
    first = Transcript(world, days_ago=9).user("run the linter").user("write like a pirate")
    first.user("bump the helm chart too").user("why is the cart empty?")
    for number in range(60):
        first.user(f"look at ticket {number}")
    due = errand(world)
    answer(world, due, LINT | {"said": [1]}, maybe=[2])
    Transcript(world, days_ago=1).user("the helm chart needs a bump").user("the linter, again")
    due = errand(world)
    assert len(lines_with(due, "helm")) == 2 and lines_with(due, "pirate")
    assert len(lines_with(due, "linter")) == 1 and not lines_with(due, "cart")
    assert lines_with(due, "ticket 59")
    helm = {"name": "helm", "description": "Bump the chart", "said": lines_with(due, "helm")}
    answer(world, due, helm, {"name": "lint-first", "said": lines_with(due, "linter")})
    assert [len(item.sayings) for item in waiting(world)] == [2, 2]


def test_what_was_rejected_is_not_proposed_again(world):
    Transcript(world, days_ago=9).user("run the linter")
    world.run("reject", learn_linting(world)["items"][0]["id"])
    Transcript(world, days_ago=1).user("the linter, please")
    assert re.search(r"rejected these.*\n- lint-first", errand(world)["text"])
    assert "rejected lint-first" in learn_linting(world, name="another-name")["skipped"][0]
    assert not waiting(world)


@pytest.mark.parametrize("decision", ["review", "reject", "approve", "elsewhere"])
def test_a_lesson_that_was_reversed_is_a_new_one(world, decision):
    def learn(chosen, dropped):
        Transcript(world).user(f"{chosen} from now on")
        due = errand(world)
        lesson = {"name": chosen, "description": f"Use {chosen}, not {dropped}"}
        return answer(world, due, lesson | {"said": lines_with(due, chosen)})["items"]

    [first] = learn("npm", "yarn")
    world.run("approve" if decision == "elsewhere" else decision, first["id"])
    if decision == "elsewhere":
        world.project = world.base / "blog"
        world.project.mkdir()
    [second] = learn("yarn", "npm")
    assert (second["name"], len(second["sayings"])) == ("yarn", 1)
    assert {item.shelf for item in waiting(world)} == {"project"}


def test_a_note_that_did_not_work_keeps_its_text_and_gains_a_moment(world):
    path = world.note("style", "Lint, for three reasons.", cues=["tidy up"])
    Transcript(world).user("run the linter")
    [item] = learn_linting(world, update="style", body="", commands=["git commit"])["items"]
    world.run("approve", item["id"])
    [note] = world.snapshot().corpus.notes
    assert (note.cues, note.triggers.commands) == (("tidy up", "commit this"), ("git commit",))
    assert path.read_text().endswith("Lint, for three reasons.\n")


def test_a_lesson_of_another_project_is_offered_for_the_user_shelf(world):
    Transcript(world).user("hello")
    world.note("linting", LINT["body"], description=LINT["description"])
    world.project = world.base / "blog"
    world.project.mkdir()
    Transcript(world).user("run the linter")
    assert "linting" not in errand(world)["text"]
    learn_linting(world)
    [question] = in_dialog(world.session(), "/memory_review")["questions"]
    assert "Your project shop has it too" in question["text"] and waiting(world)[0].shelf == "user"
    assert question["options"][1]["command"].endswith("--shelf project")


def test_forgetting_and_purging_reach_errands_and_evidence(world):
    secret = Transcript(world, days_ago=9).user("run the linter on the quokka merger")
    Transcript(world, days_ago=1).user("run the linter before you commit, marmalade")
    due = errand(world)
    answer(world, due, LINT | {"said": [1, 2]}, {"name": "only", "body": "Quokka.", "said": [1]})
    world.run("sessions", "forget", secret.id)
    [item] = waiting(world)
    assert len(item.sayings) == 1 and not world.holds("uokka")
    world.run("approve", item.id)
    world.run("forget", "lint-first", "--purge")
    assert not world.holds("marmalade")


def test_learning_is_offered_on_day_one_and_then_at_most_weekly(world):
    world.note("known", "A fact.")
    old = Transcript(world, days_ago=9).user("hello")

    def is_offered(days_since_offer=None):
        session = world.session().settle()
        world.run("sessions", "list")
        if days_since_offer:
            ledger, key = world.storage.ledger, f"lessons offered:{world.scope.key}"
            writing.set_fact(ledger, key, ledger.fact(key, float, 0) - days_since_offer * DAY)
        told = session.start().told
        session.settle()
        return bool(re.search(r"/memory_stage past .* tokens", told))

    assert [is_offered(), is_offered(8)] == [True, False]
    for number in range(50):
        old.user(f"task {number}")
    assert [is_offered(), is_offered(6), is_offered(2)] == [True, False, True]


def test_review_has_checkboxes_and_then_asks_once_about_learning_by_itself(world):
    due, notes = ten_lessons(world)
    session = world.session()
    told = session.write(world.shelf / f"_staged/{due['id']}.answer.md", notes).told
    assert "10 lessons. You said this 3 times in 2 sessions, last on " in told
    first, *rest = in_dialog(session, "/memory_review")["questions"]
    assert first["text"].startswith("1. You said this 3 times") and len(rest) == 3
    best, second, *_ = first["options"]
    assert best["label"] == SUBJECTS[-1]
    in_dialog(session, f"{first['for_ticked']} {best['command']}")
    closing = in_dialog(session, f"/memory_review --closing {second['command']}")
    discard, learn = closing["questions"]
    assert "Rejected" in in_dialog(session, discard["options"][1]["command"]).reason
    assert not in_dialog(session, "/memory_review --closing")["questions"]
    unattended = world.session(CLAUDE_CODE_SESSION_ATTENDED="0")
    assert "Only the user" in unattended.command("/memory_stage past auto")
    assert not world.scope.settings.capture_by_model
    in_dialog(session, learn["options"][1]["command"])
    assert world.scope.settings.capture_by_model


def test_in_the_real_client_ten_lessons_take_two_commands_and_eleven_keys(client, world):
    due, notes = ten_lessons(world, rules=SUBJECTS[5:9])
    client.skip_first_run_questions()
    read = tool("Read", file_path=str(world.scope.work_folder / f"errands/{due['id']}.md"))
    write = tool(
        "Write", file_path=str(world.shelf / f"_staged/{due['id']}.answer.md"), content=notes
    )
    all_three = [("toggle", "4"), ("✔", "\t"), ("Submit", "\r")]
    screens = client.type_into(
        ["claude", "--permission-mode", "default"],
        [
            ("repeating", "/memory_stage past\r"),
            ("choose", "/memory_review\r"),
            *(all_three * 2),
            *zip(SUBJECTS[5:9], "1123", strict=True),
            ("Shall", "1"),
            ("Saved", ""),
        ],
        [reply | {"when": "Orrery has this work"} for reply in (read, write)],
    )
    assert "tokens" in screens[1] and not waiting(world)
    forces = {rule["name"]: rule["enforce"] for rule in world.json("rules")["rules"]}
    assert [forces[name] for name in SUBJECTS[5:9]] == ["remind", "remind", "ask", "deny"]
    assert len(world.json("list")["notes"]) == 10 and not world.scope.settings.capture_by_model


def test_capture_by_model_runs_the_same_errand_and_only_stages(client, world):
    Transcript(world, days_ago=1).user("run the linter")
    client.env["ORRERY_CAPTURE_BY_MODEL"] = "true"
    script = "claude -p 'scripted words' </dev/null; "
    script += 'until ls "$ORRERY_HOME"/staged/*.json; do sleep 0.2; done; sleep 0.5'
    reply = structured({"notes": [LINT | {"said": [1], "finish": True}]}) | {"when": "1 run the"}
    run = client.command(["sh", "-c", script], [reply])
    [item] = waiting(world)
    assert item.keys["finish"] == "true" and not world.json("list")["notes"]
    assert all("scripted" not in seen(one) for one in run.requests if "1 run the" in seen(one))
    spent = world.json("status")["capture_by_model"]
    assert spent["calls_today"] == 1 and spent["cost_usd"] > 0
