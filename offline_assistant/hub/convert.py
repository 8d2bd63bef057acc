"""Turns a Llama-architecture safetensors checkpoint with SmolLM's tokenizer into a GGUF file."""

import ctypes
import json
import sys
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import torch
from safetensors import safe_open

from offline_assistant.errors import ProductError
from offline_assistant.inference.devices import start_backends
from offline_assistant.inference.llama_log import last_error


def convert(source: Path, target: Path, name: str, quantization: str) -> None:
    """`target` appears only once whole."""
    unquantized, quantized = source / "f16.part", source / "quantized.part"
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(unquantized, "llama", use_temp_file=True)
    writer.add_name(name)
    _add_shape(writer, config)
    _add_tokenizer(writer, source, config)
    _add_tensors(writer, source / "model.safetensors", config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

    start_backends()
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = gguf.LlamaFileType[f"MOSTLY_{quantization}"].value
    if llama_cpp.llama_model_quantize(bytes(unquantized), bytes(quantized), ctypes.byref(params)):
        raise ProductError(f"Could not quantize {name}: {last_error()}")
    unquantized.unlink()
    quantized.replace(target)


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads((source / "tokenizer_config.json").read_bytes())["chat_template"])


def _add_tensors(writer: gguf.GGUFWriter, weights: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(weights, "pt") as file:
        for key in file.offset_keys():
            tensor = file.get_tensor(key)
            if count := heads.get(key.split(".")[-2]):
                # transformers rotates the two halves of a head; llama.cpp rotates neighbouring pairs.
                tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).transpose(1, 2).reshape(tensor.shape)
            values = tensor.to(torch.float32 if tensor.ndim == 1 else torch.float16).numpy()
            writer.add_tensor(str(names.get_name(key, try_suffixes=(".weight",))), values)


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4])
