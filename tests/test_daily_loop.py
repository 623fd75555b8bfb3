"""Approve with a key, correct in a sentence, and manage notes without leaving the session."""

import json
import re

import pytest

from harness import text
from orrery.capture.moments import correction_in
from orrery.capture.requests import find_requests
from orrery.hosts.claude.markdown import as_markdown
from orrery.review.queue import Queue
from orrery.review.staging import Draft
from transcripts import Transcript

OLD = "we deploy the docs site from the gh-pages branch"
CHANGE = "actually the docs site moved to Cloudflare Pages, we don't use gh-pages anymore"
FACT = "the staging database is reset every Sunday"


def waiting(world):
    return Queue(world.home).waiting(world.scope.key)


def say(session, prompt):
    """A whole turn; returns what the user is told at its end."""
    session.prompt(prompt)
    return session.stop().told


def in_dialog(session, line):
    name, _, arguments = line.removeprefix("/").partition(" ")
    return session.hook(
        "UserPromptExpansion", command_name=name, command_args=arguments, from_module=True
    )


def stage_replacement(world, session):
    """The model writes `supersedes`; returns what the user is told."""
    note = f"---\nsupersedes: docs-deploy\n---\n{CHANGE}"
    return session.write(world.scope.staging_folders[0] / "moved.md", note).told


@pytest.fixture
def docs(world):
    world.approve(world.stage(Draft("docs-deploy", OLD, OLD)))
    world.snapshot()
    return world


def test_a_bare_approve_saves_only_what_this_sessions_notice_showed_whole(world):
    session = world.session()
    told = say(session, f"remember that {FACT}")
    assert FACT in told and told.endswith("/memory_approve saves it.")
    unseen = world.stage(Draft("unseen", "d", "Something else."), session.id)
    assert "Give the ids" in world.session().command("/memory_approve")
    assert session.command("/memory_approve").count("Saved") == 1
    assert waiting(world) == [unseen] and "Give the ids" in session.command("/memory_approve")


def test_a_bare_approve_saves_nothing_that_was_cut_changed_or_said_to_nobody(world):
    session, inbox = world.session(), world.scope.staging_folders[0]
    assert "See /memory_review" in session.write(inbox / "long.md", "A long fact. " * 100).told
    session.write(inbox / "sub.md", "From a subagent.", agent_id="a")
    session.prompt(f"remember that {FACT}")
    session.hook("SessionEnd")
    assert "Give the ids" in session.command("/memory_approve")
    say(session, "remember that invoices are numbered by year")
    world.session().command(f"/memory_review edit {waiting(world)[-1].id} Other words entirely.")
    assert "has changed" in session.command("/memory_approve") and len(waiting(world)) == 4


@pytest.mark.parametrize("prompt", [f"{CHANGE}. remember that", CHANGE])
def test_a_correction_replaces_the_note_if_the_user_says_so_and_that_can_be_undone(docs, prompt):
    session, listing = docs.session(), docs.shelf / "MEMORY.md"
    assert f"may contradict docs-deploy ({OLD})" in say(session, prompt)
    [item] = docs.json("review")["items"]
    assert [(found["kind"], found["note"]) for found in item["findings"]] == [
        ("contradiction", "docs-deploy")
    ]
    assert "It replaces docs-deploy" in session.command("/memory_approve --supersede docs-deploy")
    block = docs.session().prompt("how do we deploy the docs site?").context
    assert "Cloudflare" in block and OLD not in block and "docs-deploy" not in listing.read_text()
    assert docs.json("rules")["rules"] == []
    session.command("/memory_status restore docs-deploy")
    assert OLD in docs.session().prompt("how do we deploy the docs site?").context
    assert "docs-deploy" in listing.read_text()


def test_an_enforced_rule_is_replaced_only_on_purpose_and_review_says_what_ends(world):
    world.note("old", OLD, commands=["wrangler deploy"], enforce="deny")
    world.snapshot()
    assert "replacing" not in say(world.session(), f"{CHANGE}. remember that")
    world.stage(Draft("moved", "d", CHANGE, keys={"supersedes": ["old"]}))
    assert "the rule that refuses `wrangler deploy`" in world.run("review").stdout


def test_a_note_that_has_gained_a_fact_since_is_not_replaced_unseen(docs):
    session = docs.session()
    assert "--keep-both" in stage_replacement(docs, session)
    docs.note("docs-deploy", f"{OLD}. Its DNS is at Gandi.")
    assert "Gandi" in session.command("/memory_approve") and waiting(docs)
    assert "It replaces" in session.command("/memory_approve --supersede docs-deploy")


