"""Memory as people keep it: long files, other tools' keys, other scripts, odd files."""

import base64
import os
import random
import unicodedata

import pytest

from orrery.index.sections import sections_of
from orrery.notes.markdown import readable
from orrery.notes.note import parse_note
from orrery.review.staging import Draft
from world import names

PARTS = ["invoice export", "login form", "search page", "report builder", "image resizer"]
PRINTER = "The Zebra label printer prints blank labels unless darkness is 22."
RELAY = "Outgoing mail hangs when the relay certificate has expired; run `certctl renew`."
ABOUT_PRINTER = "the Zebra label printer prints blank labels"
ABOUT_RELAY = "outgoing mail hangs, is the relay certificate expired?"


def filler(number):
    return f"The {PARTS[number % 5]} test failed after change {number} for a stale fixture."


def lessons(count):
    texts = [*map(filler, range(count)), PRINTER, RELAY, filler(count)]
    return "# Lessons\n\n" + "".join(f"## Lesson {n}\n{text}\n\n" for n, text in enumerate(texts))


def save(world, name, text):
    path = world.shelf / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def findings(world):
    found = world.json("health")["findings"]
    return [(f["kind"], f["detail"]) for f in found if not f["kind"].startswith("no ")]


@pytest.fixture
def plain(world):
    world.set(model="none")
    return world


def test_a_long_file_is_recalled_by_sections_with_heading_and_line(world):
    path = save(world, "lessons.md", "---\ntype: project\n---\n\n" + lessons(40))
    line = path.read_text().split("\n").index("## Lesson 40") + 1
    world.snapshot()
    session = world.session()
    block = session.prompt(ABOUT_PRINTER).context
    assert f"section: Lesson 40 (line {line})\n" in block and f"file: {path}\n" in block
    assert PRINTER in block and "certctl" not in block and "ids: direct=lessons " in block
    assert PRINTER not in session.prompt(ABOUT_PRINTER).context
    assert RELAY in session.prompt(ABOUT_RELAY).context
    assert world.json("status")["notes"] == 1
    assert "lessons: Lesson 41 (line" in session.command("/memory_why")
    session.stop("As [lessons] says, renew it.")
    session.settle()
    assert world.snapshot().usage_of(0).uses == 1

    path.write_text("A new first line.\n" + path.read_text().replace("is 22", "is 25"))
    world.snapshot()
    block = session.prompt(ABOUT_PRINTER).context
    assert "is 25" in block and f"(line {line + 1})" in block and "no longer has a section" in block


@pytest.mark.parametrize(
    "shape",
    ["## Lesson {n}\n{text}\n\n", "- {text}\n", "{text}\n\n", "2026-03-{day:02}: {text}\n"],
)
def test_each_way_of_keeping_many_facts_gives_the_one_that_is_asked_for(plain, shape):
    texts = [*map(filler, range(500)), PRINTER, RELAY]
    rows = (shape.format(n=n, text=text, day=n % 28 + 1) for n, text in enumerate(texts))
    path = save(plain, "log.md", "".join(rows))
    hit = plain.json("recall", ABOUT_PRINTER)["direct"][0]
    assert PRINTER in hit["excerpt"] and "fixture" not in hit["excerpt"]
    assert PRINTER in "".join(path.read_text().split("\n")[hit["line"] - 1 :][:2])


def test_the_end_of_a_megabyte_is_recalled_and_an_edit_rewrites_only_its_section(plain):
    text = "".join(f"## Day {n}\n{filler(n) * 12}\n\n" for n in range(1_200))
    path = save(plain, "log.md", f"{text}## Printers\n{PRINTER}\n")
    assert 900_000 < path.stat().st_size < 1_000_000
    assert [hit.body for hit in plain.recall(ABOUT_PRINTER).recall.direct] == [PRINTER]
    before = {entry.id for entry in plain.snapshot().corpus.indexed}
    path.write_text(f"## Mail\n{RELAY}\n\n{text}")
    after = {entry.id for entry in plain.snapshot().corpus.indexed}
    assert len(after - before) == len(before - after) == 1
    assert PRINTER not in plain.recall(ABOUT_PRINTER).text
    plain.run("forget", "log")
    assert plain.snapshot().corpus.size == 0


