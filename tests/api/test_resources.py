import openai
import pytest

from tests.support.stage import wait_for


def test_an_update_changes_only_what_it_names(stage, client):
    assistants = client.beta.assistants
    made = assistants.create(
        model="gpt-4", name="A", instructions="I", metadata={"k": "v"}, response_format={"type": "json_object"}
    )
    changed = assistants.update(
        made.id, name=None, tools=[{"type": "file_search", "file_search": {"max_num_results": 3}}]
    )

    assert (changed.name, changed.instructions, changed.metadata) == (None, "I", {"k": "v"})
    assert (changed.tools[0].file_search.max_num_results, changed.response_format.type) == (3, "json_object")
    assert assistants.retrieve(made.id) == changed == assistants.list().data[0]


def test_an_assistant_can_have_a_chosen_id_once(client):
    assert client.beta.assistants.create(model="gpt-4", extra_body={"id": "asst_abc123"}).id == "asst_abc123"
    with pytest.raises(openai.BadRequestError, match="already exists"):
        client.beta.assistants.create(model="gpt-4", extra_body={"id": "asst_abc123"})
    client.beta.assistants.delete("asst_abc123")
    assert client.beta.assistants.create(model="gpt-4", extra_body={"id": "asst_abc123"}).id == "asst_abc123"


def test_one_assistant_reads_in_both_dialects(stage, client):
    first, second = stage.upload("a.txt", "owl"), stage.upload("b.txt", "fox")
    made = stage.v1.post(
        "/assistants", json={"model": "gpt-4", "tools": [{"type": "retrieval"}], "file_ids": [first]}
    ).json()
    assert (made["tools"], made["file_ids"], "tool_resources" in made) == ([{"type": "retrieval"}], [first], False)
    in_v2 = stage.http.get(f"/assistants/{made['id']}").json()
    assert (in_v2["tools"], "file_ids" in in_v2) == ([{"type": "file_search"}], False)
    [store] = in_v2["tool_resources"]["file_search"]["vector_store_ids"]

    files = f"/assistants/{made['id']}/files"
    assert stage.v1.post(files, json={"file_id": second}).json()["object"] == "assistant.file"
    assert stage.v1.get(f"{files}/{second}").json()["assistant_id"] == made["id"]
    assert stage.v1.delete(f"{files}/{first}").json() == {
        "id": first,
        "object": "assistant.file.deleted",
        "deleted": True,
    }
    assert [file["id"] for file in stage.v1.get(files).json()["data"]] == [second]
    assert [file.id for file in client.vector_stores.files.list(store)] == [second]
    assert stage.v1.get(f"{files}/{first}").status_code == 404
    assert client.files.retrieve(first).filename == "a.txt"


def test_a_new_sdk_takes_the_2023_file_ids(stage, client):
    file = stage.upload("a.txt", "owl")
    assistant = client.beta.assistants.create(model="gpt-4", file_ids=[file])
    message = client.beta.threads.messages.create(stage.thread(), role="user", content="Hi", file_ids=[file])

    assert assistant.file_ids == message.file_ids == [file]
    files = client.beta.threads.messages.files
    assert [listed.id for listed in files.list(message.id, thread_id=message.thread_id)] == [file]
    assert files.retrieve(file, thread_id=message.thread_id, message_id=message.id).message_id == message.id
    assert client.beta.assistants.update(assistant.id, file_ids=[]).file_ids == []


def test_files_are_indexed_only_once_something_searches_them(stage, client, model):
    assistant = stage.assistant(file_ids=[stage.upload("gate.txt", "The east gate shuts at 21:40.")])
    stage.ask(assistant, "When does the gate shut?")
    assert not client.vector_stores.list().data

    stage.ask(assistant, "When does the gate shut?", tools=[{"type": "file_search"}])
    assert "21:40" in model.last_request.turns[-1].excerpts


