"""The write path: stage, review, approve, forget."""

import json
import os
import pty
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from orrery.app.operations import keeping
from orrery.app.operations.keeping import HistoryRequest
from orrery.bootstrap import environment
from orrery.core.errors import OrreryError
from orrery.notes.note import parse_note
from orrery.notes.provenance import Provenance
from orrery.review.findings import findings
from orrery.review.queue import Queue
from orrery.review.staging import Draft
from world import DAY, ROOT, names

TOKEN = "ghp_" + "a1B2" * 9
FACT = "Round each invoice line to the cent before summing."


def staged(world, name="rounding", body=FACT, session="session-1", **more):
    return world.stage(
        Draft(name, more.pop("description", "How invoices round"), body, **more),
        session,
    )


def waiting(world):
    return Queue(world.home).waiting(world.scope.key)


def provenance(path):
    return parse_note(str(path), path.read_bytes())[0].provenance


def test_a_staged_item_is_not_recalled_until_approved(world):
    item_id = world.json(
        "stage",
        "--name",
        "rounding",
        "--description",
        "Invoices",
        "--cue",
        "off by a cent",
        stdin=FACT,
    )["id"]
    assert world.json("search", FACT)["results"] == []
    assert world.json("review")["items"][0]["cues"] == ["off by a cent"]
    world.run("approve", item_id)
    world.run("approve", item_id)
    [hit] = world.json("recall", FACT)["direct"]
    assert hit["provenance"]["source_type"] == "manual" and hit["provenance"][
        "captured_at"
    ].startswith("20")
    assert (world.shelf / "MEMORY.md").read_text() == "- [rounding](rounding.md) — Invoices\n"


def test_an_update_keeps_provenance_comments_and_line_endings(world):
    old = (
        "\ufeff---\r\nname: r # mine\r\n# why\r\nodd: [1,2]\r\ndescription: Old\r\n"
        "source_type: file\r\n---\r\n\r\nKept.\r\nOld.\r\n"
    )
    path = world.note("r", "")
    path.write_bytes(old.encode())
    listing = b"# Mine\r\n- [R](r.md) old\r\n- [both](r.md) [s](s.md)\r\n"
    (world.shelf / "MEMORY.md").write_bytes(listing)
    world.approve(staged(world, body="Kept.\nNew.", description="New", update="r"))
    assert path.read_bytes() == old.replace("Old", "New").encode()
    assert (world.shelf / "MEMORY.md").read_bytes() == listing.replace(
        b"[R](r.md) old", "[r](r.md) — New".encode()
    )


def test_an_update_of_unknown_source_takes_all_three_fields_from_one_donor(world):
    path = world.note(
        "r", "Old.", source_type="unknown", source_ref="stale", captured_at="2020-01-01"
    )
    item = staged(world, update="r", session="")
    world.approve(item)
    assert provenance(path) == Provenance("manual", None, item.provenance.captured_at)


def test_an_update_whose_note_changed_is_refused_with_the_change(world):
    path = world.note("r", "Old.")
    item = staged(world, update="r")
    world.note("r", "Theirs.")
    outcome = world.approve(item)
    assert (
        outcome.outcome == "refused"
        and "+Theirs." in str(outcome.message)
        and "Theirs." in path.read_text()
    )
    assert world.approve(item, update="r").outcome == "approved"


@pytest.mark.parametrize(
    "name", ["../evil", "/etc/evil", "a/../../b", "MEMORY", "memory.md", "!!!"]
)
def test_a_name_cannot_point_outside_the_shelf(world, name):
    with pytest.raises(OrreryError, match="cannot be a note's name"):
        staged(world, name)


def test_a_taken_name_never_overwrites(world):
    path, item = world.note("Rounding", "Mine."), staged(world)
    assert "already exists" in str(world.approve(item).message)
    assert world.approve(item, name="other", shelf="user").path == str(
        world.home / "notes/other.md"
    )
    assert "Mine." in path.read_text()


@pytest.mark.parametrize("listing", ["- x\n" * 200, "x" * 24_990 + "\n"], ids=["lines", "bytes"])
def test_a_full_listing_gets_no_line(world, listing):
    world.shelf.mkdir(parents=True)
    (world.shelf / "MEMORY.md").write_text(listing)
    assert "at the client's limit" in str(world.approve(staged(world)).message)
    assert (world.shelf / "MEMORY.md").read_text() == listing and (
        world.shelf / "rounding.md"
    ).exists()


