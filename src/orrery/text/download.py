"""Download the default model. A download that broke off goes on where it stopped."""

import hashlib
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.proxies import respell_socks_proxies
from orrery.text.profile import DEFAULT_MODEL, DEFAULT_REVISION

DEFAULT_FILES = {
    "config.json": "de948b0bdc6f356afad7a84b276d8dd7e7fe10fb9add1bb5e610621c28e41ebc",
    "tokenizer.json": "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
    "model.safetensors": "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be",
}
_PAST_THE_END = 416


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _append_rest(path: Path) -> None:
    """`hf_hub_download` would begin again each time."""
    from huggingface_hub import hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    # Some mirrors hold only main; the digest still pins the content.
    for revision in (DEFAULT_REVISION, "main"):
        url = hf_hub_url(DEFAULT_MODEL, path.name, revision=revision)
        try:
            with path.open("ab") as file:
                http_get(url, file, resume_size=file.tell(), headers=build_hf_headers())
        except HfHubHTTPError as error:
            if error.response.status_code == _PAST_THE_END:
                return
            if revision == "main":
                raise
        else:
            return


def download_file(path: Path, sha256: str) -> None:
    respell_socks_proxies()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and sha256_of(path) == sha256:
        return
    try:
        _append_rest(path)
    except Exception as error:
        raise OrreryError(
            f"Could not download {DEFAULT_MODEL} ({str(error).strip()[:160]}). Check the "
            "connection and run `orrery setup`, or name a local copy in the `model` setting."
        ) from error
    if sha256_of(path) != sha256:
        path.unlink()
        raise OrreryError(f"The model's {path.name} arrived damaged. Run `orrery setup` again.")
