"""Build a quantized ONNX graph for a ModernBERT encoder from its safetensors, without torch."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Floats = NDArray[np.float32]

MAX_TOKENS = 512
_EMBEDDINGS = "embeddings.tok_embeddings.weight"
_CONTRIB = "com.microsoft"
_WEIGHT_LEVELS = 63  # seven bits, so that the 16-bit sums of AVX2 cannot saturate


def _floats(tensor: dict[str, Any]) -> Floats:
    values: NDArray[Any]
    if tensor["dtype"] == "BF16":
        values = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
    else:
        values = np.frombuffer(tensor["data"], {"F16": np.float16}.get(tensor["dtype"], np.float32))
    return values.astype(np.float32, copy=False).reshape(tensor["shape"])


class _Builder:
    def __init__(self, config: dict[str, Any], tensors: dict[str, Any]) -> None:
        self.config, self.tensors = config, tensors
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.last_axis = self.constant(np.array([-1], np.int64))
        self.start = self.constant(np.array([0], np.int64))
        self.rotations = {
            kind: self._rotation(config[f"{kind}_rope_theta"]) for kind in ("global", "local")
        }

    def constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def split(self, value: str, count: int) -> list[str]:
        names = [f"value{len(self.nodes)}_{part}" for part in range(count)]
        self.nodes.append(helper.make_node("Split", [value], names, axis=-1, num_outputs=count))
        return names

    def _rotation(self, theta: float) -> list[str]:
        width = self.config["hidden_size"] // self.config["num_attention_heads"]
        angles = np.outer(np.arange(MAX_TOKENS), theta ** (-np.arange(0, width, 2) / width))
        return [self.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    def norm(self, value: str, name: str) -> str:
        scale = self.constant(_floats(self.tensors[f"{name}.weight"]))
        return self.node("LayerNormalization", value, scale, epsilon=self.config["norm_eps"])

    def linear(self, value: str, name: str) -> str:
        """Each token is scaled by its own peak: one scale for all would lose the quiet ones."""
        weights = _floats(self.tensors[f"{name}.weight"]).T
        scales = np.maximum(np.abs(weights).max(axis=0), 1e-8) / _WEIGHT_LEVELS
        levels = self.constant(np.ascontiguousarray(np.rint(weights / scales).astype(np.int8)))
        peak = self.node("ReduceMax", self.node("Abs", value), self.last_axis)
        product = self.node(
            "DynamicQuantizeMatMul",
            self.node("Div", value, peak),
            levels,
            self.constant(scales.astype(np.float32)),
            domain=_CONTRIB,
        )
        return self.node("Mul", product, peak)

    def attention(self, value: str, layer: int) -> str:
        name = f"layers.{layer}.attn"
        is_global = layer % self.config["global_attn_every_n_layers"] == 0
        rotation = self.rotations["global" if is_global else "local"]
        query, key, values = self.split(self.linear(value, f"{name}.Wqkv"), 3)
        query, key = (
            self.node("RotaryEmbedding", part, self.start, *rotation, domain=_CONTRIB)
            for part in (query, key)
        )
        mixed = self.node(
            "MultiHeadAttention",
            *(query, key, values),
            *(() if is_global else ("", "", "window")),
            num_heads=self.config["num_attention_heads"],
            domain=_CONTRIB,
        )
        return self.linear(mixed, f"{name}.Wo")

    def feed_forward(self, value: str, layer: int) -> str:
        signal, gate = self.split(self.linear(value, f"layers.{layer}.mlp.Wi"), 2)
        if self.config["hidden_activation"] == "silu":
            active = self.node("QuickGelu", signal, alpha=1.0, domain=_CONTRIB)
        else:
            active = self.node("Gelu", signal, domain=_CONTRIB)
        return self.linear(self.node("Mul", active, gate), f"layers.{layer}.mlp.Wo")

    def encoder(self) -> str:
        state = self.norm("tokens", "embeddings.norm")
        for layer in range(self.config["num_hidden_layers"]):
            normed = self.norm(state, f"layers.{layer}.attn_norm") if layer else state
            state = self.node("Add", state, self.attention(normed, layer))
            normed = self.norm(state, f"layers.{layer}.mlp_norm")
            state = self.node("Add", state, self.feed_forward(normed, layer))
        return self.norm(state, "final_norm")


def build(weights: Path, config: dict[str, Any], folder: Path) -> None:
    """Write `encoder.onnx` and, beside it, the embedding table as bfloat16 rows."""
    stored = safetensors.deserialize(weights.read_bytes())  # type: ignore[no-untyped-call]
    tensors = {name.removeprefix("model."): tensor for name, tensor in stored}
    table = tensors[_EMBEDDINGS]
    if table["dtype"] == "BF16":
        (folder / "embeddings.bf16").write_bytes(table["data"])
    else:
        (_floats(table).view(np.uint32) >> 16).astype(np.uint16).tofile(folder / "embeddings.bf16")

    builder = _Builder(config, tensors)
    output = builder.encoder()
    states: list[int | str] = [1, "length", config["hidden_size"]]
    graph = helper.make_graph(
        builder.nodes,
        "modernbert",
        [
            helper.make_tensor_value_info("tokens", TensorProto.FLOAT, states),
            helper.make_tensor_value_info("window", TensorProto.FLOAT, [1, 1, "length", "length"]),
        ],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, states)],
        builder.constants,
    )
    operators = [helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)]
    model = helper.make_model(graph, opset_imports=operators, ir_version=9)
    onnx.save(model, folder / "encoder.onnx")
