"""Our side of the comparison, through the in-process client, with the same methods as the peer's."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.common import ask, fresh_engine, indexed_store
from benchmarks.function_calls import calls_for


class Ours:
    def __init__(self) -> None:
        self._stack, self._folder = ExitStack(), tempfile.TemporaryDirectory()
        self._threads: dict[str, str] = {}

    def start(self, model: str, context: int) -> None:
        self.stop()
        self._client, self._engine = self._stack.enter_context(fresh_engine(model, context, self._folder.name))

    def stop(self) -> None:
        self._stack.close()

    def index(self, texts: list[str]) -> None:
        store = indexed_store(self._client, {f"{at}.txt": text.encode() for at, text in enumerate(texts)})
        self._assistant = self._new_assistant(
            "file_search", tool_resources={"file_search": {"vector_store_ids": [store]}}
        )

    def ask(self, question: str) -> str:
        return str(ask(self._client, self._assistant, question, max_completion_tokens=256)[1].value)

    def ask_new_pdf(self, path: Path, question: str) -> str:
        self._pdf = self._client.files.create(file=path, purpose="assistants").id
        self._assistant = self._new_assistant("file_search", file_ids=[self._pdf])
        return self.ask(question)

    def forget_pdf(self) -> None:
        self._client.files.delete(self._pdf)

    def call(self, case: dict[str, Any]) -> list[tuple[str, Any]]:
        return calls_for(self._client, case)

    def warm_kernel(self) -> None:
        self._engine.interpreter.pool.warm().result()

    def analyse(self, name: str, content: bytes, question: str) -> str:
        file = self._client.files.create(file=(name, content), purpose="assistants")
        assistant = self._new_assistant("code_interpreter", file_ids=[file.id])
        return str(ask(self._client, assistant, question, max_completion_tokens=1024)[1].value)

    def turn(self, thread: str, text: str, max_tokens: int) -> str:
        return str(self._respond(thread, text, max_output_tokens=max_tokens).output_text)

    def first_token(self, thread: str, text: str) -> tuple[float, str]:
        started, times, reply = time.perf_counter(), [], ""
        for event in self._respond(thread, text, max_output_tokens=32, stream=True):
            if event.type == "response.output_text.delta":
                times.append(time.perf_counter() - started)
                reply += event.delta
        return times[0], reply

    def write(self, prompt: str, tokens: int) -> int:
        reply = self._client.responses.create(input=prompt, max_output_tokens=tokens, temperature=0)
        return int(reply.usage.output_tokens)

    def rates(self, prompt: str, tokens: int) -> tuple[float, float, int]:
        """Tokens a second read and written, and the prompt's length. The seed turns drafting off."""
        options = {"max_tokens": tokens + 1, "seed": 0, "temperature": 0, "stream_options": {"include_usage": True}}
        messages, times = [{"role": "user", "content": prompt}], [time.perf_counter()]
        for chunk in self._client.chat.completions.create(model="gpt-4", messages=messages, stream=True, **options):
            times += [time.perf_counter()] * bool(chunk.choices and chunk.choices[0].delta.content)
        usage = chunk.usage
        read = usage.prompt_tokens - usage.prompt_tokens_details.cached_tokens
        return read / (times[1] - times[0]), (usage.completion_tokens - 1) / (times[-1] - times[1]), usage.prompt_tokens

    def _respond(self, thread: str, text: str, **options: Any) -> Any:
        if thread not in self._threads:
            self._threads[thread] = self._client.conversations.create().id
        return self._client.responses.create(
            conversation=self._threads[thread], input=text, truncation="auto", temperature=0, **options
        )

    def _new_assistant(self, tool: str, **options: Any) -> str:
        return str(self._client.beta.assistants.create(model="gpt-4", tools=[{"type": tool}], **options).id)
