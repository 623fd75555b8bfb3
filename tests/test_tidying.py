"""Tidying: what is in use, the errand and its dialogs, undo, and notes lost from outside."""

import json
import os
import re
import shutil
import subprocess
import sys
import time

import pytest

from harness import tool
from orrery.app.operations import errands
from orrery.bootstrap import environment
from test_errands import in_dialog
from world import DAY

ANSWER = [
    {"name": "sprint", "action": "retire"},
    {"name": "release", "action": "retire"},
    {"name": "yarn", "action": "replace", "by": "pnpm"},
    {"name": "logs", "action": "merge", "with": ["privacy"], "body": "Log no places or names."},
    {"name": "tolls", "action": "trim", "description": "Toll times", "body": "Tolls are in UTC."},
]
LISTING = (
    "# Work\r\n- [Yarn](yarn.md)\r\n- [Sprint 14](sprint.md) — ask Dana\r\n- [4.8](release.md)\r\n"
    "\r\n# Rest\r\n- [tolls](tolls.md)\r\n- [Logging](logs.md) — Kim's wish\r\n"
).encode()
FACT = "A fact that took real work to find. " * 9


def aged(path, days=200):
    os.utime(path, (time.time() - days * DAY,) * 2)


def files(world):
    return {path.name: path.read_bytes() for path in world.shelf.glob("*.md")}


def names(world, *flags):
    return {note["name"] for note in world.json("list", *flags)["notes"]}


def answer(world, notes, **options):
    [due] = world.json("errand", "tidy")["errands"]
    return world.json("errand", "answer", due["id"], stdin=json.dumps({"notes": notes}), **options)


@pytest.fixture
def old(world):
    world.set(model="none")
    world.note("sprint", "Sprint 14 is under way.", supersedes=["planning"])
    world.note("planning", "Sprint 14 is being planned.")
    world.note("release", "The tag for 4.8 is still to come.")
    world.note("yarn", "The dashboard is built with yarn.")
    world.note("pnpm", "The dashboard has switched to pnpm. See [[privacy]].")
    world.note("logs", "Log no places.")
    world.note("privacy", "Log no names.", cues=["add a debug line"])
    world.note("tolls", "The import is half done. Tolls are in UTC.")
    world.note("guard", "It wiped commits once.", commands=["git push --force"], enforce="deny")
    for path in world.shelf.iterdir():
        aged(path)
    (world.shelf / "MEMORY.md").write_bytes(LISTING)
    return world


def test_a_rule_that_stands_guard_or_was_delivered_is_in_use_and_gains_no_mass(old):
    old.note("spoke", "Say so.", commands=["git tag"])
    old.note("silent", "Say so too.", commands=["git bisect"])
    old.note("watches", "No tabs.", paths=["*.py"], if_contains="\t")
    old.note("retired", "Never.", commands=["git gc"], enforce="deny")
    old.note("successor", "Go ahead.", supersedes=["retired"])
    session = old.session()
    assert session.shell("git tag v1").decision == "deny"
    session.settle()
    assert names(old, "--rules", "--never-used") == {"silent", "retired"}
    assert re.search(r"spoke \(.*delivered 1 time, last on 20", old.run("list").stdout)
    snapshot = old.snapshot()
    assert {snapshot.mass(row) for row in range(len(snapshot.corpus))} == {1}


def test_a_notes_date_is_that_of_its_text(old):
    def dates():
        return {note["name"]: note["written"] for note in old.json("list")["notes"]}

    today, before = time.strftime("%F", time.gmtime()), dates()
    assert before["yarn"] < today
    old.note("yarn", "It is built with bun now.")
    old.note("logs", "Log no places.", cues=["print the position"])
    assert dates() == before | {"yarn": today}


