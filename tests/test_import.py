"""Import another tool's memories."""

import sqlite3

import pytest


@pytest.fixture
def vault(world):
    files = {
        "Ferry Times.md": "---\ntitle: Winter ferry\ntags: [boats]\n---\nTwo a day.",
        "places/Harbour.md": "The key is ghp_" + "a1B2" * 9,
        "other/Harbour.md": "---\nshelf: user\nsupersedes: mine\n---\nAnother harbour.",
        "latin.md": "caf\udce9",
        ".obsidian/x.md": "Settings.",
    }
    for name, text in files.items():
        path = world.base / "vault" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, errors="surrogateescape")
    return world.base / "vault"


def test_a_folder_is_one_item_with_provenance_and_a_second_import_adds_nothing(world, vault):
    world.note("mine", "My own note.")
    first = world.json("import", vault)
    assert len(first["items"]) == 3 and list(first["skipped"]) == [str(vault / "latin.md")]
    assert world.json("import", vault)["items"] == [] and len(world.json("list")["notes"]) == 1
    [item] = world.json("review")["items"]
    assert "Two a day" in item["content"] and world.holds("a1B2a1B2") == []
    world.run("approve", "all")
    shown = world.json("show", "Ferry Times")
    assert shown["description"] == "Winter ferry" and "boats" in shown["text"]
    assert shown["provenance"]["source_ref"] == str(vault / "Ferry Times.md")
    notes = world.json("list")["notes"]
    assert [(note["shelf"], note["superseded_by"]) for note in notes] == [("project", None)] * 4
    assert world.json("import", vault)["items"] == []
    world.run("forget", "Ferry Times", "--purge")
    assert world.holds("Two a day") == []


def test_what_is_left_out_is_named(world, vault):
    (vault / "timetable.pdf").write_bytes(b"%PDF")
    (vault / "blank.md").write_text("\n")
    said = world.run("import", vault).stderr
    assert "timetable.pdf" in said and "blank.md" in said and "It is empty" in said


def test_a_source_that_has_changed_replaces_its_note(world, vault):
    world.run("approve", world.json("import", vault / "Ferry Times.md")["id"])
    (vault / "Ferry Times.md").write_text("Three a day.")
    world.run("approve", world.json("import", vault / "Ferry Times.md")["id"])
    assert sorted(bool(note["superseded_by"]) for note in world.json("list")["notes"]) == [
        False,
        True,
    ]


def test_cursor_rules_keep_their_globs_and_always(world):
    rules = world.project / ".cursor/rules"
    rules.mkdir(parents=True)
    (rules / "ts.mdc").write_text(
        "---\ndescription:\nglobs: *.ts,src/**/*.tsx\nalwaysApply: false\n---\nNo any."
    )
    (rules / "tone.mdc").write_text("---\nglobs:\nalwaysApply: true\n---\nAnswer briefly.")
    (world.project / "README.md").write_text("No memory.")
    staged = world.json("import", ".")
    assert (
        len(staged["items"]) == 2
        and "! tone is given to every session" in world.run("review").stdout
    )
    world.run("approve", staged["id"])
    assert [rule["name"] for rule in world.json("rules", "--path", "lib/a.ts")["rules"]] == ["ts"]
    assert "Answer briefly" in world.session().start().context


def test_of_claude_mem_come_this_projects_decisions_and_fixes(world):
    path = world.base / "claude-mem.db"
    database = sqlite3.connect(path)
    database.execute(
        "CREATE TABLE observations (id, project, type, title, narrative, facts, created_at)"
    )
    rows = [
        ("shop", "decision"),
        ("shop/worktree", "bugfix"),
        ("shop", "discovery"),
        ("blog", "bugfix"),
    ]
    for number, (project, kind) in enumerate(rows):
        values = (
            number,
            project,
            kind,
            f"Title {number}",
            f"Story {number}.",
            '["A fact"]',
            "2026-03-01",
        )
        database.execute("INSERT INTO observations VALUES (?, ?, ?, ?, ?, ?, ?)", values)
    database.commit()
    database.close()
    before = path.read_bytes()
    staged = world.json("import", path)
    assert [item["name"] for item in staged["items"]] == ["title-0", "title-1"]
    world.run("approve", staged["id"])
    assert (
        world.json("show", "title-0")["body"] == "Story 0.\n\n- A fact"
        and path.read_bytes() == before
    )
    assert "blog, shop" in world.run("import", path, "--project", "x", check=False).stderr


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", b"%PDF\xff", "a .pdf file"),
        ("a.json", b"{}", "a .json file"),
        ("b.db", None, "not claude-mem's"),
    ],
)
def test_anything_else_is_refused_by_name(world, name, data, cause):
    if data is None:
        sqlite3.connect(world.base / name).execute("CREATE TABLE t (a)").connection.close()
    else:
        (world.base / name).write_bytes(data)
    said = world.run("import", world.base / name, check=False).stderr
    assert cause in said and name in said and "UTF-8" not in said
