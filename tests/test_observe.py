"""The instruments."""

import pytest

from orrery.app.operations.inspecting import HealthRequest, health
from orrery.ledger import erasing
from orrery.notes.staleness import find_stale
from orrery.observe.compare import compare
from orrery.observe.connections import connections
from test_field import use
from world import DAY, LOCKFILE_PROMPT, wait_for


def test_why(shop):
    session = shop.session()
    assert "No turn" in session.command("/memory_why")
    session.prompt(LOCKFILE_PROMPT)
    answer = session.command("/memory_why")
    assert "lockfile-before-deploy (direct;" in answer and "kept out: too weak a match" in answer
    assert "Add a cue such as" in session.command("/memory_why carts-live-in-redis")
    session.prompt(LOCKFILE_PROMPT)
    assert "still in this context window" in session.command("/memory_why lockfile-before-deploy")
    session.prompt("thanks")
    assert "acknowledgement" in session.command("/memory_why")
    assert shop.json("why")["skipped"]


def test_compare_is_stable_and_warns_of_dominance(shop):
    assert (
        shop.run("compare", LOCKFILE_PROMPT, "--json", "--verbose").stdout
        == shop.run("compare", LOCKFILE_PROMPT, "--json", "--verbose").stdout
    )
    shop.note("heavy", "Our marmalade supplier delivers on Mondays, and the kitchen rota follows.")
    query = "write a regex for the marmalade test fixture"
    assert not any(
        "dominance" in w for w in compare(shop.snapshot(), query, 5, verbose=False)["warnings"]
    )
    use(shop, "heavy", times=30)
    data = compare(shop.snapshot(), query, 5, verbose=False)
    assert "possible dominance: heavy" in data["warnings"][0] and data["sources"]["unknown"] == 1
    assert "dominance artifact" in next(
        row["reason"] for row in data["search"] if row["name"] == "heavy"
    )


def test_connections_group_the_same_pairs_as_the_flat_list(world):
    for name, keys in {
        "v": {"type": "value"},
        "i": {"type": "intention"},
        "s": {},
        "f": {"source_type": "url"},
    }.items():
        world.note(name, "x", **keys)
    use(world, "v i", times=3)
    use(world, "v s", times=2)
    use(world, "s f")
    grouped = connections(world.snapshot(), 20)
    assert [(g, p["notes"], p["count"]) for g, pairs in grouped.items() for p in pairs] == [
        ("persona", ["i", "v"], 3),
        ("agent_user", ["s", "v"], 2),
        ("ingest", ["f", "s"], 1),
    ]
    world.set(connections_grouped_by_source=False)
    assert world.json("connections")["pairs"] == [
        pair for pairs in grouped.values() for pair in pairs
    ]


def test_a_timeline_replays_a_turn(shop):
    session = shop.session()
    session.prompt(f"{LOCKFILE_PROMPT} <script>. From now on bump versions on Mondays only.")
    turn = session.turn
    session.stop("As lockfile-before-deploy says.")
    session.command("/memory_review")
    session.command("/memory_approve all")
    [traced] = shop.json("timeline", "--turn-id", turn[:8], "--output", "page.html")["turns"]
    assert [(c["decision"], c["status"], c["indexed"]) for c in traced["captures"]] == [
        ("staged", "approved", True)
    ]
    assert (
        traced["used"][0]["kind"] == "named"
        and "the" in traced["dropped"]
        and traced["timings_ms"]["total"] > 0
    )
    assert "&lt;script&gt;" in (shop.project / "page.html").read_text("utf-8")
    assert "No turn's id" in shop.run("timeline", "--turn-id", "zzz", check=False).stderr
    erasing.expire_project(shop.storage.ledger, shop.scope.key, traced["at"] + DAY)
    shop.session(ORRERY_TRACES_ENABLED="false").prompt(LOCKFILE_PROMPT)
    assert shop.json("timeline")["turns"] == []


@pytest.mark.parametrize(
    "command", ["timeline", "map", "connections", "health", "compare x", "search x"]
)
def test_an_empty_shelf_gets_a_plain_message(world, command):
    assert world.run(*command.split()).stdout.startswith(("No ", "There are no"))


def test_notes_stay_text_in_the_terminal(world):
    world.note("n", "").write_text(
        "---\ndescription: [bold]x[/bold] \x1b[31m\n---\nmarmalade \x1b]0;t\x07"
    )
    for command in ("search marmalade", "recall marmalade", "show n", "compare marmalade"):
        assert "\x1b" not in world.run(*command.split()).stdout
    assert "[bold]x[/bold]" in world.run("search", "marmalade").stdout


