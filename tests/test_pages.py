"""The map and the timeline, as a browser shows them."""

import dataclasses
import itertools
import random
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Browser, Page, expect

from browser import chromium, settle, visit
from orrery.core.messages import Message
from orrery.ledger.journal import Delivery, Moment
from orrery.ledger.records import Trace, TracedNote, TracedTerm
from orrery.observe.pages import render_map, render_timeline
from orrery.observe.report import Lesson, NoteReport, Report
from transcripts import Transcript

Data = dict[str, Any]
Show = Callable[..., Page]

MARKUP = "</script><!--<script>console.log(1)</script><img src=x>\"'&amp;{{ 7*7 }}[bold]"
HOSTILE = MARKUP + "\x1b[31m\ud800"
AS_SHOWN = MARKUP + "\ufffd[31m\ufffd"
NARROW = {"width": 320, "height": 700}
# Only whole words count: a path that is longer than a line has to break somewhere.
BROKEN_WORDS = r"""() => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
  while (texts.nextNode()) {
    for (const { 0: word, index } of texts.currentNode.data.matchAll(/(?<!\S)[a-z]+\b/gi)) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word);
    }
  }
  return broken;
}"""


def note(name: str, **fields: Any) -> Data:
    return {
        "name": name,
        "path": f"/home/user/notes/{name}.md",
        "description": "",
        "type": "project",
        "shelf": "project",
        "is_card": False,
        "aliases": [],
        "mass": 1.0,
        "uses": 0,
        "in_use": bool(fields.get("uses")),
        "superseded_by": "",
        "source": "",
        "text": "",
        "history": [],
        "address": f"project/{name}.md",
        "title": "",
        "tags": [],
        "cues": [],
        "rule": None,
        "stale": [],
    } | fields


def link(source: int, target: int, kind: str = "link") -> Data:
    return {"source": source, "target": target, "kind": kind}


def small_shelf() -> Data:
    notes = [
        note("releasing", is_card=True, type="concept", aliases=["ship it"], tags=["zeppelin"]),
        note(
            "lockfile",
            description="Staging rejects a stale lock file",
            text="Run `pnpm install` after a bump. Facturación.",
            source="session 1a2b3c4d 2026-11-02",
            history=[{"revision": "9f4f8df0aa", "at": "2026-11-02T10:00:00Z", "author": "Mei"}],
            mass=2.4,
            uses=3,
        ),
        note("发票字体", text="发票必须嵌入思源黑体才能显示。", shelf="team"),
        note("old-rollback", superseded_by="lockfile", shelf="user"),
    ]
    return {"title": "shop", "notes": notes, "links": [link(0, 1), link(1, 3, "supersedes")]}


