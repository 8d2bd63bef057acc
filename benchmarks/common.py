"""What the benchmarks share: data, a throwaway engine, and printing."""

import json
import tempfile
import time
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

from offline_assistant import OpenAI
from offline_assistant.client.sharing import Local, connect
from offline_assistant.engine import Engine
from offline_assistant.settings import Settings

T = TypeVar("T")
DATA = Path(__file__).parents[2] / "shared" / "data"
MODEL = "smollm2-1.7b"
warnings.simplefilter("ignore", DeprecationWarning)


def read_lines(name: str) -> list[dict[str, Any]]:
    if not (DATA / name).exists():
        raise SystemExit(f"This benchmark needs ../shared/data/{name}.")
    return [json.loads(line) for line in (DATA / name).open(encoding="utf-8")]


@contextmanager
def fresh_engine(
    model: Any = MODEL, context: int | None = None, kept: str | None = None, **parts: Any
) -> Iterator[tuple[Any, Engine]]:
    """The in-process client and its engine, on an empty data folder or else `kept`, with the weights loaded."""
    with nullcontext(kept) if kept else tempfile.TemporaryDirectory() as folder:
        is_name = isinstance(model, str)
        settings = Settings.load(data_dir=folder, model=model if is_name else None, context=context)
        local, release = connect(settings, **parts, **({} if is_name else {"model": model}))
        assert isinstance(local, Local)
        try:
            with OpenAI(data_dir=folder) as client:
                local.engine.model()
                yield client, local.engine
        finally:
            release()


def indexed_store(client: Any, files: dict[str, bytes]) -> str:
    store = client.vector_stores.create()
    client.vector_stores.file_batches.upload_and_poll(store.id, files=list(files.items()), max_concurrency=1)
    return str(store.id)


def ask(client: Any, assistant_id: str, question: str, **options: Any) -> tuple[Any, Any]:
    """The finished run, and the text of its last message."""
    thread = {"messages": [{"role": "user", "content": question}]}
    run = client.beta.threads.create_and_run_poll(assistant_id=assistant_id, thread=thread, temperature=0, **options)
    return run, client.beta.threads.messages.list(run.thread_id, limit=1).data[0].content[-1].text


def timed(action: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    return action(), time.perf_counter() - started


def plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def share(outcomes: Sequence[object]) -> str:
    return f"{sum(map(bool, outcomes))}/{len(outcomes)} ({sum(map(bool, outcomes)) / max(1, len(outcomes)):.0%})"
