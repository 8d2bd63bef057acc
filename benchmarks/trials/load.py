"""Many clients at once. Usage: python -m benchmarks.trials.load scripted|real|cluster [SECONDS]

`scripted` is 64 clients on a scripted model, `real` 8 on the smallest real one, and `cluster` 64 that only start
short runs, with --model-url on a stand-in that answers at once.
"""

import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.trials.server import Api, ServerProcess
from offline_assistant.runs.states import WORKING
from tests.support.model_server import model_server

_CLOCK = {"type": "function", "function": {"name": "clock", "description": "Gives the time"}}
_POLL_SECONDS = 0.25


class Client:
    """Any status but 200, and any run that fails, raises."""

    def __init__(self, url: str, assistant: str, seed: int, is_real: bool) -> None:
        self._api, self._assistant, self._chance = Api(url), assistant, random.Random(seed)
        self._text = "Name one colour." if is_real else "count 20"
        self.poll_seconds: list[float] = []
        self.run_seconds: list[float] = []

    def work(self, actions: list[str], deadline: float) -> None:
        while (started := time.monotonic()) < deadline:
            getattr(self, self._chance.choice(actions))()
            self.run_seconds.append(time.monotonic() - started)

    def polled(self, text: str = "", **fields: object) -> None:
        path = self._api.start(self._assistant, text or self._text, max_completion_tokens=256, **fields)
        while (run := self._poll(path))["status"] == "requires_action":
            calls = run["required_action"]["submit_tool_outputs"]["tool_calls"]
            outputs = [{"tool_call_id": call["id"], "output": "noon"} for call in calls]
            self._api.post(f"{path}/submit_tool_outputs", tool_outputs=outputs)
        assert run["status"] in ("completed", "incomplete"), run
        self._api.delete(path.partition("/runs")[0])

    def call(self) -> None:
        self.polled("call the clock", tools=[_CLOCK], tool_choice="required", parallel_tool_calls=False)

    def search(self) -> None:
        file = self._api.upload("gate.txt", f"The east gate shuts at {self._chance.randrange(10**6)}.".encode())
        store = self._api.post("/vector_stores", file_ids=[file])["id"]
        resources = {"file_search": {"vector_store_ids": [store]}}
        self.polled("When does the gate shut?", tools=[{"type": "file_search"}], tool_resources=resources)
        self._api.delete(f"/vector_stores/{store}")
        self._api.delete(f"/files/{file}")

    def streamed(self) -> None:
        thread = {"messages": [{"role": "user", "content": self._text}]}
        body = {"assistant_id": self._assistant, "thread": thread, "stream": True, "max_completion_tokens": 256}
        events = self._api.http.post("/threads/runs", json=body).raise_for_status().text
        assert "thread.run.completed" in events or "thread.run.incomplete" in events

    def chat(self) -> None:
        messages = [{"role": "user", "content": self._text}]
        assert self._api.post("/chat/completions", model="gpt-4", messages=messages, max_tokens=32)["choices"]

    def _poll(self, path: str) -> dict:
        while True:
            time.sleep(_POLL_SECONDS)
            started = time.monotonic()
            run = self._api.get(path)
            self.poll_seconds.append(time.monotonic() - started)
            if run["status"] not in WORKING:
                return run


def trial(server: ServerProcess, count: int, seconds: float, mode: str = "scripted") -> dict[str, object]:
    actions = ["streamed"] if mode == "cluster" else ["polled", "call", "search", "streamed", "chat"]
    assistant, memory = server.api.assistant(), []
    clients = [Client(server.url, assistant, seed, mode == "real") for seed in range(count)]
    started = time.monotonic()
    with ThreadPoolExecutor(count) as pool:
        futures = [pool.submit(client.work, actions, started + seconds) for client in clients]
        while wait(futures, seconds / 10).not_done:
            memory.append(server.process.memory_info().rss // 10**6)
    for future in futures:
        future.result()
    runs, polls = ([s for client in clients for s in getattr(client, name)] for name in ("run_seconds", "poll_seconds"))
    return {
        "Tasks": len(runs),
        "Tasks a second": round(len(runs) / (time.monotonic() - started), 1),
        "Fewest by one client": min(len(client.run_seconds) for client in clients),
        "A task, s: median, longest": np.percentile(runs, [50, 100]).round(1).tolist(),
        "A poll, ms: median, 99th percentile": (1000 * np.percentile(polls or [0], [50, 99])).round().tolist(),
        "Memory by tenths, MB": memory[:10],
    }


def main(mode: str, seconds: float) -> None:
    with tempfile.TemporaryDirectory() as scratch, model_server() as backend:
        options = {
            "scripted": {},
            "real": {"real": ("model", "embedder"), "model": "smollm2-135m"},
            "cluster": {"real": ("model",), "model_url": backend.url},
        }
        with closing(ServerProcess(Path(scratch, "data"), **options[mode])) as server:
            for name, figure in trial(server, 8 if mode == "real" else 64, seconds, mode).items():
                print(f"{name}: {figure}")


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]) if sys.argv[2:] else 600)
