"""The gate, the index behind it, and the block in front of it."""

import os
import shutil

import pytest

from orrery.formatter.block import render, size
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.pipeline import recall
from orrery.recall_core.query import from_conversation, from_failure, from_prompt
from orrery.recall_core.search import search
from world import EXAMPLES, LOCKFILE_PROMPT, names

UNRELATED = ["how do I reverse a list in python", "rename this variable", "写一首关于秋天的诗"]


@pytest.mark.parametrize("model", ["", "none"])
@pytest.mark.parametrize("count", [1, 3, 10])
def test_a_new_users_small_shelf(world, count, model):
    world.set(model=model)
    world.note(
        "lockfile",
        "Run `pnpm install --lockfile-only` after any version bump, or staging rejects the build.",
    )
    for other in sorted(EXAMPLES.glob("*.md"))[-count:][1:]:
        if "lockfile" not in other.name:
            shutil.copy(other, world.shelf)
    assert (
        names(world.recall("staging rejects my build after the version bump").recall.direct)[0]
        == "lockfile"
    )
    assert [world.recall(prompt).recall.hits() for prompt in UNRELATED] == [[]] * 3


@pytest.mark.parametrize(
    ("body", "prompt"),
    [
        ("清理Redis缓存之后必须重启网关，否则登录会失败。", "清理缓存之后登录失败了"),
        (
            "キャッシュを削除した後はゲートウェイを再起動しないとログインに失敗する。",
            "キャッシュを削除したらログインに失敗した",
        ),
        (
            "캐시를 삭제한 뒤에는 게이트웨이를 재시작해야 로그인이 실패하지 않는다.",
            "캐시 삭제했더니 게이트웨이 로그인이 실패해",
        ),
        (
            "清理Redis缓存之后必须重启网关，否则登录会失败。",
            "login fails after clearing the Redis cache",
        ),
    ],
)
def test_every_language(world, body, prompt):
    world.note("gateway", body)
    world.note("tabs", "Indent the firmware with tabs.")
    assert names(world.recall(prompt).recall.direct) == ["gateway"]


@pytest.mark.parametrize(
    "prompt",
    [
        "thanks",
        "OK, go on!",
        "好的，继续",
        "ありがとうございます",
        "네 계속해 주세요",
        "👍",
        "",
        "/memory_why x",
        "/clear",
        "<task-notification>staging lock file</task-notification>",
        "<system-reminder>lock file</system-reminder>",
    ],
)
def test_what_is_never_looked_up(prompt):
    assert from_prompt(CLAUDE_CODE.read_prompt(prompt).words, "the previous prompt").views == ()


def test_queries():
    assert from_prompt("/fix-issue the lock file").text == "the lock file"
    assert from_prompt("/etc/hosts is wrong").text == "/etc/hosts is wrong"
    noise = "".join(
        f"step {n} took {n} ms in {'abcdefg'[n % 7] * (n % 23)}\n" for n in range(2_000)
    )
    cut = from_prompt(f"why this?\n{noise}Error: lock file is stale\n{noise}please fix").text
    assert len(cut) < 700 and all(
        part in cut for part in ("why this?", "lock file is stale", "please fix")
    )
    assert from_failure(f"Exit code 2\n{noise}fatal: no /var/lib/disk").text == "fatal: no disk"
    assert len(from_conversation([str(n) * 500 for n in range(9)]).text) <= 1_200
    assert from_conversation(list("abcde")).text == "b\nc\nd\ne"


@pytest.mark.parametrize("query", ["can't run a-b: \"x NOT (", "run\0 * AND ^", "缓存", "run=1 OR"])
def test_queries_are_searched_literally(world, query):
    world.set(model="none")
    world.note("n", "You can't run a-b 清理Redis缓存之后")
    assert names(search(world.snapshot(), query, 3)) == ["n"]


