"""Which commands and files meet a trigger, and which triggers a text implies."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orrery.notes.note import parse_note
from orrery.notes.rule_keys import RuleKeys, Triggers
from orrery.rules.commands import command_trigger
from orrery.rules.globs import Target, path_trigger
from orrery.rules.inference import infer_triggers
from orrery.rules.shell import read_script


def meets(trigger, command):
    return any(map(command_trigger(trigger).meets, read_script(command, "/p").invocations))


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "make && git push origin main || true",
        "git status\ngit push | tee log",
        "(cd sub; git push)",
        "echo $(git push 2>&1)",
        "if true; then for r in a b; do git push $r; done; fi",
        "GIT_TRACE=1 env -u A B=2 sudo -u bot timeout -k 1 30s nice -n 5 git push",
        "echo origin | xargs -I {} git push {}",
        "bash -lc 'cd x && git push'",
        "sh -c \"eval 'git push'\"",
        "bash <<EOF\ngit push\nEOF",
        "/usr/bin/git -C . -c a.b=c --no-pager push",
        "'git' \\\n  \"push\"",
        "find . -name .git -execdir git push ';'",
        "git commit -m \"$(cat <<'EOF'\nit's (half\nEOF\n)\" && git push",
    ],
)
def test_a_command_is_found_however_it_is_wrapped(command):
    assert meets("git push", command)


@pytest.mark.parametrize(
    "command",
    [
        "echo 'git push'",
        "echo git push",
        "cat > notes <<EOF\ngit push\nEOF",
        "git commit -m push",
        "git stash push",
        "git --no-pager log push",
        "git -C push status",
        "git pushed",
        "git push --help",
        "ls # git push",
        "command -v git push",
        "python3 -c 'git push'",
        "legit push",
    ],
)
def test_what_only_looks_like_it_is_not(command):
    assert not meets("git push", command)


@pytest.mark.parametrize(
    ("trigger", "hit", "miss"),
    [
        ("git push --force", "git push origin main -f", "git push --force-with-lease"),
        ("rm -rf", "rm -f -R build", "rm -r build"),
        ("docker system prune", "docker --context x system prune -af", "docker image prune"),
        ("kubectl delete -n prod", "kubectl -n prod delete pod a", "kubectl -n dev delete pod a"),
        ("terraform apply -auto-approve", "terraform apply -auto-approve", "terraform apply"),
        ("Bash(npm publish:*)", "npm publish --tag x", "npm pack"),
        ("python3 seed.py", "uv run python scripts/seed.py", "python reseed.py"),
        ("deploy.sh", "bash ./ops/deploy.sh", "cat deploy.sh"),
        ("pytest", "python3 -m pytest -q", "pip install pytest"),
        ("sudo", "sudo ls", "ls"),
        ("docker compose down -v", "docker-compose down --volumes", "docker compose down"),
        ("git add -A", "git add --all", "git add a"),
        ("make deploy", "make ENV=prod deploy", "make -n deploy"),
        ("prisma migrate", "pnpm prisma migrate reset", "pnpm add prisma"),
        ("prisma migrate", "npx prisma@latest migrate", "npx prisma generate"),
        ("python manage.py flush", "./manage.py flush", "./manage.py shell"),
        ("git push -f", "git push origin +main", "git push -f --dry-run"),
        ("git stash", "git stash pop", "git stash list"),
    ],
)
def test_flags_scripts_and_other_tools(trigger, hit, miss):
    assert (meets(trigger, hit), meets(trigger, miss)) == (True, False)


def test_the_files_that_a_command_writes_and_reads():
    script = read_script(
        "cat a >b 2>&1; cd docs && echo >> 'c d' </dev/null; sed -i s/x/y/ e | tee ../f", "/p"
    )
    assert script.written == ["/p/b", "/p/docs/c d", "/p/docs/e", "/p/f"]
    assert script.read == ["/p/a"]
    assert read_script("(cd sub && ls); echo > x; cp /a/b .", "/p").written == [
        "/p/x",
        "/p",
        "/p/b",
    ]


@given(st.lists(st.sampled_from([*"'\"`$(){}<>|&;\\\n #", "git", "bash -c", "EOF", "sudo", "文"])))
def test_any_text_can_be_read_as_a_command(pieces):
    script = read_script("git push\n" + "".join(pieces), "/p")
    assert all(path.startswith(("/", "~")) for path in script.written)


@pytest.mark.parametrize(
    ("glob", "hit", "miss"),
    [
        ("CHANGELOG.md", "CHANGELOG.md", "vendor/CHANGELOG.md"),
        ("*.sql", "db/a.sql", "db/a.sqlite"),
        ("src/*.py", "src/a.py", "src/sub/a.py"),
        ("docs/", "docs/a/b.md", "docs2/b.md"),
        ("./src/**/*.{ts,tsx}", "src/.a.tsx", "src/a.js"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/new/page.tsx"),
    ],
)
def test_globs(glob, hit, miss):
    assert [path_trigger(glob).meets(Target(f"/p/{name}", name)) for name in (hit, miss)] == [
        True,
        False,
    ]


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