def test_a_reworded_rule_gets_the_name_and_the_trigger_of_its_new_words(world):
    session = world.session()
    say(session, "never run `git push --force`")
    session.command(f"/memory_review edit {waiting(world)[0].id} never run `git reset --hard`")
    assert "Saved never-run-git-reset-hard" in session.command("/memory_approve")
    assert session.shell("git reset --hard").decision == "deny"
    assert session.shell("git push --force") == {}


def test_an_item_with_a_short_name_goes_by_it(world):
    world.stage(Draft("api", "d", FACT))
    assert "Saved api" in world.session().command("/memory_approve api")
    assert "Nothing is staged." in world.session().command("/memory_approve")


def test_forgetting_the_correction_lists_the_old_note_again(docs):
    docs.approve(docs.stage(Draft("moved", "d", CHANGE, keys={"supersedes": ["docs-deploy"]})))
    docs.run("forget", "moved")
    assert "docs-deploy" in (docs.shelf / "MEMORY.md").read_text()
    docs.run("history", "moved", "--restore", "last")
    assert "docs-deploy" not in (docs.shelf / "MEMORY.md").read_text()


def test_the_models_wording_of_a_correction_replaces_nothing_by_itself(docs):
    session = docs.session()
    session.prompt(f"{CHANGE}. remember that")
    session.write(docs.scope.staging_folders[0] / "cf.md", "The docs site is on Cloudflare Pages.")
    session.stop()
    assert [item.keys for item in waiting(docs)] == [{}]


@pytest.mark.parametrize(
    ("old", "prompt", "contradicts"),
    [
        (
            "文档站点从 gh-pages 分支部署。",
            "记住：文档站点已经迁到 Cloudflare，不再从 gh-pages 部署了。",
            True,
        ),
        ("The API listens on port 8080.", "remember that the API listens on port 9090", True),
        (OLD, "remember that the docs site also needs a CNAME file on gh-pages", False),
        (
            "Node 18 is required for the frontend.",
            "remember that Node 22 is now required for the backend",
            False,
        ),
        (OLD, "remember that the blog moved to Ghost", False),
        (OLD, "actually the docs moved to Cloudflare Pages", True),
        (OLD, "no, the docs site is on Cloudflare Pages now", True),
        (OLD, "that's outdated, we deploy the docs site from Cloudflare Pages now", True),
        (OLD, "remember that the docs site search moved to Algolia", False),
        ("リリースは毎週火曜日に行う。", "違う、リリースは火曜日じゃなくて木曜日になった", True),
        ("로그 보관 기간은 30일이다.", "아니, 로그 보관 기간은 이제 90일이야", True),
        (OLD, "remember that the docs site moved to Netlify", True),
        ("The default branch is master.", "remember that the default branch is now main", True),
        ("We use npm for packages.", "remember that we use pnpm for packages, not npm", True),
        (OLD, "remember that the shop site moved to Netlify, not the gh-pages branch", False),
        (OLD, "remember that we deploy the shop site from Cloudflare Pages now", False),
        ("Mei owns the billing service.", "remember that the billing service moved to Fly", False),
        ("Never deploy the docs site on Fridays.", "remember: the docs site moved to Fly", False),
        (
            "The frontend uses pnpm here.",
            "remember that the backend uses npm here, not pnpm",
            False,
        ),
        ("生产环境数据库使用 Postgres 14。", "记住，测试环境数据库改成 Postgres 16 了", False),
        (
            "운영 서버는 Postgres 14를 사용한다.",
            "개발 서버는 이제 Postgres 16을 사용해. 기억해줘",
            False,
        ),
        (
            "The API listens on port 8080 and the admin panel on port 9090.",
            "remember that the API now listens on port 8000 instead of 8080",
            False,
        ),
        (f"{OLD}. Ask the web team for access.", f"{CHANGE}. remember that", False),
        (
            f"{OLD}. " + "Previews are built for each pull request. " * 15,
            f"{CHANGE}. remember that",
            False,
        ),
    ],
)
def test_words_retire_no_note_but_review_names_it(world, old, prompt, contradicts):
    world.note("old", old)
    world.snapshot()
    told = say(world.session(), prompt)
    [item] = waiting(world)
    if contradicts:
        assert f"/memory_approve {item.id} --supersede old" in told
    world.approve(item)
    assert [note.targets("supersedes") for note in world.snapshot().corpus.notes] == [[], []]


