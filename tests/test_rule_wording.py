"""Which words give a note a force or a trigger, and which do not."""

import pytest

from orrery.capture.requests import find_requests
from orrery.notes.note import parse_note
from orrery.rules.forms import requested_rule
from orrery.rules.inference import infer_triggers


@pytest.mark.parametrize(
    ("prompt", "triggers", "enforce"),
    [
        ("never run docker system prune again", ["docker system prune"], "deny"),
        ("Never run `git push origin main`!", ["git push origin main"], "deny"),
        ("don't ever run frobnicate --all", ["frobnicate --all"], "deny"),
        ("never run git checkout . again ok?", ["git checkout ."], "deny"),
        ("never run git checkout .", ["git checkout ."], "deny"),
        ("never run rm -rf /", ["rm -rf /"], "deny"),
        ("never run make reset-db please", ["make reset-db"], "deny"),
        ("From now on, never run ./deploy.sh.", ["./deploy.sh"], "deny"),
        ("Remember to never run npm or `yarn add`", ["npm", "yarn add"], "deny"),
        ("ask me before you push", ["git push"], "ask"),
        ("Ask me before committing or force pushing.", ["git commit", "git push --force"], "ask"),
        ("Always ask me before running terraform apply", ["terraform apply"], "ask"),
        ("ask me before editing CHANGELOG.md", ["**/CHANGELOG.md"], "ask"),
        ("以后不要再运行 docker system prune", ["docker system prune"], "deny"),
        ("以后推送之前先问我", ["git push"], "ask"),
        ("二度と docker system prune を実行しないで", ["docker system prune"], "deny"),
        ("プッシュする前に必ず確認して", ["git push"], "ask"),
        ("다시는 docker system prune 실행하지 마", ["docker system prune"], "deny"),
        ("푸시하기 전에 먼저 물어봐", ["git push"], "ask"),
        ("git push 하기 전에 항상 꼭 물어봐 줘", ["git push"], "ask"),
    ],
)
def test_a_sentence_that_is_one_of_the_forms_proposes_its_force(prompt, triggers, enforce):
    [fact] = find_requests(prompt)
    keys = requested_rule(fact)
    assert (keys.get("commands") or keys.get("paths"), keys["enforce"]) == (triggers, enforce)


@pytest.mark.parametrize(
    "fact",
    [
        "From now on, commit without asking",
        "never stop running pytest",
        "Never ask me before you push.",
        "Don't ask me before running `git push`",
        "You don't need to ask me before committing",
        "Never forget to run `ruff check`",
        "Never push to main.",
        "Never commit secrets.",
        "never force push",
        "Ask me before you push to main",
        "Never run docker system prune on the build server.",
        "Never run npm install, unless the lock file changed.",
        "Never run `npm install`. Unless the lock file changed.",
        "Never run `git push` without `make test`",
        "Never run `make reset-db`, it wipes my data.",
        "never run pytest twice",
        "never run git commands",
        "never run tests",
        "never run `make && make install`",
        "never run `git push <remote>`",
        "never run the full test suite, it takes 40 minutes",
        "Always run pytest.",
        "以后不要提交密钥",
        "以后推送之前不用先问我",
        "以后不要在生产环境运行 terraform apply",
        "本番では terraform apply を実行しないで",
        "プッシュする前に確認しなくていい",
        "앞으로 비밀키는 절대 커밋하지 마",
        "푸시하기 전에 물어보지 마",
    ],
)
def test_any_other_sentence_only_reminds(fact):
    assert requested_rule(fact) == {}


def commands_of(description):
    text = f"---\ntype: project\ndescription: {description}\n---\nx"
    triggers = infer_triggers(*parse_note("/s/n.md", text.encode()))
    return triggers.commands if triggers else ()


@pytest.mark.parametrize(
    "description",
    [
        "The release shipped - clients must restart",
        "The release shipped — clients must restart",
        "The “blue” release shipped… clients must restart",
        "🚀 The release shipped, so clients must restart",
        "The release shipped, so José must restart",
        "The release shipped, so the 首页 page must be reloaded",
        "Noël release shipped",
    ],
)
def test_no_character_turns_a_fact_into_a_rule(description):
    assert commands_of(description) == ()


@pytest.mark.parametrize(
    "description", ["Never push — it deploys", "⚠️ Never push on Fridays", "周五不要推送"]
)
def test_nor_does_one_hide_a_direction(description):
    assert "git push" in commands_of(description)


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("Remember to update the README too when you change the CLI", ()),
        ("Always run `pytest` after you change the parser", ()),
        ("CLIを変更したときは必ずREADMEも更新する", ()),
        ("Always update README.md when you change cli.py", ("**/cli.py",)),
        ("When editing the README, always keep it short", ("README*",)),
    ],
)
def test_the_trigger_is_the_occasion_and_not_what_is_asked_for(text, paths):
    triggers = infer_triggers(*parse_note("/s/n.md", text.encode()))
    assert (triggers.commands, triggers.paths, triggers.finish) == ((), paths, not paths)
