"""Outside clients, each in its own environment, ask a real server for the tide, which takes a function call."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.places import CACHE, clean_environment, environment_with
from tests.support.serving import KEY, serving

PROGRAMS = Path(__file__).parent / "programs"
ANSWER = "High tide is at 14:05."
OLD_HTTPX = "httpx<0.28"


def framework(program, *requirements):
    return pytest.param(program, requirements, marks=pytest.mark.frameworks, id=requirements[0])


def check(command, tmp_path, model, embedder, rounds=1):
    for _ in range(rounds):
        # Semantic Kernel puts the plugin's name before the function's.
        model.call(("Sea-tide" if "semantic" in str(command) else "tide", {"port": "Brest"})).say(ANSWER)
    with serving(tmp_path / "data", model=model, embedder=embedder) as server:
        base_url = f"{server.url}/v1"
        environment = clean_environment(OPENAI_BASE_URL=base_url, OPENAI_API_BASE=base_url, OPENAI_API_KEY=KEY)
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.count(ANSWER) >= rounds, done.stdout
    outputs = [result.output for request in model.requests[1 : 2 * rounds : 2] for result in request.turns[-1].results]
    assert len(outputs) == rounds and all("14:05 at Brest" in output for output in outputs)


@pytest.mark.parametrize(
    ("program", "requirements"),
    [
        pytest.param("sdk_polling.py", ("openai==1.3.9", OLD_HTTPX), id="openai==1.3.9"),
        pytest.param("sdk_streaming.py", ("openai",), id="openai"),
        framework("sdk_streaming.py", "openai==1.20.0", OLD_HTTPX),
        framework("sdk_streaming.py", "openai==1.109.1"),
        framework("with_langchain.py", "langchain==0.0.350", "langchain-community==0.0.3", "openai==1.3.9", OLD_HTTPX),
        framework("with_langchain.py", "langchain-classic==1.1.0", "openai"),
        framework("with_semantic_kernel.py", "semantic-kernel==1.45.0"),
        framework("with_autogen.py", "autogen-ext[openai]==0.7.5", "autogen-agentchat==0.7.5"),
        framework("with_llama_index.py", "llama-index-agent-openai==0.4.12"),
        framework("with_agency_swarm.py", "agency-swarm==0.7.2"),
        framework("with_openai_agents.py", "openai-agents==0.30.0"),
    ],
)
def test_a_python_client(program, requirements, tmp_path, model, embedder):
    check([environment_with(*requirements), PROGRAMS / program], tmp_path, model, embedder)


@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js and npm")
def test_the_node_sdk_streams_runs_chat_and_responses(tmp_path, model, embedder):
    folder = CACHE / "node-openai-7"
    if not (folder / "node_modules/openai").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, "openai@7"], check=True)
    check(["node", shutil.copy(PROGRAMS / "sdk_node.mjs", folder)], tmp_path, model, embedder, rounds=3)
