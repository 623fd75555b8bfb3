"""Recall by association and by use."""

import random
import time

import pytest

from orrery.app.context import ReadRequest
from orrery.app.operations import inspecting, recalling
from orrery.app.operations.inspecting import ConnectionsRequest, HealthRequest
from orrery.app.operations.recalling import UsefulRequest
from orrery.core.settings import Settings
from orrery.formatter.reason import reason
from orrery.notes.document import set_keys
from orrery.observe import compare
from orrery.recall_core import dynamics
from orrery.recall_core.result import Breakdown
from orrery.recall_core.search import search
from orrery.upkeep import uses
from world import DAY, LOCKFILE_PROMPT, names


def use(world, name, prompt="", times=1):
    for _ in range(times):
        recalling.mark_useful(world.context(), UsefulRequest(notes=name.split(), prompt=prompt))


def field_of(world, now):
    snapshot = world.snapshot()
    pulls = {row: pull.tobytes() for row, pull in snapshot.learning.pulls.items()}
    masses = {row: body.mass_at(now) for row, body in snapshot.learning.usage.items()}
    return masses, pulls, dynamics.co_use(snapshot.learning.events)


def test_the_law_of_mass():
    body = dynamics.UNUSED.after(event := dynamics.UseEvent("n", "turn", 0, "")).after(event)
    assert body.mass == pytest.approx(1.049 + 0.05 * (1 - 1.049 / 50))
    assert body.mass_at(7 * DAY) == body.mass_at(-DAY) == body.mass
    assert body.mass_at(37 * DAY) == pytest.approx(1 + (body.mass - 1) / 2)


@pytest.mark.parametrize(
    ("alias", "prompt", "body"),
    [
        ("打击感", "打击感跟纸糊的一样", "巫师3 里骑马总是卡在树上。"),
        ("floaty hit", "the combat has such floaty hits", "Roach keeps getting stuck on trees."),
    ],
)
def test_a_card_leads_to_a_note_that_shares_no_word(world, alias, prompt, body):
    world.note(
        "game-feel",
        "[[Witcher_Riding]] [[missing]] [[game-feel]] [[hub]]",
        type="concept",
        aliases=[alias, "the"],
    )
    world.note("witcher-riding", body)
    world.note("hub", "Everything.", type="entity")
    world.note("blank", "[[game-feel]]", type="concept", aliases=[""])
    for number in range(60):
        world.note(f"fan{number}", "About the hub.")
    block = world.recall(prompt)
    assert names(block.recall.associations) == ["witcher-riding"]
    assert "via_entity=game-feel spread_score=0." in block.text
    assert world.recall("the weather").recall.hits() == []
    world.set(associations_enabled=False)
    plain = world.recall(prompt).recall
    assert (plain.associations, names(plain.direct)) == ([], names(block.recall.direct))


def test_own_notes_go_by_salience_and_before_neighbours(world):
    world.set(model="none")
    world.note("card", "[[minor]] [[major]]", type="concept", aliases=["zeppelin"])
    world.note("minor", "[[far]]", salience="0.2")
    world.note("major", "[[far]]", salience="0.9")
    world.note("far", "x", salience="1")
    assert names(world.recall("zeppelin").recall.associations) == ["major", "minor"]
    (world.shelf / "minor.md").unlink()
    assert world.recall("zeppelin").recall.associations[1].via == ["card", "major", "far"]


def test_lensing_brings_a_note_for_prompts_like_those_it_served(shop):
    shop.note("dns", "The office resolver caches negative answers for an hour.")
    asked = "the preview link I just created won't open on my laptop"
    assert "dns" not in names(shop.recall(asked).recall.hits())
    use(shop, "dns", "my newly created preview link does not open on my laptop", times=2)
    block = shop.recall(asked)
    assert names(block.recall.lensing) == ["dns"] and "reason: past use (+0." in block.text
    shop.set(lensing_enabled=False)
    assert "dns" not in names(shop.recall(asked).recall.hits())


