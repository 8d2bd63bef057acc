"""Text to unit vectors, by sentence-transformers or by the ONNX graph exported from it."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from offline_assistant.errors import ProductError

Vectors = NDArray[np.float32]
GRAPH_FILE = "graph.onnx"
MAX_TOKENS = 8192
# The graph holds attention for every pair of tokens, which for 8,192 takes gigabytes. torch does not.
_BATCH_TOKENS = 2048


class Embedder(Hashable, Protocol):
    name: str

    @property
    def is_installed(self) -> bool:
        """Whether it can be used with no download."""

    def embed(self, texts: Sequence[str], *, bulk: bool = False) -> Vectors:
        """One unit vector per text, in order. Safe from any thread.

        `bulk` says that many more texts will follow, so that a slower start is worth a higher rate.
        """

    def count_tokens(self, texts: Sequence[str]) -> list[int]: ...


def likeness(embedder: Embedder, first: str, second: str) -> float:
    """The cosine of two short texts, whose vectors are kept for the next call."""
    return float(_vector(embedder, first) @ _vector(embedder, second))


@lru_cache(maxsize=8192)
def _vector(embedder: Embedder, text: str) -> Vectors:
    vector: Vectors = embedder.embed([text])[0]
    return vector


def load_sentence_transformer(folder: Path, dtype: str, device: str | None = None, **options: Any) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    model = SentenceTransformer(
        str(folder), device=device, local_files_only=True, model_kwargs={"dtype": dtype, **options}
    )
    model.max_seq_length = MAX_TOKENS
    return model


def _load_tokenizer(folder: Path) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class GraphEncoder:
    def __init__(self, folder: Path, threads: int) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Workers left spinning would take cores from the chat model, which runs next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(folder / GRAPH_FILE, options, providers=["CPUExecutionProvider"])
        self.tokenizer = _load_tokenizer(folder)

    def encode(self, texts: Sequence[str]) -> Vectors:
        ids = [self.tokenizer.encode(text).ids[:MAX_TOKENS] for text in texts]
        waiting = sorted(range(len(ids)), key=lambda row: -len(ids[row]))
        order, parts = np.argsort(waiting), []
        while waiting:
            width = len(ids[waiting[0]])
            alike = [row for row in waiting[: max(1, _BATCH_TOKENS // width)] if len(ids[row]) >= 0.85 * width]
            del waiting[: len(alike)]
            padded, mask = np.zeros((2, len(alike), width), np.int64)
            for place, row in enumerate(alike):
                padded[place, : len(ids[row])], mask[place, : len(ids[row])] = ids[row], 1
            parts.append(self._session.run(None, {"input_ids": padded, "attention_mask": mask})[0])
        return np.concatenate(parts)[order]


class LocalEmbedder:
    """Loads on first use from its folder, which `install` makes if it is not there."""

    def __init__(self, folder: Path, threads: int, install: Callable[[], object] = lambda: None) -> None:
        self.name = folder.name
        self._path, self._install = folder, install
        self._threads = threads
        self._graph_lock, self._torch_lock = threading.Lock(), threading.Lock()

    @property
    def is_installed(self) -> bool:
        return (self._path / "modules.json").is_file()

    def embed(self, texts: Sequence[str], *, bulk: bool = False) -> Vectors:
        is_long = any(len(text) > 500 and self.count_tokens([text])[0] > _BATCH_TOKENS for text in texts)
        with self._graph_lock:
            graph = None if is_long or (bulk and _torch_is_faster()) else self._graph
        if graph:
            return graph.encode(texts)
        with self._torch_lock:
            vectors = np.asarray(
                self._model.encode(list(texts), batch_size=1 if is_long else 16, show_progress_bar=False), np.float32
            )
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        with self._graph_lock:
            tokenizer = self._tokenizer
        return [len(tokenizer.encode(text)) for text in texts]

    @cached_property
    def _folder(self) -> Path:
        self._install()
        if not self.is_installed:
            raise ProductError(
                f"There is no embedding model in {self._path}. Run `offline-assistant models pull NAME`."
            )
        return self._path

    @cached_property
    def _graph(self) -> GraphEncoder | None:
        return GraphEncoder(self._folder, self._threads) if (self._folder / GRAPH_FILE).exists() else None

    @cached_property
    def _tokenizer(self) -> Any:
        return self._graph.tokenizer if self._graph else _load_tokenizer(self._folder)

    @cached_property
    def _model(self) -> Any:
        return load_sentence_transformer(self._folder, fastest_dtype())


def fastest_dtype() -> str:
    """Without the instructions for it, the checkpoint's own bfloat16 is several times slower than float32."""
    return "bfloat16" if _has_fast_bfloat16() else "float32"


@cache
def _torch_is_faster() -> bool:
    """On a GPU, which sentence-transformers finds by itself, or with the CPU's bfloat16 instructions."""
    if Path("/dev/nvidiactl").exists():
        import torch

        if torch.cuda.is_available():
            return True
    return _has_fast_bfloat16()


@cache
def _has_fast_bfloat16() -> bool:
    cpuinfo = Path("/proc/cpuinfo")
    return cpuinfo.exists() and "avx512_bf16" in cpuinfo.read_text()
