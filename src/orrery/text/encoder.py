"""Where a prepared model lies, and running it: text to unit vectors, on one thread."""

import functools
import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from orrery.core.files import digest
from orrery.core.serializing import from_json
from orrery.text.bpe import Bpe

DEFAULT_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
DEFAULT_REVISION = "d0638e6c9b1f30388df3fd3187951b547c422883"
_LAYOUT = 1  # raise when the prepared files change, so that they are made again

Vector = NDArray[np.float32]

TOKEN_LIMIT = 256


@dataclass(frozen=True)
class Profile:
    """Written last, so its presence says that the folder is complete."""

    name: str
    identity: str  # vectors of different identities are never compared
    dimensions: int
    baseline: float  # the cosine of unrelated texts
    pooling: Literal["cls", "mean"]
    window: int | None  # tokens a local layer sees each way; None for a ready-made ONNX graph
    sizes: dict[str, int]
    origin: tuple[float, ...] = ()  # the mean token state of everyday prompts


def model_folder(cache: Path, local: str) -> Path:
    """Where the default model, or the one in the folder `local`, is prepared."""
    source = DEFAULT_REVISION
    if local:
        found = sorted(p for p in Path(local).glob("**/model.*") if p.is_file())
        source = repr([local, [(p.stat().st_size, p.stat().st_mtime_ns) for p in found]])
    return cache / "models" / f"{digest(source, 12)}-{_LAYOUT}"


def read_profile(folder: Path) -> Profile | None:
    """The profile, or None while any file of the model is missing or cut short."""
    try:
        profile = from_json(Profile, (folder / "profile.json").read_bytes())
        whole = all(os.path.getsize(folder / f) == size for f, size in profile.sizes.items())
    except (OSError, ValidationError):
        return None
    return profile if whole else None


@dataclass(frozen=True)
class Embedding:
    vector: Vector  # the whole text, of length 1
    tokens: Vector  # a row for each token, less what all tokens have in common


def _tokenizer(folder: Path) -> Callable[[str, int], list[int]]:
    if (folder / "bpe.json").exists():
        return Bpe(folder)
    from tokenizers import Tokenizer

    definition = Tokenizer.from_file(str(folder / "tokenizer.json"))
    definition.padding = None
    compiled = definition.compile()

    def tokenize(text: str, limit: int) -> list[int]:
        ids = compiled.encode(text.encode("utf-8", "replace").decode()).ids
        return list(ids) if len(ids) <= limit else [*ids[: limit - 1], ids[-1]]

    return tokenize


class Encoder:
    """Safe to call from several threads; the interpreter is free while the graph runs."""

    def __init__(self, folder: Path, profile: Profile) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 3
        if profile.window is not None:  # already fused; optimizing would only slow the start
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            # Rows are read, not mapped: mapped pages would pile up in the resident's memory.
            self._table = os.open(folder / "embeddings.bf16", os.O_RDONLY)
            weakref.finalize(self, os.close, self._table)
            offsets = np.arange(TOKEN_LIMIT)
            far = np.abs(offsets[:, None] - offsets) > profile.window
            self._window = np.where(far, -1e4, 0).astype(np.float32)[None, None]
        self.profile = profile
        self._origin = np.array(profile.origin or 0, np.float32)
        self.tokenize = _tokenizer(folder)
        self._session = onnxruntime.InferenceSession(
            str(folder / "encoder.onnx"), options, providers=["CPUExecutionProvider"]
        )

    def _inputs(self, ids: list[int]) -> dict[str, NDArray[Any]]:
        length = len(ids)
        if self.profile.window is None:
            row = np.array([ids], np.int64)
            known = {"input_ids": row, "attention_mask": np.ones_like(row)}
            return {i.name: known.get(i.name, row * 0) for i in self._session.get_inputs()}
        width = self.profile.dimensions * 2
        rows = b"".join([os.pread(self._table, width, token * width) for token in ids])
        tokens = (np.frombuffer(rows, np.uint16).astype(np.uint32) << 16).view(np.float32)
        return {
            "tokens": tokens.reshape(1, length, -1),
            "window": np.ascontiguousarray(self._window[:, :, :length, :length]),
        }

    def states(self, text: str) -> Vector:
        """The last layer's output, a row for each token."""
        outputs = self._session.run(None, self._inputs(self.tokenize(text, TOKEN_LIMIT)))
        rows: Vector = outputs[0][0]
        return rows

    def embed(self, text: str) -> Embedding:
        states = self.states(text)
        whole = states[0] if self.profile.pooling == "cls" else states.mean(axis=0)
        inner = states[1:-1] if len(states) > 2 else states  # without the start and end marks
        return Embedding(unit(whole), inner - self._origin)

    def encode(self, text: str) -> Vector:
        return self.embed(text).vector

    def closeness(self, cosine: Any) -> Any:
        """Rescale cosines to 0 for unrelated texts and 1 for equal ones, without clipping."""
        return (cosine - self.profile.baseline) / (1 - self.profile.baseline)

    def comparer(self) -> Callable[[str, str], float]:
        """The closeness of two texts, encoding each text only once."""
        encode = functools.cache(self.encode)
        return lambda a, b: min(max(float(self.closeness(encode(a) @ encode(b))), 0.0), 1.0)


def unit(vectors: NDArray[Any]) -> Vector:
    """A vector, or each row of a matrix, scaled to length 1."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
