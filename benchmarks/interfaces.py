"""Each feature through each interface, and start-up. Usage: python -m benchmarks.interfaces features|start

`features` uses the real embedder and kernels, and a model that answers at once, so the times are the product's own.
The command line and the console use a running server. `start` times whole processes, on real weights.
"""

import compileall
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import openai

import offline_assistant
from benchmarks.common import DATA, MODEL, fresh_engine, header, row, timed
from benchmarks.trials.scaling import prose
from offline_assistant.api.listener import bind
from offline_assistant.api.server import Server
from tests.support.browser import chromium
from tests.support.obedient import ObedientModel
from tests.support.places import COMMAND, clean_environment, run_command

ROUNDS = 3
_TABLE = "parcel,depot,weight\n" + "".join(f"{n},north,{n % 9}\n" for n in range(100))
# Each is the question, and a file's name and content.
FEATURES: dict[str, tuple[str, str, Callable[[], bytes]]] = {
    "An answer": ("Hello", "", bytes),
    "A message of 100 kB": (prose(0, 1200), "", bytes),
    "A new note": ("When does the gate shut?", "gate.txt", lambda: b"The east gate shuts at 21:40.\n"),
    "A new 109-page PDF": (
        "Are hearing aids covered?",
        "plan.pdf",
        (DATA / "documents/health_plan_109p.pdf").read_bytes,
    ),
    "A new table of 100 rows": ("run df.weight.sum()", "t.csv", _TABLE.encode),
    "A new table of 200,000 rows": ("run df.weight.sum()", "t.csv", lambda: (_TABLE + _TABLE[20:] * 1999).encode()),
}


def by_sdk(client: Any, assistant: str, question: str, path: Path | None) -> None:
    tools = [{"type": "file_search"}, *[{"type": "code_interpreter"}] * question.startswith("run")] if path else []
    files = [{"file_id": client.files.create(file=path, purpose="assistants").id, "tools": tools}] if path else []
    thread = {"messages": [{"role": "user", "content": question, "attachments": files}]}
    run = client.beta.threads.create_and_run_poll(assistant_id=assistant, thread=thread, tools=tools)
    assert client.beta.threads.messages.list(run.thread_id).data[0].role == "assistant"


def by_command(folder: Path, question: str, path: Path | None) -> None:
    assert run_command("ask", "--data-dir", folder, *["-f", path] * bool(path), stdin=question).stdout


def by_console(page: Any, question: str, path: Path | None) -> None:
    page.evaluate("location.hash = '#/conversations'")
    page.locator(".welcome").wait_for()
    if path:
        page.locator("input[type=file]").set_input_files(path)
    page.get_by_label("Message", exact=True).fill(question)
    page.wait_for_function("() => !document.querySelector('.composer .primary').disabled")
    page.keyboard.press("Enter")
    page.wait_for_function("() => document.querySelector('article.assistant') && !document.querySelector('.activity')")


def features() -> None:
    with (
        fresh_engine(ObedientModel()) as (client, engine),
        bind("127.0.0.1", 0) as listener,
        closing(Server(engine, listener, "key")) as server,
        chromium() as browser,
        tempfile.TemporaryDirectory() as scratch,
    ):
        assistant, page = client.beta.assistants.create(model="gpt-4").id, browser.new_page()
        page.goto(f"{server.url}/#key=key")
        ways = {
            "In-process": partial(by_sdk, client, assistant),
            "HTTP": partial(by_sdk, openai.OpenAI(base_url=f"{server.url}/v1", api_key="key"), assistant),
            "Command line": partial(by_command, engine.settings.data_dir),
            "Console": partial(by_console, page),
        }

        def seconds(way: Callable[[str, Path | None], None], question: str, path: Path | None) -> float:
            engine.interpreter.pool.warm().result()
            _, taken = timed(lambda: way(question, path))
            for file in client.files.list().data:
                client.files.delete(file.id)
            return taken

        header("Seconds, median", *ways)
        for feature, (question, name, content) in FEATURES.items():
            if path := Path(scratch, name) if name else None:
                path.write_bytes(content())
            row(feature, *(statistics.median(seconds(w, question, path) for _ in range(ROUNDS)) for w in ways.values()))


def start() -> None:
    compileall.compile_dir(Path(offline_assistant.__file__).parent, quiet=1)  # As an installation has it.

    def serve(*arguments: str, **variables: str) -> float:
        command, environment = [*COMMAND, *arguments], clean_environment(**variables)
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
            _, taken = timed(process.stdout.readline)
            process.terminate()
        return taken

    def whole(*arguments: str, **variables: str) -> float:
        done, taken = timed(lambda: run_command(*arguments, **variables))
        assert done.returncode == 0, done.stderr
        return taken

    pdf = str(DATA / "documents/health_plan_109p.pdf")
    commands = {
        "--help": (whole, "--help"),
        "models list": (whole, "models", "list"),
        "serve, until it answers": (serve, "serve", "--port", "0"),
        "exec, on a program that does nothing": (whole, "exec", "true"),
        "ask, one word": (whole, "ask", "Say only: yes"),
        "ask, on a new 109-page PDF": (whole, "ask", "-f", pdf, "How long do I have to file a claim?"),
    }
    header("From a cold start", "Seconds, median")
    for name, (measure, *arguments) in commands.items():
        times = []
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as folder:
                times.append(measure(*arguments, OFFLINE_ASSISTANT_DATA_DIR=folder, OFFLINE_ASSISTANT_MODEL=MODEL))
        row(name, statistics.median(times))


if __name__ == "__main__":
    {"features": features, "start": start}[sys.argv[1]]()