def test_health_leads_with_old_notes_until_a_model_has_read_them(old):
    old.note("fresh", "Halfway through the export.")
    aged(old.note("wish", "Answer briefly.", type="feedback"))
    old.run("useful", "pnpm")
    idle = {f["note"] for f in old.json("health")["findings"] if f["kind"] == "idle"}
    assert idle == {"sprint", "release", "yarn", "logs", "privacy", "tolls"}
    *decisions, provenance, cues = old.session().command("/memory_status health").splitlines()
    assert "/memory_enrich tidy" in "".join(decisions)
    assert provenance.startswith("no provenance (11)") and cues.startswith("no cues (10)")
    answer(old, [])
    assert "idle" not in old.run("health").stdout


def test_a_tidying_waits_for_a_yes_and_is_undone_to_the_byte(old):
    before = files(old)
    ids = [item["id"] for item in answer(old, ANSWER)["items"]]
    assert len(ids) == 2 and files(old) == before
    assert "Only the user" in old.run("approve", *ids, check=False, CLAUDECODE="1").stderr
    old.run("approve", *ids)
    assert names(old) == {"pnpm", "logs", "tolls", "guard"}  # `planning` must not come back
    after = files(old)
    assert b"no places or names" in after["logs.md"] and b"debug line" in after["logs.md"]
    assert b"half done" not in after["tolls.md"]
    assert after["MEMORY.md"].decode() == (
        "# Work\r\n\r\n# Rest\r\n- [tolls](tolls.md) — Toll times\r\n"
        "- [Logging](logs.md) — Kim's wish\r\n"
    )
    assert "broken link" not in old.run("health").stdout
    assert "Only the user" in old.run("undo", "tidy", check=False, CLAUDECODE="1").stderr
    assert ids[0] in old.run("undo").stdout
    assert "Restored 7 notes" in old.session().command("/memory_review undo tidy")
    assert files(old) == before
    assert "nothing to undo" in old.run("undo", "tidy", check=False).stderr


def test_a_killed_approval_finishes_when_it_is_run_again_and_can_be_undone(old):
    before = files(old)
    ids = [item["id"] for item in answer(old, ANSWER)["items"]]
    step = 2
    while old.run_until(step, "approve", *ids):
        step += 1
    assert step > 3 and names(old) == {"pnpm", "logs", "tolls", "guard"}
    old.run("undo", "tidy")
    assert files(old) == before


def test_steps_are_left_out_by_number_and_not_proposed_again(old):
    answer(old, ANSWER)
    session = old.session()
    finished, others = in_dialog(session, "/memory_review")["questions"]
    assert re.search(r"2\. retire release \(20", finished["text"])
    assert "Log no places or names." in others["text"]
    assert "Nothing was done" in in_dialog(session, f"{finished['for_own_words']} 2 no").reason
    assert "Retired 2 notes" in in_dialog(session, f"{finished['for_own_words']} 2").reason
    in_dialog(session, others["options"][1]["command"])
    assert {"release", "yarn", "privacy"} <= names(old)
    again = answer(old, ANSWER[1:])
    assert not again["items"] and len(again["skipped"]) == 4


def test_an_answer_cannot_take_a_guard_a_secret_or_both_sides_of_a_pair(old):
    old.note("key", "Use ghp_" + "a1B2c3" * 6 + " for the mirror.")
    old.note("long", "Half done. " * 700)
    old.note("tagging", "Write the changelog first.", commands=["git tag"])
    done = answer(
        old,
        [
            {"name": "guard", "action": "retire"},
            {"name": "long", "action": "retire"},
            {"name": "key", "action": "trim", "body": "There is a mirror."},
            {"name": "yarn", "action": "replace", "by": "pnpm"},
            {"name": "pnpm", "action": "replace", "by": "yarn"},
            {"name": "logs", "action": "merge", "with": ["logs"], "body": "Logs."},
            {"name": "release", "action": "merge", "with": ["tagging"], "body": "Tags."},
            {"name": "tolls", "action": "trim"},
            {"name": "sprint"},
            {"name": "../MEMORY", "action": "retire"},
        ],
    )
    assert (len(done["skipped"]), len(done["problems"])) == (3, 6)
    before = files(old)
    old.run("approve", done["items"][0]["id"])
    assert {name for name, _ in before.items() - files(old).items()} == {"yarn.md", "MEMORY.md"}


