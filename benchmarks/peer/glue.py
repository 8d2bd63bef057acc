"""The peer: llama-server, and the glue that a good engineer would write around it."""

import json
import re
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import pymupdf
from jupyter_client.manager import start_new_kernel

from benchmarks.baseline import chunks_of
from offline_assistant.client.transport import httpx
from offline_assistant.hub import models
from offline_assistant.reading.terms import terms
from offline_assistant.retrieval.embedder import fastest_dtype, load_sentence_transformer
from offline_assistant.settings import Settings
from tests.support.llama_server import built, llama_server

# On tuning cases, neither turning flash attention off nor n-gram speculation was faster.
FLAGS = ("--cache-reuse", "256")
_RAG = "Context:\n{context}\n\nQuestion: {question}\nAnswer briefly, from the context."
_CALLS = """You are an expert in composing functions. Make the function calls that the question needs. \
If no function fits, give an empty list.
<tools>{tools}</tools>
Format: <tool_call>[{{"name": "func_name", "arguments": {{"argument": "value"}}}}]</tool_call>"""
_ANALYST = """You answer questions on a pandas DataFrame `df`, which is already loaded and clean. \
Reply with only a short Python code block that prints the answer."""


class Glue:
    def __init__(self) -> None:
        self._stack, self._http = ExitStack(), None
        self._encoder = self._kernel = None
        self._threads: dict[str, list[dict[str, str]]] = {}
        self.chunks_shown = 1

    def start(self, model: str, context: int, flags: tuple[str, ...] = FLAGS) -> None:
        self.stop()
        options = ("--threads", Settings().cpu_threads, "--ctx-size", context, *flags)
        _, url = self._stack.enter_context(llama_server(built("llama-server"), models.obtain(model).path, *options))
        self._http, self._room = httpx.Client(base_url=url, trust_env=False, timeout=None), context

    def stop(self) -> None:
        self._stack.close()
        self._kernel = None

    def show_chunks(self, count: int) -> None:
        self.chunks_shown = count

    def index(self, texts: list[str]) -> None:
        self._encoder = self._encoder or load_sentence_transformer(models.embedding_folder(), fastest_dtype())
        self._chunks = [chunk for text in texts for chunk in chunks_of(text)]
        vectors = self._encoder.encode(self._chunks, batch_size=16)
        self._vectors = faiss.IndexFlatIP(vectors.shape[1])
        self._vectors.add(vectors)
        self._counts = [Counter(terms(chunk)) for chunk in self._chunks]
        self._lengths = np.array([counts.total() for counts in self._counts])

    def ask(self, question: str) -> str:
        faiss.omp_set_num_threads(1)
        by_meaning = self._vectors.search(self._encoder.encode([question]), min(50, len(self._chunks)))[1][0]
        fused: Counter[int] = Counter()
        for ranking in (np.argsort(-self._bm25(question))[:50], by_meaning):
            fused.update({int(at): 1 / (60 + rank) for rank, at in enumerate(ranking)})
        context = "\n\n".join(self._chunks[at] for at, _ in fused.most_common(self.chunks_shown))
        return self._chat([_user(_RAG.format(context=context, question=question))])

    def ask_new_pdf(self, path: Path, question: str) -> str:
        self.index(["".join(page.get_text() for page in pymupdf.open(path))])
        return self.ask(question)

    def forget_pdf(self) -> None:
        self._chunks = []

    def call(self, case: dict[str, Any]) -> list[tuple[str, Any]]:
        functions = [tool["function"] for tool in case["tools"]]
        system = _CALLS.format(tools=json.dumps(functions, separators=(",", ":"), ensure_ascii=False))
        turns = [{"role": "system", "content": system}, *case["messages"]]
        prompt = "".join(f"<|im_start|>{turn['role']}\n{turn['content']}<|im_end|>\n" for turn in turns)
        shapes = [
            {
                "properties": {"name": {"const": f["name"]}, "arguments": f["parameters"]},
                "required": ["name", "arguments"],
            }
            for f in functions
        ]
        body = {"prompt": f"{prompt}<|im_start|>assistant\n<tool_call>", "temperature": 0, "n_predict": 400}
        body["json_schema"] = {"type": "array", "items": {"anyOf": shapes}}
        try:
            calls = json.loads(self._http.post("/completion", json=body).json()["content"])
        except (ValueError, KeyError):
            return []
        return [(call["name"], call["arguments"]) for call in calls]

    def warm_kernel(self) -> None:
        if self._kernel is None:
            self._folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
            manager, self._kernel = start_new_kernel(cwd=self._folder)
            self._stack.callback(manager.shutdown_kernel, now=True)
        self._run("%reset -f\nimport pandas as pd, numpy as np")

    def analyse(self, name: str, content: bytes, question: str) -> str:
        (self._folder / name).write_bytes(content)
        preview, _ = self._run(
            f"df = pd.read_csv({name!r})\n"
            "for c in df:\n"
            "    if df[c].astype(str).str.fullmatch(r'\\d{4}[-/]\\d+[-/]\\d+').all(): df[c] = pd.to_datetime(df[c])\n"
            "    seen = df[c].dropna().astype(str).unique().tolist()\n"
            "    print(f'- {c} ({df[c].dtype}):', ', '.join(seen if len(seen) <= 8 else seen[:2]))"
        )
        messages = [{"role": "system", "content": f"{_ANALYST}\nColumns:\n{preview}"}, _user(question)]
        for _ in range(3):
            opening = {"role": "assistant", "content": "```python\n"}
            code = self._chat([*messages, opening], stop=["\n```"]).removeprefix("```python\n")
            output, failed = self._run(code)
            ending = "Fix the code." if failed else "Now answer the question in one sentence."
            messages += [
                {"role": "assistant", "content": f"```python\n{code}\n```"},
                _user(f"Output:\n{output}\n{ending}"),
            ]
            if not failed:
                break
        return self._chat(messages)

    def turn(self, thread: str, text: str, max_tokens: int) -> str:
        """The oldest exchanges go when the context is full."""
        messages = self._threads.setdefault(thread, [])
        messages.append(_user(text))
        while self._count(messages) + max_tokens >= self._room:
            del messages[:2]
        messages.append({"role": "assistant", "content": self._chat(messages, max_tokens=max_tokens)})
        return messages[-1]["content"]

    def first_token(self, thread: str, text: str) -> tuple[float, str]:
        body = {"messages": [*self._threads[thread], _user(text)], "stream": True, "temperature": 0, "max_tokens": 32}
        started, times, reply = time.perf_counter(), [], ""
        with self._http.stream("POST", "/v1/chat/completions", json=body) as response:
            for line in response.iter_lines():
                if line.startswith("data: {") and (delta := json.loads(line[6:])["choices"][0]["delta"].get("content")):
                    times.append(time.perf_counter() - started)
                    reply += delta
        return times[0], reply

    def write(self, prompt: str, tokens: int) -> int:
        body = {"messages": [_user(prompt)], "max_tokens": tokens, "temperature": 0}
        return int(self._http.post("/v1/chat/completions", json=body).json()["usage"]["completion_tokens"])

    def _count(self, messages: list[dict[str, str]]) -> int:
        prompt = self._http.post("/apply-template", json={"messages": messages}).json()["prompt"]
        return len(self._http.post("/tokenize", json={"content": prompt}).json()["tokens"])

    def _chat(self, messages: list[dict[str, str]], **options: Any) -> str:
        body = {"messages": messages, "temperature": 0, "max_tokens": 256} | options
        return str(self._http.post("/v1/chat/completions", json=body).json()["choices"][0]["message"]["content"])

    def _bm25(self, question: str) -> Any:
        scores, damping = np.zeros(len(self._chunks)), 1.2 * (0.25 + 0.75 * self._lengths / self._lengths.mean())
        for term in set(terms(question)):
            counts = np.array([chunk[term] for chunk in self._counts])
            holders = np.count_nonzero(counts)
            scores += np.log(1 + (len(counts) - holders + 0.5) / (holders + 0.5)) * counts / (counts + damping)
        return scores

    def _run(self, code: str) -> tuple[str, bool]:
        parts = []

        def take(message: dict[str, Any]) -> None:
            content = message["content"]
            error = "ename" in content and f"{content['ename']}: {content['evalue']}"
            parts.append(content.get("text") or content.get("data", {}).get("text/plain") or error or "")

        reply = self._kernel.execute_interactive(code, output_hook=take, timeout=60, allow_stdin=False)
        return re.sub(r"np\.\w+\((.*)\)", r"\1", "".join(parts).strip())[:1500], reply["content"]["status"] != "ok"


def _user(text: str) -> dict[str, str]:
    return {"role": "user", "content": text}
