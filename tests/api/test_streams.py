import asyncio
import json
from itertools import groupby

import pytest

from offline_assistant import AsyncOpenAI, OpenAI
from offline_assistant.client.sharing import connect
from offline_assistant.errors import ProductError
from offline_assistant.inference.model import Text
from offline_assistant.settings import Settings
from tests.support.stage import function

TIDE = function("tide", port="string")
START = ["run.created", "run.queued", "run.in_progress"]
STEP = ["run.step.created", "run.step.in_progress"]
TEXT = [*STEP, "message.created", "message.in_progress", "message.delta", "message.completed", "run.step.completed"]
TOOL = [*STEP, "run.step.delta", "run.step.completed"]


def names(events):
    return [name for name, _ in groupby(event.event.removeprefix("thread.") for event in events)]


def test_a_text_run_streams_in_the_documented_order(stage, model, client):
    model.say("Hello there, sailor.")
    thread = {"messages": [{"role": "user", "content": "Hi"}]}
    with client.beta.threads.create_and_run_stream(assistant_id=stage.assistant(), thread=thread) as stream:
        assert names(stream) == ["created", *START, *TEXT, "run.completed"]
        assert stream.current_message_snapshot.content[0].text.value == "Hello there, sailor."


def test_function_calls_stream_and_go_on_after_their_outputs(stage, model, client):
    model.call(("tide", {"port": "Brest"}), ("tide", {"port": "Cork"})).say("Done.")
    runs, thread = client.beta.threads.runs, stage.thread("Tides?")
    with runs.stream(thread_id=thread, assistant_id=stage.assistant(TIDE)) as stream:
        assert names(stream) == [*START, *STEP, "run.step.delta", "run.requires_action"]
        calls = stream.current_run.required_action.submit_tool_outputs.tool_calls
        merged = stream.current_run_step_snapshot.step_details.tool_calls
    assert [(c.id, c.function.name, c.function.arguments) for c in merged] == [
        (c.id, "tide", c.function.arguments) for c in calls
    ]

    outputs = [{"tool_call_id": call.id, "output": "high"} for call in calls]
    with runs.submit_tool_outputs_stream(
        thread_id=thread, run_id=stream.current_run.id, tool_outputs=outputs
    ) as stream:
        assert names(stream) == ["run.step.completed", "run.queued", "run.in_progress", *TEXT, "run.completed"]


@pytest.mark.parametrize("dialect", ["v1", "http"])
def test_deltas_add_up_to_what_is_stored(stage, model, dialect):
    http = getattr(stage, dialect)
    model.run_code("print(6 * 7); plt.plot([1]); open('/mnt/data/out.txt', 'w').write('x')")
    model.say("🚲 The east gate shuts at 21:40. See [it](sandbox:/mnt/data/out.txt).")
    assistant = stage.assistant(
        "file_search", "code_interpreter", file_ids=[stage.upload("gate.txt", "The east gate shuts at 21:40.")]
    )
    thread = stage.thread("When does the east gate shut?")
    body = http.post(f"/threads/{thread}/runs", json={"assistant_id": assistant, "stream": True}, timeout=60).text

    assert body.endswith("event: done\ndata: [DONE]\n\n")
    frames = [frame.split("\n") for frame in body.split("\n\n")[:-2] if not frame.startswith(":")]
    events = [(name.removeprefix("event: thread."), json.loads(data.removeprefix("data: "))) for name, data in frames]
    assert [name for name, _ in groupby(name for name, _ in events)] == [*START, *TOOL, *TOOL, *TEXT, "run.completed"]
    chart, *texts = (part for name, data in events if name == "message.delta" for part in data["delta"]["content"])
    stored_chart, stored = http.get(f"/threads/{thread}/messages").json()["data"][0]["content"]
    assert chart == {"index": 0, **stored_chart}
    assert "".join(part["text"]["value"] for part in texts) == stored["text"]["value"]
    notes = [note for part in texts for note in part["text"]["annotations"]]
    assert notes == [{"index": index, **note} for index, note in enumerate(stored["text"]["annotations"])]
    assert [note["type"] for note in notes] == ["file_citation", "file_path"]
    assert all(stored["text"]["value"][note["start_index"] : note["end_index"]] == note["text"] for note in notes)


def test_a_failure_is_a_run_event(stage, model, client):
    model.play(Text("So"), ProductError("Out of memory."))
    with client.beta.threads.runs.stream(thread_id=stage.thread("Hi"), assistant_id=stage.assistant()) as stream:
        assert names(stream)[-3:] == ["message.incomplete", "run.step.failed", "run.failed"]


def test_r2_a_dropped_stream_leaves_a_run_that_can_be_cancelled(stage, model, client):
    model.pause_between("1, 2, 3")
    assistant, thread = stage.assistant(), stage.thread("count to 300")
    with client.beta.threads.runs.stream(thread_id=thread, assistant_id=assistant) as stream:
        next(iter(stream.text_deltas))
        run = stream.current_run

    assert stage.ask(assistant, "Hi").status == "completed"
    assert client.beta.threads.runs.retrieve(run.id, thread_id=thread).status == "in_progress"
    client.beta.threads.runs.cancel(run.id, thread_id=thread)
    assert stage.poll(run).status == "cancelled"
    assert stage.ask(assistant, "Again", thread).status == "completed"


def test_r2_a_run_ends_with_no_client(stage, model, client):
    model.pause_between("1", ", 2")
    with client.beta.threads.runs.stream(thread_id=stage.thread("count"), assistant_id=stage.assistant()) as stream:
        next(iter(stream.text_deltas))
    model.go_on.set()
    assert stage.answer(stage.poll(stream.current_run)).value == "1, 2"


@pytest.fixture
def shared_folder(tmp_path, model, embedder):
    _, release = connect(Settings.load(data_dir=tmp_path), model=model, embedder=embedder)
    yield tmp_path
    release()


def test_the_sync_client_gets_deltas_as_they_are_written(shared_folder, model):
    model.pause_between("First", " second")
    with OpenAI(data_dir=shared_folder) as client:
        assistant = client.beta.assistants.create(model="gpt-4")
        with client.beta.threads.create_and_run_stream(assistant_id=assistant.id) as stream:
            deltas = iter(stream.text_deltas)
            assert next(deltas) == "First"
            model.go_on.set()
            assert list(deltas) == [" second"]


def test_the_async_client_gets_deltas_as_they_are_written(shared_folder, model):
    model.pause_between("First", " second")

    async def main():
        async with AsyncOpenAI(data_dir=shared_folder) as client:
            file = await client.files.create(file=("a.txt", b"text"), purpose="assistants")
            assistant = await client.beta.assistants.create(model="gpt-4", file_ids=[file.id])
            assert [listed.id async for listed in client.beta.assistants.files.list(assistant.id)] == [file.id]
            async with client.beta.threads.create_and_run_stream(assistant_id=assistant.id) as stream:
                deltas = aiter(stream.text_deltas)
                assert await anext(deltas) == "First"
                model.go_on.set()
                assert [delta async for delta in deltas] == [" second"]

    asyncio.run(main())
