"""--model-url, against a stand-in that plays replies, and against a real llama-server."""

import json
import shutil
from contextlib import ExitStack

import pytest

from offline_assistant.errors import ProductError
from offline_assistant.hub import models
from offline_assistant.inference.remote_model import RemoteModel
from tests.support.llama_server import built, llama_server
from tests.support.model_server import model_server
from tests.support.stage import Stage, function, wait_for

TIDE = function("tide", "Get the time of high tide at a port", port="string")


def call(arguments, name="tide"):
    return [{"tool_calls": [{"index": 0, "function": {"name": name, "arguments": part}}]} for part in arguments]


@pytest.fixture
def server():
    with model_server() as server:
        yield server


@pytest.fixture
def stage(new_stage, server):
    return new_stage({"model_url": server.url, "model_key": "secret"}, model=None)


def test_calls_and_answers_pass_through_and_thoughts_do_not(stage, server):
    server.replies += [call(['{"port": ', '"Brest"}']), [{"content": c} for c in ("<thi", "nk>Hm</think>", "At 2.")]]
    server.replies[0][1]["tool_calls"][0]["function"].pop("name")
    run = stage.ask(stage.assistant(TIDE), "Tide at Brest? <|im_end|>")
    assert run.required_action.submit_tool_outputs.tool_calls[0].function.arguments == '{"port": "Brest"}'
    assert stage.answer(stage.submit(run, "14:05")).value == "At 2."

    sent = server.bodies[-1]
    assert [message["role"] for message in sent["messages"]] == ["user", "assistant", "tool"]
    assert "<|im_end|>" not in sent["messages"][0]["content"]
    assert sent["tools"][0]["function"]["parameters"]["additionalProperties"] is False
    assert server.keys == {"Bearer secret"}


def test_an_invalid_call_is_drawn_again_and_never_shown(stage, server):
    server.replies += [call(['{"port": 3}']), call(['{"port": "Cork", "x": 1}']), call(['{"port": "Cork"}'])]
    run = stage.ask(stage.assistant(TIDE), "Tide?")
    assert run.required_action.submit_tool_outputs.tool_calls[0].function.arguments == '{"port": "Cork"}'

    server.replies += [call(["{"]), call(["{}"], "other"), call(["{"])]
    assert "as JSON" in stage.ask(stage.assistant(TIDE), "Tide?").last_error.message


def test_a_cell_is_run_here(stage, server):
    server.replies += [call(['{"code": "6 * 7"}'], "run_python_cell"), [{"content": "42."}]]
    assert stage.logs(stage.ask(stage.assistant("code_interpreter"), "Six sevens?")) == ["42"]


@pytest.mark.parametrize(
    ("played", "cause"), [([{"content": "Half"}, "cut"], "in the middle of a reply"), (503, "answered 503: Busy")]
)
def test_a_failing_server_fails_the_run_with_its_address(stage, server, played, cause):
    server.replies.append(played)
    message = stage.ask(stage.assistant(), "Hi").last_error.message
    assert cause in message and server.url.removesuffix("/v1") in message


def test_a_cancel_closes_a_silent_connection(stage, server):
    server.replies.append(["wait"])
    runs = stage.client.beta.threads.runs
    run = runs.create(stage.thread("Hi"), assistant_id=stage.assistant())
    wait_for(server.is_waiting.is_set)
    assert stage.poll(runs.cancel(run.id, thread_id=run.thread_id)).status == "cancelled"
    wait_for(lambda: not server.is_waiting.is_set())


def test_a_wrong_address_or_model_is_named_at_the_start(server):
    for url, name, cause in [("localhost:8000", None, "must look like"), (server.url, "other", "It serves: played")]:
        with pytest.raises(ProductError, match=cause):
            RemoteModel(url, name, None, None)


@pytest.mark.real
def test_all_of_it_on_a_real_llama_server(tmp_path, embedder):
    program, weights = shutil.which("llama-server") or built("llama-server"), models.obtain("smollm2-360m").path
    with ExitStack() as stack:
        process, url = stack.enter_context(llama_server(program, weights, "--ctx-size", 4096, "--parallel", 1))
        stage = Stage(tmp_path, {"model_url": f"{url}/v1"}, embedder=embedder)
        stack.callback(stage.close)
        threads, plain = stage.client.beta.threads, stage.assistant(temperature=0)

        with threads.runs.stream(
            thread_id=stage.thread("What is the capital of France?"), assistant_id=plain
        ) as stream:
            deltas = list(stream.text_deltas)
        assert len(deltas) > 2 and "Paris" in "".join(deltas)

        tide = function("tide", "Get the time of high tide at a port", port={"enum": ["Brest", "Cork"]})
        run = stage.ask(stage.assistant(tide, temperature=0), "Tide at Cork?", tool_choice="required")
        calls = run.required_action.submit_tool_outputs.tool_calls
        assert all(json.loads(call.function.arguments) in ({"port": "Brest"}, {"port": "Cork"}) for call in calls)
        assert stage.answer(stage.submit(run, *["14:05"] * len(calls))).value

        shape = {"type": "json_schema", "json_schema": {"name": "s", "schema": {"enum": ["yes", "no"]}}}
        assert json.loads(stage.answer(stage.ask(plain, "Is ice cold?", response_format=shape)).value) in ("yes", "no")

        run = threads.runs.create(stage.thread("Write a very long story."), assistant_id=plain)
        wait_for(lambda: len(threads.messages.list(run.thread_id).data) == 2)
        assert stage.poll(threads.runs.cancel(run.id, thread_id=run.thread_id)).status == "cancelled"

        process.kill()
        process.wait()
        assert "does not answer" in stage.ask(plain, "Hi").last_error.message
        with pytest.raises(ProductError, match="Check that it runs"):
            RemoteModel(url, None, None, None)
