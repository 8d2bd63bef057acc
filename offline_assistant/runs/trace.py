"""What each run spent its time on, and the exact prompts. Derived: only the latest runs keep theirs."""

import json
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from offline_assistant.inference.model import Reading
from offline_assistant.store.records import Json

KEPT_RUNS = 200
Kind = Literal["load", "search", "model", "cell"]
_DOING = {"load": "Loading the model", "search": "Searching the files", "cell": "Running code"}


@dataclass
class Span:
    kind: Kind
    started_at: float
    seconds: float | None = None  # None while it lasts.
    item_id: str | None = None  # The search or the cell.
    prompts: list[Reading] = field(default_factory=list)
    completion_tokens: int = 0


@dataclass
class Trace:
    owner: str
    spans: list[Span] = field(default_factory=list)

    @contextmanager
    def span(self, kind: Kind) -> Iterator[Span]:
        self.spans.append(span := Span(kind, time.time()))
        try:
            yield span
        finally:
            span.seconds = time.time() - span.started_at

    def activity(self) -> Json:
        """What to tell someone who waits."""
        span = self.spans[-1] if self.spans else None
        if span is None or span.seconds is not None or (span.kind == "model" and not span.prompts):
            return {"text": "Working", "progress": None}
        if span.kind != "model":
            return {"text": _DOING[span.kind], "progress": None}
        reading = span.prompts[-1]
        if reading.done == reading.tokens:
            return {"text": "Writing", "progress": None}
        progress = (reading.done - reading.cached) / (reading.tokens - reading.cached)
        return {"text": "Reading the prompt", "progress": round(progress, 3)}


class Traces:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._lock = folder, threading.Lock()
        self._paths = deque(sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime))
        self._live: dict[str, Trace] = {}

    @contextmanager
    def recording(self, owner: str, run_id: str, *, keep: bool) -> Iterator[Trace]:
        trace = self._live[run_id] = Trace(owner)
        try:
            yield trace
        finally:
            with self._lock:
                if keep and trace.owner:
                    self._append(self._path(owner, run_id), trace)
                del self._live[run_id]

    def activity(self, run_id: str) -> Json | None:
        trace = self._live.get(run_id)
        return trace.activity() if trace else None

    def spans(self, owner: str, run_id: str) -> list[Json]:
        with self._lock:
            spans: list[Json] = []
            with suppress(OSError, ValueError):
                spans += map(json.loads, self._path(owner, run_id).read_bytes().splitlines())
            live = self._live.get(run_id)
            return spans + [asdict(span) for span in (live.spans if live and live.owner else ())]

    def forget(self, owner: str) -> None:
        with self._lock:
            for trace in self._live.copy().values():
                if trace.owner == owner:
                    trace.owner = ""
            for path in [path for path in self._paths if path.name.startswith(f"{owner}.")]:
                path.unlink(missing_ok=True)
                self._paths.remove(path)

    def _append(self, path: Path, trace: Trace) -> None:
        if not path.exists():
            self._paths.append(path)
        with suppress(OSError), path.open("a", encoding="ascii") as file:
            file.writelines(json.dumps(asdict(span)) + "\n" for span in trace.spans)
        while len(self._paths) > KEPT_RUNS:
            self._paths.popleft().unlink(missing_ok=True)

    def _path(self, owner: str, run_id: str) -> Path:
        return self._folder / f"{owner}.{run_id}.jsonl"
