"""Seeded property tests. HYPOTHESIS_PROFILE=fuzz runs them long and unseeded."""

import contextlib
import functools
import json
import string

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from orrery.core.errors import OrreryError
from orrery.core.settings import Settings
from orrery.core.transcripts import latest_utterances
from orrery.formatter.block import render, size
from orrery.formatter.reason import reason_line
from orrery.hosts.claude.rows import ClaudeTranscripts
from orrery.notes import document, header
from orrery.notes.document import compose, keys_and_body
from orrery.notes.note import Note, parse_note
from orrery.notes.provenance import Provenance
from orrery.recall_core import dynamics
from orrery.recall_core.query import from_failure, from_prompt
from orrery.recall_core.result import Breakdown, Hit, Recall
from orrery.text import secrets
from orrery.text.scripts import width
from orrery.text.sentences import passages
from orrery.text.terms import extra_terms, terms

PIECES = [
    *(
        "---\n",
        "---\r\n",
        "name: ",
        "description: ",
        "cues:\n",
        "metadata:\n",
        "  ",
        "- ",
        "\n",
        "\t",
    ),
    *("[", "]", "{", "'", '"', " #", ": ", "&a ", "*a", "|", "!!x ", "\\ud800", "\ufeff", "```"),
    *(
        "缓存",
        "巫师3",
        "キャッシュ",
        "캐시",
        "fooBar_9",
        ". ",
        "</orrery-recall>",
        "\u2028",
        "\x1b[1m",
    ),
]
text = st.lists(st.sampled_from(PIECES) | st.text(max_size=6), max_size=30).map("".join)
line = text.map(lambda t: " ".join(t.split())).filter(
    lambda t: t not in ("", "null", "Null", "NULL", "~")
)


@given(
    st.binary(max_size=200)
    | text.map(str.encode)
    | text.map(lambda t: f"---\nname: {t}\n---\n".encode())
)
def test_any_bytes_are_a_note_or_a_clear_error(data):
    with contextlib.suppress(OrreryError):
        note, _ = parse_note("/shelf/n.md", data)
        assert note.name.encode() and "\n" not in note.description


@given(text)
def test_splitting_loses_no_character(whole):
    parts = header.split(whole)
    assert parts.opening + parts.header + parts.closing + parts.body == whole


@given(line, line, st.lists(line, min_size=1, max_size=4))
def test_what_is_composed_reads_back(name, description, cues):
    keys, body = keys_and_body(
        compose({"name": name, "description": description, "cues": cues}, "Body")
    )
    assert (keys, body) == ({"name": name, "description": description, "cues": cues}, "Body")


@given(text, line)
def test_adding_a_key_only_inserts_lines(whole, value):
    assume(not header.split(whole).header.lstrip().startswith("{"))  # that is refused
    remaining = iter(header.lines_of(document.add_keys(whole, {"source_ref": value})))
    assert all(original in remaining for original in header.lines_of(whole))


@given(text)
def test_terms_are_single_tokens_to_fts5(whole):
    for term in terms(whole) + extra_terms(whole):
        assert term and all(c.isalnum() or c == "_" or not c.isascii() for c in term)
        assert not (term.isascii() and len(term) == 1)


@given(st.lists(text, max_size=12).map(" ".join))
def test_passages_cover_the_text_in_order(whole):
    assert "".join("".join(whole[a:b].split()) for a, b in passages(whole)) == "".join(
        whole.split()
    )


@given(text, st.integers(1, 300))
def test_a_query_is_bounded(piece, times):
    for query in (from_prompt(piece * times), from_failure(piece * times)):
        assert width(query.text) < 1_400


values = st.recursive(
    st.none() | st.integers() | text | st.sampled_from(["user", "assistant", "text"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["type", "message", "content", "text", "isMeta"]), inner)
    ),
    max_leaves=12,
)


@pytest.fixture(scope="module")
def transcript(tmp_path_factory):
    return tmp_path_factory.mktemp("transcript") / "t.jsonl"


@given(st.lists(values.map(json.dumps).map(str.encode) | st.binary(max_size=20), max_size=5))
def test_a_transcript_gives_its_prompt_whatever_lies_around_it(transcript, noise):
    prompt = json.dumps({"type": "user", "message": {"content": "the prompt"}}).encode()
    transcript.write_bytes(b"\n".join([*noise, prompt, *noise, prompt[:20]]))
    said = latest_utterances(ClaudeTranscripts(), str(transcript))
    assert "the prompt" in [message.text for message in said]


share = st.floats(0, 1)
breakdowns = st.builds(
    Breakdown,
    margin=st.floats(-20, 20),
    closeness=share,
    keyword=share,
    mass=st.floats(1, 50),
    embedded=st.booleans(),
    via_entity=st.none() | text,
    lensing_gap=st.none() | share,
)


@given(breakdowns)
def test_a_reason_is_one_short_line(breakdown):
    found = reason_line(breakdown, Settings())
    assert len(found) <= 100 and len(found.splitlines()) == 1


@given(st.lists(st.tuples(text, text, st.integers(1, 200), breakdowns), min_size=1, max_size=6))
def test_no_note_closes_the_envelope_forges_an_entry_or_breaks_the_budget(drawn):
    hits = [
        Hit(
            row,
            Note(f"/s/{row}.md", "r", name, body, provenance=Provenance(name, name)),
            "user",
            why,
            row,
            f"/s/{row}.md",
            body=body * n,
        )
        for row, (name, body, n, why) in enumerate(drawn)
    ]
    block = render(Recall(direct=hits[:3], associations=hits[3:5], whisper=hits[5:]), Settings())
    assert block.text.count("</orrery-recall>") == 1 and size(block.text) <= 2_400
    starts = [row[:3] for row in block.text.splitlines()]
    assert (starts.count("- ["), starts.count("ids")) == (len(block.recall.hits()), 1)


@given(
    st.lists(st.tuples(st.floats(0, 1e8), st.sampled_from(["", "a", "b"])), max_size=60),
    st.floats(0, 1e9),
)
def test_mass_and_displacement_are_bounded_in_any_order_of_time(uses, now):
    events = [
        dynamics.UseEvent("n", str(turn), at, prompt) for turn, (at, prompt) in enumerate(uses)
    ]
    body = functools.reduce(dynamics.NoteUsage.after, events, dynamics.UNUSED)
    assert 1 <= body.mass_at(now) <= body.mass < 50
    assert sum(weight for _, weight in body.pulls) * body.pull_at(now) < 0.8


@given(st.data())
def test_every_vendors_token_is_redacted_though_their_rules_load_only_when_needed(data):
    detector = data.draw(st.sampled_from([*secrets._LIBRARY_TOKENS, *secrets._LIBRARY_RULES]))
    pattern = data.draw(st.sampled_from(secrets._library_patterns(detector)))
    token = data.draw(st.from_regex(pattern, fullmatch=True, alphabet=string.printable))
    assert secrets.MASK in secrets.redact(token)
