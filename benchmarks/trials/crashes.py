"""Kills a busy server at seeded moments, and checks its promises. Usage: python -m benchmarks.trials.crashes [N]

In each round, clients upload, index, generate, run cells and delete, all at once, until SIGKILL.
"""

import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.trials.server import Api, ServerProcess
from offline_assistant.client.transport import httpx
from offline_assistant.upkeep.backup import problems

Check = Callable[[Api], object]
_CELL = "run import time; open('kept.txt', 'w').write('x'); time.sleep(0.05)"


class Round:
    """Each action notes a check as soon as the server has acknowledged what it checks."""

    def __init__(self, api: Api, seed: int) -> None:
        self._api, self._seed = api, seed
        self._plain, self._coder = api.assistant(), api.assistant("code_interpreter")
        self.checks: list[tuple[str, Check]] = []
        self.erased: list[bytes] = []
        self.has_run_cell = threading.Event()
        self._store = api.post("/vector_stores")["id"]
        self._cell_thread = api.post("/threads")["id"]

    def upload(self, number: int) -> None:
        content = random.Random(number).randbytes(200_000)
        file = self._api.upload("bytes.bin", content)
        self.checks.append(("uploads", lambda api: api.http.get(f"/files/{file}/content").content == content))

    def index(self, number: int) -> None:
        word, store = _word(self._seed, number), self._store
        file = self._api.upload("notes.txt", f"The password is {word}.\n\n".encode() + b"Filler goes here. " * 500)
        self._api.post(f"/vector_stores/{store}/files", file_id=file)

        def is_found(api: Api) -> bool:
            status = api.wait(f"/vector_stores/{store}/files/{file}")["status"]
            hits = api.post(f"/vector_stores/{store}/search", query=word)["data"]
            return status == "completed" and hits[0]["file_id"] == file

        self.checks.append(("indexed files", is_found))
        time.sleep(0.03)

    def generate(self, number: int) -> None:
        run, expected = self._api.start(self._plain, "count 20"), list(map(str, range(20)))
        self.checks.append(("answers", lambda api: api.answer(run).split() == expected and _takes_a_message(api, run)))
        self._api.wait(run)

    def run_cell(self, number: int) -> None:
        run = self._api.start(self._coder, _CELL, self._cell_thread)
        self.checks.append(("runs with a cell", lambda api: api.answer(run)))
        self._api.wait(run)
        self.has_run_cell.set()

    def delete(self, number: int) -> None:
        api, word = self._api, _word(self._seed, number) + "gone"
        file = api.upload("secret.txt", f"The secret is {word}.".encode())
        thread = api.start(self._plain, word).partition("/runs")[0]
        api.post(f"/vector_stores/{self._store}/files", file_id=file)
        for path in (thread, f"/files/{file}"):
            api.delete(path)
            self.checks.append(("deletes", lambda api, path=path: api.http.get(path).status_code == 404))
        self.erased.append(word.encode())


def _word(seed: int, number: int) -> str:
    return "".join(random.Random(f"{seed} {number}").choices("bcdfghjklmnpqrtvwxz", k=12))


def _takes_a_message(api: Api, run: str) -> object:
    return api.post(f"{run.partition('/runs')[0]}/messages", role="user", content="count 20")["id"]


def _repeat(action: Callable[[int], None]) -> None:
    with suppress(httpx.TransportError):
        for number in range(10**6):
            action(number)


def _kill_during(server: ServerProcess, seed: int) -> Round:
    work, chance = Round(server.api, seed), random.Random(seed)
    actions = [work.upload, work.index, work.generate, work.delete]
    with ThreadPoolExecutor(len(actions) + 1) as pool:
        try:
            # A kernel takes seconds to start, so one round in five waits for it, and in another it is starting.
            futures = [pool.submit(_repeat, work.run_cell)] if seed % 5 < 2 else []
            assert seed % 5 or work.has_run_cell.wait(120)
            futures += [pool.submit(_repeat, action) for action in actions]
            time.sleep(chance.uniform(0.02, 0.5))
        finally:
            descendants = server.kill()
    for future in futures:
        future.result()
    deadline = time.monotonic() + 10
    while orphans := list(filter(_is_alive, descendants)):
        assert time.monotonic() < deadline, f"round {seed} left {[process.cmdline() for process in orphans]}"
        time.sleep(0.02)
    return work


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _assert_erased(folder: Path, words: list[bytes]) -> None:
    for path in folder.rglob("*"):
        with suppress(OSError):
            data = path.read_bytes() if path.stat().st_size != 200_000 else b""
            assert not any(word in data for word in words), f"deleted text is in {path.name}"


def trial(folder: Path, kills: int) -> Counter[str]:
    """How many of each kind of promise were checked. Raises AssertionError for the first that is broken."""
    kept, server = [], ServerProcess(folder)
    try:
        for seed in range(kills):
            work = _kill_during(server, seed)
            server = ServerProcess(folder)
            for kind, check in work.checks:
                assert check(server.api), f"round {seed} broke one of its {kind}"
            kept += work.checks
            if seed % 10 == 9 or seed == kills - 1:
                assert not list(problems(folder, read_files=False))
            _assert_erased(folder, work.erased)
        for kind, check in kept:
            assert kind == "answers" or check(server.api), f"a later round broke one of the {kind}"
    finally:
        server.close()
    assert not list(problems(folder, read_files=True))
    return Counter(kind for kind, _ in kept)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print("All kept:", dict(trial(Path(scratch, "data"), int(sys.argv[1]) if sys.argv[1:] else 200)))
