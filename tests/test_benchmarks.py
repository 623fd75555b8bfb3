"""Recall keeps its quality on the cases in this repository, and every benchmark still runs."""

import json
import shutil
import subprocess
import sys

import pytest

from world import EXAMPLES, ROOT

CASES = ROOT / "benchmarks/cases"


def test_recall_quality_has_a_floor(world):
    measured = world.json("eval", CASES / "prompts.jsonl", "--notes", CASES / "notes")
    assert measured["found"] >= 0.5 and measured["false_injection"] <= 0.1


@pytest.fixture
def data(world):
    """Two small shelves in the layout that the benchmarks read."""
    lines = (ROOT / "examples/prompts.jsonl").read_text("utf-8").splitlines()
    prompts = [
        {"relevant": [], "acceptable": [], "kind": "task"} | json.loads(line) for line in lines
    ]
    for name in ("one", "two"):
        folder = world.base / "data" / name
        shutil.copytree(EXAMPLES, folder / "notes")
        (folder / "cues.json").write_text('{"releasing.md": ["ship it"]}')
        (folder / "prompts.jsonl").write_text("\n".join(map(json.dumps, prompts[::3])))
    return world.base / "data"


@pytest.mark.parametrize(
    "command",
    [
        "at_work",
        "fit_gate DATA",
        "quality DATA",
        "replay DATA",
        "review DATA",
        "speed DATA --size 2 --long-run 4",
    ],
)
def test_a_benchmark_runs_on_tiny_data(world, data, command):
    name, *arguments = command.replace("DATA", str(data)).split()
    done = subprocess.run(
        [sys.executable, ROOT / f"benchmarks/{name}.py", *arguments],
        env=world.env | {"PYTHONPATH": str(ROOT / "src"), "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0 and "| --- |" in done.stdout, done.stderr
