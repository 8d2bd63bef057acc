"""Each tool once on real weights, and the commands that load them."""

import json
import re
import subprocess
import sys

import openai
import pytest

from offline_assistant.hub import models
from tests.support.documents import pdf
from tests.support.places import COMMAND, clean_environment, shared
from tests.support.stage import Stage, function, wait_for

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    stage = Stage(tmp_path_factory.mktemp("real"), {"model": "smollm2-1.7b", "context": 4096})
    yield stage
    stage.close()
    stage.check_exchanges()


def test_functions(real):
    assistant = real.assistant(function("tide", "Get the time of high tide at a port", port="string"), temperature=0)
    run = real.ask(assistant, "Tide at Brest?")
    [call] = run.required_action.submit_tool_outputs.tool_calls
    assert json.loads(call.function.arguments) == {"port": "Brest"}
    assert re.search("14:05|2:05", real.answer(real.submit(run, "14:05")).value)
    assert "hello" in real.answer(real.ask(assistant, "Say hello", run.thread_id)).value.lower()


def test_retrieval(real):
    guide = real.upload("guide.pdf", pdf("The soup of the day is leek.", "The east gate shuts at 21:40."))
    answer = real.answer(
        real.ask(real.assistant("file_search", file_ids=[guide], temperature=0), "When does the east gate shut?")
    )
    assert "21:40" in answer.value
    assert {note.file_citation.page for note in answer.annotations} == {2}


def test_the_interpreter(real):
    table = "parcel,weight\n" + "".join(f"{n},{n % 7 == 0:d}\n" for n in range(1, 1201))
    files = [real.upload("parcels.csv", table)]
    run = real.ask(
        real.assistant("code_interpreter", "file_search", file_ids=files, temperature=0), "What is the total weight?"
    )
    assert "171" in real.logs(run)[-1]
    assert "171" in real.answer(run).value


def test_a_seed_repeats_and_a_schema_holds(real):
    def write(**options):
        messages = [{"role": "user", "content": "Invent a name for a boat."}]
        return (
            real.client.chat.completions.create(model="gpt-4", messages=messages, temperature=1.5, **options)
            .choices[0]
            .message.content
        )

    write(max_tokens=1)
    assert write(seed=1, max_tokens=12) == write(seed=1, max_tokens=12) != write(seed=2, max_tokens=12)
    shape = {
        "type": "json_schema",
        "json_schema": {"name": "boat", "schema": {"type": "string", "pattern": "^[A-Z]{3}$"}},
    }
    assert re.fullmatch('"[A-Z]{3}"', write(response_format=shape))


def test_ask_answers_from_the_long_pdf_and_cites_its_page(tmp_path):
    question = "How much is covered per visit to an out-of-network acupuncture provider?"
    command = [
        *COMMAND,
        "ask",
        "--model",
        "smollm2-1.7b",
        "--data-dir",
        tmp_path,
        "-f",
        shared("data/documents/health_plan_109p.pdf"),
    ]
    answer, sources = subprocess.run(
        [*command, question], env=clean_environment(), capture_output=True, text=True
    ).stdout.split("Sources:")
    assert "$25" in answer
    assert "page 18" in sources


def test_o1_with_an_empty_home_nothing_tries_to_connect(tmp_path):
    program = """
import sys
tried = []
sys.addaudithook(lambda event, values: event in ("socket.connect", "socket.getaddrinfo") and tried.append(values) / 0)
from offline_assistant import OpenAI
client = OpenAI(model="smollm2-135m")
file = client.files.create(file=("gate.txt", b"The east gate shuts at 21:40."), purpose="assistants")
assistant = client.beta.assistants.create(model="gpt-4", tools=[{"type": "retrieval"}], file_ids=[file.id])
thread = {"messages": [{"role": "user", "content": "When does the gate shut?"}]}
run = client.beta.threads.create_and_run_poll(assistant_id=assistant.id, thread=thread, max_completion_tokens=256)
print(run.last_error, len(client.beta.threads.runs.steps.list(run.id, thread_id=run.thread_id).data), tried)
"""
    environment = {"HOME": tmp_path, "OFFLINE_ASSISTANT_MODELS_DIR": models.obtain("smollm2-135m").path.parent}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout) == (0, "None 2 []\n"), done.stderr


def test_r3_a_killed_server_resumes_a_run_once(tmp_path):
    def start():
        command = [
            *COMMAND,
            "serve",
            "--model",
            "smollm2-135m",
            "--context",
            "8192",
            "--port",
            "0",
            "--data-dir",
            tmp_path,
        ]
        process = subprocess.Popen(command, env=clean_environment(), stdout=subprocess.PIPE, text=True)
        started.append(process)
        url, key = [process.stdout.readline().strip().partition("=")[2] for _ in range(4)][1:3]
        assert url.startswith("http://127.0.0.1:")
        return openai.OpenAI(base_url=url, api_key=key).beta

    started = []
    try:
        beta = start()
        thread = beta.threads.create(messages=[{"role": "user", "content": "Count these. " + "one two " * 2800}]).id
        run = beta.threads.runs.create(thread, assistant_id=beta.assistants.create(model="gpt-4").id)
        for _ in range(2):
            wait_for(lambda beta=beta: beta.threads.runs.retrieve(run.id, thread_id=thread).status == "in_progress")
            started[-1].kill()
            started[-1].wait()
            beta = start()
        assert "stopped twice" in beta.threads.runs.retrieve(run.id, thread_id=thread).last_error.message
        assert beta.threads.messages.create(thread, role="user", content="Still there?").id
        assert (tmp_path / "api_key").stat().st_mode & 0o777 == 0o600
    finally:
        for process in started:
            process.terminate()
            process.communicate()


def test_a_table_question_that_the_engine_leaves_to_the_model(real):
    table = "parcel,weight,postage\n" + "".join(f"{n},{n % 7},{50 - 3 * (n % 7)}\n" for n in range(1, 300))
    assistant = real.assistant("code_interpreter", file_ids=[real.upload("parcels.csv", table)], temperature=0)
    run = real.ask(assistant, "What is the correlation of weight and postage?")
    assert float(real.logs(run)[-1]) == pytest.approx(-1)
