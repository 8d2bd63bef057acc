import openai
import pytest

from offline_assistant.errors import ProductError
from offline_assistant.inference.model import Done, Text
from tests.support.stage import function, wait_for

TIDE = function("tide", port="string")
ASK = [{"role": "user", "content": "Tide?"}]


def complete(client, messages=ASK, **options):
    return client.chat.completions.create(model="gpt-4o", messages=messages, **options)


def test_options_reach_the_model(client, model):
    model.play(Text("Hi"), Done(cut_short=True))
    messages = [{"role": "developer", "content": [{"type": "text", "text": "Be kind."}]}, *ASK]
    shape = {"type": "json_schema", "json_schema": {"name": "n", "schema": {"type": "integer"}}}
    reply = complete(client, messages, stop="END", seed=7, max_tokens=9, presence_penalty=1, response_format=shape)

    assert (reply.model, reply.choices[0].message.content, reply.choices[0].finish_reason) == ("gpt-4o", "Hi", "length")
    request = model.last_request
    assert (request.system, request.stop, request.max_tokens) == ("Be kind.", ["END"], 9)
    assert (request.sampling.seed, request.sampling.presence_penalty, request.answer_schema) == (
        7,
        1,
        {"type": "integer"},
    )


def test_several_choices_share_one_prompt(client, model):
    model.say("A").say("B")
    reply = complete(client, n=2, seed=1)
    assert [choice.message.content for choice in reply.choices] == ["A", "B"]
    assert [request.sampling.seed for request in model.requests] == [1, 2]
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (model.count_prompt(model.last_request), 4)


def test_tool_results_pair_with_their_calls_in_any_order(client, model):
    model.call(("tide", {"port": "Brest"}), ("tide", {"port": "Cork"}))
    choice = complete(client, tools=[TIDE]).choices[0]
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)

    results = [
        {"role": "tool", "tool_call_id": c.id, "name": "tide", "content": c.function.arguments}
        for c in choice.message.tool_calls
    ]
    complete(client, [*ASK, choice.message.model_dump(), *reversed(results)])
    seen = model.last_request.turns[-1].results
    assert (
        [result.output for result in seen]
        == [result.call.arguments for result in seen]
        == ['{"port": "Brest"}', '{"port": "Cork"}']
    )


def test_legacy_functions_get_the_legacy_form(client, model):
    model.call(("tide", {"port": "Brest"}))
    choice = complete(client, functions=[TIDE["function"]], function_call={"name": "tide"}).choices[0]
    assert (choice.finish_reason, choice.message.function_call.name, choice.message.tool_calls) == (
        "function_call",
        "tide",
        None,
    )
    assert (model.last_request.only, model.last_request.parallel) == ("tide", False)

    complete(client, [*ASK, choice.message, {"role": "function", "name": "tide", "content": "high"}])
    assert [result.output for result in model.last_request.turns[-1].results] == ["high"]


def test_streams_add_up_and_end_with_usage(client, model):
    model.say("High at noon.").call(("tide", {"port": "Brest"}), ("tide", {"port": "Cork"}))
    chunks = list(complete(client, stream=True, stream_options={"include_usage": True}))
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks[:-1]) == "High at noon."
    assert (chunks[0].choices[0].delta.role, chunks[-2].choices[0].finish_reason) == ("assistant", "stop")
    assert (chunks[-1].choices, chunks[-1].usage.completion_tokens) == ([], 4)

    with client.chat.completions.stream(
        model="gpt-4o", messages=ASK, tools=[function("tide", strict=True, port="string")]
    ) as stream:
        calls = stream.get_final_completion().choices[0].message.tool_calls
    assert [call.function.parsed_arguments for call in calls] == [{"port": "Brest"}, {"port": "Cork"}]


def test_a_failure_in_mid_stream_is_raised(client, model):
    model.play(Text("So"), ProductError("Out of memory."))
    with pytest.raises(openai.APIError, match="Out of memory"):
        list(complete(client, stream=True))


def test_the_model_stops_when_the_client_leaves(client, model):
    model.pause_between("So").pause_between("")
    with complete(client, stream=True) as stream:
        next(stream)
        assert model.is_waiting.wait(10)
    wait_for(lambda: not model.is_waiting.is_set())

    with pytest.raises(openai.APITimeoutError):
        complete(client, timeout=0.2)
    wait_for(lambda: not model.is_waiting.is_set())