def test_an_attachment_never_joins_a_store_that_others_search(stage, client, model):
    shared = stage.store_with({"a.txt": "owl"})
    thread = client.beta.threads.create(tool_resources={"file_search": {"vector_store_ids": [shared]}})
    attachment = {"file_id": stage.upload("private.txt", "fox"), "tools": [{"type": "file_search"}]}
    client.beta.threads.messages.create(thread.id, role="user", content="Hi", attachments=[attachment])

    assert client.vector_stores.retrieve(shared).file_counts.total == 1
    assert client.beta.threads.retrieve(thread.id).tool_resources.file_search.vector_store_ids == [shared]
    stage.ask(stage.assistant("file_search"), "Is there a fox?", thread.id)
    assert "fox" in model.last_request.turns[-1].excerpts


def test_threads_can_be_listed_updated_and_given_an_inline_store(stage, client):
    file = stage.upload("a.txt", "owl")
    first = client.beta.threads.create(tool_resources={"file_search": {"vector_stores": [{"file_ids": [file]}]}})
    second = stage.v1.post("/threads").json()["id"]
    changed = client.beta.threads.update(
        first.id, metadata={"k": "v"}, tool_resources={"code_interpreter": {"file_ids": [file]}}
    )

    assert changed.tool_resources.file_search == first.tool_resources.file_search
    assert (changed.metadata, changed.tool_resources.code_interpreter.file_ids) == ({"k": "v"}, [file])
    assert [thread["id"] for thread in stage.http.get("/threads").json()["data"]] == [second, first.id]
    client.beta.threads.delete(first.id)
    assert not client.vector_stores.list().data


def test_messages_can_be_deleted_while_iterating(stage, client):
    thread, messages = stage.thread(*"abcde"), client.beta.threads.messages
    seen = []
    for message in messages.list(thread, limit=2):
        seen.append(messages.retrieve(message.id, thread_id=thread).content[0].text.value)
        messages.delete(message.id, thread_id=thread)
    assert (seen, messages.list(thread).data) == (list("edcba"), [])


def test_a_file_comes_back_byte_for_byte_under_any_name(stage, client):
    content, name = bytes(range(256)) * 1000, "../報告 書.bin"
    file = client.files.retrieve(stage.upload(name, content))

    assert (file.filename, file.bytes, file.status) == (name, len(content), "processed")
    assert client.files.content(file.id).content == content
    assert client.files.list(purpose="assistants_output").data == []
    assert client.files.delete(file.id).object == "file"
    with pytest.raises(openai.NotFoundError, match=f"No such File object: {file.id}"):
        client.files.retrieve(file.id)


def test_files_and_stores_expire(stage, client):
    client.files.create(
        file=("a.txt", b"owl"), purpose="user_data", expires_after={"anchor": "created_at", "seconds": 3600}
    )
    store = client.vector_stores.create(expires_after={"anchor": "last_active_at", "days": 1})
    stage.skipped_seconds = 86401

    assert client.files.list().data == []
    assert client.vector_stores.retrieve(store.id).status == "expired"
    with pytest.raises(openai.BadRequestError, match="has expired"):
        stage.search(store.id, "owl")
    assert client.vector_stores.update(store.id, name="kept", expires_after=None).status == "completed"


def test_a_cascade_takes_only_what_the_assistant_alone_uses(stage, client):
    own, common, attached = (stage.upload(f"{name}.txt", name) for name in ("own", "common", "attached"))
    doomed, other = stage.assistant("file_search", file_ids=[own, common]), stage.assistant(file_ids=[common])
    alone = client.beta.threads.create(messages=[{"role": "user", "content": "Hi", "file_ids": [attached]}]).id
    stage.ask(doomed, "Hi", alone)
    both = stage.ask(other, "Hi", stage.ask(doomed, "Hi").thread_id).thread_id
    client.beta.assistants.delete(doomed, extra_query={"cascade": True})

    assert [file.id for file in client.files.list()] == [common]
    assert [thread["id"] for thread in stage.http.get("/threads").json()["data"]] == [both]
    assert client.vector_stores.list().data == []


