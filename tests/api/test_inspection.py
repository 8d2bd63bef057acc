"""Reading ahead, traces, and the other extensions that the console is built on."""

import base64

from tests.support.documents import pdf
from tests.support.stage import function, wait_for


def test_an_idle_engine_reads_ahead_what_the_next_run_will_need(stage, model):
    assistant = stage.assistant(instructions="Be brief.")
    request, awaits_message = wait_for(lambda: model.prepared)[-1]
    assert (request.system, request.turns, awaits_message) == ("Be brief.", [], True)

    thread = stage.thread("Hello")
    request, awaits_message = wait_for(lambda: model.prepared[1:])[-1]
    assert ([turn.text for turn in request.turns], awaits_message) == (["Hello"], False)

    stage.client.beta.threads.runs.create_and_poll(thread_id=thread, assistant_id=assistant)
    assert (model.last_request.system, model.last_request.turns) == (request.system, request.turns)


def test_a_trace_holds_each_step_and_prompt_until_its_text_is_deleted(stage, model):
    guide = stage.upload("guide.txt", "The east gate shuts at 21:40.")
    model.call(("clock", {})).run_code("6 * 7").pause_between("Soon")
    assistant = stage.assistant("file_search", "code_interpreter", function("clock"), file_ids=[guide])
    run = stage.ask(assistant, "When does the east gate shut?")
    path, call = f"/threads/{run.thread_id}/runs/{run.id}", run.required_action.submit_tool_outputs.tool_calls[0]
    stage.http.post(f"{path}/submit_tool_outputs", json={"tool_outputs": [{"tool_call_id": call.id, "output": "21"}]})
    wait_for(model.is_waiting.is_set)
    assert stage.http.get(f"{path}/activity").json()["text"] == "Writing"
    assert stage.http.get("/status").json()["queue"]["runs_working"] == 1
    model.go_on.set()
    stage.poll(run)
    stage.restart()

    spans = [span for span in stage.http.get(f"{path}/trace").json()["spans"] if span["kind"] != "load"]
    assert [span["kind"] for span in spans] == ["search", "model", "model", "cell", "model"]
    assert "shuts at 21:40" in spans[1]["prompts"][0]["text"]
    items = stage.http.get(f"/threads/{run.thread_id}/items?order=asc").json()["data"]
    kinds = [item.get("tool_call", {}).get("type") or item["message"]["role"] for item in items]
    assert kinds == ["user", "file_search", "function", "code_interpreter", "assistant"]

    stage.client.files.delete(guide)
    assert stage.http.get(f"{path}/trace").json()["spans"] == []


def test_a_quote_is_found_on_its_page(stage):
    store = stage.store_with({"a.pdf": pdf("Welcome.", [(72, 100, "Soup is free."), (72, 421, "東門は閉まります。")])})
    file = stage.client.vector_stores.files.list(store).data[0].id

    found = stage.http.post(f"/files/{file}/locate", json={"quote": "東門は閉まります。", "page": 2}).json()
    [(left, top, _, bottom)] = found["boxes"]
    assert 0.11 < left < 0.13 and top < 0.5 < bottom
    assert "Soup is free." in found["before"] and base64.b64decode(found["image"]).startswith(b"\x89PNG")
    assert stage.http.post(f"/files/{file}/locate", json={"quote": "x", "page": 9}).status_code == 400
