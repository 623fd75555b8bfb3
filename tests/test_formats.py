"""Homes that earlier releases wrote open whole. Sessions, sync and approvals are tested apart."""

import apsw
import pytest

from orrery.core.unindexed import Marks
from world import ROOT

FORMATS = ROOT / "tests/formats"
PRIVATE_SESSION = "22222222-2222-4222-8222-222222222222"


def unpack(sample, folder, **places):
    """Copy a sample, with `@NAME@` filled in and each `.sql` made into its database."""
    for stored in filter(lambda path: path.is_file(), sample.rglob("*")):
        text, is_sql = stored.read_text("utf-8"), stored.suffix == ".sql"
        for name, place in places.items():
            text = text.replace(f"@{name}@", str(place).replace("'", "''" if is_sql else "'"))
        target = folder / str(stored.relative_to(sample)).replace("PROJECT", places["PROJECT"])
        target.parent.mkdir(parents=True, exist_ok=True)
        if is_sql:
            apsw.Connection(str(target.with_suffix(".db"))).execute(text).fetchall()
        else:
            target.write_text(text, "utf-8")


def first_revision(world, note):
    revision = world.json("history", note)["revisions"][0]["revision"]
    return world.run("history", note, "--show", revision).stdout


def test_a_home_of_format_1_opens_whole(world):
    world.set(staged_expiry_days=100_000)
    shelf = world.note("kept", "A fact.", on=world.scope.home / "notes").parent
    unpack(FORMATS / "1", world.home, SHELF=shelf, PROJECT=world.scope.key)
    (world.home / "index.db").write_text("a secret that format 1 did not redact")
    assert world.json("map")["notes"][0]["uses"] == 1
    assert world.json("timeline")["turns"][0]["prompt"] == "what is kept"
    assert "An earlier fact." in first_revision(world, "kept")
    listing = world.json("review")
    assert "peer review of note" in listing["peer_reviews"][0]
    world.run("approve", listing["items"][0]["id"])
    assert "source_ref: stored" in (shelf / "staged.md").read_text()
    assert world.holds("did not redact") == []


@pytest.fixture
def updated(world):
    """A world as release 0.2.0 left it."""
    world.git("init")
    folders = {"home": world.home, "shelf": world.shelf, "git": world.project / ".git"}
    folders["team"] = world.scope.team_root
    places = {"HOME": world.home, "SHELF": world.shelf, "ROOT": world.project}
    for name, folder in folders.items():
        unpack(FORMATS / "2/whole" / name, folder, PROJECT=world.scope.key, **places)
    return world


def test_a_home_of_format_2_keeps_its_notes_and_what_happened_to_them(updated):
    assert updated.json("status")["problems"] == []
    uses = {note["name"]: note["uses"] for note in updated.json("map")["notes"]}
    assert uses == {"ferry": 1, "port": 0, "editor": 0, "tabs": 0}  # the last by the trust token
    assert "[ferry]" in updated.run("timeline", "--json").stdout
    assert updated.json("timeline")["turns"][0]["prompt"] == "does the ferry skip Sundays?"
    assert "runs daily" in first_revision(updated, "ferry")
    updated.run("history", "old", "--restore", "last")
    assert "An old fact." in (updated.shelf / "old.md").read_text()
    [item] = updated.json("review")["items"]
    updated.run("approve", item["id"])
    assert "round at line level" in (updated.shelf / "rounding.md").read_text()


def test_a_home_of_format_2_keeps_what_the_user_chose(updated):
    settings = updated.scope.settings
    assert (settings.direct_slot_count, settings.show_recalled) == (2, False)
    assert "[ferry]" in updated.session().prompt("does the ferry skip Sundays?").context
    assert updated.session(PRIVATE_SESSION).prompt("does the ferry skip Sundays?").context == ""
    assert Marks(updated.env).spans(PRIVATE_SESSION)
    muted_for = "which port does the dev server listen on"
    assert "[port]" not in updated.recall(muted_for).text
    updated.run("mute", "port", "--undo")
    assert "[port]" in updated.recall(muted_for).text
