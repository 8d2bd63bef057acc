"""Tiny GGUF models with random weights, of architectures whose state cannot be rewound."""

from functools import cache

import gguf
import numpy as np

from tests.support.places import CACHE, llama_sources
from tests.support.vocabularies import add_tokenizer, finish, template

_WIDTH, _HEADS, _HEAD, _FEED, _LAYERS = 64, 2, 32, 128, 4
_STATE, _KEY_HEADS, _VALUE_HEADS, _CONVOLUTION = 16, 2, 4, 4
_ATTENTION = {"attn_k": (_HEAD, _WIDTH), "attn_v": (_HEAD, _WIDTH), "attn_output": (_WIDTH, _HEADS * _HEAD)}
_FEED_FORWARD = {"ffn_gate": (_FEED, _WIDTH), "ffn_up": (_FEED, _WIDTH), "ffn_down": (_WIDTH, _FEED)}
_NORMS = {"attn_norm": (_WIDTH,), "post_attention_norm": (_WIDTH,)}


def _qwen35(writer):
    """Three recurrent layers, then one of attention."""
    inner, mixed = _STATE * _VALUE_HEADS, _STATE * (2 * _KEY_HEADS + _VALUE_HEADS)
    writer.add_ssm_conv_kernel(_CONVOLUTION)
    writer.add_ssm_state_size(_STATE)
    writer.add_ssm_group_count(_KEY_HEADS)
    writer.add_ssm_time_step_rank(_VALUE_HEADS)
    writer.add_ssm_inner_size(inner)
    writer.add_uint32("qwen35.full_attention_interval", _LAYERS)
    writer.add_rope_dimension_count(_HEAD // 2)
    writer.add_rope_dimension_sections([3, 3, 2, 0])
    recurrent = {"attn_qkv": (mixed, _WIDTH), "attn_gate": (inner, _WIDTH), "ssm_conv1d": (mixed, _CONVOLUTION)}
    recurrent |= {
        "ssm_dt.bias": (_VALUE_HEADS,),
        "ssm_a": (_VALUE_HEADS,),
        "ssm_norm": (_STATE,),
        "ssm_out": (_WIDTH, inner),
    }
    recurrent |= {"ssm_beta": (_VALUE_HEADS, _WIDTH), "ssm_alpha": (_VALUE_HEADS, _WIDTH)}
    attention = _ATTENTION | {"attn_q": (2 * _HEADS * _HEAD, _WIDTH), "attn_q_norm": (_HEAD,), "attn_k_norm": (_HEAD,)}
    return [recurrent] * (_LAYERS - 1) + [attention]


def _gemma2(writer):
    """Every other layer attends to a sliding window."""
    writer.add_sliding_window(64)
    return [
        _ATTENTION | {"attn_q": (_HEADS * _HEAD, _WIDTH), "ffn_norm": (_WIDTH,), "post_ffw_norm": (_WIDTH,)}
    ] * _LAYERS


@cache
def tiny_model(family):
    path = CACHE / f"tiny-{family}-1.gguf"
    if not path.exists():
        llama_sources()
        write_tiny_model(family, path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path


def write_tiny_model(family, path, **options):
    architecture, shape_layers = {"qwen3.5": ("qwen35", _qwen35), "gemma2": ("gemma2", _gemma2)}[family]
    writer = gguf.GGUFWriter(path, architecture, **options)
    writer.add_context_length(8192)
    writer.add_embedding_length(_WIDTH)
    writer.add_feed_forward_length(_FEED)
    writer.add_block_count(_LAYERS)
    writer.add_head_count(_HEADS)
    writer.add_head_count_kv(1)
    writer.add_key_length(_HEAD)
    writer.add_value_length(_HEAD)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_chat_template(template(family))
    shapes = {"token_embd": (add_tokenizer(writer, family), _WIDTH), "output_norm": (_WIDTH,)}
    for layer, own in enumerate(shape_layers(writer)):
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in (_NORMS | _FEED_FORWARD | own).items()}
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        values = (
            np.ones(shape)
            if "norm" in name
            else np.full(shape, -0.002)
            if "ssm_a" in name and len(shape) == 1
            else random.normal(0, 0.2, shape)
        )
        writer.add_tensor(name if name.endswith((".bias", "ssm_a")) else f"{name}.weight", values.astype(np.float32))
    finish(writer)
