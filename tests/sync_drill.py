"""Random edits, deletions and syncs on three homes. No text that was saved may be lost.

The tests run a short drill. For a long one: `python tests/sync_drill.py FOLDER 1000`.
"""

import os
import random
import sys
from pathlib import Path

from orrery.app.context import open_context
from orrery.app.operations import syncing
from orrery.core.host import Actor, Caller
from orrery.notes.revisions import text_of
from orrery.notes.writing import open_for_change
from orrery.review.queue import Queue
from world import World


def sync(world, remote=""):
    context = open_context(world.scope, world.storage, Caller(Actor.USER))
    return syncing.sync(context, syncing.SyncRequest(remote=str(remote)))


def notes_of(world):
    return {path.name: path.read_text() for path in world.scope.shelf("user").root.glob("*.md")}


def everything_in(world):
    kept = world.storage.revisions.db.rows("SELECT revision FROM log")
    texts = [text_of(world.storage.revisions.read(revision)) for (revision,) in kept]
    return [*texts, *notes_of(world).values(), *(i.body for i in Queue(world.home).everything())]


def drill(worlds, remote, steps, seed=0):
    """An editor only appends or changes a line, so it never destroys a text by itself."""
    chance, written = random.Random(seed), []
    for world in worlds:
        sync(world, remote)
    for step in range(steps):
        world, deed = chance.choice(worlds), chance.random()
        path = world.scope.shelf("user").root / f"note{chance.randrange(6)}.md"
        if deed < 0.5:
            lines = path.read_text().splitlines() if path.exists() else []
            written.append(f"<line {step}>")
            lines.insert(chance.choice([0, len(lines)]), written[-1])
            path.parent.mkdir(exist_ok=True)
            path.write_text("\n".join(lines) + "\n")
        elif deed < 0.58:
            with open_for_change(world.home, world.storage.revisions, path) as file:
                file.write(None)
        elif deed < 0.65:
            world.run_until(chance.randrange(1, 5), "sync")
        else:
            sync(world)
    for world in worlds * 2:
        sync(world)
    assert notes_of(worlds[0]) == notes_of(worlds[1]) == notes_of(worlds[2])
    assert not any("<<<<<<<" in text for text in notes_of(worlds[0]).values())
    kept = "\n".join(text for world in worlds for text in everything_in(world))
    assert [line for line in written if line not in kept] == []
    return len(written), sum(len(Queue(world.home).everything()) for world in worlds)


if __name__ == "__main__":
    base = Path(sys.argv[1])
    homes = [World(base / name) for name in "abc"]
    homes[0].git("init", "--bare", base / "remote")
    os.environ["HOME"] = str(base)
    print(
        "{} edits kept, {} conflicts in review".format(
            *drill(homes, base / "remote", int(sys.argv[2]))
        )
    )