def test_neither_approval_nor_undo_overwrites_a_later_edit(old):
    ids = [item["id"] for item in answer(old, ANSWER)["items"]]
    old.note("privacy", "Log no names, and no plates.")
    (old.shelf / "pnpm.md").unlink()
    told = old.run("approve", *ids).stdout
    assert "privacy has changed" in told and "pnpm has been deleted" in told
    assert {"privacy", "yarn"} <= names(old) and b"or names" not in files(old)["logs.md"]
    old.note("tolls", "Tolls are in KST after all.")
    assert "tolls has changed since" in old.run("undo", "tidy").stdout
    assert b"KST" in files(old)["tolls.md"] and "release" in names(old)


def test_a_purge_reaches_a_tidying_and_leaves_the_rest_undoable(old):
    old.run("approve", *(item["id"] for item in answer(old, ANSWER)["items"]))
    old.run("forget", "release", "yarn", "--purge")
    assert not old.holds("The tag for 4.8") and not old.holds("built with yarn")
    assert "Restored 5 notes." in old.run("undo", "tidy").stdout


def test_a_large_shelf_is_cut_into_errands_and_an_answer_into_whole_dialogs(world):
    world.set(model="none")
    for number in range(160):
        world.note(f"n{number}", f"Task {number} is under way. " * 5)
    first, second = world.json("errand", "tidy")["errands"]
    own, others = (re.findall(r"\nNote (n\d+)", one["text"]) for one in (first, second))
    assert (len(own), len({*own, *others})) == (80, 160)
    notes = [{"name": name, "action": "retire"} for name in own]
    world.run("errand", "answer", first["id"], stdin=json.dumps({"notes": notes}))
    questions = in_dialog(world.session(), "/memory_review")["questions"]
    shown = re.findall(r"retire (n\d+)", "".join(question["text"] for question in questions))
    assert shown == own and len(questions) <= 7


def test_several_notes_are_forgotten_together_or_not_at_all(old):
    old.note("two words", "A name with a space.")
    before, session = files(old), old.session()
    assert "Nothing was forgotten" in session.command("/memory_forget yarn nowhere")
    old.run("forget", "yarn", "guard", check=False, CLAUDECODE="1")
    assert files(old) == before
    told = session.command("/memory_forget sprint yarn 'two words'")
    assert len(files(old)) == len(before) - 3 and b"planning" in files(old)["MEMORY.md"]
    session.command(told.partition("To undo: ")[2])
    assert files(old) == before
    assert "Forgot two words." in session.command("/memory_forget two words")


def test_a_note_that_the_model_wrote_is_kept_by_its_name_but_its_force_is_shown_first(old):
    session = old.session()
    session.start()
    session.write(old.shelf / "ports.md", "The API listens on 8010.")
    session.write(old.shelf / "no-gc.md", "---\ncommands: [git gc]\nenforce: deny\n---\nNever.")
    assert "Kept ports" in session.command("/memory_approve ports")
    told = session.command("/memory_approve no-gc")
    assert "refused" in told and "git gc" in told
    assert "Kept no-gc" in session.command(told.partition("To agree to that: ")[2])


def test_notes_lost_from_outside_are_told_once_and_restored(old):
    long = old.note("long", FACT)
    own = old.note("own", "Another fact that took real work to find. " * 9)
    session = old.session()
    session.start()
    session.command("/memory_forget release")
    session.read(own)
    session.write(own, "Shorter, by a session here.")
    (old.shelf / "logs.md").rename(old.shelf / "logging.md")
    (old.shelf / "tolls.md").write_text("---\nname: tolls\n---\nTolls are in UTC.")
    assert "To restore" not in old.session().start().told
    before = files(old)
    for name in ("yarn", "guard"):
        (old.shelf / f"{name}.md").unlink()
    long.write_text("A fact.")
    assert "vanished" not in old.session(CLAUDE_CODE_SESSION_ATTENDED="0").start().told
    later = old.session()
    told = later.start().told
    assert re.search(r"2 notes vanished \((yarn|guard), \w+\) and 1 note shrank \(long\)", told)
    later.settle()
    assert "vanished" not in old.session().start().told
    later.command(re.search(r"/memory_review undo \w+", told)[0])
    assert files(old) == before
    assert later.shell("git push --force").decision == "deny"