@pytest.mark.parametrize("update", ["", "rounding"])
def test_killed_at_any_step_an_approval_loses_nothing(world, update):
    world.set(model="none")
    for step in range(99):
        shutil.rmtree(world.shelf, ignore_errors=True)
        path = world.note("rounding", "Old.") if update else world.shelf / "rounding.md"
        item = staged(world, body=f"{FACT} {step}", update=update)
        was_killed = world.run_until(step, "approve", item.id)
        assert not path.exists() or path.read_text().endswith(("Old.\n", f"{FACT} {step}\n"))
        assert world.approve(item).outcome == "approved"
        assert path.read_text().endswith(f"{FACT} {step}\n") and waiting(world) == []
        assert (world.shelf / "MEMORY.md").read_text().count("rounding.md") == 1
        if not was_killed:
            break
    assert 5 <= step < 98


def test_two_sessions_approve_while_indexing(world):
    items = [staged(world, f"n{number}", f"{FACT} {number}") for number in range(2)]
    shutil.copytree(ROOT / "examples/notes", world.shelf)
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(lambda a: world.run(*a), [["index"], *(["approve", i.id] for i in items * 2)])
        )
    assert sorted((world.shelf / "MEMORY.md").read_text().split()[1::6]) == [
        "[n0](n0.md)",
        "[n1](n1.md)",
    ]


def test_all_means_what_this_session_was_last_shown(world):
    one, other, first = world.session(), world.session(), staged(world)
    assert "none has been" in one.command("/memory_approve all")
    assert first.id in one.command("/memory_review")
    later = staged(world, "later", "Something else.")
    assert "none has been" in other.command("/memory_approve all")
    assert "Saved rounding" in one.command("/memory_approve all")
    assert [item.id for item in waiting(world)] == [later.id]
    assert "Rejected later" in one.command(f"/memory_review reject {later.id}")


def test_only_the_user_approves(world):
    item = staged(world)
    refusal = world.session(CLAUDE_CODE_SESSION_ATTENDED="0").command(f"/memory_approve {item.id}")
    assert f"orrery approve {item.id}" in refusal
    assert "own terminal" in world.run("approve", item.id, check=False, CLAUDECODE="1").stderr
    assert world.session().prompt(f"/orrery:memory_approve {item.id}") == {} and waiting(world)
    world.run("approve", item.id, CLAUDECODE="1", ORRERY_UNATTENDED_APPROVAL="true")


def test_findings(world):
    world.note(
        "timeout",
        "The payment gateway times out after 30 seconds.",
        description="Payment gateway timeout",
    )

    def kinds(name, body, **more):
        item = staged(world, name, body, description="Payment gateway timeout", **more)
        return item, [finding.kind for finding in findings(world.snapshot(), item)]

    assert kinds("a", "The payment gateway times out after 30 seconds.")[1] == ["duplicate"]
    assert "cues" in kinds("b", "Retry twice.", keys={"cues": ["bake a banana cake", "it"]})[1]
    item, found = kinds("c", "The payment gateway times out after 90 seconds.")
    assert found == ["contradiction"]
    world.approve(item, supersede="timeout")
    assert names(world.recall("payment gateway timeout").recall.direct) == ["c"]


def test_items_expire_only_after_a_warning(world):
    item, queue, key, late = (
        staged(world),
        Queue(world.home),
        world.scope.key,
        time.time() + 90 * DAY,
    )
    assert queue.expire(key, 30, late - 70 * DAY) == ([], [])
    expired, due = queue.expire(key, 30, late)
    assert (expired, [i.id for i in due]) == ([], [item.id])
    queue.mark_warned([item.id], late)
    assert len(queue.expire(key, 30, late + DAY)[0]) == 1 and waiting(world) == []
    assert world.approve(item).outcome == "approved"


def test_session_start_sweeps_leftovers_and_counts_once_a_day(world):
    good = world.note(
        "left", f"Key {TOKEN}.", on=world.shelf / "_staged", originSessionId="earlier"
    )
    bad = world.note("empty", "", on=world.shelf / "_staged")
    told = world.session().start().told
    assert "1 staged item waiting" in told and "empty.md was not staged" in told
    assert (good.exists(), bad.exists()) == (False, True)
    [item] = waiting(world)
    assert (item.body, item.provenance.source_ref) == ("Key [redacted].", "earlier")
    assert world.session().start() == {}


@pytest.mark.parametrize(
    "prompt",
    [
        "From now on use tabs in Makefiles.",
        "记住：部署前必须先跑迁移",
        "今後はコミットメッセージを英語で書いて",
    ],
)
def test_a_request_is_staged_once_at_the_end_of_the_turn(world, prompt):
    session = world.session()
    session.prompt(prompt)
    assert waiting(world) == []
    told = session.stop().told
    [item] = waiting(world)
    assert item.id in told and "/memory_approve saves it" in told
    assert item.provenance.source_ref == session.id
    session.prompt(prompt)
    assert f"already staged as {item.id}" in session.stop().told and waiting(world) == [item]


