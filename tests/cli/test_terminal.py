"""`ask` and `chat` on a real terminal, and for scripts."""

import json
import os
import pty
import select
import signal
import subprocess
import time
from functools import partial

import pytest

from tests.support.places import COMMAND, clean_environment, run_command
from tests.support.serving import serving


class Terminal:
    def __init__(self, *arguments):
        self._end, other = pty.openpty()
        environment = clean_environment(TERM="xterm", COLUMNS=80)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), other)
        # A suite that runs in the background ignores Ctrl-C, and its children would too.
        hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        self.process = subprocess.Popen([*COMMAND, *arguments], env=environment, preexec_fn=hear, **streams)
        os.close(other)
        self.shown = b""

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while text.encode() not in self.shown:
            assert select.select([self._end], [], [], deadline - time.monotonic())[0], self.shown
            self.shown += os.read(self._end, 4096)
        before, _, self.shown = self.shown.partition(text.encode())
        return before.decode()

    def type(self, text):
        os.write(self._end, text.encode())

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._end)


@pytest.fixture
def data(tmp_path, model, embedder):
    with serving(tmp_path / "data", model=model, embedder=embedder):
        yield ("--data-dir", tmp_path / "data")


@pytest.fixture
def terminal(request, data):
    def start(command, *arguments):
        request.addfinalizer((started := Terminal(command, *data, *arguments)).close)
        return started

    return start


def test_markdown_is_rendered_as_it_streams_and_waits_are_explained(terminal, model):
    model.pause_between("", "Use **bold**.\n\n- <b>one</b> &#27;[2J\n\nEnd")
    screen = terminal("ask", "Hi")
    screen.wait_for("Writing")
    model.go_on.set()
    shown = screen.wait_for("End")
    assert "\x1b[1mbold" in shown and "**" not in shown and "\x1b[2J" not in shown
    assert "•" in shown and "<b>one</b>" in shown


def test_ctrl_c_in_chat_cancels_the_run_and_keeps_the_thread(terminal, model):
    model.pause_between("Half")
    screen = terminal("chat")
    screen.wait_for("> ")
    screen.type("最初\n")
    screen.wait_for("Half")
    screen.process.send_signal(signal.SIGINT)
    screen.wait_for("Stopped.")
    screen.wait_for("> ")
    screen.type("Again\n")
    screen.wait_for("OK.")
    assert [turn.text for turn in model.last_request.turns] == ["最初", "Half", "Again"]


def test_ctrl_c_in_ask_says_how_to_go_on(terminal, model, data):
    model.pause_between("Half")
    screen = terminal("ask", "Hi")
    screen.wait_for("Half")
    screen.process.send_signal(signal.SIGINT)
    screen.wait_for("--thread ")
    thread = screen.wait_for("\r\n")
    assert screen.process.wait() == 130
    assert run_command("ask", *data, "--thread", thread, "Next").stdout == "OK.\n"


def test_json_holds_the_answer_its_sources_and_its_ids(data, model):
    model.say("It shuts at 21:40.")
    done = run_command("ask", *data, "--json", "-f", "-", "When does the gate shut?", stdin="The gate shuts at 21:40.")
    result = json.loads(done.stdout)
    assert result["answer"] == "It shuts at 21:40. [1]" and result["status"] == "completed"
    assert (result["sources"][0]["filename"], result["sources"][0]["quote"]) == (
        "standard input",
        "The gate shuts at 21:40.",
    )
    assert result["thread_id"].startswith("thread_") and result["usage"]["total_tokens"] > 0