def told_at_start(world):
    world.snapshot()  # a start indexes only what fits its wait, and tells the rest next time
    session = world.session()
    return session, session.start().told


def test_a_rule_that_loses_keys_from_outside_is_told_and_one_that_gains_is_not(old):
    keys = {"commands": ["git gc", "git prune"], "enforce": "deny"}
    changed = {
        "milder": keys | {"enforce": "ask"},
        "fewer": keys | {"commands": ["git gc"]},
        "narrower": keys | {"if_branch": ["main"]},
        "wider": keys | {"paths": ["*.pack"]},
    }
    for name in changed:
        old.note(name, "Never.", **keys)
    old.note("french", "Answer in French.", always=True)
    old.snapshot()
    before = files(old)
    for name, new in changed.items():
        old.note(name, "Never.", **new)
    old.note("french", "Answer in French.")
    old.note("guard", "It wiped commits once.")
    later, told = told_at_start(old)
    assert "5 rules lost or changed keys" in told
    later.command(re.search(r"/memory_review undo \w+", told)[0])
    assert {name for name, _ in before.items() - files(old).items()} == {"wider.md"}


def test_a_loss_is_told_after_a_sessions_edit_and_a_rename_with_an_edit_is_none(old):
    long, ports = old.note("long", FACT), old.note("ports", "The API listens on port 8010.")
    for folder in "ab":
        (old.shelf / folder).mkdir()
        (old.shelf / folder / "status.md").write_text(f"Part {folder} is under way.")
    old.snapshot()
    session = old.session()
    session.start()
    for path in (ports, old.shelf / "a/status.md"):
        path.unlink()
    old.note("network", "The API listens on port 8010, locally.")
    (old.shelf / "MEMORY.md").write_text("")
    long.write_text("A fact.")
    session.read(long)
    session.edit(long, "A fact.", "A fact. More.")
    later, told = told_at_start(old)
    assert "1 note vanished (status) and 2 notes shrank (" in told and "MEMORY.md" in told
    told = later.command(re.search(r"/memory_review undo \w+", told)[0])
    assert files(old)["MEMORY.md"] == LISTING and b"More." in long.read_bytes()
    old.run(*re.search(r"`orrery (history long .*)`", told)[1].split())
    assert FACT.strip() in long.read_text()


def test_a_shelf_that_is_gone_comes_back_whole_and_is_not_greeted_as_new(old):
    old.snapshot()
    before = files(old)
    shutil.rmtree(old.shelf)
    later, told = told_at_start(old)
    assert "10 notes vanished" in told and "no notes" not in told
    later.command(re.search(r"/memory_review undo \w+", told)[0])
    assert files(old) == before
    assert (old.shelf / "guard.md").stat().st_mode & 0o777 == 0o600


def test_a_note_returns_with_its_line_and_its_permissions(old):
    modes = {"release": 0o600, "yarn": 0o664}
    for name, mode in modes.items():
        (old.shelf / f"{name}.md").chmod(mode)
    old.run("approve", *(item["id"] for item in answer(old, ANSWER[1:3])["items"]))
    first = old.json("history", "MEMORY.md")["revisions"][0]["revision"]
    assert "[4.8]" in old.run("history", "MEMORY.md", "--show", first).stdout
    old.run("history", "release", "--restore", "last")
    old.run("undo", "tidy")
    assert files(old)["MEMORY.md"] == LISTING
    assert {name: (old.shelf / f"{name}.md").stat().st_mode & 0o777 for name in modes} == modes


def test_an_inferred_rule_is_called_one_and_once_it_has_held_a_call_no_new_text_ends_it(old):
    rule = "Never run `terraform destroy` here."
    old.note("infra", f"{rule} The migration is half done.", type="feedback")
    session = old.session()
    assert session.shell("terraform destroy").decision == "deny"
    session.settle()
    assert "a rule for terraform destroy" in old.run("errand", "tidy").stdout
    done = answer(
        old,
        [
            {"name": "infra", "action": "trim", "body": "Keep it up."},
            {"name": "logs", "action": "merge", "with": ["infra"], "body": "Log no places."},
            {"name": "infra", "action": "trim", "body": rule},
        ],
    )
    assert ["in use as a rule" in problem for problem in done["problems"]] == [True, True]
    assert "a rule for terraform destroy" in old.run("review").stdout


