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


def test_a_source_that_has_changed_or_changed_back_replaces_its_note(world, vault):
    world.set(model="none")
    file = vault / "Ferry Times.md"
    for text in ("Two a day.", "Three a day.", "Two a day."):
        file.write_text(text)
        staged = world.json("import", file)
        world.run("approve", staged["id"])
        in_force = [
            note["name"] for note in world.json("list")["notes"] if not note["superseded_by"]
        ]
        assert in_force == [staged["items"][0]["name"]]
    file.write_text("None in winter.")
    world.run("reject", world.json("import", file)["id"])
    file.write_text("Two a day.")
    assert world.json("import", file)["items"] == []
    renamed = world.json("import", file.rename(vault / "Boats.md"))
    assert renamed["items"] == [] and "says the same as" in str(renamed["skipped"])


def imported(world, files):
    """Returns each note that these files make, by name, and what was said to be left out."""
    world.set(model="none")
    for name, text in files.items():
        (world.project / name).parent.mkdir(parents=True, exist_ok=True)
        (world.project / name).write_text(text)
    staged = world.json("import", ".")
    world.run("approve", staged["id"])
    return {note.name: note for note in world.snapshot().corpus.notes}, str(staged["skipped"])


def test_each_tools_rules_apply_where_that_tool_applied_them(world):
    cases = {
        ".cursorrules": ("Be brief.", "cursorrules", "always"),
        ".clinerules/tone.txt": ("Be kind.", "tone", "always"),
        ".clinerules/sql.md": ("---\npaths:\n- x\n- !y\n---\nGenerated.", "sql", ("x", "!y")),
        ".claude/rules/db/keys.md": ("---\npaths: db/**\n---\nGenerated.", "keys", ("db/**",)),
        ".cursor/rules/forms/RULE.md": ("---\nglobs: !a.ts\n---\nBlur.", "forms", ("**", "!a.ts")),
        "web/.cursor/rules/css.mdc": ("---\nalwaysApply: true\n---\nModules.", "css", ("web/**",)),
        "api/.cursor/rules/py.mdc": (
            "---\nglobs: src/*.py, *.pyi, !test_*, api/x, ../y\n---\nHints.",
            "py",
            ("api/src/*.py", "api/**/*.pyi", "!api/**/test_*", "api/x"),
        ),
    }
    others = ("README.md", ".claude/rules/README.md", ".cursor/rules/forms/example.md")
    files = {file: text for file, (text, _, _) in cases.items()} | dict.fromkeys(others, "No rule.")
    notes, skipped = imported(world, files)
    reach = {name: "always" if n.rule.always else n.triggers.paths for name, n in notes.items()}
    assert reach == {name: wanted for _, name, wanted in cases.values()}
    assert "../y" in skipped and "example.md" in skipped


def test_rules_only_in_a_sub_project_keep_its_docs_out(world):
    files = {"web/.cursor/rules/memory.mdc": "Write it down.", "docs/plan.md": "Ship in spring."}
    [name] = imported(world, files)[0]
    assert name.startswith("memory-")


def test_a_vaults_notes_are_taken_as_they_are(world):
    files = dict.fromkeys(["Ann.md", "Bob.md", ".obsidian/app.json"], "See the people index.")
    files |= {"Cafe.md": "---\naddress: 4 Quay Street\n---\n", ".claude/rules/tone.md": "Be kind."}
    notes, skipped = imported(world, files | {"Trip.md": "---\nfinish: 2026-05-01\n---\nOslo."})
    assert set(notes) == {"Ann", "Bob", "Cafe", "Trip", "tone"} and "`finish`" in skipped
    assert world.json("show", "Cafe")["body"] == "address: 4 Quay Street"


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