def test_mass_is_no_way_through_the_gate(shop):
    before = search(shop.snapshot(), "write a haiku", 20)
    use(shop, "lockfile-before-deploy", LOCKFILE_PROMPT, times=200)
    assert shop.recall("write a haiku").text == ""
    assert names(search(shop.snapshot(), "write a haiku", 20)) == names(before)


def test_mass_breaks_a_tie(world):
    for name in ("aa", "bb"):
        world.note(name, "Staging rejects a stale lock file.")
    use(world, "bb", times=20)
    assert names(world.recall("staging rejects a stale lock file").recall.direct) == ["bb", "aa"]


def test_a_whisper(world):
    world.set(direct_slot_count=1)
    prompt = "staging rejects the stale lockfile"
    world.note("hit", "Staging rejects a stale lockfile.", cues=[prompt])
    old = world.note("old", "Long ago staging had a stale lockfile and rejects were common.")
    world.note("one-word", "Staging.")
    assert world.recall(prompt, days_later=6).recall.whisper == []
    block = world.recall(prompt, days_later=8)
    assert "dormant: 8 days" in block.text and "dormant=old\n" in block.text
    assert world.recall(prompt, days_later=8, shown=[str(old)]).recall.whisper == []
    assert (
        world.recall(prompt, days_later=8, shown=[str(world.shelf / "hit.md")]).recall.hits() == []
    )
    use(world, "old")
    assert world.recall(prompt, days_later=8).recall.whisper == []  # no longer among the lightest


def test_mute_is_a_reversible_filter(shop):
    shop.run("mute", "lockfile-before-deploy", "--for", LOCKFILE_PROMPT)
    assert "[lockfile-before-deploy]" not in shop.recall(LOCKFILE_PROMPT + " again").text
    assert not shop.snapshot().learning.usage
    shop.run("mute", "lockfile-before-deploy", "--undo")
    assert "[lockfile-before-deploy]" in shop.recall(LOCKFILE_PROMPT).text


def test_explore(shop):
    for number in range(3):
        shop.note(f"copy{number}", "Staging rejects a stale lock file.")
    snapshot, query = shop.snapshot(), "staging rejects a stale lock file"
    plain = names(search(snapshot, query, 4))
    assert [
        r["name"] for r in shop.json("explore", query, "--diversity", 0, "-k", 4)["results"]
    ] == plain
    assert (
        sum(name.startswith("copy") for name in names(search(snapshot, query, 4, diversity=0.9)))
        <= 1
    )
    assert search(snapshot, query, 4, only_dormant=True) == []
    assert names(search(shop.snapshot(days_later=8), query, 4, only_dormant=True)) == plain


def test_no_read_path_changes_the_field(shop):
    use(shop, "lockfile-before-deploy carts-live-in-redis", LOCKFILE_PROMPT, times=3)
    now, rng, session = time.time(), random.Random(0), shop.session()
    before = field_of(shop, now)
    for note in rng.sample(shop.snapshot().corpus.notes, 4):
        text, snapshot = note.description, shop.snapshot(days_later=rng.choice([0, 40]))
        compare.compare(snapshot, text, 3, verbose=True)
        session.prompt(text)
        session.command(f"/memory_why {note.name}")
        session.command(f"/memory_recall {text} --dormant")
        session.hook("PreCompact")
        session.start("compact")
        session.stop()
    inspecting.health(shop.context(), HealthRequest())
    inspecting.shelf_map(shop.context(), ReadRequest())
    inspecting.connections(shop.context(), ConnectionsRequest())
    shop.run("show", "migrate-before-rollout", "--maintenance")
    session.settle()
    assert field_of(shop, now) == before