def test_capture_skips_what_the_turn_saved_and_what_was_recalled(world):
    session = world.session()
    session.prompt("Remember that invoices round at line level.")
    session.write(world.shelf / "r.md", f"---\ndescription: Invoice rounding\n---\n{FACT}\n")
    session.stop()
    session.prompt(
        "<orrery-recall>\nRemember that we never flush Redis.\n</orrery-recall> hello there"
    )
    session.stop("Remember that tests are slow.")
    assert waiting(world) == []


def test_an_interrupted_turn_is_captured_at_the_next_prompt(world):
    session = world.session()
    session.prompt("Remember that invoices round at line level.")
    assert "Orrery staged" in session.prompt("something else").told


def test_a_secret_is_kept_nowhere(shop):
    session = shop.session()
    session.prompt(f"Remember that the deploy token for staging is {TOKEN}")
    session.stop("See lockfile-before-deploy.")
    session.command("/memory_review")
    assert "Saved" in session.command("/memory_approve all")
    shop.run("stop")
    assert shop.holds("a1B2a1B2") == shop.holds("a1b2a1b2") == [] and shop.holds("[redacted]")
    assert not any("a1B2" in path.read_text("utf-8") for path in shop.shelf.glob("*.md"))


def test_notes_that_the_client_wrote_later_are_listed_last(world):
    world.note("old", "x", originSessionId="s")
    session = world.session()
    session.start()
    for name in ("keep", "drop"):
        session.write(world.shelf / f"{name}.md", "Marmalade.\n")
    world.note("by-hand", "x")
    ids = {note["name"]: note["id"] for note in world.json("review")["written"]}
    assert set(ids) == {"keep", "drop"} and world.session().start() == {}
    world.run("approve", ids["keep"])
    world.run("reject", ids["drop"])
    assert world.json("review")["written"] == [] and not (world.shelf / "drop.md").exists()


def test_strict_writes_go_to_staging(world):
    path, session = world.note("r", "Old."), world.session(ORRERY_STRICT_WRITES="true")
    session.read(path)
    assert session.write(world.shelf / "new.md", FACT).decision == "deny"
    assert "Orrery staged this" in session.edit(path, "Old.", "New.").reason
    assert [(i.kind, i.body) for i in waiting(world)] == [("note", FACT), ("update", "New.")]


def test_enrich_is_offered_once_resumes_and_skips_changed_notes(world):
    for number in range(6):
        world.note(f"n{number}", f"Fact {number}.")
    names, session = [note.name for note in world.snapshot().corpus.notes], world.session()
    assert "tokens" in session.start().told and world.session().start() == {}
    for part, left in ((names[:2], names), (names[2:], names[2:])):
        errand = world.json("errand", "enrich")["errands"][0]
        assert [name for name in names if f"Note {name}" in errand["text"]] == left
        notes = [{"name": name, "cues": [f"cue: {name}"]} for name in part]
        answer = world.shelf / f"_staged/{errand['id']}.answer.md"
        session.write(answer, json.dumps({"notes": notes}))
    [batch] = waiting(world)
    world.note("n3", "Changed.")
    assert "Added cues to 5 notes. Skipped, since they changed: n3." in str(
        world.approve(batch).message
    )
    assert world.snapshot().corpus.notes[0].cues == ("cue: n0",)


def test_enrich_proposes_cards_from_clusters(world):
    for number, (db, ui) in enumerate(
        zip(
            ["vacuum", "replica", "index", "backup"],
            ["margin", "font", "colour", "grid"],
            strict=True,
        )
    ):
        world.note(
            f"db{number}", f"Our Postgres database {db} needs care.", cues=["postgres " + db]
        )
        world.note(f"ui{number}", f"The CSS stylesheet {ui} is shared.", cues=["css " + ui])
    world.snapshot()
    [errand] = world.json("errand", "enrich")["errands"]
    card = {"name": "database", "type": "concept", "aliases": ["psql"], "body": "[[db0]]"}
    world.run("errand", "answer", errand["id"], stdin=json.dumps({"notes": [card]}))
    assert [item.keys for item in waiting(world)] == [{"aliases": ["psql"]}]
    groups = errand["text"].split("Group ")[1:]
    assert sorted(("[[db" in group, "[[ui" in group) for group in groups) == [
        (False, True),
        (True, False),
    ]


def test_forget_history_restore_and_purge(world):
    world.approve(staged(world, body="The first marmalade wording of it."))
    world.approve(staged(world, body="The second marmalade wording of it.", update="rounding"))
    session, path = world.session(), world.shelf / "rounding.md"
    assert "marmalade" in session.prompt("how invoices round").context
    session.stop("See [rounding].")
    assert "Forgot rounding" in session.command("/memory_forget rounding")
    assert (world.shelf / "MEMORY.md").read_text() == ""
    revisions = world.json("history", "rounding")["revisions"]
    assert [r["revision"] for r in revisions][2:] == ["deleted"]
    world.run("history", "rounding", "--restore", revisions[0]["revision"])
    assert "first" in path.read_text()
    world.run("forget", "rounding", "--purge")
    assert world.holds("marmalad") == world.holds("rounding") == [] and not path.exists()
    with pytest.raises(OrreryError, match="no note called"):
        keeping.history(world.context(), HistoryRequest(note="rounding"))


