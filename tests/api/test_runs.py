import openai
import pytest

from offline_assistant.errors import ProductError
from offline_assistant.inference.model import Done, Text
from tests.support.scripted import ScriptedModel
from tests.support.stage import function

TIDE = function("tide", port="string")


def start(stage, model, assistant_id=None):
    """A run that the model is in the middle of."""
    model.pause_between("Half", " and the rest.")
    run = stage.client.beta.threads.runs.create(stage.thread("Go"), assistant_id=assistant_id or stage.assistant())
    assert model.is_waiting.wait(10)
    return run


def test_a_run_answers_and_the_next_one_sees_the_history(stage, model):
    model.say("Roses recur.").say("Recursion.")
    assistant = stage.assistant(instructions="Be a poet.")
    first = stage.ask(assistant, "A poem?")
    second = stage.ask(assistant, "About what?", first.thread_id)

    assert stage.answer(second).value == "Recursion."
    assert [turn.text for turn in model.last_request.turns] == ["A poem?", "Roses recur.", "About what?"]
    assert model.last_request.system == "Be a poet."
    [step] = stage.steps(second)
    assert step.step_details.message_creation.message_id == stage.message(second).id
    assert step.completed_at
    assert second.usage.total_tokens == step.usage.total_tokens > 0
    assert second.usage.prompt_token_details["evaluated_tokens"] == second.usage.prompt_tokens


def test_run_fields_replace_the_assistants(stage, model):
    assistant = stage.assistant(TIDE, instructions="Old.", temperature=0.3)
    run = stage.ask(assistant, "Hi", instructions="New.", additional_instructions="More.", tools=[], top_p=0.5)

    assert (run.instructions, run.tools, run.temperature, run.top_p) == ("New.\n\nMore.", [], 0.3, 0.5)
    request = model.last_request
    assert (request.system, request.functions, request.sampling.temperature) == ("New.\n\nMore.", [], 0.3)


def test_parallel_calls_wait_for_all_their_outputs(stage, model, client):
    model.call(("tide", {"port": "Brest"}), ("tide", {"port": "Cork"})).say("High, then low.")
    run = stage.ask(stage.assistant(TIDE), "Tides?")
    brest, cork = run.required_action.submit_tool_outputs.tool_calls
    assert (run.status, run.usage, brest.function.arguments) == ("requires_action", None, '{"port": "Brest"}')
    assert stage.steps(run)[0].status == "in_progress"

    with pytest.raises(openai.BadRequestError) as refusal:
        outputs = [{"tool_call_id": brest.id, "output": "high"}]
        client.beta.threads.runs.submit_tool_outputs(run.id, thread_id=run.thread_id, tool_outputs=outputs)
    assert (
        refusal.value.body["message"]
        == f"Expected tool outputs for call_ids ['{brest.id}', '{cork.id}'], got ['{brest.id}']"
    )

    run = stage.submit(run, "high", "low")
    assert stage.answer(run).value == "High, then low."
    assert [result.output for result in model.last_request.turns[-1].results] == ["high", "low"]
    calls = stage.steps(run)[0].step_details.tool_calls
    assert [(call.id, call.function.output) for call in calls] == [(brest.id, "high"), (cork.id, "low")]


@pytest.mark.parametrize("ending", ["expired", "cancelled"])
def test_r1_an_abandoned_run_frees_its_thread(stage, model, client, ending):
    model.call(("tide", {"port": "Brest"}))
    assistant, threads = stage.assistant(TIDE), client.beta.threads
    run = stage.ask(assistant, "Tide?")
    with pytest.raises(openai.BadRequestError, match=f"add messages to {run.thread_id} while a run {run.id} is active"):
        threads.messages.create(run.thread_id, role="user", content="still there?")
    with pytest.raises(openai.BadRequestError, match=f"Thread {run.thread_id} already has an active run {run.id}."):
        threads.runs.create(run.thread_id, assistant_id=assistant)

    if ending == "expired":
        stage.skipped_seconds = 601
    else:
        assert threads.runs.cancel(run.id, thread_id=run.thread_id).status == "cancelling"

    threads.messages.create(run.thread_id, role="user", content="still there?")
    assert stage.poll(run).status == stage.steps(run)[0].status == ending
    with pytest.raises(openai.BadRequestError, match=f'Runs in status "{ending}" do not accept tool outputs.'):
        stage.submit(run, "late")
    assert stage.ask(assistant, "And now?", run.thread_id).status == "completed"


