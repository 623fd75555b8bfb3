"""The encoder, the lexicon and redaction."""

import random

import numpy as np
import pytest

from orrery.text.encoder import DEFAULT_MODEL, DEFAULT_REVISION
from orrery.text.secrets import redact
from orrery.text.terms import terms
from world import EXAMPLES, SHARED_CACHE, names

SAMPLES = [path.read_text("utf-8") for path in sorted(EXAMPLES.glob("*.md"))]


def download(name):
    from huggingface_hub import hf_hub_download

    return hf_hub_download(
        DEFAULT_MODEL, name, revision=DEFAULT_REVISION, cache_dir=SHARED_CACHE / "hub"
    )


def test_our_bpe_gives_the_librarys_ids(encoder):
    from tokenizers import Tokenizer

    library, rng = Tokenizer.from_file(download("tokenizer.json")).compile(), random.Random(0)
    alphabet = "".join(SAMPLES) + "🚀é\t\r  \u200b"
    for text in [*SAMPLES, *("".join(rng.choices(alphabet, k=40)) for _ in range(500))]:
        assert encoder.tokenize(text, 10_000) == library.encode(text).ids


@pytest.mark.reference
def test_the_quantized_graph_agrees_with_transformers(encoder):
    import torch
    from transformers import AutoModel

    download("config.json")
    model = AutoModel.from_pretrained(
        download("model.safetensors").rpartition("/")[0], dtype=torch.float32
    )
    for text in ["Bump the version", *SAMPLES]:
        with torch.no_grad():
            exact = (
                model(torch.tensor([encoder.tokenize(text, 256)])).last_hidden_state[0, 0].numpy()
            )
        assert encoder.encode(text) @ exact / np.linalg.norm(exact) > 0.99


@pytest.mark.parametrize("translated", ["清除缓存", "キャッシュを消去する", "캐시를 지우다"])
def test_translations_are_closer_than_other_subjects(closeness, translated):
    assert (
        closeness("clear the cache", translated) > closeness("round the invoice", translated) + 0.1
    )


def test_terms():
    assert terms("The parseHTTPHeaders failed, x 3") == [
        "parsehttphead",
        "pars",
        "http",
        "header",
        "fail",
    ]
    assert terms("清理Redis缓存") == ["清理", "redi", "缓存"]


@pytest.fixture
def games(world):
    world.note("riding", "巫师3 的骑马手感很差，玩久了还会晕3D。")
    world.note("wizard", "这个巫师职业在 2026-03-03 被削弱，编号 3。")
    world.note("boss", "弦一郎的第三阶段要用雷电奉还。苇名")
    world.note("city", "苇名城的地图很绕。")
    world.note("dated", "Released on 3 March as build 3.")
    world.set(model="none")
    return world.snapshot()


def test_the_lexicon_weighs_words_names_and_slices(games):
    weighed = {
        t.text: (t.weight, bool(t.word))
        for t in games.lexicon.weigh("巫师3让我晕3D，苇名弦一郎我打不过")[0]
    }
    assert weighed["巫师3"] == weighed["晕3d"] == (2.0, True)
    assert weighed["巫师"] == weighed["苇名"] == (1.0, True)  # jieba's; learnt from two notes
    assert weighed["郎我"] == (0.4, False)
    assert "3" not in weighed


@pytest.mark.parametrize(
    ("query", "found"),
    [("巫师3", ["riding", "wizard"]), ("弦一郎我打不过", ["boss"]), ("雷", ["boss"]), ("3", [])],
)
def test_han_queries(games, query, found):
    from orrery.recall_core.search import search

    assert names(search(games, query, 5)) == found


@pytest.mark.parametrize(
    ("before", "secret"),
    [
        ("use ", "ghp_" + "a1B2" * 9),
        ("密钥是", "sk-ant-api03-" + "xY9_" * 10),
        ("id ", "AKIA" + "ABCD2345" * 2),
        ("", "xoxb-123456789012-123456789012-" + "aB3d" * 6),
        ("Authorization: Bearer ", "abc123" * 5),
        ("postgres://app:", "hunter2pass"),
        ("DB_PASSWORD=", "correcthorse"),
        ("the password is ", "hunter2hunter"),
        ("", "-----BEGIN RSA PRIVATE KEY-----\nMIIabc\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_secrets_are_redacted(before, secret):
    after = "@db.example.com" if before.endswith("app:") else " and go on"
    assert redact(before + secret + after) == f"{before}[redacted]{after}"


@pytest.mark.parametrize(
    "text",
    [
        "the token is expired",
        "API_KEY=$API_KEY",
        "commit " + "9f4f8df1" * 5,
        "npm_config_registry_override",
        "max_tokens: 4096",
    ],
)
def test_ordinary_text_is_not_redacted(text):
    assert redact(text) == text
