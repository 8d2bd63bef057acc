"""The code interpreter's accuracy and start-up.

Usage: python -m benchmarks.interpreter tables|cjk|math|start [tuning]
"""

import re
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from jupyter_client.manager import start_new_kernel

from benchmarks.common import ask, fresh_engine, plain, read_lines, share, timed
from benchmarks.tables import data, tuning, unseen
from tests.support.scripted import ScriptedModel

CODE = [{"type": "code_interpreter"}]


def numbers(text: str) -> list[float]:
    return [float(found.replace(",", "")) for found in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


def states(text: str, expected: Any) -> bool:
    """A whole number must be exact; any other may be rounded to one decimal."""
    if isinstance(expected, str):
        return plain(expected) in plain(text)
    return any(abs(number - expected) <= (0.051 if expected % 1 else 0) for number in numbers(text))


def tables(questions: list[data.Question]) -> None:
    right, seconds = [], 0.0
    with fresh_engine() as (client, engine):
        for question in questions:
            file = client.files.create(file=(question[0], data.table(question[0])), purpose="assistants")
            assistant = client.beta.assistants.create(model="gpt-4", tools=CODE, file_ids=[file.id])
            (run, text), took = timed(
                lambda a=assistant, q=question: ask(client, a.id, q[1], max_completion_tokens=1024)
            )
            seconds += took
            right.append(states(text.value, expected := data.computed(question)))
            cells = [(cell.code, cell.outputs) for cell in engine.store.items.all(run_id=run.id, kind="code_call")]
            print(right[-1], question[1], expected, cells, repr(text.value), file=sys.stderr)
    print(f"Right: {share(right)}, at {seconds / len(questions):.1f} s a question")


def _solves(client: Any, assistant: str, case: dict[str, Any]) -> bool:
    _, text = ask(client, assistant, case["question"], max_completion_tokens=640)
    print(case["answer"], repr(text.value[-200:]), file=sys.stderr)
    return numbers(text.value)[-1:] == [case["answer"]]


def math(cases: slice) -> None:
    """The last number of the answer is scored."""
    with fresh_engine() as (client, _):
        for name, tools in (("With the interpreter", CODE), ("Without", [])):
            assistant = client.beta.assistants.create(model="gpt-4", tools=tools).id
            with ThreadPoolExecutor(4) as pool:
                right = list(pool.map(partial(_solves, client, assistant), read_lines("math.jsonl")[cases]))
            print(f"{name}: {share(right)}", flush=True)


def start() -> None:
    def cold() -> Any:
        manager, kernel = start_new_kernel()
        kernel.execute_interactive("import pandas, numpy, matplotlib.pyplot; x = 6 * 7")
        return manager

    ours, theirs = [], []
    with fresh_engine(ScriptedModel()) as (_, engine):
        for session in "abcde":
            engine.interpreter.pool.warm().result()
            ours.append(timed(lambda s=session: engine.interpreter.execute(s, "6 * 7", {}, threading.Event()))[1])
            engine.interpreter.pool.warm().result()
            manager, seconds = timed(cold)
            theirs.append(seconds)
            manager.shutdown_kernel(now=True)
            time.sleep(0.2)
    ours_s, theirs_s = statistics.median(ours), statistics.median(theirs)
    print(
        f"First cell: {ours_s * 1000:.0f} ms; a cold kernel: {theirs_s * 1000:.0f} ms; "
        f"{theirs_s / ours_s:.0f} times sooner"
    )


if __name__ == "__main__":
    is_tuning = "tuning" in sys.argv
    {
        "tables": lambda: tables(tuning.QUESTIONS if is_tuning else unseen.QUESTIONS),
        "cjk": lambda: tables(unseen.CHINESE_AND_JAPANESE),
        "math": lambda: math(slice(40, None) if is_tuning else slice(40)),
        "start": start,
    }[sys.argv[1]]()