def test_source_and_type_never_enter_the_field(shop):
    rng, notes = random.Random(1), shop.snapshot().corpus.notes
    for _ in range(12):
        use(
            shop,
            " ".join(note.name for note in rng.sample(notes, 2)),
            rng.choice(notes).description,
        )
    now = time.time() + 20 * DAY
    before = field_of(shop, now)
    for path in shop.shelf.glob("*.md"):
        keys = {
            "type": rng.choice(["value", "entity"]),
            "source_type": rng.choice(["url", "unknown"]),
        }
        path.write_text(set_keys(path.read_text("utf-8"), keys), "utf-8")
    assert field_of(shop, now) == before and before[2]


def test_what_counts_as_a_use(shop):
    session, path = shop.session(), shop.shelf / "carts-live-in-redis.md"

    def counts():
        session.settle()
        snapshot = shop.snapshot()
        return {
            snapshot.corpus.notes[row].name: body.uses
            for row, body in snapshot.learning.usage.items()
        }

    session.prompt(LOCKFILE_PROMPT)
    session.read(path)
    session.edit(path, "Never flush", "Do not flush")
    session.stop("I edited carts-live-in-redis.")
    assert counts() == {}
    session.expand("/memory_stage something")
    session.read(path)
    session.stop()
    assert counts() == {}
    session.prompt("why?")
    session.read(path)
    session.stop("See [lockfile-before-deploy] and carts-live-in-redis.md.")
    session.command("/memory_recall useful carts-live-in-redis")
    assert counts() == {"carts-live-in-redis": 1, "lockfile-before-deploy": 1}
    path.rename(shop.shelf / "renamed.md")
    assert counts()["carts-live-in-redis"] == 1


@pytest.mark.parametrize(
    ("facts", "start"),
    [
        (
            {"keyword": 0.5, "closeness": 0.6},
            "strong keyword match (0.50) — found by its words",
        ),
        ({"keyword": 0.2, "closeness": 0.6}, "meaning match (0.60) + keyword match (0.20)"),
        ({"closeness": 0.6, "by_cue": True}, "cue match (0.60)"),
        (
            {"mass": 2.0, "closeness": 0.49},
            "much used + low closeness (0.49) — possible dominance artifact",
        ),
        ({"mass": 2.0, "closeness": 0.5}, "meaning match (0.50) + much used"),
        ({"lensing_gap": 0.07}, "past use (+0.07)"),
        ({"dormant_days": 9, "mass_percentile": 4}, "dormant — unused for 9 days"),
        ({"via_entity": "card", "spread_score": 0.2}, "association via card + spread (0.20)"),
    ],
)
def test_reasons(facts, start):
    assert reason(Breakdown(1.0, embedded=True, **facts), Settings()).startswith(start)


@pytest.mark.parametrize(
    ("aliases", "hit", "miss"),
    [
        (["猫"], "我的猫吐了", "我的狗吐了"),
        (["C#"], "port it to C#", "port it to C++"),
        ([".NET"], "move to .NET 9", "the net result"),
        (["失眠，熬夜"], "我昨晚失眠了", "我昨晚很好"),
    ],
)
def test_aliases_as_people_write_them(world, aliases, hit, miss):
    world.note("card", "A card.", type="concept", aliases=aliases)
    relations = world.snapshot().relations
    assert (relations.cards_in(hit), relations.cards_in(miss)) == ([0], [])


def test_part_of_an_alias_is_no_mention_however_many_notes_hold_it(world):
    world.set(model="none")
    world.note("方案-1", "A card.", type="concept")
    for number in range(210):
        world.note(f"n{number}", "这个方案不行")
    assert world.snapshot().relations.mentions == []


def test_a_note_that_the_model_found_itself_is_used_when_named(world):
    world.note("refund-window", "Refunds take 14 days.")
    snapshot = world.snapshot()
    assert uses.named_in(snapshot.corpus, "According to [refund-window], wait.", ()) == [0]
    assert uses.named_in(snapshot.corpus, "The refund-window is long.", ()) == []
