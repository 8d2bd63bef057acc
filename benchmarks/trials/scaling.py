"""Large jobs beside a tenth of each, on scripted models. Usage: python -m benchmarks.trials.scaling [JOB]..."""

import random
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

from benchmarks.common import header, row, timed
from benchmarks.trials.server import Api, ServerProcess
from tests.support.documents import pdf

Job = Callable[[Api], None]
_WORDS = [a + b + c for a in ("ka", "mo", "ri", "su", "te") for b in ("bal", "den", "fir", "gon") for c in "aeiou"]


def prose(seed: int, sentences: int) -> str:
    chance = random.Random(seed)
    return " ".join(" ".join(chance.choices(_WORDS, k=12)).capitalize() + "." for _ in range(sentences))


def _search_all(api: Api, files: dict[str, bytes]) -> None:
    """Upload, index, ask and delete."""
    store, file_ids = api.post("/vector_stores")["id"], []
    for name, content in files.items():
        file_ids.append(api.upload(name, content))
        api.post(f"/vector_stores/{store}/files", file_id=file_ids[-1])
    assert api.wait(f"/vector_stores/{store}", 0.1)["file_counts"]["completed"] == len(files)
    assistant = api.assistant("file_search", tool_resources={"file_search": {"vector_store_ids": [store]}})
    assert "21:40" in api.answer(api.start(assistant, "When does the east gate shut?"))
    for file_id in file_ids:
        api.delete(f"/files/{file_id}")


def pages(count: int) -> Job:
    content = pdf(*(prose(page, 30) for page in range(count - 1)), "The east gate shuts at 21:40.")
    return lambda api: _search_all(api, {"long.pdf": content})


def files(count: int) -> Job:
    contents = {f"{at}.txt": prose(at, 30).encode() for at in range(count - 1)}
    return lambda api: _search_all(api, contents | {"gate.txt": b"The east gate shuts at 21:40."})


def megabytes(count: int) -> Job:
    block = "".join(f"{n:07},2024-01-{n % 28 + 1:02},{_WORDS[n % 100]},{n % 2}.5,{'x' * 19}\n" for n in range(20_000))
    content = b"parcel,sent,depot,weight,note\n" + block.encode() * count

    def job(api: Api) -> None:
        assistant = api.assistant("code_interpreter", file_ids=[api.upload("parcels.csv", content)])
        assert api.answer(api.start(assistant, "run int(df.weight.sum())")) == str(20_000 * count)

    return job


def messages(count: int) -> Job:
    def job(api: Api) -> None:
        thread, after, listed = api.post("/threads")["id"], "", 0
        for at in range(count):
            api.post(f"/threads/{thread}/messages", role=("user", "assistant")[at % 2], content=prose(at, 2))
        while page := api.get(f"/threads/{thread}/messages?limit=100&after={after}")["data"]:
            after, listed = page[-1]["id"], listed + len(page)
        assert (listed, api.answer(api.start(api.assistant(), "Hello", thread))) == (count, "Hello")
        api.delete(f"/threads/{thread}")

    return job


JOBS = {"pages": (pages, 1000), "megabytes": (megabytes, 500), "files": (files, 2000), "messages": (messages, 10_000)}


def measure(job: Job) -> tuple[float, int]:
    """Seconds, and the peak of the memory of the server with its workers and kernels, in MB."""
    with tempfile.TemporaryDirectory() as scratch, closing(ServerProcess(Path(scratch, "data"))) as server:
        with ThreadPoolExecutor(1) as pool:
            future, peak = pool.submit(timed, lambda: job(server.api)), server.memory()
            while wait([future], 0.1).not_done:
                peak = max(peak, server.memory())
        return future.result()[1], peak // 10**6


if __name__ == "__main__":
    header("Job", "A tenth", "Whole", "Time ratio", "Memory ratio")
    for name in sys.argv[1:] or JOBS:
        make, size = JOBS[name]
        small, large = measure(make(size // 10)), measure(make(size))
        cells = (f"{seconds:.1f} s, {peak} MB" for seconds, peak in (small, large))
        row(f"{size:,} {name}", *cells, large[0] / small[0], large[1] / small[1])