def large_shelf(size: int = 1000, cards: int = 24) -> Data:
    chance = random.Random(1)
    words = ["deploy", "cache", "invoice", "queue", "schema", "retry", "token", "报表", "坐标"]
    notes = [
        note(
            f"{'-'.join(chance.sample(words, 1 if i < cards else 2))}-{i}",
            description=" ".join(chance.sample(words, 5)),
            text=" ".join(chance.choices(words, k=150)),
            type=chance.choice(["project", "project", "feedback", "reference"]),
            is_card=i < cards,
            mass=min(chance.paretovariate(2), 50),
        )
        for i in range(size)
    ]
    linked = range(cards, size * 2 // 3)
    links = [link(int(cards * chance.random() ** 2), i) for i in linked] if cards else []
    links += [link(chance.choice(linked), chance.choice(linked), "co_use") for _ in linked[::3]]
    return {"title": "monorepo", "notes": notes, "links": links}


def turn(**fields: Any) -> Data:
    trace = Trace(
        turn_id="t-81f2",
        session="1a2b3c4d",
        project="/home/user/shop",
        at=1_793_613_600,
        prompt="Bump the version and ship it. 发票也要检查。",
        retrieval_version="granite-97m/3",
        terms=[TracedTerm("bump", 3.2, 1), TracedTerm("发票", 2.1, 2), TracedTerm("ship", 1.2, 6)],
        dropped=["the", "and"],
        notes=[
            TracedNote("lockfile", "/n/a.md", 0.9, 0.6, 0.7, 2.4, "direct", "strong keyword match"),
            TracedNote("发票字体", "/n/b.md", 0.7, 0.5, 0.4, 1.0, "already shown"),
            TracedNote("near-miss", "/n/c.md", 0.499, 0.3, 0.2, 1.0, "gate"),
            TracedNote("undo", "/n/d.md", 0.2, 0.1, 0, 1, "associations", via=["release", "undo"]),
        ],
        block="<orrery-recall>\n- [lockfile] Staging rejects a stale lock file\n</orrery-recall>",
        timings_ms={"embed": 11.2, "keywords": 2.4, "gate": 0.3},
    )
    capture = {"decision": "staged", "why": "the user corrected a command", "item": "s-12"}
    capture_ended = {"digest": "c0ffee1234567890", "status": "approved", "indexed": True}
    given = Delivery(0, Moment.EDIT, block="- [migrate-first] Old code must survive the new schema")
    later = {
        "deliveries": [dataclasses.asdict(given)],
        "used": [{"name": "lockfile", "path": "/n/a.md", "kind": "named"}],
        "captures": [capture | capture_ended],
    }
    return {**dataclasses.asdict(trace), **later, **fields}


def with_text(value: Any, text: str) -> Any:
    """The same data, with every string replaced."""
    if isinstance(value, dict):
        return {key: with_text(item, text) for key, item in value.items()}
    if isinstance(value, list):
        return [with_text(item, text) for item in value]
    return text if isinstance(value, str) else value


def labels(page: Page) -> dict[str, Data]:
    settle(page)
    boxes: dict[str, Data] = page.locator("#labels span").evaluate_all(
        "all => Object.fromEntries(all.map(n => [n.textContent, n.getBoundingClientRect()]))"
    )
    return boxes


def overlap(a: Data, b: Data) -> bool:
    sides = (("left", "right"), ("top", "bottom"))
    return all(a[start] < b[end] and b[start] < a[end] for start, end in sides)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with chromium() as running:
        yield running


@pytest.fixture
def show(browser: Browser, tmp_path: Path) -> Iterator[Show]:
    with ExitStack() as pages:

        def open_page(html: str, **options: Any) -> Page:
            file = tmp_path / "page.html"
            file.write_text(html, encoding="utf-8")
            return pages.enter_context(visit(browser, file, **options))

        yield open_page


def test_empty_data_gets_a_plain_message() -> None:
    assert "No notes yet" in render_map({"title": "shop", "notes": [], "links": []})
    assert "No turns to show" in render_timeline({"turns": []})


def test_pages_allow_only_their_own_style_and_script() -> None:
    timeline = render_timeline({"turns": [turn()]})
    assert "<script" not in timeline
    for html in (timeline, render_map(small_shelf())):
        assert "default-src &#39;none&#39;" in html
        assert not re.search(r"unsafe-|https?:", html)


def test_a_click_shows_text_source_history_and_neighbours(show: Show) -> None:
    page = show(render_map(small_shelf()), timezone_id="Asia/Shanghai")
    page.locator("#labels").get_by_text("lockfile").click()
    shown = page.inner_text("#note")
    for part in ("pnpm install", "session 1a2b3c4d", "2026-11-02 18:00", "Mei", "3 uses"):
        assert part in shown
    page.locator("#note").get_by_role("button", name="old-rollback").click()
    expect(page.locator("#note")).to_contain_text("superseded by lockfile")


def test_search_covers_names_descriptions_aliases_and_chinese_text(show: Show) -> None:
    page = show(render_map(small_shelf()))
    cases = {
        "\uff32ELEAS": "releasing",
        "ship": "releasing",
        "zeppelin": "releasing",
        "facturacion": "lockfile",
        "stale PNPM": "lockfile",
        "Old-Rollback.md": "old-rollback",
        '"run pnpm install after"': "lockfile",
        "黑体": "发票字体",
    }
    for query, name in cases.items():
        page.fill("#search", query)
        expect(page.locator("#results li")).to_contain_text([name])
        assert list(labels(page)) == [name]
        if query == "facturacion":
            expect(page.locator("#results mark")).to_have_text("Facturación")
    expect(page.locator("#results mark")).to_have_text("黑体")
    for query in ("(.*[", '"install pnpm"'):
        page.fill("#search", query)
        expect(page.locator("#results li")).to_have_count(0)
    expect(page.locator("#count")).to_contain_text("No note matches")


def test_the_list_is_sorted_by_use_and_back_keeps_its_place(show: Show) -> None:
    text = "See [[long]].\n\n" + "Filler.\n\n" * 200 + "The quokka left."
    notes = [note(f"note-{i}", uses=i) for i in range(80)]
    notes += [note("start", text=text, links={"long": 81}), note("long", text=text)]
    page = show(render_map({"notes": notes}))
    rows, panel = page.locator("#results button"), page.locator("#panel")
    expect(rows.first).to_contain_text("note-79")
    for back in (page.go_back, page.locator("#back").click):
        rows.nth(60).scroll_into_view_if_needed()
        settle(page)
        place = rows.nth(60).bounding_box()
        rows.nth(60).click()
        back()
        settle(page)
        assert rows.nth(60).bounding_box() == place

    page.fill("#search", "quokka")
    rows.filter(has_text="start").click()
    expect(page.locator(".markdown mark")).to_be_in_viewport()
    page.get_by_role("link", name="long").click()
    expect(page.locator("#name")).to_have_text("long")
    assert panel.evaluate("node => node.scrollTop") == 0


def test_the_keyboard_searches_opens_and_returns(show: Show) -> None:
    page = show(render_map(small_shelf()))
    for key in ("/", "l", "o", "c", "k", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#name")).to_have_text("lockfile")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#name")).to_have_text("releasing")
    page.keyboard.press("Escape")
    expect(page.locator("#results button")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#results li")).to_have_count(4)

    for key in (*["Tab"] * 6, "ArrowRight"):
        page.keyboard.press(key)
    spoken = page.inner_text("#spoken")
    page.keyboard.press("Enter")
    assert spoken.startswith(page.inner_text("#name"))
    page.keyboard.press("Escape")
    expect(page.locator("#sky")).to_be_focused()


def test_panning_and_zooming_move_the_map_and_fit_restores_it(show: Show) -> None:
    page = show(render_map(small_shelf()))
    home = labels(page)
    for key in ("+", "-", "Shift+ArrowLeft"):
        page.keyboard.press(key)
        assert labels(page) != home
        page.keyboard.press("0")
        assert labels(page) == home
    page.mouse.move(400, 30)
    page.mouse.down()
    page.mouse.move(420, 40)
    page.mouse.up()
    assert labels(page)["releasing"]["left"] == pytest.approx(home["releasing"]["left"] + 20, abs=1)


def test_a_thousand_notes_keep_their_places_and_their_labels_apart(show: Show) -> None:
    page = show(render_map(large_shelf()))
    first = labels(page)
    page.reload()
    assert labels(page) == first
    for _ in range(3):
        boxes = labels(page).values()
        assert len(boxes) >= 10
        assert not any(overlap(a, b) for a, b in itertools.combinations(boxes, 2))
        page.keyboard.type("++")
    page.fill("#search", "-999")
    page.keyboard.press("Enter")
    assert page.inner_text("#name") in labels(page)


@pytest.mark.parametrize("size", [1, 13])
def test_a_small_shelf_without_links_names_every_note(show: Show, size: int) -> None:
    notes = [note(f"note-{i}") for i in range(size)]
    page = show(render_map({"title": "", "notes": notes, "links": []}))
    assert len(labels(page)) == size
    page.click("#sky")  # the first body is in the middle
    expect(page.locator("#name")).to_have_text("note-0")


def test_the_map_keeps_text_as_text_and_survives_bad_links(show: Show) -> None:
    shelf = with_text(small_shelf(), HOSTILE)
    shelf["links"] += [link(0, 1), link(0, 0), link(0, 99)]
    shelf["notes"][2]["mass"] = float("nan")
    page = show(render_map(shelf))
    page.locator("#results button").first.click()
    for selector in ("h1", "#name", ".history time"):
        assert page.text_content(selector) == AS_SHOWN
    assert page.text_content(".markdown p") == AS_SHOWN.replace("&amp;", "&")
    assert page.locator("img, script").count() == 2  # the data and the program


def test_the_timeline_replays_a_turn_in_order_without_javascript(show: Show) -> None:
    turns = [turn(), turn(skipped="a task notification", terms=[], dropped=[], notes=[], block="")]
    page = show(render_timeline({"turns": turns}), java_script_enabled=False)
    assert "0.90" not in page.inner_text("#turn-1")
    for summary in page.locator("#turn-1 summary").all():
        summary.click()
    story = (
        "发票也要检查|release → undo|<orrery-recall>|migrate-first|named in the answer|"
        "corrected a command|s-12|approved|on the shelf|0.90|delivered|already shown|0.49|"
        "too weak a match|How sure Orrery is|3.20|Too common|11.2 ms|granite-97m/3"
    )
    pattern = ".*".join(map(re.escape, story.split("|")))
    assert re.search(pattern, page.inner_text("#turn-1"), re.S)
    best = page.locator(".score .bar").first
    assert best.locator("rect").last.get_attribute("width") == "90.00%"
    assert best.locator("line").get_attribute("x1") == "50.00%"
    page.locator("nav a").last.press("Enter")
    expect(page.locator(":target")).to_contain_text("a task notification")


def test_the_timeline_keeps_text_as_text(show: Show) -> None:
    hostile = with_text(turn(), HOSTILE) | {"timings_ms": {HOSTILE: 0}, "at": 1e30}
    report = Report(
        "2026-11-02",
        lessons=[Lesson(HOSTILE, "", True, 1, None)],
        notes=[NoteReport(HOSTILE, "", recalled=1, held=1, remedy=Message(HOSTILE))],
    )
    page = show(render_timeline({"report": report, "turns": [hostile, hostile]}))
    assert page.locator(".tally dt").all_text_contents() == [AS_SHOWN] * 4
    assert page.text_content(".score b") == f"{AS_SHOWN}: {AS_SHOWN}"
    for selector in ("blockquote", "pre", ".times span"):
        assert page.text_content(selector) == AS_SHOWN
    assert page.locator("img, script").count() == 0


@pytest.mark.parametrize("which", ["map", "timeline"])
def test_pages_fit_a_narrow_window_and_follow_the_colour_scheme(show: Show, which: str) -> None:
    long = "unbroken" * 40
    if which == "map":
        page = show(render_map(with_text(small_shelf(), long) | {"links": []}), viewport=NARROW)
    else:
        page = show(render_timeline(with_text({"turns": [turn()] * 2}, long)), viewport=NARROW)
    assert page.evaluate("document.documentElement.scrollWidth") == NARROW["width"]
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light


def test_the_map_of_a_real_shelf_filters_renders_links_and_keeps_its_place(show, world) -> None:
    world.set(model="none")
    (world.project / "src").mkdir()
    hostile = "[x](javascript:alert(1)) ![pic](https://example.com/p.png) <b onclick=x>raw</b>"
    table = "| a |\n|:-:|\n| [[ports\\|the ports]] |"
    world.note(
        "hub", f"# Start\n\n**Bold**, [[nowhere]], {hostile}\n\n{table}", cues=["begin here"]
    )
    world.note("ports", "See src/gone.py.")
    world.note("no-push", "Ask first.", commands=["git push"], enforce="ask")
    filler = "\n\n".join(f"Paragraph {number} says little." for number in range(1_500))
    world.note("log", f"{filler}\n\nThe quokka left.", on=world.scope.shelves[1].root)
    world.run("show", "ports")
    world.run("map", "--output", world.base / "map.html")
    page = show((world.base / "map.html").read_text("utf-8"))
    rows = page.locator("#results li")
    expect(rows.filter(has_text="1 use")).to_contain_text("ports")
    expect(rows.filter(has_text="in use")).to_contain_text("no-push")
    for label, count in (("Never used", 2), ("Rules", 0), ("Rules", 2), ("Stale", 0)):
        page.get_by_role("button", name=label).first.click()
        expect(rows).to_have_count(count)
    page.get_by_role("button", name="Never used").first.click()
    page.reload()
    expect(rows).to_contain_text(["ports"])
    page.get_by_role("button", name="Stale").click()

    page.get_by_role("button", name="Rules").click()
    expect(rows.locator(".tag")).to_have_text(["ask"])
    expect(rows).to_have_count(1)
    page.get_by_role("button", name="Rules").click()
    rows.filter(has_text="Ask first").click()
    expect(page.locator("#note")).to_contain_text("You are asked before each of these:git push")
    page.go_back()
    rows.filter(has_text="hub").click()
    expect(page.locator(".markdown strong")).to_have_text("Bold")
    expect(page.locator("#note")).to_contain_text("begin here")
    assert page.locator(".markdown :is(img, b, [href^=javascript])").count() == 0
    page.get_by_role("link", name="the ports").click()
    page.reload()
    expect(page.locator("#note")).to_contain_text("may be stale: file src/gone.py")
    page.go_back()
    expect(page.locator("#name")).to_have_text("hub")

    page.select_option("#shelf", "user")
    expect(rows).to_contain_text(["log"])
    page.fill("#search", "quokka")
    page.keyboard.press("Enter")
    expect(page.locator(".markdown mark")).to_be_in_viewport()


def test_on_a_phone_an_open_note_gets_the_screen(show: Show) -> None:
    page = show(render_map(small_shelf()), viewport=NARROW)
    page.locator("#results button").first.click()
    assert page.locator("#panel").bounding_box() == {"x": 0, "y": 0, **NARROW}
    page.click("#back")
    expect(page.locator("#sky")).to_be_visible()


def test_the_timeline_of_a_real_session_tells_of_follow_ups_and_holds(show, world) -> None:
    world.note("no-push", "Ask first.", commands=["git push"])
    world.examples()
    session = world.session()
    session.prompt("rotating the certificates on production")
    session.prompt("now the same for staging")
    session.shell("git push origin")
    session.settle()
    world.run("timeline", "--latest", "2", "--output", world.base / "timeline.html")
    page = show((world.base / "timeline.html").read_text("utf-8"))
    said = " ".join(page.inner_text("#turn-1").split())
    assert "1 note delivered, 1 action held" in said and "no-push held once git push origin" in said
    assert "previous prompt: rotating the certificates on production" in said
    page.click("#turn-2 .workings summary")
    expect(page.locator("#turn-2 .measures").first).to_contain_text("certificates")


def timeline_of(show, world, **options) -> Page:
    world.run("timeline", "--latest", "9", "--output", world.base / "timeline.html")
    page = show((world.base / "timeline.html").read_text("utf-8"), **options)
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    return page


def test_the_timeline_opens_with_the_report_and_breaks_no_word_on_a_phone(show, world) -> None:
    world.set(model="none")
    world.note("pnpm", "Use pnpm.", commands=["npm install"], unless_contains=" -g")
    world.note("deploy", "Run `fly deploy`.", description="Deploy to production with fly")
    session = world.session()
    session.prompt("how do I deploy to production with fly? Mind the authentication")
    for _ in range(6):
        session.shell("npm install left-pad")
    session.prompt("draw a chart")
    session.settle()
    world.run("useful", "deploy")
    page = timeline_of(show, world, viewport=NARROW)
    head = " ".join(page.inner_text("main > :first-child").split())
    tokens = world.json("report")["tokens"]
    for part in (f"{tokens:,} tokens", "Calls held 3", "repeated it 3", "orrery mute pnpm"):
        assert part in head
    expect(page.locator("#turn-2")).to_contain_text("deploy marked useful after this turn")
    expect(page.locator("#turn-1")).to_contain_text("No note was opened")
    assert page.evaluate(BROKEN_WORDS) == []


def test_the_timeline_names_leads_and_sessions_and_explains_low_scores(show, world) -> None:
    world.set(model="none")
    world.note("releasing", "See [[undo]].", type="concept")
    world.note("undo", "Point the service at the previous image tag.")
    past = Transcript(world, days_ago=4).user("We decided to move the job queue to SQLite.")
    world.run("sessions", "index")
    session = world.session()
    session.prompt("what did we decide about the job queue?")
    for _ in range(2):
        session.prompt("tell me about releasing")
    session.start("compact")
    session.settle()
    page = timeline_of(show, world)
    expect(page.locator("#turn-3 .step").nth(1)).to_contain_text("Your session of")
    expect(page.locator("#turn-3 code.soft")).to_contain_text([past.id])
    first, again = (page.locator(f"#turn-{n} li.score", has_text="undo") for n in (2, 1))
    expect(first).to_contain_text("That needs no score")
    expect(again.locator(".tag")).to_have_text("named earlier")
    after = page.locator("#turn-1 p", has_text="given after a compaction")
    expect(after).to_contain_text(re.compile("undo.*only named", re.S))
