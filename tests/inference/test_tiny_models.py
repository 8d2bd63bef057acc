"""llama.cpp itself, on tiny random models whose state cannot be rewound."""

import json

import pytest

from offline_assistant.inference.local_model import LocalModel
from offline_assistant.inference.model import Sampling, Turn
from tests.support.replies import reply
from tests.support.stage import function
from tests.support.tiny_models import tiny_model

INSTRUCTIONS = "Keep to the rules of the harbour at all times. " * 200


def load(family):
    return LocalModel.load(tiny_model(family), Sampling(), threads=1, context=8192)


@pytest.mark.parametrize("family", ["qwen3.5", "gemma2"])
def test_m11_later_turns_reuse_state_and_answer_as_a_cold_start_does(family):
    warm, turns = load(family), []
    for turn in range(3):
        turns.append(Turn("user", f"Question number {turn}?"))
        text, done = reply(warm, turns, system=INSTRUCTIONS, max_tokens=8)
        cold = load(family)
        assert text == reply(cold, turns, system=INSTRUCTIONS, max_tokens=8)[0] != ""
        cold.close()
        assert done.prompt_tokens > 2000
        assert turn == 0 or done.prompt_tokens - done.cached_tokens < 60
        turns.append(Turn("assistant", text))

        _, other = reply(warm, f"Another thread, number {turn}.", system=INSTRUCTIONS, max_tokens=8)
        assert other.prompt_tokens - other.cached_tokens < 30
    warm.close()


def test_qwens_architecture_runs_end_to_end(new_stage):
    stage = new_stage({"model": str(tiny_model("qwen3.5")), "context": 4096}, model=None)
    tide = function("tide", port={"enum": ["Brest", "Cork"]}, exact="boolean")
    shape = {"type": "json_schema", "json_schema": {"name": "tide", "schema": {"enum": ["high", "low"]}}}
    assistant = stage.assistant(tide, temperature=0, response_format=shape, reasoning_effort="low")
    run = stage.ask(assistant, "Tide?", tool_choice="required", parallel_tool_calls=False)
    arguments = json.loads(run.required_action.submit_tool_outputs.tool_calls[0].function.arguments)
    assert arguments["port"] in ("Brest", "Cork") and isinstance(arguments["exact"], bool)

    stage.client.beta.threads.runs.cancel(run.id, thread_id=run.thread_id)
    run = stage.ask(assistant, "And now?", run.thread_id, tool_choice="none")
    assert json.loads(stage.answer(run).value) in ("high", "low")
    assert run.usage.prompt_token_details["cached_tokens"] > 200
