"""Shows a streamed run: the answer and its sources on stdout, and what the engine is doing on stderr."""

import re
import sys
from pathlib import Path
from typing import Any, Self

from offline_assistant.errors import ProductError
from offline_assistant.terminal import console

# Text from files and the model must not steer the terminal.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return _CONTROLS.sub("", text)


class Display:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._spinner = console.status("")
        self._sources: list[tuple[str, int | None, str]] = []
        self._downloads: dict[str, None] = {}
        self._is_mid_line = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spinner.stop()
        self._end_line()

    def status(self, text: str) -> None:
        from rich.text import Text

        self._spinner.update(Text(printable(text)))
        self._spinner.start()

    def show(self, event: Any) -> None:
        name, data = event.event.removeprefix("thread."), event.data
        if name == "run.in_progress":
            self.status("Thinking")
        elif name == "message.delta":
            for part in data.delta.content:
                self._write_part(part)
        elif name in ("message.completed", "message.incomplete"):
            self._end_line()
        elif name == "run.step.created" and data.type == "tool_calls":
            self.status("Using a tool")
        elif name == "run.step.completed" and data.type == "tool_calls":
            for call in data.step_details.tool_calls:
                self._show_call(call)
            self.status("Thinking")
        elif name == "run.failed":
            raise ProductError(data.last_error.message)
        elif name in ("run.completed", "run.incomplete"):
            self._finish(is_whole=name == "run.completed")

    def _write_part(self, part: Any) -> None:
        if part.type == "image_file":
            self._downloads[part.image_file.file_id] = None
            return
        text = part.text.value
        for note in part.text.annotations:
            if note.type == "file_path":
                self._downloads[note.file_path.file_id] = None
                continue
            source = (note.file_citation.filename, note.file_citation.page, " ".join(note.file_citation.quote.split()))
            if source not in self._sources:
                self._sources.append(source)
            text = text.replace(note.text, f" [{self._sources.index(source) + 1}]")
        self._spinner.stop()
        sys.stdout.write(printable(text))
        sys.stdout.flush()
        self._is_mid_line = True

    def _show_call(self, call: Any) -> None:
        if call.type == "code_interpreter":
            lines = [f">>> {line}" for line in call.code_interpreter.input.splitlines()]
            lines += [output.logs for output in call.code_interpreter.outputs if output.type == "logs"]
            console.print(printable("\n".join(lines)), style="dim")

    def _finish(self, *, is_whole: bool) -> None:
        self._spinner.stop()
        if self._sources:
            print("\nSources:")
        for number, (filename, page, quote) in enumerate(self._sources, 1):
            print(printable(f'[{number}] {filename}{f", page {page}" if page else ""}: "{quote}"'))
        for file_id in self._downloads:
            console.print(printable(f"Saved {self._save(file_id)}"))
        if not is_whole:
            console.print("The answer was cut short at the limit of its length.")

    def _save(self, file_id: str) -> Path:
        """Into the current folder, under a name that is not taken."""
        wanted = Path(Path(self._client.files.retrieve(file_id).filename).name)
        path, copy = wanted, 1
        while path.exists() or path.is_symlink():
            path = wanted.with_stem(f"{wanted.stem} ({(copy := copy + 1)})")
        path.write_bytes(self._client.files.content(file_id).content)
        return path

    def _end_line(self) -> None:
        if self._is_mid_line:
            print(flush=True)
        self._is_mid_line = False
