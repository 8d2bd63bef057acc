"""/embeddings."""

import base64
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from offline_assistant.api.fields import Count, Labelled
from offline_assistant.api.models import is_embedding_model
from offline_assistant.api.routing import UsesEngine, new_router
from offline_assistant.errors import BadRequest, NotFound
from offline_assistant.hub import models
from offline_assistant.retrieval.embedder import MAX_TOKENS
from offline_assistant.store.records import Json

router = new_router("/embeddings")
_MAX_INPUTS = 2048
_HOSTED_TOKENS = 100_256


class _EmbeddingsIn(Labelled):
    model: str
    input: str | Annotated[list[str] | list[list[int]], Field(max_length=_MAX_INPUTS)] | list[int]
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: Count | None = None


@cache
def _hosted_tokenizer() -> Any:
    from tokenizers import Tokenizer

    path = models.embedding_folder() / models.HOSTED_VOCABULARY_FILE
    if not path.exists():
        raise BadRequest(f"Token ids cannot be read, since {path} is missing. Send text instead.", "input")
    return Tokenizer.from_file(str(path))


def _decode(tokens: list[int]) -> str:
    """LangChain, for one, sends the hosted models' token ids rather than text."""
    if not all(0 <= token < _HOSTED_TOKENS for token in tokens):
        raise BadRequest("'input' holds a token id that is not in the cl100k_base vocabulary.", "input")
    return str(_hosted_tokenizer().decode(tokens))


@router.post("")
def create_embeddings(body: _EmbeddingsIn, engine: UsesEngine) -> Json:
    embedder = engine.library.embedder
    if not is_embedding_model(engine, body.model):
        message = f"The model '{body.model}' does not exist here. Use '{embedder.name}' or any text-embedding-* name."
        raise NotFound(message, "model", "model_not_found")
    given = (
        [body.input] if isinstance(body.input, str) or (body.input and isinstance(body.input[0], int)) else body.input
    )
    texts = [item if isinstance(item, str) else _decode(item) for item in given]  # type: ignore[arg-type]
    if not texts or not all(texts):
        raise BadRequest("'input' must not be empty, nor hold an empty text.", "input")
    counts = embedder.count_tokens([text[: 32 * MAX_TOKENS] for text in texts])
    if max(counts) > MAX_TOKENS:
        raise BadRequest(
            f"input[{counts.index(max(counts))}] is longer than the limit of {MAX_TOKENS} tokens.", "input"
        )
    vectors = embedder.embed(texts)
    if body.dimensions:
        if body.dimensions > vectors.shape[1]:
            raise BadRequest(f"'dimensions' may be at most {vectors.shape[1]} for {embedder.name}.", "dimensions")
        vectors = vectors[:, : body.dimensions] / np.linalg.norm(vectors[:, : body.dimensions], axis=1, keepdims=True)
    data = [
        {
            "object": "embedding",
            "index": index,
            "embedding": vector.tolist()
            if body.encoding_format == "float"
            else base64.b64encode(vector.astype("<f4").tobytes()).decode(),
        }
        for index, vector in enumerate(vectors)
    ]
    return {
        "object": "list",
        "data": data,
        "model": body.model,
        "usage": {"prompt_tokens": sum(counts), "total_tokens": sum(counts)},
    }
