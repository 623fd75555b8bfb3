"""What rules do about a step. The judge needs no socket and no clock."""

from pathlib import Path

import pytest

from orrery.core.actions import Action, ActionKind
from orrery.core.project import Project
from orrery.notes.note import parse_note
from orrery.rules.book import RuleBook, rule_problems
from orrery.rules.conditions import Work, edited_by
from orrery.rules.judge import History, Rules, judge
from orrery.rules.steps import StepReader

ROOT = Path("/nowhere/shop")
TESTS = "finish: true\nif_edited: [src/**]\nunless_ran: [pytest, npm test]"


def run(command):
    return Action(ActionKind.COMMAND, command, "Bash", folder=str(ROOT))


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
        work.add(edited_by(step), book.awaited_in(step))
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
    ],
)
def test_the_branch_counts_unless_the_command_may_leave_it_first(command, branch, is_broken):
    rule = "commands: [git commit]\nif_branch: [main, release/*]"
    assert bool(breach(rule, run(command), branch=branch)) == is_broken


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
    "answer",
    ["Shall I go on?", "**Which one?**\n\n1. Redis\n2. SQLite\n", "続けますか。", "要继续吗？ 🙂"],
)
def test_a_turn_that_ends_in_a_question_is_never_held(answer):
    assert not breach(TESTS, edit("src/a.py"), finish(answer))
    assert breach(TESTS, edit("src/a.py"), finish(f"{answer}\n\nI chose, and it is done."))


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