def test_purge_reaches_what_was_kept_of_a_note_before_it_moved(world):
    session, item = world.session(), staged(world, body="The marmalade wording of it.")
    session.command(f"/memory_peer_review request {item.id} --session")
    world.approve(item)
    assert "marmalade" in session.prompt("how invoices round").context
    session.read(world.shelf / "rounding.md")
    session.command("/memory_peer_review request rounding --session")
    world.run("reject", staged(world, body="More marmalade, refused.", update="rounding").id)
    world.run("move", "rounding", "user")
    world.run("forget", "rounding", "--purge")
    assert world.holds("marmalad") == world.holds("rounding") == []


@pytest.mark.parametrize(
    "secret",
    ["password: devpass123X", "-----BEGIN PRIVATE KEY-----\nMIIabc\n-----END PRIVATE KEY-----"],
)
def test_an_update_leaves_the_secret_that_a_note_already_had(world, secret):
    path = world.note("keys", f"{secret}\nPort is 80.")
    before, item = (
        path.read_text(),
        staged(world, "", f"{secret}\nPort is 81.", description="", update="keys"),
    )
    assert secret not in item.body
    world.approve(item)
    assert f"\n{secret}\nPort is 81.\n" in path.read_text() != before


def test_approving_as_an_update_shows_what_it_replaced_and_adds_no_second_line(world):
    path = world.note("deploy", "Deploy on Tuesdays.\nRoll back with make undo.")
    listing, before = "- [Deploy](deploy.md); see [keys](keys.md)\n", path.read_text()
    (world.shelf / "MEMORY.md").write_text(listing)
    message = str(world.approve(staged(world, body="Tuesdays only."), update="deploy").message)
    assert "-Roll back with make undo." in message
    assert (world.shelf / "MEMORY.md").read_text() == listing
    world.run(*message.split("`")[1].split()[1:])
    assert path.read_text() == before


def test_a_file_that_cannot_be_staged_stays_without_its_secret(world):
    bad = world.note("bad", TOKEN, on=world.shelf / "_staged", update="nope")
    world.note("good", FACT, on=bad.parent)
    assert "was not staged" in world.session().start().told
    assert "[redacted]" in bad.read_text() and TOKEN not in bad.read_text()
    assert [item.provenance.source_type for item in waiting(world)] == ["session"]


@pytest.mark.parametrize("header", ["{name: a, originSessionId: q}", "source_type:"])
def test_backfill_names_a_header_that_it_cannot_add_to(world, header):
    path = world.note("odd", "")
    path.write_text(text := f"---\n{header}\n---\nA fact.\n")
    done = world.run("backfill", "--apply", check=False)
    assert done.returncode == 1 and "odd.md" in done.stdout + done.stderr
    assert path.read_text() == text


def test_a_note_that_is_held_back_is_named_once(world):
    world.note("torn", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> theirs")
    session = world.session()
    assert "torn.md" in session.prompt("anything at all").told
    assert "torn.md" not in session.prompt("anything at all").told


def test_review_in_a_terminal(world):
    for name in ("one", "two", "three"):
        staged(world, name, f"The {name} fact.", description=name)
    editor = world.base / "editor"
    editor.write_text('#!/bin/sh\nsed -e s/fact/edit/ "$1" > "$1.new" && mv "$1.new" "$1"\n')
    editor.chmod(0o755)
    ours, theirs = pty.openpty()
    os.write(ours, b"e\na\nr\ns\n")
    command = environment.command(sys.executable, "orrery.frontends.cli.main", "review")
    env = world.env | {"EDITOR": str(editor)}
    subprocess.run(
        command, stdin=theirs, stdout=theirs, env=env, cwd=world.project, check=True, timeout=60
    )
    os.close(ours)
    os.close(theirs)
    assert (world.shelf / "one.md").read_text().endswith("The one edit.\n")
    assert [item.name for item in waiting(world)] == ["three"]


def test_a_damaged_or_newer_item_is_named_and_spares_the_rest(world):
    newer = world.home / "staged" / f"{staged(world, 'newer').id}.json"
    newer.write_text(json.dumps(json.loads(newer.read_text()) | {"version": 99}))
    (world.home / "staged/bad.json").write_text("{")
    staged(world, "fine", "Other.")
    listing = world.json("review")
    assert [item["name"] for item in listing["items"]] == ["fine"] and len(listing["problems"]) == 2