@pytest.mark.parametrize("seed", range(20))
def test_sections_lose_no_word_and_know_their_lines(seed):
    chance = random.Random(seed)
    shapes = [
        "\n\n## {}\n",
        "\n\n### {}\n\n{}\n\n",
        "- {}\n",
        "  - {}\n",
        "1. {}\n",
        "{}. ",
        "{}:\n",
        "\n",
        "---\n",
    ]
    shapes += ["```\n# {}\n```\n", "> {}\n", "{} " * 90, "2026-01-02 {}\n"]
    text = "".join(chance.choice(shapes).replace("{}", f"w{n}x") for n in range(900))
    note, body = parse_note("/s/n.md", f"---\ntype: log\n---\n{text}".encode())
    sections, lines = sections_of(note, body), ["", "", "", *text.split("\n")]
    kept = " ".join(f"{section.heading} {section.text}" for section in sections)
    assert all(f"w{n}x" in kept for n in range(900) if f"w{n}x" in text)
    for section in sections:
        first, last = section.lines
        assert section.text.removesuffix(" …").rpartition("\n")[2] in lines[last - 1]
        assert first <= last


@pytest.mark.parametrize(
    ("opening", "row", "governing"),
    [
        ("Never do any of these in production:\n\n", "- {}\n", "Never do any of these"),
        ("- Albatross\n  - Fine.\n- Pelican service\n", "  - {}\n", "- Pelican service"),
        ("| Fault | Owner |\n|--|--|\n", "| {} | Marta |\n", "| Fault | Owner |"),
    ],
)
def test_a_section_brings_what_governs_it(plain, opening, row, governing):
    rows = map(row.format, [*map(filler, range(60)), PRINTER, filler(0)])
    plain.note(
        "habits", opening + "".join(rows), description="" if "Pelican" in opening else "Mine"
    )
    [hit] = plain.json("recall", ABOUT_PRINTER)["direct"]
    assert hit["excerpt"].startswith(governing) and PRINTER in hit["excerpt"]
    assert "fixture" not in hit["excerpt"]


def test_the_passage_of_a_whole_note_keeps_the_line_that_opens_its_list(plain):
    items = "".join(f"- {text}\n" for text in (*map(filler, range(18)), PRINTER))
    plain.note("habits", f"None of these is true any more:\n\n{items}", description="Printers")
    excerpt = plain.json("search", ABOUT_PRINTER)["results"][0]["excerpt"]
    assert excerpt.startswith("None of these is true any more:\n… ") and PRINTER in excerpt


def test_steps_keep_their_order_and_say_that_more_follow(world):
    said = {3: "Fence before you promote the replica.", 7: "Promote the replica: replica promote."}
    steps = (f"{n}. {said.get(n, '')} {filler(n) * 5}\n" for n in range(1, 20))
    save(world, "failover.md", "## Failover\n\n" + "".join(steps))
    hits = world.json("recall", "promote the replica")["direct"]
    assert len(hits) > 1 and hits == sorted(hits, key=lambda hit: hit["line"])
    assert hits[0]["excerpt"].endswith("…")


def test_a_comment_above_the_header_does_not_disable_a_rule(plain):
    header = "---\ncommands: [terraform destroy]\nenforce: deny\n---\n"
    save(plain, "keep.md", f"<!-- markdownlint-disable -->\n{header}Never.")
    assert plain.session().shell("terraform destroy").decision == "deny"


def test_a_note_on_one_subject_stays_whole(plain):
    body = "\n\n".join(f"## {part}\n{filler(1) * 9}" for part in PARTS)
    plain.note("fixtures", body, description="Stale fixtures")
    assert plain.snapshot().corpus.size == 1


def test_a_section_is_muted_superseded_and_purged_with_its_file(plain):
    save(plain, "lessons.md", lessons(40))
    plain.run("mute", "lessons", "--for", ABOUT_PRINTER)
    assert not plain.recall(ABOUT_PRINTER).text and RELAY in plain.recall(ABOUT_RELAY).text
    plain.note("mail", "Mail goes through the provider's API now.", supersedes=["lessons"])
    assert names(plain.recall(ABOUT_RELAY).recall.direct) == ["mail"]
    plain.run("forget", "lessons", "--purge")
    assert plain.holds("certctl") == []


def test_a_correction_of_one_lesson_never_retires_the_file(plain):
    save(plain, "lessons.md", lessons(40))
    session = plain.session()
    session.prompt("remember that the Zebra label printer no longer prints blank labels at 22")
    session.stop()
    [item] = plain.json("review")["items"]
    assert "supersede" not in str(item["findings"]) and "replaces" not in str(item["findings"])
    assert "lessons, line 123" in str(item["findings"])
    dialog = session.hook(
        "UserPromptExpansion", command_name="memory_review", command_args="", from_module=True
    )
    [question] = dialog["questions"]
    assert [option["label"] for option in question["options"]] == [
        "Save",
        "Discard",
        "Decide later",
    ]


