"""Recall keeps its quality on the cases in this repository, and every benchmark still runs."""

import ast
import json
import shutil

import pytest

from forking import run_command
from orrery.sessions import evidence
from world import EXAMPLES, LOCKFILE_PROMPT, ROOT

CASES = ROOT / "benchmarks/cases"


def test_recall_quality_has_a_floor(world):
    measured = world.json("eval", CASES / "prompts.jsonl", "--notes", CASES / "notes")
    assert measured["found"] >= 0.55 and measured["false_injection"] <= 0.12
    assert measured["reached"] >= 0.72


def lines_of(path, count):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()[:count]]


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(json.dumps, rows)))


@pytest.fixture
def cases(world):
    """The first few of each kind of case, and only the notes that they name."""
    folder = world.base / "cases"
    (folder / "notes").mkdir(parents=True)
    for path in CASES.glob("*.jsonl"):
        rows = lines_of(path, 1 if path.stem == "first_shelves" else 4)
        write_lines(folder / path.name, rows)
        for note in (CASES / "notes").iterdir():
            if note.stem in json.dumps(rows):
                shutil.copy(note, folder / "notes")
    return folder


@pytest.fixture
def data(world):
    """Two small projects in the layout that the benchmarks read."""
    prompts = [
        {"text": LOCKFILE_PROMPT, "relevant": ["lockfile-before-deploy.md"], "kind": "task"},
        {"text": "write a haiku", "relevant": [], "kind": "silent"},
    ]
    push = {"type": "tool_use", "name": "Bash", "input": {"command": "git push"}}
    for name in ("one", "two"):
        folder = world.base / "data" / name
        write_lines(folder / "prompts.jsonl", [prompt | {"acceptable": []} for prompt in prompts])
        (folder / "notes").mkdir()
        for note in ("lockfile-before-deploy", "releasing", "prices-in-cents"):
            shutil.copy(EXAMPLES / f"{note}.md", folder / "notes")
        (folder / "cues.json").write_text('{"releasing.md": ["ship it"]}')
        (folder / "triggers.json").write_text('{"releasing.md": {"commands": ["git push"]}}')
        check = {"statement": "No.", "checks": [{"commands": ["git push"], "if_contains": "push"}]}
        (folder / "checks.json").write_text(json.dumps({"push": check}))
        label = {"rule": "push", "session": "s", "step": "", "breach": True}
        write_lines(folder / "breaches.jsonl", [label])
        call = {"type": "assistant", "message": {"content": [push]}}
        said = {"type": "user", "message": {"content": "We decided on SQLite for the queue."}}
        said |= {"uuid": "1", "timestamp": "2026-11-02T10:00:00Z"}
        write_lines(world.base / "data/sessions" / name / "s.jsonl", [said, call])
        asked = {"text": "what did we pick for the queue?", "sessions": ["s"]}
        write_lines(folder / "questions.jsonl", [asked])
    (folder / "rules.json").write_text('{"releasing.md": {"command": "git push"}}')
    saying = {"session": "s", "uuid": "1", "repeat": False}
    write_lines(folder / "taught.jsonl", [saying])
    lesson = {"moment": "prompt", "repeats": 1, "said": [saying]}
    (folder / "lessons.json").write_text(json.dumps({"queue": lesson}))
    note = {"name": "queue", "body": "The queue is in SQLite.", "said": [1]}
    write_lines(world.base / "data/errands/two-whole-1-1.json", [{"notes": [note]}])
    retire = {"name": "android-14-target", "action": "retire"}
    write_lines(world.base / "data/errands/tidy.json", [{"notes": [retire]}])
    return world.base / "data"


@pytest.mark.parametrize(
    "command",
    [
        "at_work",
        "breaches DATA DATA/sessions",
        "conversation DATA DATA/sessions",
        "fit_gate DATA",
        "fit_sessions DATA DATA/sessions",
        "growth DATA --size 1 --bursts 1",
        "lessons DATA DATA/sessions DATA/errands",
        "long_file DATA",
        "quality DATA",
        "redaction DATA/sessions",
        "replay DATA",
        "review DATA",
        "rules DATA DATA/sessions",
        "sessions DATA DATA/sessions",
        "sessions DATA DATA/sessions --scale one",
        "tidy DATA/errands/tidy.json",
        "shell DATA/sessions",
        "speed DATA --size 2 --long-run 4",
    ],
)
def test_a_benchmark_runs_on_tiny_data(world, data, cases, command):
    name, *arguments = command.replace("DATA", str(data)).split()
    env = world.env | {"BENCH_CASES": str(cases), "PYTHONPATH": str(ROOT / "src")}
    done = run_command(arguments, env, world.project, script=ROOT / f"benchmarks/{name}.py")
    assert done.returncode == 0 and "| --- |" in done.stdout, done.stderr


def test_session_search_has_the_weights_that_its_stored_features_give(world):
    env = world.env | {"PYTHONPATH": str(ROOT / "src")}
    done = run_command([], env, world.project, script=ROOT / "benchmarks/fit_sessions.py")
    fitted = dict(line.split(" = ") for line in done.stdout.splitlines()[-3:])
    for name, value in fitted.items():
        assert getattr(evidence, name) == pytest.approx(ast.literal_eval(value), abs=0.05)