@pytest.fixture
def history(world):
    files = {
        "src/gone.py": "x = 1\n",
        "src/old.py": "def stays_here():\n    pass\n" * 5,
        "src/app.py": "def load_rates():\n    pass\n",
        "package.json": '{"scripts": {\n"seed": "x",\n"dev": "y"\n}}\n',
    }
    (world.project / "src").mkdir()
    for name, text in files.items():
        (world.project / name).write_text(text)
    world.git("init")
    world.commit()
    world.git("rm", "src/gone.py")
    world.git("mv", "src/old.py", "src/new.py")
    (world.project / "src/app.py").write_text("pass\n")
    (world.project / "package.json").write_text('{"scripts": {\n"dev": "y"\n}}\n')
    world.commit()
    return world


def test_what_is_stale_and_what_is_not(history):
    stale = "Edit `src/gone.py` and old.py. Run `npm run seed`. Call `load_rates()`."
    fine = (
        "See https://example.com/src/gone.py, src/*.py, /opt/src/gone.py, ../src/gone.py, "
        "src/never.py, `stays_here()`, `external_call()`, `npm run dev`. "
        "For example src/gone.py. src/old.py was renamed."
    )
    found = find_stale(history.project, [("stale", stale), ("fine", fine)])
    assert {key: list(map(str, items)) for key, items in found.items()} == {
        "stale": [
            "file src/gone.py is gone from the project",
            "file old.py is now src/new.py",
            "script seed is gone from the project",
            "symbol load_rates is gone from the project",
        ]
    }


def test_stale_names_in_other_scripts_and_scripts_on_one_line(history):
    (history.project / "src/部署说明.md").write_text("x")
    (history.project / "package.json").write_text('{"scripts": {"a": "x", "build:old": "y"}}')
    history.commit()
    history.git("rm", "src/部署说明.md")
    (history.project / "package.json").write_text('{"scripts": {"a": "x"}}')
    texts = [
        "先看src/部署说明.md再说",
        "`部署说明.md`",
        "`npm run build:old`",
        "We deleted src/gone.py.",
    ]
    assert list(find_stale(history.project, zip(texts, texts, strict=True))) == texts[:3]


def test_a_recalled_stale_note_carries_a_warning(history):
    history.note("rates", "Tax rates are configured in src/gone.py.")
    assert wait_for(
        lambda: (
            "warning: may be stale: file src/gone.py"
            in history.session().prompt("where are tax rates configured").context
        )
    )


def test_health_checks_again_only_what_a_change_bears_on(shop, encoder, monkeypatch):
    def findings():
        encoded.clear()
        return {(f.kind, f.note) for f in health(shop.context(), HealthRequest())["findings"]}

    encoded, embed = [], type(encoder).embed
    monkeypatch.setattr(type(encoder), "embed", lambda *given: encoded.append(1) or embed(*given))
    shop.note("a", "The payment gateway times out after 30 seconds.")
    shop.note("b", "The payment gateway times out after 90 seconds.")
    assert health(shop.context(), HealthRequest(seconds=0))["unchecked"] == 15
    first = findings()
    assert ("conflict", "a") in first and encoded
    assert findings() == first and not encoded
    shop.note("b", "Water the plants on Fridays.")
    assert ("conflict", "a") not in findings()


def test_health(history):
    whole = {"source_type": "session", "cues": ["payment gateway timeout"]}
    history.note(
        "a",
        "The payment gateway times out after 30 seconds. See src/gone.py and [[nowhere]].",
        **whole,
    )
    history.note("b", "The payment gateway times out after 90 seconds.", **whole)
    history.note("vague", "Water the plants. " * 90, description="it")
    for _ in range(5):
        history.session().prompt("payment gateway timeout")
    history.session().prompt("thanks")
    data = wait_for(
        lambda: (found := health(history.context(), HealthRequest()))["prompts"] == 6 and found
    )
    assert {(f.kind, f.note) for f in data["findings"]} >= {
        *(("stale", "a"), ("broken link", "a"), ("conflict", "a"), ("never used", "b")),
        *(("unfindable", "vague"), ("no cues", "vague"), ("no provenance", "vague")),
    }
    assert "recall fired on 5 of 6 prompts" in history.session().command("/memory_status health")