def test_the_winner_of_a_contradiction_must_still_be_as_the_model_read_it(old):
    [item] = answer(old, [ANSWER[2]])["items"]
    again = answer(old, [{"name": "pnpm", "action": "retire"}])
    assert not again["items"] and "a waiting proposal keeps it" in again["skipped"][0]
    old.note("pnpm", "We went back to yarn.")
    assert "pnpm has changed since" in old.run("approve", item["id"]).stdout
    assert "yarn" in names(old)


def test_a_merge_keeps_the_others_keys_and_namesakes_go_by_their_folders(old):
    keys = "type: feedback\ntags: [net]\naliases: [api-port]\ndepends_on: [logs]"
    for folder, text in {"a": "Port 8010.", "b": f"---\n{keys}\n---\nIt is 8010."}.items():
        (old.shelf / folder).mkdir()
        (old.shelf / folder / "status.md").write_text(text)
    assert "\nNote a/status.md (" in old.run("errand", "tidy").stdout
    merge = {"name": "a/status", "action": "merge", "with": ["b/status.md"], "body": "On 8010."}
    [item] = answer(old, [merge])["items"]
    assert "retire b/status.md" in old.run("review").stdout
    old.run("approve", item["id"])
    [note] = (note for note in old.snapshot().corpus.notes if note.name == "status")
    assert (note.type, note.tags, note.aliases) == ("feedback", ("net",), ("api-port",))
    assert note.targets("depends_on") == ["logs"]


def test_in_the_real_client_a_tidying_takes_two_commands_and_a_key_a_dialog(client, old):
    client.env |= old.env
    [due] = old.json("errand", "tidy")["errands"]
    client.skip_first_run_questions()
    path = old.shelf / f"_staged/{due['id']}.answer.md"
    # The client refuses a question of over 2,000 UTF-16 units.
    long = ANSWER[-1] | {"body": "Tolls 🚚 are in UTC. " * 150}
    write = tool("Write", file_path=str(path), content=json.dumps({"notes": [*ANSWER[:-1], long]}))
    client.type_into(
        ["claude", "--permission-mode", "default", "--", "/memory_enrich tidy"],
        [
            ("choose", "/memory_review\r"),
            ("Retire", "4"),
            ("", "2"),
            ("", "\r"),
            ("contradicted", "1"),
            ("short;", "1"),
            ("rewrote", ""),
        ],
        [write | {"when": "Orrery has this work"}],
    )
    assert names(old) == {"release", "pnpm", "logs", "tolls", "guard"}


def test_a_large_shelf_is_split_by_meaning(world, monkeypatch):
    monkeypatch.setattr("orrery.errands.tidy._MOST_NOTES", 2)
    world.note("a", "Invoices are rounded to the cent on each line.")
    world.note("b", "The Android build needs JDK 17.")
    world.note("c", "Round every invoice line to whole cents.")
    world.note("d", "Use Java 17 to build the Android app.")
    due = errands.due(world.context(), errands.DueRequest(kind="tidy"))
    groups = {"".join(re.findall(r"\nNote (\w) ", errand.text)) for errand in due.errands}
    assert groups == {"ac", "bd"}


def test_in_a_terminal_review_asks_which_steps_to_leave_out(old):
    answer(old, ANSWER)
    ours, theirs = os.openpty()
    os.write(ours, b"l\n1\nq\n")
    command = environment.command(sys.executable, "orrery.frontends.cli.main", "review")
    subprocess.run(
        command, stdin=theirs, stdout=theirs, env=old.env, cwd=old.project, check=True, timeout=60
    )
    os.close(ours)
    os.close(theirs)
    assert names(old) & {"sprint", "release", "yarn"} == {"sprint", "yarn"}