def test_deleted_text_is_gone_from_the_data_folder(stage, client, model):
    def holders(text):
        return [path.name for path in stage.folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]

    model.say("It shuts at 21:40.")
    file = stage.upload("gate.txt", "The zanzibar gate shuts at 21:40.")
    run = stage.ask(stage.assistant("file_search", file_ids=[file]), "When does the gate shut, quetzal?")
    assert stage.answer(run).annotations and holders("zanzibar")

    client.files.delete(file)
    assert holders("zanzibar") == []
    assert not list((stage.folder / "index").iterdir())
    client.beta.threads.delete(run.thread_id)
    assert holders("quetzal") == []


def test_vector_store_files_and_batches(stage, client):
    stores = client.vector_stores
    store = stores.create(name="birds").id
    owl, empty = stage.upload("owl.txt", "The owl hunts at night."), stage.upload("empty.txt", "")
    files = [{"file_id": owl, "attributes": {"year": 2020}}, {"file_id": empty}]
    batch = stores.file_batches.create_and_poll(store, files=files)

    assert (batch.status, batch.file_counts.completed, batch.file_counts.failed) == ("completed", 1, 1)
    [failed] = stores.file_batches.list_files(batch.id, vector_store_id=store, filter="failed").data
    assert (failed.last_error.code, failed.last_error.message) == ("invalid_file", "The file is empty.")
    assert [page.text for page in stores.files.content(owl, vector_store_id=store)] == ["The owl hunts at night."]
    assert stores.retrieve(store).usage_bytes == stores.files.retrieve(owl, vector_store_id=store).usage_bytes == 23
    stores.files.update(owl, vector_store_id=store, attributes={"year": 2021})
    assert stage.search(store, "owl")[0].attributes == {"year": 2021}
    assert stores.files.delete(owl, vector_store_id=store).deleted
    assert stage.search(store, "owl") == []
    assert stores.delete(store).deleted


def test_a_cancelled_batch_is_not_searched(stage, client, model):
    model.pause_between("")
    client.beta.threads.create_and_run(assistant_id=stage.assistant())
    assert model.is_waiting.wait(10)  # Embedding yields to the model, so the batch stays in progress.
    store = client.vector_stores.create().id
    batch = client.vector_stores.file_batches.create(store, file_ids=[stage.upload("a.txt", "owl")])
    assert (batch.status, batch.file_counts.in_progress) == ("in_progress", 1)

    batch = client.vector_stores.file_batches.cancel(batch.id, vector_store_id=store)
    assert (batch.status, batch.file_counts.cancelled) == ("cancelled", 1)
    assert stage.search(store, "owl") == []


def test_an_assistant_takes_thousands_of_files(stage, model):

    file_ids = [stage.upload(f"{n}.txt", f"Locker {n} holds parcel P{n * 7}.") for n in range(2000)]
    assistant = stage.assistant("file_search", file_ids=file_ids)
    stage.ask(assistant, "What does locker 1234 hold?")

    assert "P8638" in model.last_request.turns[-1].excerpts
    wait_for(lambda: stage.client.vector_stores.list().data[0].file_counts.completed == 2000, seconds=120)
    del stage.exchanges[10:]  # Checking thousands of like responses against the spec would only take time.


def test_models_and_embeddings(client):
    assert [model.id for model in client.models.list()] == ["scripted", "words"]
    assert client.models.retrieve("gpt-4o").id == "gpt-4o"
    as_floats = client.embeddings.create(
        model="text-embedding-3-small", input=["owl", "red fox"], encoding_format="float"
    )
    as_default = client.embeddings.create(model="text-embedding-3-small", input="red fox")
    assert as_default.data[0].embedding == as_floats.data[1].embedding
    assert as_floats.usage.total_tokens == 3
    short = client.embeddings.create(model="words", input="owl", dimensions=64).data[0].embedding
    assert (len(short), sum(x * x for x in short)) == (64, pytest.approx(1))


@pytest.mark.real
def test_embeddings_read_the_hosted_models_token_ids(client, embedder):
    client.embeddings.create(model="text-embedding-ada-002", input=[[15339, 1917]])
    assert embedder.embedded == ["hello world"]
