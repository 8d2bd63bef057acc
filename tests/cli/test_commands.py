"""The command line and second processes, against a server that the test holds."""

import subprocess
import sys
from functools import partial

import pytest

from offline_assistant import OpenAI, ProductError
from offline_assistant.client.sharing import connect
from offline_assistant.settings import Settings
from tests.support.documents import pdf
from tests.support.places import run_command
from tests.support.serving import serving


@pytest.fixture
def run(tmp_path):
    return partial(run_command, cwd=tmp_path, OFFLINE_ASSISTANT_DATA_DIR=tmp_path / "data")


@pytest.fixture
def server(tmp_path, model, embedder):
    with serving(tmp_path / "data", model=model, embedder=embedder) as server:
        yield server


def test_ask_prints_the_answer_and_then_its_sources(run, server, model, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/guide.pdf").write_bytes(pdf("Welcome.", "The east gate shuts at 21:40."))
    (tmp_path / "docs/cut.pdf").write_bytes(b"%PDF-1")
    for _ in range(2):
        model.say("It shuts at 21:40.\x1b[2J")
        done = run("ask", "-f", "docs", "-", stdin="When does the east gate shut?")
        answer, sources = done.stdout.split("\n\nSources:\n")
        assert answer.startswith("It shuts at 21:40.") and "\x1b" not in answer
        assert sources == '[1] guide.pdf, page 2: "The east gate shuts at 21:40."\n'
        assert "Skipping docs/cut.pdf" in done.stderr
    assert len(list((tmp_path / "data/files").iterdir())) == 2


def test_ask_saves_generated_files_without_overwriting(run, server, model, tmp_path):
    (tmp_path / "t.csv").write_text("a\n1\n2\n")
    model.run_code("(pd.read_csv('t.csv') * 2).to_csv('t.csv', index=False)").say("Doubled.")
    assert "Doubled." in run("ask", "-f", "t.csv", "Double it").stdout
    assert [(tmp_path / name).read_text() for name in ("t.csv", "t (2).csv")] == ["a\n1\n2\n", "a\n2\n4\n"]


def test_chat_keeps_its_thread(run, server, model):
    thread = run("chat", stdin="one\ntwo\n").stderr.split()[-1]
    assert run("ask", "--thread", thread, "three").stdout == "OK.\n"
    assert [turn.text for turn in model.last_request.turns] == ["one", "OK.", "two", "OK.", "three"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "-f", "none.pdf", "Hi"], "no file or folder none.pdf"),
        (["ask", "-f", "empty.txt", "Hi"], "empty.txt: The file is empty."),
        (["ask", " "], "question is empty"),
        (["ask", "--threads", "0", "Hi"], "threads must be"),
        (["ask", "--thread", "thread_x", "Hi"], "No thread found"),
        (["ask", "--model", "smollm2-135m", "Hi"], "runs scripted, not smollm2-135m"),
        (["ask", "--data-dir", "other", "--model", "llama-9", "Hi"], "Unknown model 'llama-9'"),
        (["ask", "--data-dir", "other", "--model", "bad.gguf", "Hi"], "is not a GGUF file"),
        (["ask", "--data-dir", "empty.txt", "Hi"], "as the data folder"),
        (["serve", "--port", "0"], "is in use by process"),
        (["exec", "--", "no-such-program"], "no such program"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(run, server, tmp_path, arguments, cause):
    (tmp_path / "empty.txt").touch()
    (tmp_path / "bad.gguf").write_text("not a model")
    done = run(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
    assert cause in done.stderr
    assert not list((tmp_path / "data/files").iterdir())


def test_exec_passes_on_the_exit_status_and_redirects_the_hosted_address(run, server):
    program = (
        "import openai, sys, offline_assistant_shim as shim; shim._HOSTED = 'localhost';"
        "print(openai.OpenAI(base_url='http://localhost:0/v1').base_url); sys.exit(7)"
    )
    done = run("exec", sys.executable, "-c", program)
    assert done.returncode == 7
    assert done.stdout.startswith(f"{server.url}/link/")


def test_clients_in_one_process_share_an_engine_and_others_are_told_who_holds_it(run, tmp_path, model, embedder):
    _, release = connect(Settings.load(data_dir=tmp_path / "data"), model=model, embedder=embedder)
    first, second = (
        OpenAI(data_dir=tmp_path / "data", api_key="x", base_url="http://127.0.0.1:1/v1") for _ in range(2)
    )
    release()
    made = first.with_options(max_retries=0).beta.assistants.create(model="gpt-4")
    first.close()
    assert second.beta.assistants.retrieve(made.id) == made
    with pytest.raises(ProductError, match="runs scripted"):
        OpenAI(data_dir=tmp_path / "data", model="smollm2-135m")

    assert "offline-assistant serve" in run("ask", "Hi").stderr
    second.close()
    assert not (tmp_path / "data/holder.json").exists()
    assert (tmp_path / "data").stat().st_mode & 0o777 == 0o700


def test_help_loads_no_heavy_library():
    code = (
        "import sys, offline_assistant.cli.main; print({'numpy', 'fastapi', 'openai', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
