"""What `ask` and `chat` share: a thread, reached through the API like any other client's."""

import hashlib
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import openai

from offline_assistant.cli.display import Display
from offline_assistant.client.clients import OpenAI
from offline_assistant.errors import ProductError
from offline_assistant.reading.tables import DELIMITED, WORKBOOKS
from offline_assistant.settings import Settings
from offline_assistant.terminal import console

_OWN_ASSISTANT = "asst_terminal"
_SEARCH, _CODE = {"type": "file_search"}, {"type": "code_interpreter"}


def expand(paths: Sequence[Path]) -> list[Path]:
    """The files named, and those under the folders named, apart from hidden ones."""
    files = []
    for path in paths:
        if not path.exists():
            raise ProductError(f"There is no file or folder {path}.")
        if not path.is_dir() and not path.is_file():
            raise ProductError(f"{path} is a pipe or a device. Save its text as a file, or give `-` as the question.")
        below = (
            file for file in sorted(path.rglob("*")) if not any(p.startswith(".") for p in file.relative_to(path).parts)
        )
        found = [file for file in below if file.is_file()] if path.is_dir() else [path]
        if not found:
            raise ProductError(f"The folder {path} holds no files.")
        files += found
    return list(dict.fromkeys(files))


class Conversation:
    def __init__(self, client: Any, thread_id: str | None, assistant_id: str | None, code: bool) -> None:
        self._client, self._threads, self.thread_id = client, client.beta.threads, thread_id
        last_runs = self._threads.runs.list(thread_id, limit=1).data if thread_id else []
        self._assistant = client.beta.assistants.retrieve(assistant_id) if assistant_id else self._usual(last_runs)
        self._tools = [tool.to_dict() for tool in self._assistant.tools if tool.type != "function"] + [_CODE] * code
        for run in last_runs:
            self._tools += [{"type": tool.type} for tool in run.tools if tool.type != "function"]

    @classmethod
    @contextmanager
    def open(
        cls, settings: Settings, thread_id: str | None, assistant_id: str | None, *, code: bool
    ) -> Iterator["Conversation"]:
        warnings.simplefilter("ignore", DeprecationWarning)
        with OpenAI(**vars(settings)) as client, _plain_errors():
            yield cls(client, thread_id, assistant_id, code)

    def ask(self, question: str, paths: Sequence[Path], *, as_json: bool = False) -> None:
        """Prints the answer. On Ctrl-C the run is cancelled, and the thread kept."""
        with _plain_errors(), Display(self._client, as_json=as_json) as display:
            self._post(question, paths, display)
            tools = list({tool["type"]: tool for tool in reversed(self._tools)}.values())
            try:
                with self._threads.runs.create(
                    self.thread_id, assistant_id=self._assistant.id, tools=tools, stream=True
                ) as events:
                    for event in events:
                        display.show(event)
            except KeyboardInterrupt:
                for run in self._threads.runs.list(self.thread_id, limit=1).data:
                    with suppress(openai.BadRequestError):  # It has just ended.
                        self._threads.runs.poll(
                            self._threads.runs.cancel(run.id, thread_id=self.thread_id).id, self.thread_id
                        )
                raise

    def say_how_to_go_on(self) -> None:
        if self.thread_id:
            console.print(f"\nTo go on later: offline-assistant chat --thread {self.thread_id}")

    def _usual(self, last_runs: Sequence[Any]) -> Any:
        """The thread's last assistant, or else the terminal's own."""
        assistants = self._client.beta.assistants
        for assistant_id in (*(run.assistant_id for run in last_runs), _OWN_ASSISTANT):
            with suppress(openai.NotFoundError):
                return assistants.retrieve(assistant_id)
        return assistants.create(model="gpt-local", name="Terminal", extra_body={"id": _OWN_ASSISTANT})

    def _post(self, question: str, paths: Sequence[Path], display: Display) -> None:
        """If none of the files can be read, nothing stays behind."""
        is_new = self.thread_id is None
        known = (
            {(file.filename, file.sha256): file.id for file in self._client.files.list(purpose="assistants").data}
            if paths
            else {}
        )
        files = {self._upload(path, known, display): path for path in paths}
        has_table = any(map(_is_table, paths))
        self._tools += [_SEARCH] * bool(paths) + [_CODE] * has_table
        self.thread_id = self.thread_id or self._threads.create().id
        attachments = [
            {"file_id": file_id, "tools": [tool]}
            for file_id in files
            for tool in (_SEARCH, _CODE)[: 1 + (_CODE in self._tools)]
        ]
        message = self._threads.messages.create(self.thread_id, role="user", content=question, attachments=attachments)
        # The interpreter has the tables, so the answer need not wait for their index.
        failures = self._unreadable({id: path for id, path in files.items() if not _is_table(path)}, display)
        if files and len(failures) == len(files):
            self._threads.messages.delete(message.id, thread_id=self.thread_id)
            if is_new:
                self._threads.delete(self.thread_id)
            for file_id in files.keys() - known.values():
                self._client.files.delete(file_id)
            raise ProductError(failures[0])
        for failure in failures:
            console.print(f"Skipping {failure}")

    def _upload(self, path: Path, known: dict[tuple[str, str], str], display: Display) -> str:
        """A file that was asked about before keeps its id, and its index."""
        display.progress.show(f"Reading {path.name}")
        with path.open("rb") as file:
            file_id = known.get((path.name, hashlib.file_digest(file, "sha256").hexdigest()))
            file.seek(0)
            return file_id or str(self._client.files.create(file=(path.name, file), purpose="assistants").id)

    def _unreadable(self, files: dict[str, Path], display: Display) -> list[str]:
        if not files:
            return []
        stores = self._client.vector_stores
        store_id = self._threads.retrieve(self.thread_id).tool_resources.file_search.vector_store_ids[-1]
        for number, (file_id, path) in enumerate(files.items(), 1):
            display.progress.show(f"Indexing {path.name} ({number} of {len(files)})")
            with suppress(openai.NotFoundError):  # Another of the thread's stores already holds it.
                stores.files.content(file_id, vector_store_id=store_id)  # Returns once the file has been read.
        failed = stores.files.list(store_id, filter="failed", order="asc")
        return [f"{files[entry.id]}: {entry.last_error.message}" for entry in failed if entry.id in files]


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in DELIMITED + WORKBOOKS and path.stat().st_size > 0


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except openai.APIError as error:
        raise ProductError(error.body.get("message") if isinstance(error.body, dict) else error.message) from error
