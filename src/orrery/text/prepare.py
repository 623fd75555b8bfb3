"""Download a model and turn it into the files that the encoder loads. Never run in a hook."""

import dataclasses
import hashlib
import itertools
import json
import math
import os
import shutil
import statistics
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from orrery.bootstrap import environment
from orrery.core.errors import OrreryError
from orrery.core.files import size_of, write_atomic
from orrery.core.serializing import to_json
from orrery.core.settings import respell_socks_proxies
from orrery.text import bpe
from orrery.text.encoder import (
    DEFAULT_MODEL,
    DEFAULT_REVISION,
    Encoder,
    Profile,
    model_folder,
    read_profile,
)

DEFAULT_FILES = {
    "config.json": "de948b0bdc6f356afad7a84b276d8dd7e7fe10fb9add1bb5e610621c28e41ebc",
    "tokenizer.json": "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
    "model.safetensors": "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be",
}
_CHUNK = 16_384
_SILENT_SECONDS = 30

_DEFAULT_BASELINE = 0.7
_WAIT_SECONDS = 1800
_UNRELATED = (
    "Rotate the signing key before the certificate expires.",
    "The sidebar collapses on narrow screens.",
    "Invoices round to the nearest cent at line level.",
    "Use tabs in the firmware's makefiles.",
    "The nightly export skips archived customers.",
    "Who reviews translations for the mobile app?",
)


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _append_rest(path: Path, revision: str) -> None:
    """Fetch what the file still lacks. `hf_hub_download` would begin again each time."""
    from huggingface_hub import get_session, get_token, hf_hub_url, hf_raise_for_status
    from rich.console import Console
    from rich.progress import track

    url = hf_hub_url(DEFAULT_MODEL, path.name, revision=revision)
    headers = {"Range": f"bytes={size_of(path)}-", "Accept-Encoding": "identity"}
    if not os.environ.get("HF_HUB_DISABLE_IMPLICIT_TOKEN") and (token := get_token()):
        headers["Authorization"] = f"Bearer {token}"  # a company's mirror may ask for it
    with get_session().stream("GET", url, headers=headers, timeout=_SILENT_SECONDS) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        hf_raise_for_status(response)
        count = math.ceil(int(response.headers.get("Content-Length", 0)) / _CHUNK)
        chunks, console = response.iter_bytes(_CHUNK), Console(stderr=True)
        is_rest = response.status_code == HTTPStatus.PARTIAL_CONTENT
        with path.open("ab" if is_rest else "wb") as file:
            file.writelines(track(chunks, path.name, count, console=console, transient=True))


def _fetch(path: Path) -> None:
    """Complete the file, going on after each break as long as the last try brought something."""
    # Some mirrors hold only main; the digest still pins the content.
    revisions = [DEFAULT_REVISION, "main"]
    while True:
        had = size_of(path)
        try:
            return _append_rest(path, revisions[0])
        except Exception:
            if size_of(path) <= had:
                del revisions[0]
            if not revisions:
                raise


def download_file(path: Path, sha256: str) -> None:
    """Complete a file of the default model and check its digest, or raise with the remedy."""
    respell_socks_proxies()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and sha256_of(path) == sha256:
        return
    try:
        _fetch(path)
    except Exception as error:
        raise OrreryError(
            f"Could not download {DEFAULT_MODEL} ({str(error).strip()[:160]}). Check the "
            "connection and run `orrery setup`, or name a local copy in the `model` setting."
        ) from error
    if sha256_of(path) != sha256:
        path.unlink()
        raise OrreryError(f"The model's {path.name} arrived damaged. Run `orrery setup` again.")


def _convert(source: Path, folder: Path) -> Profile:
    config = json.loads((source / "config.json").read_bytes())
    weights, window = source / "model.safetensors", None
    if config.get("model_type") == "modernbert" and weights.exists():
        from orrery.text import graph

        graph.build(weights, config, folder)
        window = config["local_attention"] // 2
    else:
        weights = next(source.glob("**/model.onnx"), source / "model.onnx")
        shutil.copyfile(weights, folder / "encoder.onnx")
    if not bpe.convert(json.loads((source / "tokenizer.json").read_bytes()), folder):
        shutil.copyfile(source / "tokenizer.json", folder / "tokenizer.json")

    checksum = sha256_of(weights)
    is_default = checksum == DEFAULT_FILES["model.safetensors"]
    pooling = source / "1_Pooling/config.json"
    by_cls = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
    profile = Profile(
        name=DEFAULT_MODEL if is_default else source.name,
        identity=checksum[:16],
        dimensions=config["hidden_size"],
        baseline=_DEFAULT_BASELINE,
        pooling="cls" if is_default or by_cls else "mean",
        window=window,
        sizes={path.name: path.stat().st_size for path in folder.iterdir()},
    )
    encoder = Encoder(folder, profile)
    everyday = Path(__file__).with_name("background.txt").read_text("utf-8").splitlines()
    origin = np.concatenate([encoder.states(prompt) for prompt in everyday]).mean(axis=0)
    pairs = itertools.combinations(map(encoder.encode, _UNRELATED), 2)
    baseline = profile.baseline if is_default else statistics.mean(float(a @ b) for a, b in pairs)
    return dataclasses.replace(profile, baseline=baseline, origin=tuple(origin.tolist()))


def _loadable(folder: Path) -> Profile | None:
    profile = read_profile(folder)
    if profile:
        try:
            Encoder(folder, profile)
        except MemoryError:
            raise OrreryError("There is too little free memory to load the model.") from None
        except Exception:
            return None
    return profile


def prepare_model(cache: Path, local: str, say: Callable[[str], object]) -> Profile:
    """Make the model ready, once however many callers there are; a broken download resumes."""
    folder = model_folder(cache, local)
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder.parent / "prepare.lock", timeout=_WAIT_SECONDS):
            return _loadable(folder) or _prepare(folder, local, say)
    except Timeout as error:
        raise OrreryError("Another process is still preparing the model. Try later.") from error


def _prepare(folder: Path, local: str, say: Callable[[str], object]) -> Profile:
    try:
        import onnxruntime  # noqa: F401
    except ImportError as error:
        raise OrreryError(
            f"onnxruntime has no build for {environment.machine_description()}, "
            "so recall stays with keywords."
        ) from error
    source = Path(local) if local else folder.parent / "download"
    if not local:
        say(f"Downloading {DEFAULT_MODEL} (220 MB)")
        for name, sha256 in DEFAULT_FILES.items():
            download_file(source / name, sha256)
    say("Preparing the model")
    draft = folder.with_name("draft")  # what is there stays until its successor works
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        profile = _convert(source, draft)
    except Exception as error:
        shutil.rmtree(draft, ignore_errors=True)
        raise OrreryError(
            f"Could not prepare the model in {source} ({error}). It needs config.json, "
            "tokenizer.json and either model.onnx or a ModernBERT model.safetensors, and "
            "200 MB of free disk. Mend that or the `model` setting, then run `orrery setup`."
        ) from error
    write_atomic(draft / "profile.json", to_json(profile))
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
    if not local:
        shutil.rmtree(source, ignore_errors=True)
    return profile
