"""What rules do about a step. The judge needs no socket and no clock."""

from pathlib import Path

import pytest

from orrery.core.actions import Action, ActionKind, Ending
from orrery.core.project import Project
from orrery.hosts.endings import ending_by_output
from orrery.notes.note import parse_note
from orrery.rules.book import RuleBook, rule_problems
from orrery.rules.conditions import Work, deeds_in
from orrery.rules.judge import History, Rules, judge
from orrery.rules.steps import StepReader

ROOT = Path("/nowhere/shop")
TESTS = "finish: true\nif_edited: [src/**]\nunless_ran: [pytest, npm test]"


def run(command, printed=""):
    ending = ending_by_output(Ending.DONE, printed)
    return Action(ActionKind.COMMAND, command, "Bash", folder=str(ROOT), ending=ending)


def edit(name, added="x"):
    return Action(ActionKind.EDIT, added, "Edit", str(ROOT / name))


def tool(name, given="{}"):
    return Action(ActionKind.TOOL, given, name)


def finish(answer="Done."):
    return Action(ActionKind.FINISH, answer)


def note_of(header):
    return parse_note("/notes/rule.md", f"---\n{header}\n---\nThe rule.\n".encode())[0]


def verdict_on(header, *actions, branch="main", **history):
    """The verdict on the last action, after the others have run."""
    book, work = RuleBook([(note_of(header), None, False)]), Work()
    rules = Rules(book, {rule.row: rule.enforce for rule in book.enforced})
    reader = StepReader(
        Project(ROOT, ROOT), {}, lambda _, folder: "" if "other" in folder else branch
    )
    *earlier, last = (reader.step([action]) for action in actions)
    for step in earlier:
        work.add(deeds_in(step, book.awaited))
    return judge(rules, last, History(work=work, **history))


def breach(header, *actions, **options):
    return "".join(match.breach for match in verdict_on(header, *actions, **options).held)


def test_a_rule_with_a_condition_is_silent_until_it_is_broken_and_then_shows_the_line():
    rule = "commands: [git commit]\nif_contains: (?i)^co-authored-by"
    signed = run("git commit -m 'Fix\n\nCo-Authored-By: A <a@b>\n'")
    seen = {"/notes/rule.md": note_of(rule).revision}
    assert breach(rule, signed, shown=seen) == "Co-Authored-By: A <a@b>"
    for action in (run("git commit -m Fix"), run("git add ."), run("echo '\nCo-Authored-By'")):
        assert not any(vars(verdict_on(rule, action)).values())
    again = verdict_on(rule, signed, is_retry=True)
    assert again.overridden and not again.held
    assert verdict_on(f"{rule}\nenforce: deny", signed, is_retry=True).refused


@pytest.mark.parametrize(
    ("command", "branch", "is_broken"),
    [
        ("git commit", "main", True),
        ("git commit", "release/1.2", True),
        ("git commit", "topic", False),
        ("git commit", "", False),
        ("cd src && git commit && git switch -c next", "main", True),
        ("git checkout -- a.py && git commit", "main", True),
        ("git checkout -b topic && git commit", "main", False),
        ("cd ../other && git commit", "main", False),
        ("git -C ../other commit", "main", False),
        ('cd "$WHERE" && git commit', "main", False),
        ("git checkout main && git merge --squash topic && git commit", "topic", True),
        ("git switch -c release/2 origin/x; git commit", "topic", True),
        ("git switch main; git commit", "main", True),
        ("git checkout . && git checkout topic a.py && git commit", "main", True),
        ("git checkout main a.py && git commit", "topic", False),
        ("git checkout main && git checkout - && git commit", "main", False),
        ("git switch --detach main && git commit", "main", False),
        ("git -C ../other checkout main && git commit", "topic", False),
        ("cd ../other && git checkout main && git commit", "topic", False),
    ],
)
def test_the_branch_is_the_one_that_the_command_has_come_to(command, branch, is_broken):
    rule = "commands: [git commit]\nif_branch: [main, release/*]"
    assert bool(breach(rule, run(command), branch=branch)) == is_broken


