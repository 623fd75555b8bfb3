"""Which commands and files meet a trigger."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orrery.core.project import Project
from orrery.rules.commands import command_trigger
from orrery.rules.globs import Target, glob_met, path_trigger
from orrery.rules.shell import read_script
from orrery.rules.targets import Targets


def meets(trigger, command):
    return any(map(command_trigger(trigger).meets, read_script(command, "/p").invocations))


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "make && git push origin main || true",
        "git status\ngit push | tee log",
        "a | b | c\ngit push 2>&1",
        "git commit -F - <<'EOF'; git push\nmessage\nEOF",
        "(cd sub; git push)",
        "echo $(git push 2>&1)",
        "cat <<EOF\n`git push`\nEOF",
        "if true; then for r in a b; do git push $r; done; fi",
        "case $1 in a|b) git push;; esac",
        "GIT_TRACE=1 env -u A B=2 sudo -u bot timeout -k 1 30s nice -n 5 git push",
        "echo origin | xargs -I {} git push {}",
        "bash -lc 'cd x && git push'",
        "sh -c \"eval 'git push'\"",
        "bash <<EOF\ngit push\nEOF",
        "echo 'git push' | sh",
        'ssh -p 22 build "cd app && git push"',
        "tmux new -d 'git push'",
        'concurrently "npm run a" "git push"',
        "nix-shell --run 'git push'",
        "git submodule foreach git push",
        "a-runner-nobody-knows --retries 3 git push",
        'CMD="git push"; $CMD',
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
        "sudo echo git push",
        "docker exec web grep -r git push",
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
        "pnpm test -- -t 'git push'",
        "orrery rules --command 'git push'",
        "legit push",
    ],
)
def test_what_only_looks_like_it_is_not(command):
    assert not meets("git push", command)


@pytest.mark.parametrize(
    "runner",
    [
        "npx",
        "pnpm --filter api exec",
        "yarn workspace api",
        "bun x",
        "npx dotenv -e .env.test --",
        "mise exec node@22 --",
        "uv run --env-file .env",
        "poetry -C api run",
        "conda run -n shop",
        "docker compose -f dev.yml exec -T web",
        "docker run --rm -v .:/app -e A=1 image",
        "kubectl exec web -c app --",
        "doppler run --",
        "xvfb-run -a",
    ],
)
def test_a_runner_hides_neither_a_long_trigger_nor_a_bare_name(runner):
    assert meets("prisma migrate reset", f"{runner} prisma migrate reset")
    assert meets("prisma", f"{runner} prisma studio")
    assert not meets("prisma migrate reset", f"{runner} prisma migrate status")


@pytest.mark.parametrize(
    ("trigger", "hit", "miss"),
    [
        ("git push --force", "git push origin main -f", "git push --force-with-lease"),
        ("git push --force", "git push 2>&1 --force", "git push -o --force"),
        ("git push -f", "git push origin +main", "git push -f --dry-run"),
        ("make deploy", "make -j4 clean deploy", "make -n clean deploy"),
        ("git push -f", "git push -4f origin topic", "git push -fn"),
        ("git push origin main", "git push origin HEAD:main", "git push origin main:topic"),
        ("git push origin main", "git push -u origin topic main", "git push origin main-fix"),
        ("git push --delete", "git push origin :old", "git push origin new:old"),
        ("git commit --no-verify", "git commit -anm wip", "git commit -uno -m wip"),
        ("git commit", "git commit -m --help", "git commit -h"),
        ("git branch -D", "git branch --delete --force old", "git branch -f topic"),
        ("git checkout -- .", "git checkout HEAD -- .", "git checkout -b fix"),
        ("git checkout --", "git checkout -- a.py", "git checkout main"),
        ("git clean", "git clean -ffdxq", "git clean -fdn"),
        ("git stash", "git stash pop", "git stash list"),
        ("git add -A", "git add --all", "git add a"),
        ("rm -rf", "rm -f -R build", "rm -r build"),
        ("rm -rf", "sudo rm --recursive --force a", "git rm -rf a"),
        ("rm -f", "rm -fv a", "docker rm -f web"),
        ("rm -rf data", "rm -rf build ./data/", "rm -rf data/tmp"),
        ("rm -rf data", "cd src && rm -rf /p/data", "rm -rf database"),
        ("rm -rf ~", "rm -rf $HOME/*", "rm -rf ~/tmp"),
        ("rm -rf /", "rm -rf /*", "rm -rf /tmp/a"),
        ("docker system prune", "docker --context x system prune -af", "docker image prune"),
        ("docker compose down -v", "docker-compose down --volumes", "docker compose down"),
        ("docker-compose down", "docker compose -f a.yml down", "docker compose up"),
        ("docker rm -f", "docker container rm --force a", "docker container rm a"),
        ("kubectl delete -n prod", "kubectl --namespace=prod delete a", "kubectl -n dev delete a"),
        ("kubectl delete --force", "kubectl delete a --force", "kubectl delete -f job.yaml"),
        ("kubectl delete", "kubectl delete a --dry-run=none", "kubectl delete a --dry-run=client"),
        ("terraform apply -auto-approve", "terraform apply --auto-approve", "terraform apply"),
        ("terraform destroy", "terraform -chdir=a apply -destroy", "terraform destroy -help"),
        ("rsync --delete", "rsync -avh --delete a b", "rsync -avn --delete a b"),
        ("psql", "psql -h db", "psql --version"),
        ("Bash(npm publish:*)", "npm publish --tag x", "npm pack"),
        ("npm install", "npm --prefix web i left-pad", "npm init"),
        ("pip install", "python3 -m pip install a", "uv pip install a"),
        ("pnpm run deploy", "pnpm deploy", "pnpm run build"),
        ("python3 seed.py", "uv run python scripts/seed.py", "python reseed.py"),
        ("python manage.py flush", "./manage.py flush", "./manage.py shell"),
        ("deploy.sh", "bash ./ops/deploy.sh", "shellcheck deploy.sh"),
        ("pytest", "python3 -m pytest -q", "pip install pytest"),
        ("pytest", "uv run --with ruff pytest", "uv run --with pytest ruff"),
        ("sudo", "sudo ls", "ls"),
        ("make deploy", "make ENV=prod deploy", "make -n deploy"),
        ("prisma", "pnpm prisma migrate reset", "pnpm add prisma"),
        ("prisma migrate", "npx prisma@latest migrate", "npx prisma generate"),
    ],
)
def test_the_spellings_of_an_act(trigger, hit, miss):
    assert (meets(trigger, hit), meets(trigger, miss)) == (True, False)


def test_the_files_that_a_command_changes_and_reads():
    script = read_script(
        "cat a >b 2>&1; cd docs && echo >> 'c d' </dev/null; sed -i s/x/y/ e | tee ../f\n"
        "(cd sub && ls); F=g; echo > $F",
        "/p",
    )
    changed = [change.path for change in script.changes]
    assert changed == ["/p/b", "/p/docs/c d", "/p/docs/e", "/p/f", "/p/docs/g"]
    assert script.read == ["/p/a"]


@pytest.mark.parametrize(
    ("command", "is_met"),
    [
        ("rm -rf db", True),
        ("rm -rf .", True),
        ("mv db db-old", True),
        ("rm db/*/*.sql", True),
        ("rm .env*", True),
        ("rm -f {.env,notes.txt}", True),
        ("rm -r web", True),  # it holds a .env
        ("cp -t db/migrations 002.sql", True),
        ("cp backup/.env .", True),
        ("git -C db rm migrations/001.sql", True),
        ("git restore db/migrations/001.sql", True),
        ("find db -name '*.sql' -delete", True),
        ("find . -name .env | xargs rm", True),
        ("find db/migrations -type f -exec rm {} +", True),
        ('for f in a db/migrations/*.sql; do sed -i s/a/b/ "$f"; done', True),
        ("rsync a.sql db/migrations/", True),
        ("curl -so .env example.com", True),
        ('for f in db/migrations/*; do cat "$f"; done', False),
        ("rsync -r db host:db", False),
        ("rm -rf build", False),
        ("rm -rf node_modules", False),
        ("rm *", False),
        ("rm '.env*'", False),
        ("cp -t backup .env", False),
        ("cp .env .env.bak", False),
        ("cp -r db backup", False),
        ("mv notes.txt db", False),
        ("git rm --cached .env", False),
        ("git restore --staged db/migrations/001.sql", False),
        ("find . -name '*.pyc' -delete", False),
        ("ssh host rm -rf db", False),
    ],
)
def test_files_are_met_by_their_folder_or_a_pattern(tmp_path, command, is_met):
    for name in ("db/migrations/001.sql", ".env", "web/.env", "node_modules/a/.env", "build/a"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    targets = Targets(Project(tmp_path, tmp_path), {}, tmp_path, looks_inside=True)
    found = targets.of(read_script(command, str(tmp_path)).changes)
    globs = [path_trigger("db/migrations/**"), path_trigger(".env")]
    assert any(glob_met(globs, target) for target in found) == is_met


PIECES = [*"'\"`$(){}<>|&;\\\n #*,-", "git", "bash -c", "EOF", "sudo", "rm -r", "cp", "find", "文"]


@given(st.lists(st.sampled_from(PIECES)))
def test_no_text_hides_the_command_before_it(pieces):
    assert meets("git push", "git push\n" + "".join(pieces))


@pytest.mark.parametrize(
    ("globs", "hit", "miss"),
    [
        ("CHANGELOG.md", "vendor/changelog.md", "CHANGELOG.md.bak"),
        ("/CHANGELOG.md", "CHANGELOG.md", "vendor/CHANGELOG.md"),
        ("*.sql", "db/a.sql", "db/a.sqlite"),
        ("src/*.py", "src/a.py", "src/sub/a.py"),
        ("docs/*", "docs/a/b.md", "web/docs/b.md"),
        ("docs/", "web/docs/a/b.md", "docs2/b.md"),
        ("./src/**/*.{ts,tsx}", "src/.a.tsx", "src/a.js"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/new/page.tsx"),
        ("**/*.sql !db/seeds/**", "db/a.sql", "db/seeds/a.sql"),
        ("/p/db/**", "db/a.sql", "p/a.sql"),
    ],
)
def test_globs_match_as_gitignore_does(globs, hit, miss):
    triggers = list(map(path_trigger, globs.split()))
    assert glob_met(triggers, Target(f"/p/{hit}", hit))
    assert not glob_met(triggers, Target(f"/p/{miss}", miss))