def test_expiry_does_not_time_generation(stage, model):
    run = start(stage, model)
    stage.skipped_seconds = 7200
    assert stage.client.beta.threads.runs.retrieve(run.id, thread_id=run.thread_id).status == "in_progress"
    model.go_on.set()
    assert stage.answer(stage.poll(run)).value == "Half and the rest."


def test_a_cancelled_run_keeps_what_was_written(stage, model, client):
    run = start(stage, model)
    client.beta.threads.runs.cancel(run.id, thread_id=run.thread_id)

    assert stage.poll(run).cancelled_at
    message = stage.message(run)
    assert (message.content[0].text.value, message.incomplete_details.reason) == ("Half", "run_cancelled")
    with pytest.raises(openai.BadRequestError, match="Cannot cancel run with status 'cancelled'"):
        client.beta.threads.runs.cancel(run.id, thread_id=run.thread_id)


def test_r4_history_outlives_its_assistant(stage, client):
    assistant = stage.assistant()
    run = stage.ask(assistant, "Hi")
    assert client.beta.assistants.delete(assistant).deleted

    assert [listed.assistant_id for listed in client.beta.threads.runs.list(run.thread_id)] == [assistant]
    assert stage.message(run).assistant_id == assistant
    with pytest.raises(openai.NotFoundError, match=f"No assistant found with id '{assistant}'."):
        stage.ask(assistant, "Again", run.thread_id)
    assert len(client.beta.threads.messages.list(run.thread_id).data) == 2


def test_a_model_failure_fails_the_run_with_its_cause(stage, model):
    model.play(Text("So"), ProductError("Out of memory."))
    run = stage.ask(stage.assistant(), "Hi")

    assert (run.status, run.last_error.message) == ("failed", "Out of memory.")
    assert stage.steps(run)[0].status == "failed"
    assert stage.message(run).incomplete_details.reason == "run_failed"


def test_a_spent_token_budget_is_incomplete_in_v2_and_completed_in_v1(stage, model):
    model.call(("tide", {"port": "Brest"})).play(Text("It is"), Done(cut_short=True))
    run = stage.submit(stage.ask(stage.assistant(TIDE), "Tide?", max_completion_tokens=256), "high")

    assert [request.max_tokens for request in model.requests] == [256, 255]
    assert (run.status, run.incomplete_details.reason) == ("incomplete", "max_completion_tokens")
    assert stage.message(run).incomplete_details.reason == "max_tokens"
    in_v1 = stage.v1.get(f"/threads/{run.thread_id}/runs/{run.id}").json()
    assert (in_v1["status"], in_v1["incomplete_details"]) == ("completed", {"reason": "max_completion_tokens"})


def test_a_prompt_budget_is_kept_or_ends_the_run(stage):
    fitted = stage.ask(stage.assistant(), "Last", stage.thread(*["word " * 80] * 20), max_prompt_tokens=300)
    assert fitted.status == "completed"
    assert fitted.usage.prompt_tokens <= 300

    over = stage.ask(stage.assistant(instructions="rule " * 400), "Hi", max_prompt_tokens=256)
    assert (over.status, over.incomplete_details.reason) == ("incomplete", "max_prompt_tokens")


def test_a_forced_tool_holds_for_the_first_turn_only(stage, model):
    model.call(("tide", {"port": "Brest"}))
    choice = {"type": "function", "function": {"name": "tide"}}
    stage.submit(stage.ask(stage.assistant(TIDE), "Hi", tool_choice=choice, parallel_tool_calls=False), "high")

    assert [(r.choice, r.only, r.parallel) for r in model.requests] == [
        ("required", "tide", False),
        ("auto", None, False),
    ]


