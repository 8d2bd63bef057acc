"""Shows a streamed run: the answer and its sources on stdout, and what the engine is doing on stderr."""

import json
import sys
from pathlib import Path
from typing import Any, Self

from offline_assistant.cli.progress import Progress
from offline_assistant.cli.text_output import Plain, Rendered, Silent, TextOutput, printable
from offline_assistant.errors import ProductError
from offline_assistant.terminal import console


class Display:
    def __init__(self, client: Any, *, as_json: bool) -> None:
        self._client, self._as_json = client, as_json
        self.progress = Progress()
        self._output: TextOutput = Silent() if as_json else Rendered() if sys.stdout.isatty() else Plain()
        self._messages: list[str] = []
        self._sources: list[dict[str, Any]] = []
        self._cells: list[dict[str, str]] = []
        self._downloads: dict[str, None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.progress.close()
        self._output.end_message()

    def show(self, event: Any) -> None:
        name, data = event.event.removeprefix("thread."), event.data
        if name == "run.created":
            path = f"/threads/{data.thread_id}/runs/{data.id}/activity"
            self.progress.follow(lambda: self._client.get(path, cast_to=object))
        elif name == "message.created":
            self._messages.append("")
        elif name == "message.delta":
            for part in data.delta.content:
                self._write_part(part)
        elif name in ("message.completed", "message.incomplete"):
            self._output.end_message()
        elif name == "run.step.created" and data.type == "tool_calls":
            self.progress.show("Working")
        elif name == "run.step.completed" and data.type == "tool_calls":
            for call in data.step_details.tool_calls:
                self._show_call(call)
        elif name == "run.failed":
            raise ProductError(data.last_error.message)
        elif name in ("run.cancelled", "run.expired"):
            raise ProductError("The run was cancelled by another client.")
        elif name in ("run.completed", "run.incomplete"):
            self._finish(data)

    def _write_part(self, part: Any) -> None:
        if part.type == "image_file":
            self._downloads[part.image_file.file_id] = None
            return
        text = part.text.value
        for note in part.text.annotations:
            if note.type == "file_path":
                self._downloads[note.file_path.file_id] = None
                continue
            if (source := note.file_citation.to_dict()) not in self._sources:
                self._sources.append(source)
            text = text.replace(note.text, f" [{self._sources.index(source) + 1}]")
        self._messages[-1] += text
        if not self._as_json:
            self.progress.hide()
        self._output.write(text)

    def _show_call(self, call: Any) -> None:
        if call.type == "code_interpreter":
            code = call.code_interpreter.input
            logs = [output.logs for output in call.code_interpreter.outputs if output.type == "logs"]
            self._cells.append({"code": code, "output": "\n".join(logs)})
            console.print(printable("\n".join([*(f">>> {line}" for line in code.splitlines()), *logs])), style="dim")

    def _finish(self, run: Any) -> None:
        self.progress.hide()
        saved = [str(self._save(file_id)) for file_id in self._downloads]
        if self._as_json:
            result = {"answer": "\n\n".join(self._messages), "sources": self._sources, "cells": self._cells}
            result |= {"files": saved, "status": run.status, "thread_id": run.thread_id, "run_id": run.id}
            print(json.dumps(result | {"usage": run.usage.to_dict()}, ensure_ascii=False))
            return
        if self._sources:
            print("\nSources:")
        for number, source in enumerate(self._sources, 1):
            place = source["filename"] + (f", page {source['page']}" if source["page"] else "")
            print(printable(f'[{number}] {place}: "{" ".join(source["quote"].split())}"'))
        for path in saved:
            console.print(printable(f"Saved {path}"))
        if run.status != "completed":
            console.print("The answer was cut short at the limit of its length.")

    def _save(self, file_id: str) -> Path:
        """Into the current folder, under a name that is not taken."""
        wanted = Path(Path(self._client.files.retrieve(file_id).filename).name)
        path, copy = wanted, 1
        while path.exists() or path.is_symlink():
            path = wanted.with_stem(f"{wanted.stem} ({(copy := copy + 1)})")
        path.write_bytes(self._client.files.content(file_id).content)
        return path
