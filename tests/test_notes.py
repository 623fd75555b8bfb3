"""Reading notes as people save them, and changing them carefully."""

import codecs

import pytest
import yaml

from orrery.core.errors import OrreryError
from orrery.notes import document
from orrery.notes.document import compose
from orrery.notes.links import find_files
from orrery.notes.note import parse_note
from orrery.notes.shelves import list_shelf

CLEAN = "---\nname: tabs\ndescription: Use tabs\ncues:\n  - indent it\n---\n\nThe body.\n"


def read(text):
    return parse_note("/shelf/stem.md", text.encode() if isinstance(text, str) else text)


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        "\n\n" + CLEAN,
        CLEAN.replace("---\n", "---  \n"),
        CLEAN.replace("  - ", "\t- "),
        CLEAN.replace("name:", "Name:"),
        CLEAN.replace("name: ", "name:"),
        CLEAN.replace("cues:\n  - indent it", "metadata:\n  cues: [indent it]"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    note, body = read(data)
    assert (note.name, note.description, note.cues, body) == (
        "tabs",
        "Use tabs",
        ("indent it",),
        "The body.",
    )


@pytest.mark.parametrize(
    "typed",
    [
        "Fixed in #663 for good",
        "Rule: never on Fridays",
        "`make` comes first",
        '"Quoted" then more',
        "[WIP] soon",
        "@team 100%",
    ],
)
def test_an_unquoted_description_is_read_whole(typed):
    note, _ = read(f"---\ndescription: {typed}\nmetadata:\n  type: Feedback\n---\nx")
    assert (note.description, note.type) == (typed, "feedback")


@pytest.mark.parametrize("typed", ['"a: b" # why', ">\n  a:\n  b", "'a: b'"])
def test_yaml_quoting_is_honoured(typed):
    assert read(f"---\ndescription: {typed}\n---\nx")[0].description == "a: b"


@pytest.mark.parametrize("text", ["# Title\n\nProse.", "---\nA rule, then prose.\n---\nMore."])
def test_without_frontmatter_all_is_body(text):
    note, body = read(text)
    assert (note.name, body) == ("stem", text)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("清理缓存".encode("gbk"), "save it as UTF-8"),
        ("plain".encode("utf-16-le"), "byte order mark"),
        (b"x" * 1_000_001, "over 1 MB"),
        (b"<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n", "merge markers"),
    ],
    ids=["gbk", "utf-16 without a mark", "large", "conflict"],
)
def test_an_unusable_file_names_its_cause(data, cause):
    with pytest.raises(OrreryError, match=cause):
        read(data)


def test_a_note_about_merge_markers_is_not_held_back():
    assert "HEAD" in read("```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n```\n")[1]


def test_aliases_and_nesting_are_bounded():
    levels = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 40))
    note, _ = read(f"---\nname: n\na0: &a0 [x]\n{levels}cues: *a39\ndescription: *a39\n---\nx")
    assert len(str(note)) < 1_000
    assert read("---\nname: n\ncues: " + "[" * 30_000 + "\n---\nx")[0].name == "n"


@pytest.mark.parametrize(
    ("header", "label"),
    [
        (
            "source_type: file\nsource_ref: 0012345678\ncaptured_at: 2026-11-02T10:00:00Z",
            "file 0012345678 2026-11-02",
        ),
        ("metadata:\n  originSessionId: abcdef123456", "session abcdef12"),
        (
            "source_type: url\noriginSessionId: abcdef123456\ncaptured_at: 2026-02-31",
            "url 2026-02-31",
        ),
        ("source_type: unknown\noriginSessionId: abcdef123456", ""),
        ("source_type:\nsource_ref: abc", ""),
    ],
)
def test_source_labels(header, label):
    assert read(f"---\n{header}\n---\nx")[0].provenance.label == label


def test_links_and_edges():
    note, _ = read(
        "---\nsupersedes: [[old_one]]\n---\n[[a|shown]] [b](sub/b%20c.md) `[[ -f x ]]`\n"
        "## Edges\n- depends on base-rule — why\n- Conflicts with [[rival]]: because\n"
        "## Else\n- supersedes z"
    )
    assert note.links == ("a", "rival", "sub/b c.md")
    assert note.edges == (
        ("supersedes", "old_one"),
        ("depends_on", "base-rule"),
        ("conflicts_with", "rival"),
    )


def test_only_relative_paths_count_as_files():
    text = (
        "See src/a.py, ./run.sh, https://example.com/b.py, src/*.ts, /etc/c.conf, ~/d.rc, <e>/f.go"
    )
    assert find_files(text) == ["src/a.py", "run.sh"]


def test_setting_a_key_leaves_every_other_byte():
    text = (
        "---\r\n# why\r\nname: n  # kept\r\nmetadata:\r\n  cues:\r\n    - old\r\n  x: 1\r\n"
        "--- \r\nBody\r\n"
    )
    expected = text.replace("- old", '- "a: b"').replace("--- \r", "type: t\r\n--- \r")
    assert document.set_keys(text, {"cues": ["a: b"], "type": "t"}) == expected


@pytest.mark.parametrize(
    "value", ["no", "1.10", "2026-11-02", "a #b", "12345678", "- x", "缓存: 是"]
)
def test_what_is_written_is_a_string_to_any_yaml_reader(value):
    assert yaml.safe_load(compose({"k": value}, "b").split("---\n")[1]) == {"k": value}


def test_a_new_note_is_written_as_a_person_would():
    keys = {
        "name": "x",
        "description": "It's 🚀: " + "go " * 40 + "on",
        "type": "",
        "cues": ["a: b"],
    }
    assert compose(keys | {"always": "true"}, "    code\n\n") == (
        f"---\nname: x\ndescription: 'It''s 🚀: {'go ' * 40}on'\n"
        'cues:\n  - "a: b"\nalways: true\n---\n\n    code\n'
    )


def test_which_files_are_notes(tmp_path):
    shelf = tmp_path / "shelf"
    for name in (
        "a.md",
        "B.MD",
        "_procedural/c.md",
        "MEMORY.md",
        "_staged/d.md",
        ".git/e.md",
        "f.txt",
        "../out.md",
    ):
        (shelf / name).parent.mkdir(parents=True, exist_ok=True)
        (shelf / name).write_text("x")
    (shelf / "link.md").symlink_to(tmp_path / "out.md")
    (shelf / "loop").symlink_to(shelf)
    listing = list_shelf(shelf)
    assert set(listing.stamps) == {str(shelf / n) for n in ("a.md", "B.MD", "_procedural/c.md")}
    assert set(listing.problems) == {str(shelf / "link.md"), str(shelf / "f.txt")}
