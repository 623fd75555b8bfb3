"""Two levels of confidence, short prompts, and a block that is worth its tokens."""

import subprocess
import sys

import pytest

from orrery.core.serializing import from_json
from orrery.core.settings import Settings
from orrery.formatter.reason import reason
from orrery.notes.document import set_keys
from orrery.notes.provenance import Provenance
from orrery.recall_core.result import Breakdown
from orrery.recall_core.snapshot import Weights, shipped_weights
from world import LOCKFILE_PROMPT, ROOT, names

NAME = "lockfile-before-deploy"


def unsure(world, prompt=LOCKFILE_PROMPT):
    """Raise the bar to just above the best note, which leaves that note a lead."""
    best = world.recall(prompt).recall.direct[0]
    world.set(strictness=round(best.breakdown.margin + 0.3, 2))


@pytest.fixture
def doubtful(shop):
    unsure(shop, "the staging build fails after a version bump")
    return shop


def test_a_lead_is_one_silent_line_once_in_a_window(doubtful):
    session, prompt = doubtful.session(), "the staging build fails after a version bump"
    answer = session.prompt(prompt)
    line = f"▼ leads\n- [{NAME}] Staging rejects a stale lock file — {doubtful.shelf}/{NAME}.md\n"
    assert line in answer.context and "ids: direct= " in answer.context and not answer.told
    assert session.prompt(prompt) == {}
    assert [hit["name"] for hit in doubtful.json("recall", prompt)["leads"]][:1] == [NAME]


def test_a_lead_can_still_come_as_an_entry_or_a_rule_and_opening_it_is_a_use(doubtful):
    path = doubtful.shelf / f"{NAME}.md"
    path.write_text(set_keys(path.read_text(), {"commands": ["fly deploy"]}))
    entry, rule, opened = sessions = [doubtful.session() for _ in range(3)]
    for session in sessions:
        assert "▼ leads" in session.prompt("the staging build fails after a version bump").context
    entry.env["ORRERY_STRICTNESS"] = "0"
    assert f"direct={NAME}" in entry.prompt(LOCKFILE_PROMPT).context
    assert rule.shell("fly deploy").decision == "deny"
    opened.read(path)
    opened.stop()
    opened.settle()
    assert doubtful.json("show", NAME, "--maintenance")["mass"] > 1


def test_the_last_answer_gives_a_vague_prompt_its_leads_but_not_a_thanks(shop):
    answer = "The staging image build fails: pnpm-lock.yaml is stale after the version bump."
    vague, thanks = shop.session(), shop.session()
    assert NAME not in shop.session().prompt("can you sort both out").context
    for session in (vague, thanks):
        session.prompt("ok")
        session.stop(answer)
    assert f"▼ leads\n- [{NAME}]" in vague.prompt("can you sort both out").context
    assert thanks.prompt("thanks") == {}


def test_a_rule_is_an_entry_by_its_subject_and_a_lead_by_its_act_alone(shop):
    cues = ["commit", "commit it", "commit this"]
    shop.note("wording", "Write in the imperative.", commands=["git commit"], cues=cues)
    shop.note(
        "prefixes", "Use feat: and fix:.", description="Commit messages", commands=["git commit"]
    )
    block = shop.recall("commit it")
    assert names(block.recall.direct) == ["prefixes"] and "rule about `git commit`" in block.text
    assert names(block.recall.leads)[:1] == ["wording"]
    assert "wording" in names(shop.recall("commit it, in the imperative").recall.direct)


def test_a_question_asks_for_no_act(shop):
    shop.note("wording", "Write in the imperative.", commands=["git commit"])
    assert "wording" in names(shop.recall("commit the coupon table").recall.leads)
    assert "wording" not in shop.recall("which commit made the coupon table?").text


@pytest.mark.parametrize(
    ("prompt", "note"),
    [
        ("怎么扩容", "zh"),
        ("发票", "bill"),
        ("怎么压测", "load"),  # not in jieba's dictionary
        ("バックアップどうやる", "ja"),
        ("백업 어떻게 해", "ko"),
    ],
)
def test_a_prompt_of_one_cjk_word(world, prompt, note):
    world.note("zh", "大促前两天联系运维，把订单服务扩容到二十台，结束后再缩回去。")
    world.note("bill", "导出的表格给会计用，发票号必须是文本格式，否则前面的零会丢。")
    world.note("load", "只能在预发环境压测，并且要提前在群里说一声。")
    world.note("ja", "毎晩三時にバックアップを取り、三十日間だけ別のリージョンに残す。")
    world.note("ko", "매일 새벽 세 시에 백업을 만들고 삼십 일 동안만 보관한다.")
    assert names(world.recall(prompt).recall.direct)[:1] == [note]


def test_every_entry_has_its_passage_and_a_card_takes_no_slot(world):
    filler = "Some words about the weather in spring. " * 30
    fact = "Staging rejects a stale lock file."
    footer = "Related: [[staging-rejects-stale-lock-file]], [[stale-lock-file-staging]]"
    for name in "abc":
        world.note(name, f"{filler}\n\n{fact}\n\n{filler}\n\n{footer}", description=fact)
    world.note("card", f"{fact} [[a]]", type="concept", description=fact)
    for size in (1_100, 1_700, 2_400):
        world.set(block_characters=size)
        block = world.recall(fact)
        assert block.text.count(fact) == 2 * len(block.recall.direct) + len(block.recall.leads) > 0
        assert "card" not in names(block.recall.direct) and "Related" not in block.text


@pytest.mark.parametrize(
    ("kind", "ref", "label"),
    [
        ("file", "/home/me/docs/runbook.md", "file runbook.md"),
        ("url", "https://www.example.test/a/b?c", "url example.test"),
        ("session", "1a2b3c4d-0000", "session 1a2b3c4d"),
    ],
)
def test_a_source_reads_as_a_name(kind, ref, label):
    assert Provenance(kind, ref).label == label


def test_a_reason_calls_nothing_strong_that_the_gate_doubts():
    assert "strong" not in reason(Breakdown(-6, keyword=1.0, embedded=True), Settings())


def test_the_shipped_weights_are_those_that_the_stored_features_give(world):
    done = subprocess.run(
        [sys.executable, ROOT / "benchmarks/fit_gate.py"],
        env=world.env | {"PYTHONPATH": str(ROOT / "src")},
        capture_output=True,
        text=True,
        check=True,
    )
    refitted = from_json(Weights, done.stdout[done.stdout.index("{") :])
    assert refitted.full.weights == pytest.approx(shipped_weights().full.weights, abs=0.05)
    assert refitted.full.cued.entry == pytest.approx(shipped_weights().full.cued.entry, abs=0.1)
