"""Requests generated from our own OpenAPI document, valid and invalid, on ids that exist. Set EXAMPLES for more."""

import os
from collections import Counter
from contextlib import suppress
from unittest import SkipTest

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from benchmarks.trials.server import Api
from tests.support.obedient import ObedientModel
from tests.support.serving import KEY, serving

EXAMPLES = int(os.environ.get("EXAMPLES", "4"))


def existing_ids(api):
    file = api.upload("gate.txt", b"The east gate shuts at 21:40.")
    assistant, store = api.assistant(file_ids=[file]), api.post("/vector_stores")["id"]
    run = api.wait(path := api.start(assistant, "Hi"))
    conversation = api.post("/conversations", items=[{"role": "user", "content": "Hi"}])["id"]
    return {
        "file_id": file,
        "assistant_id": assistant,
        "store_id": store,
        "batch_id": api.post(f"/vector_stores/{store}/file_batches", file_ids=[file])["id"],
        "thread_id": run["thread_id"],
        "run_id": run["id"],
        "step_id": api.get(f"{path}/steps")["first_id"],
        "message_id": api.get(f"/threads/{run['thread_id']}/messages")["first_id"],
        "conversation_id": conversation,
        "item_id": api.get(f"/conversations/{conversation}/items")["first_id"],
        "response_id": api.post("/responses", input="Hi")["id"],
    }


def exercise(operation, mode, url, ids):
    """The cases that were sent, each with its response."""
    exchanges = []

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(operation.as_strategy(mode))
    def send(case):
        # Made-up ids and models would stop nearly every request at the door.
        for values in (case.path_parameters, case.body):
            if isinstance(values, dict):
                values.update({key: id for key, id in (ids | {"model": "gpt-4"}).items() if key in values})
        exchanges.append((case, case.call(base_url=url, headers={"authorization": f"Bearer {KEY}"})))

    with suppress(Unsatisfiable, SkipTest):  # An operation with no parameters has no invalid request.
        send()
    return exchanges


@pytest.mark.parametrize("mode", list(GenerationMode), ids=lambda mode: mode.value)
def test_no_request_makes_the_server_fail(tmp_path, embedder, mode, caplog):
    with serving(tmp_path, model=ObedientModel(), embedder=embedder) as server:
        api = Api(server.url)
        operations = schemathesis.openapi.from_dict(api.get("/openapi.json")).get_all_operations()
        exchanges = [pair for each in operations for pair in exercise(each.ok(), mode, server.url, existing_ids(api))]
    failures = [
        (case.operation.label, case.query, case.body, response.text)
        for case, response in exchanges
        if response.status_code >= 500 or (response.status_code >= 400 and "error" not in response.json())
    ]
    assert (failures, caplog.text) == ([], "")
    statuses = Counter(response.status_code for _, response in exchanges)
    print(dict(statuses))
    assert statuses.total() > 60 and statuses[200]