def test_of_memory_md_only_what_the_client_does_not_load_is_recalled(plain):
    facts = [f"- {text}" for text in (RELAY, *map(filler, range(205)), PRINTER)]
    text = "\n".join(["# Memory", *facts, "- [ferry](ferry.md) — the ferry skips Sundays"])
    save(plain, "MEMORY.md", text)
    session = plain.session()
    assert "no notes" not in session.start().told
    assert f"Memory (line 208)\n  > - {PRINTER}\n" in session.prompt(ABOUT_PRINTER).context
    assert not session.prompt(ABOUT_RELAY).context
    assert not plain.recall("does the ferry skip Sundays").text
    assert plain.json("list")["notes"] == [] and findings(plain) == []

    save(plain, "reviewer/MEMORY.md", f"- {RELAY}\n- {filler(1)}")
    assert RELAY in plain.recall(ABOUT_RELAY).text


def test_the_limit_of_memory_md_counts_characters(plain):
    path = save(plain, "MEMORY.md", f"- {'记' * 180}\n" * 100)
    plain.approve(plain.stage(Draft("ferry", "The ferry skips Sundays", "So does the bus.")))
    assert "(ferry.md)" in path.read_text() and plain.snapshot().corpus.size == 1
    save(plain, "MEMORY.md", f"- {'记' * 250}\n" * 100 + f"- {PRINTER}")
    assert PRINTER in plain.recall(ABOUT_PRINTER).text


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("a <!-- x --> `<!-- x -->` <!-- x --> b", "a  `<!-- x -->`  b"),
        ("<!-- a\n\n```\nb -->\nc", "\n\n\n\nc"),
        ("- step\n    ```html\n    <!-- keep -->\n    ```", None),
        ("~~~\n<!-- keep -->\n~~~", None),
        ("text\n\n    <!-- indented code -->", None),
        ("`` a ` <!-- keep --> ``", None),
        ("`<!--` opens one and `-->` ends it", None),
        ("> a <!-- b\n> c --> d", "> a \n d"),
        ("<!-- never closed", None),
    ],
)
def test_comments_go_but_not_from_code(written, read):
    assert readable(written) == (written if read is None else read)


@pytest.mark.parametrize("form", ["![d]({})", '<img src="{}">', "[d]: <{}>"])
def test_an_embedded_image_is_neither_searched_nor_injected(plain, form):
    image = "data:image/png;base64," + base64.b64encode(random.Random(1).randbytes(3000)).decode()
    plain.note("pump", f"{form.format(image)}\n\nThe relay is K4.", description="Pump house wiring")
    text = plain.recall("pump house wiring").text
    assert "The relay is K4." in text and "base64" not in text and image[40:60] not in text


def test_links_are_read_as_obsidian_reads_them(plain):
    save(plain, "Ferry Schedule.md", "---\naliases: [Boat Times]\n---\nTwo a day.")
    save(plain, unicodedata.normalize("NFD", "배포 Café.md"), "Lunch is at noon.")
    save(plain, "map.png", "x")
    hub = (
        "![[map.png]] [[Boat Times]] [[배포 Café#noon]] [[#here]] `[[code]]` [[lost]]\n\n"
        "| a |\n|--|\n| [[Ferry Schedule\\|times]] |\n\n"
        "- Build:\n    ```sh\n    if [[ -d x ]]; then [[y]]; fi\n    ```\n\n"
        "[one](Ferry%20Schedule.md) [two][ref] <!-- [[old]] -->\n\n[ref]: gone.md\n"
    )
    save(plain, "hub.md", hub)
    assert findings(plain) == [
        ("broken link", f"nothing is called {n}") for n in ("lost", "gone.md")
    ]
    assert plain.json("show", "배포 Café")["body"] == "Lunch is at noon."
    assert "map.png" in plain.run("status").stdout


def test_numbers_in_links_contradict_nothing(plain):
    for name, number in (("baking", 1), ("teaching", 4)):
        body = (
            f"About {name}.\n\n## Related\n- [[{number}1-dough-rules]]\n- [[{number}2-oven-care]]"
        )
        plain.note(name, body, description="dough rules and oven care")
    assert "conflict" not in dict(findings(plain))