@pytest.mark.parametrize(
    ("prompt", "note"),
    [
        ("stop adding co-authored-by lines", None),
        ("remember to update the changelog", None),
        ("can you remember to use pnpm?", None),
        ("no, use ripgrep not grep. I told you this before", "use ripgrep not grep."),
        ("I already told you not to edit the changelog", "don't edit the changelog"),
        ("we decided to use sqlite for the queue", None),
        ("我们决定用 SQLite 做任务队列", None),
        ("用 pnpm，别用 npm。我说过了", "用 pnpm，别用 npm。"),
        ("キューには SQLite を使うことにした", None),
        ("我们决定队列用 sqlite", None),
        ("别再加 co-authored-by 了", None),
        ("co-authored-by を付けるのはやめて", None),
        ("co-authored-by 그만 붙여", None),
        ("don't use npm in this repo, we use pnpm", None),
        ("Never commit to main. Unless it's a hotfix.", None),
        ("큐는 SQLite를 쓰기로 했어", None),
    ],
)
def test_what_people_really_say_is_captured(prompt, note):
    assert find_requests(prompt) == [note or prompt]


@pytest.mark.parametrize(
    "prompt",
    [
        "stop running the server",
        "we decided to go to lunch, back in an hour",
        "have we decided to use sqlite?",
        "no, the other file",
        "stop adding logs for now",
    ],
)
def test_a_passing_remark_is_not(prompt):
    assert not find_requests(prompt) and not correction_in(prompt)


@pytest.mark.parametrize(
    "prompt", ["never do that again", "no, use ripgrep not grep", "you keep pushing to main"]
)
def test_the_model_is_asked_once_to_word_what_cannot_stand_alone(world, prompt):
    session = world.session()
    assert "memory_stage" in session.prompt(prompt).context
    assert session.stop() == session.prompt(prompt) == {} and not waiting(world)
    assert world.session(ORRERY_CAPTURE_ENABLED="false").prompt(prompt) == {}


def test_a_project_with_sessions_and_no_notes_is_offered_that_once(world):
    Transcript(world).user("hello")
    assert ["/memory_stage past" in world.session().start().told for _ in range(2)] == [True, False]
    assert "no notes here yet" in world.session().command("/memory_enrich")


def test_a_few_notes_are_enriched_without_a_subagent(docs):
    errand = docs.session().expand("/memory_enrich")
    assert "no subagent" in errand.context and "1,000 tokens" in errand.told


def test_notes_are_listed_by_type_shelf_rule_and_use(world):
    world.note("plain", "A fact.", type="project")
    world.note("rule", "Ask first.", type="feedback", commands=["git push"])
    world.note("mine", "Tabs.", on=world.scope.shelves[1].root)
    world.run("useful", "plain")
    for flags, words, expected in (
        ("--type feedback", "feedback", ["rule"]),
        ("--shelf user", "user", ["mine"]),
        ("--rules", "rules", ["rule"]),
        ("--never-used", "never used", ["rule", "mine"]),
    ):
        assert [note["name"] for note in world.json("list", *flags.split())["notes"]] == expected
        lines = world.session().command(f"/memory_status notes {words}").splitlines()
        assert [line.split()[0] for line in lines] == expected


def test_a_part_of_a_name_will_do_except_for_a_purge(world):
    for name in ("deploy", "deploy-window", "mute-button-on-checkout", "a=b, [c] and more"):
        world.note(name, f"All about {name}.")
    session = world.session()
    assert world.json("show", "window")["name"] == "deploy-window"
    assert world.json("show", "a_b_-_c_-and…")["name"] == "a=b, [c] and more"
    assert "Did you mean deploy" in world.run("show", "delpoy", check=False).stderr
    assert "deploy-window, deploy" in world.run("show", "depl", check=False).stderr
    assert "Did you mean deploy-window" in session.command("/memory_forget window --purge")
    for _ in range(2):
        assert "Forgot deploy." in session.command("/memory_forget deploy")
    assert "1. mute-button" in session.command("/memory_recall mute button on checkout")
    assert "Usage" in session.command("/memory_recall mute")


def test_a_waiting_item_is_edited_and_approved_by_its_name(world):
    world.stage(Draft("sunday-reset", FACT, FACT, keys={"cues": ["my rows are gone"]}))
    session = world.session()
    assert "as it was" in session.command("/memory_review reword sunday no, discard this one")
    assert "Monday" in session.command("/memory_review edit sunday Staging is reset every Monday.")
    session.command("/memory_approve sunday")
    saved = (world.shelf / "sunday-reset.md").read_text()
    assert "Monday" in saved and "my rows are gone" in saved and "Sunday" not in saved


