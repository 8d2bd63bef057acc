from itertools import groupby

import openai
import pydantic
import pytest

from offline_assistant.inference.model import Done, Text
from tests.support.stage import function, wait_for

TIDE = {"type": "function", **function("tide", port="string")["function"]}
CODE = {"type": "code_interpreter", "container": {"type": "auto"}}


def respond(client, text, **options):
    return client.responses.create(model="gpt-5", input=text, **options)


def seen(model):
    return [turn.text for turn in model.last_request.turns]


def test_a_chain_can_fork_and_leaves_instructions_behind(client, model):
    model.say("One.")
    first = respond(client, "a", instructions="Count.", metadata={"k": "v"})
    assert (first.output_text, first.status, first.instructions, first.metadata) == (
        "One.",
        "completed",
        "Count.",
        {"k": "v"},
    )
    assert first.usage.total_tokens > 0
    assert client.responses.retrieve(first.id) == first

    second = respond(client, "b", previous_response_id=first.id)
    respond(client, "c", previous_response_id=first.id)
    assert (seen(model), model.last_request.system) == (["a", "One.", "c"], "")
    assert [item.content[0].text for item in client.responses.input_items.list(second.id)] == ["b"]

    client.responses.delete(first.id)
    respond(client, "d", previous_response_id=second.id)
    assert seen(model) == ["b", "OK.", "d"]
    with pytest.raises(openai.NotFoundError):
        client.responses.retrieve(first.id)


@pytest.mark.parametrize("keeps_history", [False, True])
def test_a_function_call_ends_the_response_and_its_output_starts_the_next(client, model, keeps_history):
    model.call(("tide", {"port": "Brest"})).say("High.")
    first = respond(client, "Tide?", tools=[TIDE])
    [call] = first.output
    assert (first.status, call.type, call.arguments) == ("completed", "function_call", '{"port": "Brest"}')
    with pytest.raises(openai.BadRequestError, match=f"No tool output found for function call {call.call_id}"):
        respond(client, "Well?", previous_response_id=first.id)

    output = {"type": "function_call_output", "call_id": call.call_id, "output": "high"}
    if keeps_history:
        second = respond(client, [{"role": "user", "content": "Tide?"}, *first.output, output], tools=[TIDE])
    else:
        second = respond(client, [output], previous_response_id=first.id, tools=[TIDE])
    assert second.output_text == "High."
    assert [result.output for result in model.last_request.turns[1].results] == ["high"]


def test_a_conversation_collects_its_items(client, model):
    conversations = client.conversations
    conversation = conversations.create(items=[{"role": "system", "content": "Be brief."}], metadata={"k": "v"})
    conversations.items.create(conversation.id, items=[{"type": "message", "role": "user", "content": "a"}])
    response = respond(client, "b", conversation=conversation.id)
    assert (response.conversation.id, model.last_request.system, seen(model)) == (
        conversation.id,
        "Be brief.",
        ["a", "b"],
    )

    items = list(conversations.items.list(conversation.id, order="asc", limit=3))
    assert [item.role for item in items] == ["system", "user", "user", "assistant"]
    assert conversations.items.retrieve(items[1].id, conversation_id=conversation.id) == items[1]
    conversations.items.delete(items[1].id, conversation_id=conversation.id)
    respond(client, "c", conversation=conversation.id)
    assert seen(model) == ["b", "OK.", "c"]
    assert conversations.update(conversation.id, metadata={"k": "w"}) == conversations.retrieve(conversation.id)
    assert conversations.delete(conversation.id).deleted


def test_search_and_code_stream_in_order(stage, client, model):
    model.run_code("plt.plot([1]); open('out.txt', 'w').write('hi'); print(42)").say("The east gate shuts at 21:40.")
    tools = [
        {"type": "file_search", "vector_store_ids": [stage.store_with({"gate.txt": "The east gate shuts at 21:40."})]},
        CODE,
    ]
    include = ["file_search_call.results", "code_interpreter_call.outputs"]
    with client.responses.stream(
        model="gpt-5", input="When does the gate shut?", tools=tools, include=include
    ) as stream:
        events = list(stream)
        response = stream.get_final_response()

    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert " ".join(name for name, _ in groupby(event.type.removeprefix("response.") for event in events)) == (
        "created in_progress "
        "output_item.added file_search_call.in_progress file_search_call.searching "
        "file_search_call.completed output_item.done "
        "output_item.added code_interpreter_call.in_progress code_interpreter_call_code.delta "
        "code_interpreter_call_code.done "
        "code_interpreter_call.interpreting code_interpreter_call.completed output_item.done "
        "output_item.added content_part.added output_text.annotation.added output_text.delta "
        "output_text.annotation.added "
        "output_text.delta output_text.annotation.added output_text.done content_part.done output_item.done completed"
    )
    search, cell, message = response.output
    assert (search.results[0].filename, cell.outputs[0].logs, cell.outputs[1].url[:22]) == (
        "gate.txt",
        "42",
        "data:image/png;base64,",
    )
    _, citation, link = message.content[0].annotations
    assert (citation.filename, citation.index) == ("gate.txt", len("The east gate shuts at 21:40."))
    assert client.containers.files.content.retrieve(link.file_id, container_id=link.container_id).content == b"hi"
    assert client.containers.files.retrieve(link.file_id, container_id=link.container_id).path == "/mnt/data/out.txt"


def test_a_chain_shares_its_kernel(client, model):
    model.run_code("crates = 19").say("Set.").run_code("print(crates)")
    first = respond(client, "Set it", tools=[CODE])
    same = CODE | {"container": first.output[0].container_id}
    second = respond(
        client, "Print it", tools=[same], previous_response_id=first.id, include=["code_interpreter_call.outputs"]
    )
    assert second.output[0].outputs[0].logs == "19"


def test_a_background_response_can_be_cancelled(client, model):
    model.pause_between("So")
    response = respond(client, "Hi", background=True)
    assert response.status == "queued"
    assert model.is_waiting.wait(10)
    assert client.responses.cancel(response.id).status == "cancelled"
    wait_for(lambda: client.responses.retrieve(response.id).output[0].status == "incomplete")


@pytest.mark.parametrize("stream", [False, True])
def test_an_unstored_response_leaves_nothing(stage, client, stream):
    assert list(respond(client, "Hi", store=False, stream=stream))
    wait_for(lambda: not stage.engine.store.threads.all())
    assert not stage.engine.store.items.all()


def test_structured_output_and_a_spent_budget(client, model):
    class Tide(pydantic.BaseModel):
        metres: float

    model.say('{"metres": 4.5}').play(Text("So"), Done(cut_short=True))
    assert client.responses.parse(model="gpt-5", input="Tide?", text_format=Tide).output_parsed == Tide(metres=4.5)
    assert model.last_request.answer_schema["required"] == ["metres"]
    cut = respond(client, "Hi", max_output_tokens=16)
    assert (cut.status, cut.incomplete_details.reason, cut.output_text) == ("incomplete", "max_output_tokens", "So")


def test_auto_truncation_fits_a_long_input(client, model):
    assert respond(client, [{"role": "user", "content": "word " * 500}] * 40, truncation="auto").status == "completed"
    assert model.count_prompt(model.last_request) < model.context_size
