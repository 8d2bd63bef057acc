"""What the engine itself costs, with a model that answers at once. Usage: python -m benchmarks.overhead"""

import statistics
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import openai

from benchmarks.common import fresh_engine, header, row, timed
from offline_assistant.api.listener import bind
from offline_assistant.api.server import Server
from offline_assistant.engine import Engine
from offline_assistant.store.records import Message, TextPart
from tests.support.scripted import ScriptedModel


def median_ms(action: Callable[[], Any], rounds: int = 100) -> float:
    return 1000 * statistics.median(timed(action)[1] for _ in range(rounds))


def thread_of(client: Any, engine: Engine, length: int) -> str:
    thread = client.beta.threads.create()
    engine.runs.post(thread.id, [Message(role="user", parts=[TextPart(text=f"Message {n}")]) for n in range(length)])
    return str(thread.id)


def measures(client: Any, short: str, long: str) -> dict[str, float]:
    threads, assistant = client.beta.threads, client.beta.assistants.create(model="gpt-4").id
    thread = {"messages": [{"role": "user", "content": "Hi"}]}

    def streamed() -> None:
        with threads.create_and_run_stream(assistant_id=assistant, thread=thread) as stream:
            stream.until_done()

    return {
        "A whole run, polled": median_ms(lambda: threads.create_and_run_poll(assistant_id=assistant, thread=thread)),
        "A whole run, streamed": median_ms(streamed),
        "A page of a 100-message thread": median_ms(partial(threads.messages.list, short)),
        "A page of a 100,000-message thread": median_ms(partial(threads.messages.list, long)),
        "A run on the 100,000-message thread": median_ms(
            partial(threads.runs.create_and_poll, thread_id=long, assistant_id=assistant), 9
        ),
    }


def main() -> None:
    with fresh_engine(ScriptedModel()) as (client, engine), bind("127.0.0.1", 0) as listener:
        short, long = (thread_of(client, engine, length) for length in (100, 100_000))
        in_process = measures(client, short, long)
        with closing(Server(engine, listener, "key")) as server:
            over_http = measures(openai.OpenAI(base_url=f"{server.url}/v1", api_key="key"), short, long)
    header("Milliseconds, median", "In-process", "HTTP")
    for name in in_process:
        row(name, in_process[name], over_http[name])


if __name__ == "__main__":
    main()
