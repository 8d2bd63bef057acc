"""Exports the embedding model for ONNX Runtime, which starts and answers short texts sooner than torch."""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch

from offline_assistant.retrieval.embedder import GRAPH_FILE, GraphEncoder, load_sentence_transformer

_WEIGHTS_FILE = "graph.weights"
_LEAST_COSINE = 0.999
# Mixed lengths, one of them past the sliding attention window, since tracing can bake a length into the graph.
_PROBES = ["Where is the key?", "予備の鍵は三階の受付にあります。", "The harbour opens at six and shuts at dusk. " * 30]


class _Vectors(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.model({"input_ids": input_ids, "attention_mask": attention_mask})["sentence_embedding"]


def export_graph(folder: Path) -> None:
    """Write the graph beside the weights, and keep it only if its vectors agree with sentence-transformers'."""
    model = load_sentence_transformer(folder, "float32", device="cpu", attn_implementation="eager")
    example = model.tokenizer(["one", "one two three"], padding=True, return_tensors="pt")
    traced = folder / "traced.onnx"
    inputs = ["input_ids", "attention_mask"]
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Vectors(model).eval(),
            tuple(example[name] for name in inputs),
            traced,
            input_names=inputs,
            output_names=["vectors"],
            dynamic_axes={name: {0: "batch", 1: "length"} for name in inputs},
            dynamo=False,
        )
    _optimize(traced, folder / GRAPH_FILE)
    traced.unlink()
    cosines = np.sum(GraphEncoder(folder, threads=1).encode(_PROBES) * model.encode(_PROBES), axis=1)
    if not cosines.min() >= _LEAST_COSINE:
        (folder / GRAPH_FILE).unlink()
        (folder / _WEIGHTS_FILE).unlink()


def _optimize(source: Path, target: Path) -> None:
    """Once, for any CPU, and with the weights in a file that is mapped rather than parsed. It loads far sooner."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", _WEIGHTS_FILE)
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


if __name__ == "__main__":
    export_graph(Path(sys.argv[1]))
