"""Turns a SmolLM2 release into the 8-bit GGUF file that llama.cpp runs."""

from __future__ import annotations

import json
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from qalab.models.embedded.catalogue import CONFIG, TOKENIZER, WEIGHTS
from qalab.models.embedded.tensors import Floats, TensorFile

QUANTISATION = gguf.GGMLQuantizationType.Q8_0
ROWS_AT_ONCE = 256


def convert(source: Path, destination: Path) -> Generator[None, None, None]:
    """One tensor a step, so memory holds no more than the largest, once quantised."""
    config = json.loads((source / CONFIG).read_bytes())
    tensors = TensorFile(source / WEIGHTS)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with closing(gguf.GGUFWriter(destination, "llama")) as writer:
        _describe_network(writer, config)
        _describe_tokenizer(writer, json.loads((source / TOKENIZER).read_bytes()), config)
        for name, shape in tensors.shapes.items():
            _declare_tensor(writer, str(names.get_name(name, try_suffixes=(".weight",))), shape)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, shape in tensors.shapes.items():
            yield
            writer.write_tensor_data(tensors.read(name) if len(shape) == 1 else _quantised(tensors, name, config))


def _head_size(config: dict[str, Any]) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(_head_size(config))


def _describe_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], config: dict[str, Any]) -> None:
    numbers = tokenizer["model"]["vocab"]
    tokens = sorted(numbers, key=numbers.get)
    controls = {added["content"] for added in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in controls else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template("chatml")


def _declare_tensor(writer: gguf.GGUFWriter, name: str, shape: tuple[int, ...]) -> None:
    if len(shape) == 1:
        writer.add_tensor_info(name, shape, np.dtype(np.float32), 4 * shape[0])
    else:
        rows, row_bytes = gguf.quant_shape_to_byte_shape(shape, QUANTISATION)
        writer.add_tensor_info(name, (rows, row_bytes), np.dtype(np.uint8), rows * row_bytes, QUANTISATION)


def _quantised(tensors: TensorFile, name: str, config: dict[str, Any]) -> NDArray[np.uint8]:
    shape, head_size = tensors.shapes[name], _head_size(config)
    rotary = name.endswith(("q_proj.weight", "k_proj.weight"))
    stride = head_size if rotary else ROWS_AT_ONCE
    packed = np.empty(gguf.quant_shape_to_byte_shape(shape, QUANTISATION), np.uint8)
    for start in range(0, shape[0], stride):
        rows = tensors.read(name, start, start + stride)
        packed[start : start + stride] = gguf.quantize(_interleave_halves(rows) if rotary else rows, QUANTISATION)
    return packed


def _interleave_halves(head: Floats) -> Floats:
    """The release rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    return np.stack(np.split(head, 2), axis=1).reshape(head.shape)