def test_last_messages_keeps_the_newest(stage, model):
    strategy = {"type": "last_messages", "last_messages": 2}
    stage.ask(stage.assistant(), "d", stage.thread("a", "b", "c"), truncation_strategy=strategy)
    assert [turn.text for turn in model.last_request.turns] == ["c", "d"]


def test_a_long_thread_is_cut_from_the_middle_in_large_steps(new_stage):
    model = ScriptedModel(context_size=1024)
    stage = new_stage(model=model)
    assistant, thread = stage.assistant(), stage.thread("My name is Ada.", *(f"filler {n}" for n in range(3000)))
    for turn in range(30):
        assert stage.ask(assistant, f"Question {turn} " + "word " * 30, thread).status == "completed"

    assert all(model.count_prompt(request) <= 768 for request in model.requests)
    assert all(request.turns[0].text == "My name is Ada." for request in model.requests)
    assert model.last_request.turns[-1].text.startswith("Question 29")
    assert len({request.turns[1].text for request in model.requests}) <= 6


def test_one_message_longer_than_the_context_is_shortened_for_the_model_only(stage, model, client):
    text = "Start. " + "middle " * 100_000 + "End?"
    run = stage.ask(stage.assistant(), text)

    seen = model.last_request.turns[-1].text
    assert seen.startswith("Start.") and seen.endswith("End?") and "[shortened:" in seen
    assert client.beta.threads.messages.list(run.thread_id, order="asc").data[0].content[0].text.value == text


def test_instructions_longer_than_the_context_fail_the_run_with_the_remedy(stage):
    run = stage.ask(stage.assistant(instructions="rule " * 20_000), "Hi")
    assert run.last_error.code == "invalid_prompt"
    assert "--context" in run.last_error.message


def test_m10_a_huge_tool_output_is_shortened(stage, model):
    model.call(("tide", {"port": "Brest"}))
    assistant, output = stage.assistant(TIDE), "row ok\n" * 20_000
    run = stage.submit(stage.ask(assistant, "Tide?"), output)

    seen = model.last_request.turns[-1].results[0].output
    assert "[shortened:" in seen
    assert len(seen) < 8000
    assert stage.steps(run)[0].step_details.tool_calls[0].function.output == output
    assert stage.ask(assistant, "Next", run.thread_id).status == "completed"


def test_128_functions_are_cut_to_the_likely_ones(stage, model):
    about = "Looks something up in the register that is named here, and returns the matching record. "
    tools = [function(f"lookup_{n}", about + f"topic{n}", code="string") for n in range(127)]
    stage.ask(stage.assistant(*tools, function("tide", "Gives the tide at a port", port="string")), "Tide at Brest?")

    assert "tide" in [shown.name for shown in model.last_request.functions]
    assert model.count_prompt(model.last_request) < 8192 // 3


def test_runs_go_on_after_a_restart(stage, model):
    model.call(("tide", {"port": "Brest"}))
    waiting = stage.ask(stage.assistant(TIDE), "Tide?")
    writing = start(stage, model)
    model.say("Written anew.").say("High.")
    stage.restart()

    assert stage.answer(stage.poll(writing)).value == "Written anew."
    assert len(stage.steps(writing)) == 1
    assert stage.answer(stage.submit(waiting, "high")).value == "High."


def test_deleting_a_thread_stops_its_run(stage, model, client):
    run = start(stage, model)
    assert client.beta.threads.delete(run.thread_id).deleted

    assert not model.is_waiting.is_set()
    assert model.forgotten == [run.thread_id]
    assert not stage.engine.store.items.all() and not stage.engine.store.steps.all()


def test_metadata_set_during_a_run_survives_it(stage, model, client):
    run = start(stage, model)
    client.beta.threads.runs.update(run.id, thread_id=run.thread_id, metadata={"a": "1"})
    client.beta.threads.messages.update(stage.message(run).id, thread_id=run.thread_id, metadata={"b": "2"})
    model.go_on.set()

    assert (stage.poll(run).metadata, stage.message(run).metadata) == ({"a": "1"}, {"b": "2"})
    step = stage.steps(run)[0]
    assert client.beta.threads.runs.steps.retrieve(step.id, thread_id=run.thread_id, run_id=run.id) == step