def test_an_edit_in_the_shell_is_on_the_branch_of_its_moment():
    rule = "paths: [a.py]\nif_branch: [main]"
    assert breach(rule, run("echo 1 > a.py; git switch -c topic"))
    assert not breach(rule, run("git switch -c topic; echo 1 > a.py"))


def test_for_a_deny_an_unknown_folder_is_on_the_sessions_branch():
    rule = "commands: [git commit]\nif_branch: [main]\nenforce: deny"
    action = run('cd "$(git rev-parse --show-toplevel)" && git commit')
    assert verdict_on(rule, action).refused
    assert not verdict_on(rule, action, branch="topic").refused
    assert not verdict_on(rule, run("ssh host git commit")).refused


@pytest.mark.parametrize("written", [r"':\s*any\b'", r":\s*any\b", r'": any\b"', "\n  - ': any'"])
def test_an_edits_text_is_the_lines_that_it_adds(written):
    rule = f"paths: ['*.ts', '!*.d.ts']\nif_contains: {written}"
    assert breach(rule, edit("a.ts", "// ok\nlet x: any = 1\n// ok")) == "let x: any = 1"
    assert breach(rule, run("cat > a.ts <<'EOF'\nlet x: any\nEOF")) == "let x: any"
    assert not breach(rule, edit("a.d.ts", "let x: any"))
    assert not breach(rule, run("sed -i 's/: any/: unknown/' a.ts"))


def test_files_that_change_together():
    rule = "commands: [git tag]\nif_edited: [README.md]\nunless_edited: [README.ja.md]"
    assert "`README.ja.md` was not edited" in breach(rule, edit("README.md"), run("git tag v1"))
    assert not breach(rule, run("git tag v1"))
    assert not breach(rule, edit("README.ja.md"), edit("README.md"), run("git tag v1"))
    assert not breach(rule, edit("README.md"), run("echo 1 >> README.ja.md; git tag v1"))


def test_a_run_counts_since_the_last_edit_and_the_action_itself_counts():
    assert "src/a.py was edited" in breach(TESTS, run("pytest"), edit("src/a.py"), finish())
    assert not breach(TESTS, edit("src/a.py"), run("uv run pytest -x"), edit("a.md"), finish())
    assert not breach(TESTS, run("git checkout src/a.py"), finish())
    rule = "commands: [git push]\nunless_ran: [pytest, mcp__ci__run*]"
    assert breach(rule, run("git push"))
    assert not breach(rule, run("pytest && git push"))
    assert not breach(rule, tool("mcp__ci__run_all"), run("git push"))


@pytest.mark.parametrize(
    ("command", "printed", "counts"),
    [
        ("pytest 2>&1 | tail -5", "12 passed, 0 failed, 1 xfailed", True),
        ("pytest 2>&1 | tail -5", "=== 3 failed, 1 passed ===", False),
        ("pytest || true", "1 error in 0.1s", False),
        ("npm test; echo done", "\x1b[31mFAIL\x1b[0m a.test.js\ndone", False),
        ("cd src; pytest &&\n echo done", "log: 2 failed logins", True),
        ("pytest --collect-only", "", False),
        ("pytest | tee log &", "", False),
        ("pytest & wait", "", True),
        ("serve & pytest", "", True),
        ("pytest && sed -i s/a/b/ src/a.py", "", False),
        ("bash -c 'pytest; echo 1 > src/a.py'", "", False),
        ("sed -i s/a/b/ src/a.py && pytest", "", True),
        ("pytest | tee src/log", "", True),
        ("pytest; rm -rf src/__pycache__; find src -name '*.pyc' -delete", "", True),
        ("pytest; rm -rf src/__pycache__ src/old", "", False),
    ],
)
def test_only_a_finished_run_after_the_edit_that_shows_no_failure_counts(command, printed, counts):
    assert bool(breach(TESTS, edit("src/a.py"), run(command, printed), finish())) != counts


