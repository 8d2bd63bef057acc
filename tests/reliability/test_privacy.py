"""Deleted text leaves the data folder, logs hold none, and names and queries stay text."""

import io
import logging
import re

import pytest

from offline_assistant.client.transport import httpx
from tests.support.serving import KEY, serving
from tests.support.stage import function

SECRET = "zqxwvsecret"


def holders(stage):
    return [path.name for path in stage.folder.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def a_thread(stage, model):
    model.call(("note", {"text": SECRET})).run_code(f"print('{SECRET}')").say(SECRET)
    run = stage.submit(stage.ask(stage.assistant(function("note", text="string"), "code_interpreter"), SECRET), SECRET)
    return f"/threads/{run.thread_id}"


def a_message(stage, model):
    assistant = stage.assistant("file_search", file_ids=[stage.upload("a.txt", "The east gate shuts at 21:40.")])
    run = stage.ask(assistant, f"When does the east gate shut, {SECRET}?")
    return f"/threads/{run.thread_id}/messages/{stage.client.beta.threads.messages.list(run.thread_id).data[-1].id}"


def a_cited_file(stage, model):
    file = stage.upload("a.txt", f"The east gate shuts at 21:40 for {SECRET}.")
    model.say("The east gate shuts at 21:40.")
    assert stage.answer(
        stage.ask(stage.assistant("file_search", file_ids=[file]), "When does the gate shut?")
    ).annotations
    return f"/files/{file}"


def an_assistant(stage, model):
    assistant = stage.assistant("file_search", instructions=SECRET, file_ids=[stage.upload(f"{SECRET}.txt", SECRET)])
    stage.ask(assistant, "Hi")
    return f"/assistants/{assistant}?cascade=true"


def a_response(stage, model):
    return f"/responses/{stage.client.responses.create(input=SECRET, instructions=SECRET).id}"


def a_conversation(stage, model):
    conversation = stage.client.conversations.create(metadata={"topic": SECRET}).id
    stage.client.responses.create(input=SECRET, conversation=conversation)
    return f"/conversations/{conversation}"


@pytest.mark.parametrize("make", [a_thread, a_message, a_cited_file, an_assistant, a_response, a_conversation])
def test_deleted_text_is_gone_from_the_data_folder_at_once(stage, model, make):
    path = make(stage, model)
    assert holders(stage)
    assert stage.http.delete(path).status_code == 200
    assert holders(stage) == []


def test_what_is_not_to_be_stored_never_stays(stage):
    stage.client.responses.create(input=SECRET, store=False)
    stage.client.chat.completions.create(model="gpt-4", messages=[{"role": "user", "content": SECRET}])
    assert holders(stage) == []


def test_logs_hold_neither_keys_nor_text(tmp_path, model, embedder, caplog):
    caplog.set_level(logging.WARNING)
    messages = [{"role": "user", "content": SECRET}]
    with (
        serving(tmp_path, model=model, embedder=embedder) as server,
        httpx.Client(base_url=f"{server.url}/v1", headers={"authorization": f"Bearer {KEY}"}, trust_env=False) as http,
    ):
        model.play(KeyError(SECRET)).play(KeyError(SECRET))
        assert http.post("/responses", json={"input": messages}).json()["status"] == "failed"
        assert http.post("/chat/completions", json={"model": "gpt-4", "messages": messages}).status_code == 500
        assert http.get(f"/files/{SECRET}").status_code == 404
    assert caplog.text.count("failed: KeyError") == 2
    assert SECRET not in caplog.text and KEY not in caplog.text


@pytest.mark.parametrize(
    "name", ["../../up.txt", "/root.txt", "a\\..\\b.txt", 'a"; x=.txt', "a\r\nX-Added: 1.txt", "表.txt"]
)
def test_a_files_name_is_never_a_path_or_a_header(stage, model, name):
    file = stage.engine.store.add_file(io.BytesIO(b"content"), name, "assistants").id
    response = stage.http.get(f"/files/{file}/content")
    assert response.content == b"content" and "x-added" not in response.headers
    assert re.fullmatch(
        r"attachment; filename(=\"[\w.]+\"|\*=utf-8''[\w%.-]+)", response.headers["content-disposition"]
    )

    model.run_code("import glob; [open(path).read() for path in glob.glob('/mnt/data/*.txt')]")
    assert stage.logs(stage.ask(stage.assistant("code_interpreter", file_ids=[file]), "Read it")) == ["['content']"]


@pytest.mark.parametrize(
    "query", ['gate" OR "', "gate NEAR(a b) -x*", "gate'); DROP TABLE files; --", "gate (.*[", "gate\0"]
)
def test_a_query_is_only_words(stage, query):
    store = stage.store_with({"gate.txt": "The east gate shuts at 21:40.", "menu.txt": "The soup is leek."})
    assert stage.search(store, query)[0].filename == "gate.txt"