@pytest.mark.parametrize("filler", [0, 60], ids=["scanned", "watched"])
def test_the_index_follows_outside_changes(world, filler):
    world.set(model="none")
    for number in range(filler):
        world.note(f"filler{number}", "Nothing much.")

    def found(word):
        return [os.path.basename(hit.note.path) for hit in search(world.snapshot(), word, 3)]

    path = world.note("a", "marmalade")
    assert found("marmalade") == found("marmalade") == ["a.md"]
    before = path.stat()
    path.write_text(path.read_text().replace("marmalade", "gooseberr"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (found("marmalade"), found("gooseberr")) == ([], ["a.md"])
    (world.shelf / "sub").mkdir()
    moved = path.rename(world.shelf / "sub/b.md")
    assert found("gooseberr") == ["b.md"]
    assert len(world.storage.revisions.history(str(moved))) == 2
    moved.unlink()
    assert found("gooseberr") == []


def test_only_changed_text_is_embedded(world, monkeypatch):
    paragraphs = [f"Paragraph {word} " + "says a good many things " * 6 for word in "abc"]
    path = world.note("long", "\n\n".join(paragraphs))
    encoder, embedded = world.snapshot().encoder, []
    real = encoder.embed
    monkeypatch.setattr(encoder, "embed", lambda text: embedded.append(text) or real(text))
    path.rename(world.shelf / "renamed.md").write_text(
        "\n\n".join(paragraphs).replace("graph b", "graph z")
    )
    assert world.snapshot().corpus.unembedded == 0
    assert [text[:11] for text in embedded] == ["Paragraph z"]


def test_one_broken_note_costs_the_others_nothing(shop):
    (shop.shelf / "gbk.md").write_bytes("清理缓存".encode("gbk"))
    (shop.shelf / "huge.md").write_bytes(b"word " * 1_000_000)
    assert names(shop.recall(LOCKFILE_PROMPT).recall.direct)[0] == "lockfile-before-deploy"
    status = shop.run("status").stdout
    assert "gbk.md is not valid UTF-8" in status and "huge.md is over 1 MB" in status
    assert (shop.shelf / "gbk.md").read_bytes() == "清理缓存".encode("gbk")


def test_another_model_is_never_mixed_with_the_first(shop):
    store = shop.storage.indexer(shop.scope).tables
    store.use_model("another")
    assert store.db.value("SELECT count(*) FROM passages WHERE whole NOT NULL") == 0
    assert shop.json("recall", LOCKFILE_PROMPT)["direct"][0]["breakdown"]["embedded"]
    assert store.db.value("SELECT identity FROM model") != "another"


def test_the_block(world):
    keys = {
        "source_type": "session",
        "source_ref": "1a2b3c4d5e6f",
        "captured_at": "2026-11-02T09:00:00Z",
    }
    path = world.note(
        "lockfile",
        "Refresh it.\n\nThen ship.",
        description="Staging rejects a stale lock file",
        **keys,
    )
    assert world.recall("staging rejects a stale lock file").text.splitlines()[2:] == [
        "▼ direct",
        "- [lockfile] Staging rejects a stale lock file",
        "  source: session 1a2b3c4d 2026-11-02",
        "  > Refresh it.",
        "  > Then ship.",
        f"  file: {path}",
        "  reason: strong keyword match (1.00) — found by its words",
        "ids: direct=lockfile lensing= dormant=",
        "</orrery-recall>",
    ]
    world.set(expose_reason=False)
    assert "reason" not in world.recall("staging rejects a stale lock file").text.replace(
        str(path), ""
    )


@pytest.mark.parametrize("model", ["", "none"])
def test_long_notes_show_their_best_passage_within_the_budget(world, model):
    world.set(model=model)
    filler = "\n\n".join(
        f"Chapter {n} is about gardening and the weather in spring." for n in range(15)
    )
    for name in "abc":
        world.note(
            name,
            f"{filler}\n\nStaging rejects a stale lock file.\n\n{filler}",
            description="Staging rejects a stale lock file",
        )
    block = world.recall("staging rejects a stale lock file")
    assert size(block.text) <= 2_400 and len(block.recall.direct) == 3
    assert block.text.count("  > Staging rejects a stale lock file.") >= 1
    pointers = render(block.recall, world.scope.settings, spent=20_000).text
    assert len(pointers.splitlines()) == 7 and "  > " not in pointers
    assert "Notes from earlier work" in block.text and "Notes from earlier work" not in pointers


@pytest.mark.parametrize("model", ["", "none"])
def test_one_line_notes_come_up_for_plain_prompts(world, model):
    world.set(model=model)
    world.note("deploy", "Run `fly deploy -a shop`.", description="Deploy to production with fly")
    world.note("commits", "Use feat: and fix: prefixes.", description="Commit messages")
    assert names(world.recall("deploy this to production").recall.direct) == ["deploy"]
    assert [world.recall(prompt).recall.hits() for prompt in UNRELATED] == [[]] * 3


@pytest.mark.parametrize("name", ["弦一郎", "allkeys-lru"])
def test_a_rare_name_alone_brings_its_one_note(shop, name):
    shop.note("rare", f"昨天晚上在{name}那里卡了四十次，最后还是靠耐心才解决。")
    assert names(shop.recall(name).recall.direct)[:1] == ["rare"]


def test_everyday_words_are_no_rare_name(world):
    world.note(
        "long", "Read the manual first. " + "Invoices round by line. " * 60 + "See that file."
    )
    assert world.recall("read the file").text == ""


def test_asking_again_brings_nothing_weaker(shop):
    first = shop.recall(LOCKFILE_PROMPT).recall
    shown, leads = ([hit.note.path for hit in hits] for hits in (first.direct, first.leads))
    again = shop.recall(LOCKFILE_PROMPT, shown=shown, leads=leads)
    assert again.text == "" and "already shown" in [why for _, why in again.recall.misses]


def test_a_follow_up_draws_on_the_previous_prompt(world):
    world.note(
        "eu", "The Frankfurt cluster needs a change ticket before any database migration is run."
    )
    snapshot = world.snapshot()

    def found(previous):
        query = from_prompt("now the same for the other one", previous)
        return names(recall(snapshot, query, WindowState()).direct)

    assert (found(""), found("run the database migration on the Dublin cluster")) == ([], ["eu"])


def test_a_superseded_note_yields_to_its_successor(shop):
    shop.note("use-bun", "We moved to Bun.", supersedes=["Lockfile_Before_Deploy"])
    shop.note("a", "x", supersedes=["b"])
    shop.note("b", "y", supersedes=["a"])
    block = shop.recall(LOCKFILE_PROMPT)
    assert (
        names(block.recall.direct)[0] == "use-bun" and "[lockfile-before-deploy]" not in block.text
    )
    assert search(shop.snapshot(), LOCKFILE_PROMPT, 1)[0].superseded_by == "use-bun"
    assert len(shop.snapshot().relations.successors) == 1


def test_edges_warn(world):
    body = (
        "Staging rejects a stale lock file.\n\n"
        "## Edges\n- depends on base — why\n- depends on gone\n- depends on Redis"
    )
    world.note("main", body)
    world.note("base", "x")
    world.note("newer", "y", supersedes=["base"], conflicts_with=["main"])
    world.note("gone", "z")
    world.run("forget", "gone")
    assert world.recall("staging rejects a stale lock file").recall.direct[0].warnings == [
        "depends on base, which was superseded by newer",
        "depends on gone, which was forgotten",
        "conflicts with newer",
    ]
