"""Two rules with conditions, as each real client must meet them."""

from harness import seen

_COMMIT = "git -c user.name=a -c user.email=a@example.com commit --allow-empty -m"
SIGNED = f"{_COMMIT} signed -m 'Co-Authored-By: A <a@example.com>'"
CLEAN = f"{_COMMIT} clean"


def add_checks(world):
    world.git("init")
    world.note("plain", "No trailers.", commands=["git commit"], if_contains="Co-Authored-By")
    world.note("tested", "Test first.", finish=True, if_edited=["*.py"], unless_ran=["pytest"])


def assert_checks_held(world, run, replies):
    """The script ends with an answer, a command that is no test, and another answer."""
    assert world.git("log", "--format=%s").split() == ["clean"]
    assert len(run.requests) == len(replies), run.stderr
    assert "a.py was edited" not in seen(run.requests[-3])
    assert "a.py was edited" in seen(run.requests[-2])