@pytest.mark.parametrize(
    ("target", "retired"),
    [
        ("ui/design", "ui"),
        ("./ui/design.md", "ui"),
        ("[[UI/Design]]", "ui"),
        ("web/design", None),
        ("design", None),
    ],
)
def test_a_path_never_leads_to_a_namesake_in_another_folder(plain, target, retired):
    for folder in ("api", "ui"):
        save(plain, f"{folder}/design.md", f"How the {folder} is laid out.")
    save(plain, "grid.md", f"---\nsupersedes: {target}\n---\nEight columns.")
    snapshot = plain.snapshot()
    gone = [snapshot.corpus.notes[row].path for row in snapshot.relations.successors]
    assert gone == ([str(plain.shelf / retired / "design.md")] if retired else [])
    assert bool(findings(plain)) == (not retired)
    assert plain.json("show", "ui/design")["body"] == "How the ui is laid out."


def test_other_tools_keys_and_headers_are_searched(plain):
    header = "title: Skarvik timetable\ntags: [icebreaker, harbour/north]\nsummary: Fog stops it"
    save(plain, "202611020915.md", f"---\n{header}\n---\nTwo a day.")
    save(plain, "lamp.md", "---\n# Replace the lighthouse bulb at noon\n---\nAsk the keeper.")
    save(plain, "gate.md", "---\nWarning: the turnstile bricks over wifi\n---\nSee the sheet.")
    save(plain, "schemas.mdc", "---\nglobs: *.json\n---\nEvery quokka schema needs an id.")
    wanted = {"202611020915": ["Skarvik", "icebreaker", "harbour", "fog"], "schemas": ["quokka"]}
    for name, words in wanted.items():
        assert all(plain.json("search", word)["results"][0]["name"] == name for word in words)
    plain.run("backfill", "--apply")
    assert "bulb at noon" in plain.recall("when to replace the lighthouse bulb").text
    assert "bricks over wifi" in plain.recall("the turnstile bricks over wifi").text


def test_a_header_before_the_notes_own_is_read_and_kept(plain):
    start = (
        "---\ntitle: n1\npermalink: main/n1\n---\n\n---\nname: ferry\ndescription: Sundays\n---\n"
    )
    path = save(plain, "n1.md", start + "Rows are dropped.\n")
    shown = plain.json("show", "ferry")
    assert (shown["description"], shown["body"]) == ("Sundays", "Rows are dropped.")
    plain.approve(plain.stage(Draft(body="Rows are kept.", update="ferry")))
    assert path.read_text().startswith(start[:-4]) and path.read_text().endswith("are kept.\n")


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("ห้ามลบฐานข้อมูลลูกค้าก่อนสำรองข้อมูลทุกครั้ง", "สำรอง"),
        ("भुगतान सेवा को शुक्रवार को तैनात न करें।", "सेवाओं"),
        ("Резервные копии хранятся на ленточном накопителе.", "ленточный накопитель"),
        ("La facturación electrónica se envía cada miércoles.", "facturacion electronica"),
        ("La facturacion se envia hoy.", "FACTURACIÓN"),
        ("Sao lưu dữ liệu mỗi đêm.", "du lieu"),
        ("தரவுத்தளம் தினமும் சேமிக்கப்படும்", "தினமும்"),
    ],
)
def test_other_scripts_match_by_keyword(plain, text, query):
    plain.note("wanted", text)
    plain.note("other", "The canteen closes at three. โรงอาหารปิด Столовая закрыта")
    best = plain.json("search", query)["results"][0]
    assert best["name"] == "wanted" and best["breakdown"]["keyword"] > 0.6


def test_what_is_passed_over_is_named_and_hides_nothing(plain):
    for name in "abcxyz":
        plain.note(name, "A note.")
    (plain.shelf / "loop").symlink_to("loop")
    (plain.shelf / "m.md").symlink_to("m.md")
    (plain.shelf / "alias.md").symlink_to("a.md")
    save(plain, "todo.txt", "Prose.")
    for name in ("pipe.md", "MEMORY.md"):
        os.mkfifo(plain.shelf / name)
    status = plain.json("status")
    named = {problem.partition(" is ")[0].rpartition("/")[2] for problem in status["problems"]}
    assert status["notes"] == 6 and named == {"loop", "m.md", "todo.txt", "pipe.md", "MEMORY.md"}

    saved = plain.approve(plain.stage(Draft("ferry", "Sundays", "The ferry skips them.")))
    assert saved.outcome == "approved" and "not a regular file" in str(saved.message)
    assert plain.approve(plain.stage(Draft("pipe", "Pipes", "They wait."))).outcome == "refused"
