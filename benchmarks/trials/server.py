"""A server in a process of its own, to kill and to weigh, and a lean client for it."""

import multiprocessing
import signal
import sys
import tempfile
import time
from collections import deque
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil

from offline_assistant.client.transport import httpx
from offline_assistant.runs.states import WORKING
from tests.support.obedient import ObedientModel
from tests.support.scripted import WordEmbedder
from tests.support.serving import KEY, serving

# Forking from a process that has done the imports makes a restart quick.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload([__name__, "offline_assistant.retrieval.search"])


class Api:
    """Raises for any status but 200."""

    def __init__(self, url: str) -> None:
        headers = {"authorization": f"Bearer {KEY}"}
        self.http = httpx.Client(base_url=f"{url}/v1", headers=headers, trust_env=False, verify=False, timeout=900)

    def get(self, path: str) -> Any:
        return self.http.get(path).raise_for_status().json()

    def post(self, path: str, /, **body: Any) -> Any:
        return self.http.post(path, json=body).raise_for_status().json()

    def delete(self, path: str) -> None:
        self.http.delete(path).raise_for_status()

    def upload(self, name: str, content: Any) -> str:
        response = self.http.post("/files", files={"file": (name, content)}, data={"purpose": "assistants"})
        return str(response.raise_for_status().json()["id"])

    def assistant(self, *tools: Any, **fields: Any) -> str:
        declared = [{"type": tool} if isinstance(tool, str) else tool for tool in tools]
        return str(self.post("/assistants", model="gpt-4", tools=declared, **fields)["id"])

    def start(self, assistant: str, text: str, thread: str | None = None, **fields: Any) -> str:
        """The new run's path."""
        messages = [{"role": "user", "content": text}]
        if thread:
            run = self.post(f"/threads/{thread}/runs", assistant_id=assistant, additional_messages=messages, **fields)
        else:
            run = self.post("/threads/runs", assistant_id=assistant, thread={"messages": messages}, **fields)
        return f"/threads/{run['thread_id']}/runs/{run['id']}"

    def wait(self, path: str, pause: float = 0.01) -> Any:
        """For a run, a store or a store's file."""
        while (found := self.get(path))["status"] in WORKING:
            time.sleep(pause)
        return found

    def answer(self, run_path: str) -> str:
        run = self.wait(run_path)
        assert run["status"] == "completed", run
        return str(self.get(f"/threads/{run['thread_id']}/messages?limit=1")["data"][0]["content"][-1]["text"]["value"])


class ServerProcess:
    """With scripted parts, apart from those named in `real`."""

    def __init__(self, folder: Path, real: tuple[str, ...] = (), **settings: Any) -> None:
        ours, theirs = _PROCESSES.Pipe()
        self._process = _PROCESSES.Process(target=_serve, args=(theirs, folder, real, settings))
        self._process.start()
        theirs.close()
        self.url = ours.recv()
        self.process, self.api = psutil.Process(self._process.pid), Api(self.url)

    def memory(self) -> int:
        """With its workers' and kernels'."""
        total = 0
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def kill(self) -> list[psutil.Process]:
        """Returns what were its descendants at that moment."""
        self.process.suspend()
        descendants = self.process.children(recursive=True)
        self._process.kill()
        self._process.join()
        return descendants

    def close(self) -> None:
        self._process.terminate()
        self._process.join()


def _serve(pipe: Any, folder: Path, real: tuple[str, ...], settings: dict[str, Any]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    tempfile.tempdir = str(folder.parent)  # What a kill leaves there goes with the trial's folder.
    embedder = WordEmbedder()
    embedder.embedded = deque(maxlen=0)
    parts = {name: part for name, part in (("model", ObedientModel()), ("embedder", embedder)) if name not in real}
    with serving(folder, settings=settings, **parts) as server, closing(pipe):
        pipe.send(server.url)
        while True:
            signal.pause()
