"""The prefix cache's disk tier, on llama.cpp itself and on its own."""

import numpy as np
import pytest

from offline_assistant.inference.prefix_cache import PrefixCache
from offline_assistant.inference.state_files import StateFiles
from tests.support.tiny_models import tiny_model

INSTRUCTIONS = "Keep to the rules of the harbour at all times. " * 60
SHAPE = {"type": "json_schema", "json_schema": {"name": "word", "schema": {"type": "string", "pattern": "^[a-z]{12}$"}}}


@pytest.fixture(params=["qwen3.5", "gemma2"])
def talked(request, new_stage):
    """A closed engine whose thread has had one run, and a function that asks its follow-up."""
    stage = new_stage({"model": str(tiny_model(request.param)), "context": 2048}, model=None)
    assistant = stage.assistant(temperature=0, response_format=SHAPE)
    threads = [stage.ask(assistant, INSTRUCTIONS).thread_id for _ in range(2)]
    stage.close()

    def follow_up():
        run = stage.ask(assistant, "And then?", threads.pop(0))
        return stage.answer(run).value, run.usage.prompt_token_details["cached_tokens"]

    return stage, follow_up


def damage(path):
    data = bytearray(path.read_bytes())
    data[-100] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    "spoil",
    [damage, lambda path: path.write_bytes(path.read_bytes()[:-50]), lambda path: path.write_bytes(b"foreign\n" * 9)],
    ids=["one bit", "cut short", "foreign"],
)
def test_state_outlives_a_restart_and_a_spoiled_file_only_costs_time(talked, spoil):
    stage, follow_up = talked
    stage.open()
    answer, cached = follow_up()
    assert cached > 600
    stage.close()

    for path in (stage.folder / "states").iterdir():
        spoil(path)
    stage.open()
    assert follow_up() == (answer, 0)


def test_another_context_size_does_not_take_the_state(talked):
    stage, follow_up = talked
    stage.settings["context"] = 4096
    stage.open()
    assert follow_up()[1] == 0


def test_deleted_threads_and_chat_completions_leave_no_state(talked):
    stage, _ = talked
    stage.open()
    messages = [{"role": "user", "content": "Never to be stored. " * 80}]
    stage.client.chat.completions.create(model="gpt-4", messages=messages, max_tokens=2)
    for thread in stage.http.get("/threads").json()["data"]:
        stage.client.beta.threads.delete(thread["id"])
    stage.restart()
    assert not list((stage.folder / "states").iterdir())


def test_the_folder_keeps_within_its_size_and_drops_what_was_used_longest_ago(tmp_path):
    def cache():
        return PrefixCache(0, True, StateFiles(tmp_path, max_bytes=3500), "model")

    for stem in (1, 2, 3):
        writing = cache()
        assert stem < 3 or writing.find([1] * 201, 0)
        writing.add([stem] * 200, np.full(1000, stem, np.uint8), "thread")
        writing.close()

    found = [cache().find([stem] * 201, 0) for stem in (1, 2, 3)]
    assert [pair and (pair[0][0], pair[1]) for pair in found] == [(1, 200), None, (3, 200)]