def test_messages_are_plain(world):
    world.git("init", "--initial-branch", "billing")
    world.note("old", "Migrations run before the rollout.")
    session = world.session()
    say(session, "rounding of invoices")
    assert "“rounding of invoices” on billing" in world.session().command("/memory_status")
    assert "rounding, invoices" in session.command("/memory_why old")
    shown = "".join(
        map(session.command, ("/memory_status", "/memory_why", "/memory_recall rollout"))
    )
    assert not re.search(r"\b(?:mass|lensing|gate|resident)\b", shown)
    assert "no provenance" in world.run("health").stdout
    world.run("backfill", "--apply")
    assert "no provenance" not in world.run("health").stdout
    world.run("team", "init")
    assert "other worktrees" in session.command("/memory_status move old team")


def test_each_option_of_the_dialog_is_a_command_for_the_text_that_was_shown(docs):
    session = docs.session()
    stage_replacement(docs, session)
    [question] = in_dialog(session, "/memory_review")["questions"]
    options = {option["label"]: option["command"] for option in question["options"]}
    assert list(options) == ["Replace docs-deploy", "Keep both", "Discard", "Decide later"]
    assert "Cloudflare" in question["text"] and OLD in question["text"]
    assert "Saved" in in_dialog(session, options["Keep both"]).reason
    assert [note["superseded_by"] for note in docs.json("list")["notes"]] == [None, None]
    assert in_dialog(session, "/memory_stage something") == {}


@pytest.mark.parametrize(("key", "retired"), [(0, []), (1, ["docs-deploy"])])
def test_one_key_replaces_a_note_that_may_be_contradicted_and_enter_does_not(docs, key, retired):
    session = docs.session()
    say(session, CHANGE)
    [question] = in_dialog(session, "/memory_review")["questions"]
    assert [option["label"] for option in question["options"][:2]] == [
        "Save",
        "Replace docs-deploy",
    ]
    assert OLD in question["text"]
    assert "Saved" in in_dialog(session, question["options"][key]["command"]).reason
    assert [note["name"] for note in docs.json("list")["notes"] if note["superseded_by"]] == retired


@pytest.mark.parametrize(
    ("staged_in", "flags", "retired"),
    [
        ("a-session", "", []),
        ("a-session", "--supersede docs-deploy", ["docs-deploy"]),
        ("", "", ["docs-deploy"]),  # in a terminal, where nothing was ever guessed
    ],
)
def test_a_replacement_that_0_2_may_have_guessed_needs_the_flag(docs, staged_in, flags, retired):
    item = docs.stage(Draft("sunday", FACT, FACT, keys={"supersedes": ["docs-deploy"]}), staged_in)
    path = docs.home / "staged" / f"{item.id}.json"
    stored = json.loads(path.read_bytes())
    for new_key in ("supersedes_is_explicit", "may_contradict"):
        stored.pop(new_key, None)
    path.write_text(json.dumps(stored))
    session = docs.session()
    assert OLD in session.command("/memory_review")
    assert "Saved" in session.command(f"/memory_approve {item.id} {flags}")
    assert [note["name"] for note in docs.json("list")["notes"] if note["superseded_by"]] == retired


def test_users_text_stays_text_in_markdown():
    shown = as_markdown("    │ __init__ <b> [a](b) `orrery x`\n# Try `orrery doctor`")
    assert (
        shown
        == "\u00a0" * 4
        + r"│ \_\_init\_\_ \<b\> \[a\](b) \`orrery x\`"
        + "\n\\# Try `orrery doctor`"
    )


def test_in_the_real_client_a_correction_takes_one_command_and_one_key(client, docs):
    client.skip_first_run_questions()
    screens = client.type_into(
        ["claude", "--permission-mode", "default", "--", f"{CHANGE}. remember that"],
        [
            ("saves", "/memory_review\r"),
            ("Discard", "2"),
            ("brings", "/memory_status\r"),
            ("searchable", ""),
        ],
        [text("Noted.")],
    )
    assert "Cloudflare" in screens[1] and "blocked" not in "".join(screens)
    assert docs.json("show", "docs-deploy")["name"] and not waiting(docs)
    assert "docs-deploy.md" not in (docs.shelf / "MEMORY.md").read_text()
