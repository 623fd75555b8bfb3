"""What the benchmarks share: working copies of the shelves, indexed once and kept."""

import json
import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from orrery.app.storage import Storage
from orrery.bootstrap import process
from orrery.core.decoding import decode
from orrery.core.paths import cache_folder
from orrery.core.scope import Scope, load_scope
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.notes.document import compose, set_keys
from orrery.observe.evaluation import Case
from orrery.recall_core.snapshot import Snapshot
from orrery.text.prepare import prepare_model

ROOT = Path(__file__).resolve().parent.parent
CASES = Path(os.environ.get("BENCH_CASES") or ROOT / "benchmarks/cases")  # tests give fewer
CACHE = cache_folder(os.environ)
WORK = CACHE / "benchmarks"


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line]


def folders(data: Path) -> list[Path]:
    found = sorted(path.parent for path in data.glob("*/prompts.jsonl"))
    if not found:
        raise SystemExit(f"{data} has no folders with notes/, cues.json and prompts.jsonl.")
    return found


def is_from_past(folder: Path) -> bool:
    """Tell whether the `past` errand made the shelf, in which case its notes came with cues."""
    return all(b"\nsaid:" in path.read_bytes() for path in (folder / "notes").rglob("*.md"))


def working_copy(folder: Path, variant: str) -> Path:
    """The folder's notes, with cues and any triggers merged in unless `variant` is "plain"."""
    target = WORK / "shelves" / variant / folder.name
    if not target.exists():
        cues = json.loads((folder / "cues.json").read_bytes()) if variant != "plain" else {}
        triggers = {}
        if (folder / "triggers.json").exists():
            triggers = json.loads((folder / "triggers.json").read_bytes())

        for source in (folder / "notes").rglob("*.md"):
            name, data = source.relative_to(folder / "notes").as_posix(), source.read_bytes()
            if name in cues:
                saved = decode(data)
                data = saved.encode(
                    set_keys(saved.text, {"cues": cues[name], **triggers.get(name, {})})
                )
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(data)
    return target


class Bench:
    """A home with an empty ledger. Its index stays, so each text is embedded only once."""

    def __init__(self, home: str = "home") -> None:
        prepare_model(CACHE, "", print)
        self.home = WORK / home
        for path in self.home.glob("ledger.db*"):
            path.unlink()
        self.storage = Storage(self.home)

    def scope(self, shelf: Path, **settings: object) -> Scope:
        env = {f"ORRERY_{name.upper()}": str(value) for name, value in settings.items()}
        env |= {"HOME": str(WORK), "ORRERY_HOME": str(self.home), "ORRERY_CACHE": str(CACHE)}
        return load_scope(CLAUDE_CODE, env | {"ORRERY_NOTES": str(shelf)}, WORK)

    def snapshot(self, shelf: Path, now: float | None = None, **settings: object) -> Snapshot:
        scope = self.scope(shelf, **settings)
        for _ in self.storage.indexer(scope).complete(scope.shelves):
            pass
        return self.storage.snapshot(scope, now=now)


def labelled_prompts(
    snapshot: Snapshot, lines: list[dict[str, Any]], place: Path, suffix: str = ""
) -> list[Case]:
    """Prompts for a shelf that has some or all of their notes under `place`.

    Those whose note shows only through the conversation are left out.
    """
    row_of = snapshot.corpus.row_of

    def rows(names: list[str]) -> frozenset[int]:
        paths = (f"{place / name}{suffix}" for name in names)
        return frozenset(row_of[path] for path in paths if path in row_of)

    alone = (line for line in lines if not str(line.get("link")).startswith("ctx"))
    kept = (line for line in alone if rows(line["relevant"]) or not line["relevant"])
    return [Case(line["text"], rows(line["relevant"]), rows(line["acceptable"])) for line in kept]


def first_shelves(
    bench: Bench, size: int, most: int | None = None, *, names: bool = False, **settings: object
) -> Iterator[tuple[Snapshot, list[Case]]]:
    """A new user's short notes, cut into shelves of `size`. A project's negatives go to each.

    With `names`, the prompts are those of only a word or two.
    """
    words = read_lines(CASES / "names.jsonl")
    for number, project in enumerate(read_lines(CASES / "first_shelves.jsonl")):
        prompts = project["prompts"]
        if names:
            prompts = [line for line in words if line["shelf"] == project["shelf"]]
        for start in range(0, len(project["notes"]) - size + 1, size)[:most]:
            shelf = WORK / f"shelves/first/{number}-{size}-{start}"
            shelf.mkdir(parents=True, exist_ok=True)
            for note in project["notes"][start : start + size]:
                head = {key: note[key] for key in ("name", "description")}
                (shelf / f"{note['name']}.md").write_text(compose(head, note["body"]), "utf-8")
            snapshot = bench.snapshot(shelf, **settings)
            yield snapshot, labelled_prompts(snapshot, prompts, shelf, ".md")


def percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.1f}%" if whole else "n/a"


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in (head, ["---"] * len(head), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


class Hook:
    """The real hook, started as hooks.json starts it, with a resident of its own."""

    def __init__(self, home: Path, shelf: Path, **variables: str) -> None:
        self.home = home
        self.env = {"HOME": str(WORK), "PATH": os.defpath, "ORRERY_NOTES": str(shelf)}
        self.env |= {"ORRERY_HOME": str(home), "ORRERY_CACHE": str(CACHE)}
        self.env |= {"CLAUDE_PLUGIN_ROOT": str(ROOT), **variables}
        handlers = json.loads((ROOT / "hooks/hooks.json").read_bytes())["hooks"]
        self.command = handlers["UserPromptSubmit"][0]["hooks"][0]["command"]
        process.stop(home)

    def send(self, event: str, session: str, *role: str, **fields: object) -> bytes:
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.home), **fields}
        argv = ["/bin/sh", "-c", " ".join([self.command, *role])]
        data = json.dumps(payload).encode()
        return subprocess.run(
            argv, input=data, env=self.env, capture_output=True, check=True
        ).stdout
