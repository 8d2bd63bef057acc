"""Each limit of size, count, nesting and rate refuses by name."""

import threading

import openai
import pytest

from offline_assistant.api import chat_request, routing
from offline_assistant.inference.model import Done
from offline_assistant.runs import lifecycle
from tests.support.stage import function, wait_for

USER = {"role": "user", "content": "Hi"}


def nested(depth):
    return {"type": "array", "items": nested(depth - 1)} if depth else {"type": "string"}


def with_field(schema):
    return {"model": "gpt-4", "tools": [function("f", field=schema)]}


CASES = {
    "messages": ("/threads", lambda: {"messages": [USER] * 10_001}, "10000"),
    "chat messages": ("/chat/completions", lambda: {"model": "gpt-4", "messages": [USER] * 10_001}, "10000"),
    "items": ("/responses", lambda: {"input": [USER] * 10_001}, "10000"),
    "a prompt": (
        "/chat/completions",
        lambda: {"model": "gpt-4", "messages": [USER | {"content": "x" * 10**7}]},
        "over",
    ),
    "instructions": ("/assistants", lambda: {"model": "gpt-4", "instructions": "x" * 256_001}, "256000"),
    "tools": ("/assistants", lambda: {"model": "gpt-4", "tools": [function(f"f{n}") for n in range(129)]}, "128"),
    "a schema's size": ("/assistants", lambda: with_field({"enum": list(range(50_000))}), "200,000"),
    "a schema's depth": ("/assistants", lambda: with_field(nested(190)), "nested"),
    "JSON's depth": ("/assistants", lambda: with_field(nested(250)), "recursion limit"),
    "JSON's values": ("/threads", lambda: {"x": [0] * 400_000}, "400,000"),
    "files": ("/vector_stores", lambda: {"file_ids": ["file-a"] * 10_001}, "10000"),
    "metadata": ("/threads", lambda: {"metadata": dict.fromkeys("abcdefghijklmnopq", "")}, "16"),
    "embeddings": ("/embeddings", lambda: {"model": "text-embedding-3-small", "input": ["a"] * 2049}, "2048"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_request_past_a_limit_is_refused_with_it(stage, name):
    path, body, words = CASES[name]
    response = stage.http.post(path, json=body())
    assert response.status_code in (400, 413) and words in response.json()["error"]["message"]


def test_an_upload_of_unstated_length_is_cut_off_at_the_limit(stage, monkeypatch):
    monkeypatch.setattr(routing, "MAX_FILE_BYTES", 2**20)
    sent = []

    def endless():
        yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        while len(sent) < 1000:
            sent.append(1)
            yield bytes(2**16)

    response = stage.http.post("/files", content=endless(), headers={"content-type": "multipart/form-data; boundary=b"})
    assert response.status_code == 413 and len(sent) < 20


def test_an_overfull_queue_answers_429_and_then_drains(stage, model, monkeypatch):
    monkeypatch.setattr(lifecycle, "MAX_QUEUED", 3)
    assistant, threads, go_on = stage.assistant(), stage.client.beta.threads, threading.Event()
    runs = []
    for _ in range(16):
        model.play(lambda cancel: go_on.wait(60), Done())
        runs.append(threads.create_and_run(assistant_id=assistant, thread={"messages": [USER]}))
        wait_for(lambda: len(model.requests) == len(runs))
    runs += [threads.create_and_run(assistant_id=assistant, thread={"messages": [USER]}) for _ in range(3)]
    with pytest.raises(openai.RateLimitError, match="already waiting"):
        threads.create_and_run(assistant_id=assistant, thread={"messages": [USER]})
    go_on.set()
    assert {stage.poll(run).status for run in runs} == {"completed"}
    assert len(stage.engine.store.threads.all()) == 19


def test_too_many_chat_completions_answer_429(stage, monkeypatch):
    monkeypatch.setattr(chat_request, "MAX_COMPLETIONS", 0)
    assert stage.http.post("/chat/completions", json={"model": "gpt-4", "messages": [USER]}).status_code == 429