def test_order_counts_within_the_action_itself():
    rule = "commands: [git push]\nif_edited: [src/**]\nunless_ran: [pytest]"
    assert breach(rule, run("pytest && echo 1 > src/a.py && git push"))
    assert not breach(rule, run("echo 1 > src/a.py && pytest && git push"))


@pytest.mark.parametrize(
    "answer", ["The regex is `a?`", "See https://a.example/?b=1.", "Why? " + "It was so. " * 40]
)
def test_not_every_question_mark_asks_the_user(answer):
    assert breach(TESTS, edit("src/a.py"), finish(answer))


@pytest.mark.parametrize(
    "answer",
    [
        "Should I go on? (y/n)",
        "**Want me to continue?** Let me know.",
        "**Which one?**\n\n1. Redis\n2. SQLite\n",
        "続けますか。",
        "どちらにしますか",
        "要继续吗？ 🙂",
        "要提交吗",
    ],
)
def test_a_turn_that_ends_in_a_question_is_never_held(answer):
    assert not breach(TESTS, edit("src/a.py"), finish(answer))
    assert breach(TESTS, edit("src/a.py"), finish(f"{answer}\n\nI chose, and it is done."))


def test_an_allowance_lifts_only_its_own_rule():
    rule, push = "commands: [git push]\nenforce: deny", run("git push")
    assert verdict_on(rule, push, is_allowed="/notes/other.md".__eq__).refused
    verdict = verdict_on(rule, push, is_allowed="/notes/rule.md".__eq__)
    assert verdict.allowed and not verdict.refused


def test_finish_without_a_condition_comes_with_the_first_edit_and_never_holds():
    assert verdict_on("finish: true", edit("a.py")).early
    assert not any(vars(verdict_on("finish: true", finish())).values())


@pytest.mark.parametrize("written", ["mcp__my-linear__create*", "mcp__my-linear"])
def test_a_tool_is_met_in_any_clients_spelling(written):
    rule = f"tools: [{written}]\nenforce: ask"
    for name in ("mcp__my-linear__create-issue", "mcp__my_linear__create_issue"):
        assert verdict_on(rule, tool(name)).asked
    assert not verdict_on(rule, tool("mcp__github__create_issue")).asked


@pytest.mark.parametrize("expression", ["(a|aa)+$", "(unclosed"])
def test_a_pattern_that_cannot_be_checked_asks_for_a_deny_and_is_silent_for_a_reminder(expression):
    rule, action = f"commands: [echo]\nif_contains: '{expression}'", run(f"echo {'a' * 80}!")
    assert not any(vars(verdict_on(rule, action)).values())
    verdict = verdict_on(f"{rule}\nenforce: deny", action)
    assert verdict.asked and not verdict.refused


@pytest.mark.parametrize(
    ("header", "remedy"),
    [
        ("commands: [mcp__linear__create_issue]", "under `tools`"),
        ("commands: [WebFetch]", "under `tools`"),
        ("tools: [Bash]", "under `commands`"),
        ("tools: [git push]", "a tool's name"),
        ("tools: [Edit]", "under `paths`"),
        ("if_branch: [main]", "does nothing without"),
        ("finish: true\nenforce: deny", "without a condition"),
        ("finish: true\nif_contains: '(a'", "no regular expression"),
        ("finish: true\nunless_ran: [a && b]", "one command"),
        ("commands: [ls]\nif_branch: [^main$]", "glob on branch names"),
        ("commands: [pytest]\nunless_ran: [pytest]", "never broken"),
    ],
)
def test_what_can_never_match_is_named(header, remedy):
    assert remedy in " ".join(rule_problems(note_of(header).rule))
