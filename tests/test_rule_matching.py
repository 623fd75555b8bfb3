"""The keys of a rule, and the triggers that a text implies."""

import pytest

from orrery.notes.note import parse_note
from orrery.notes.rule_keys import RuleKeys, Triggers
from orrery.rules.commands import command_trigger
from orrery.rules.inference import infer_triggers
from orrery.rules.shell import read_script


def meets(trigger, command):
    return any(map(command_trigger(trigger).meets, read_script(command, "/p").invocations))


@pytest.mark.parametrize(
    "header",
    [
        "paths:\n  - **/*.{ts,tsx}\n  - docs/**\nalways: true",
        "globs: **/*.{ts,tsx}, docs/**\nalwaysApply: true",
        "metadata:\n  paths: [**/*.{ts,tsx}, docs/**]\n  always: yes",
        'paths: ["**/*.{ts,tsx}", "docs/**"]\nalways: "True"',
    ],
)
def test_the_keys_as_people_write_them(header):
    note, _ = parse_note("/s/n.md", f"---\n{header}\n---\nx".encode())
    assert note.rule == RuleKeys(Triggers(paths=("**/*.{ts,tsx}", "docs/**")), always=True)


def inferred(text):
    return infer_triggers(*parse_note("/s/n.md", text.encode())) or Triggers()


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("Never run terraform destroy from a laptop.", "terraform destroy"),
        ("# Cluster\n\nAlways check the context before `kubectl apply`.", "kubectl apply -f a"),
        ("Use pnpm, not npm.", "npm install"),
        ("Always check the context before running kubectl.", "kubectl get pods"),
        ("Never run bin/rails db:reset, the seed takes an hour.", "bin/rails db:reset"),
        ("Use `rg`, never `grep`.", "grep -r x"),
        ("Lint everything before committing.", "git commit -m x"),
        ("---\ntype: feedback\ndescription: PR titles are in English\n---\nx", "gh pr create"),
        ("提交信息必须用英文。", "git commit"),
        ("不要在本机执行docker system prune，会删掉缓存。", "docker system prune -af"),
        ("プッシュする前に必ずユーザーに確認すること。", "git push"),
        ("`cargo publish`는 절대 직접 실행하지 마세요.", "cargo publish"),
        ("커밋 메시지는 반드시 영어로 작성한다.", "git commit"),
    ],
)
def test_triggers_are_inferred_from_what_a_rule_says(text, command):
    assert any(meets(trigger, command) for trigger in inferred(text).commands)


@pytest.mark.parametrize(
    "text",
    [
        "---\ntype: project\ndescription: The release shipped in PR #12\n---\nWe ran `git push`.",
        "Push notifications must be batched.",
        "Always make sure that the go button is green.",
        "Never return `None` from `load_rates()`.",
    ],
)
def test_what_is_no_rule_about_an_action_gets_none(text):
    assert not inferred(text)


def test_a_forbidden_flag_narrows_an_inferred_trigger():
    assert inferred("Never use `git push --force`.").commands == ("git push --force",)
    assert inferred("Use pnpm here, never npm or yarn.").commands == ("npm", "yarn")


@pytest.mark.parametrize(
    ("text", "glob"),
    [
        ("Files under `src/gen/` are generated. Do not edit them by hand.", "**/src/gen"),
        ("Never touch the .env file.", "**/.env"),
        ("Never edit existing migration files.", "**/migrations"),
    ],
)
def test_paths_are_inferred_too(text, glob):
    assert glob in inferred(text).paths


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Always run the tests before you say you're done.", Triggers(finish=True)),
        ("Always run `pytest` before committing.", Triggers(("git commit",))),
        ("提交前必须跑测试。", Triggers(("git commit",))),
        ("Never push before CI is green.", Triggers(("git push",))),
    ],
)
def test_what_must_come_first_is_no_trigger(text, expected):
    assert inferred(text) == expected
