"""Downloads, against a stand-in for the hub on loopback."""

import hashlib
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from offline_assistant.hub import catalog, models
from tests.support.places import CACHE, run_command

WEIGHTS = b"GGUF" + bytes(range(256)) * 100_000


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.start(self.server.statuses.get(self.path.split("/")[1], 200), len(WEIGHTS))

    def do_GET(self):
        start = int(self.headers.get("range", "bytes=0-")[6:].partition("-")[0])
        self.server.starts.append(start)
        if self.server.cut_at and start:
            self.start(400, 0)
            return
        self.start(206 if start else 200, len(WEIGHTS) - start)
        self.wfile.write(self.server.body[start : self.server.cut_at])

    def start(self, status, length):
        self.send_response(status)
        self.send_header("content-length", str(length if status < 300 else 0))
        self.send_header("etag", f'"{hashlib.sha256(WEIGHTS).hexdigest()}"')
        self.send_header("x-repo-commit", "0" * 40)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.statuses, server.starts, server.cut_at, server.body = {}, [], None, WEIGHTS
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (tmp_path / models.embedding_path().name).mkdir()
    address = f"http://127.0.0.1:{server.server_port}"
    folders = {"OFFLINE_ASSISTANT_MODELS_DIR": tmp_path, "OFFLINE_ASSISTANT_DATA_DIR": tmp_path / "data"}
    server.run = partial(run_command, HF_ENDPOINT=address, **folders)
    yield server
    server.shutdown()


def test_an_interrupted_pull_resumes(hub, tmp_path):
    hub.cut_at = 15_000_000
    assert "Run it again to resume" in hub.run("models", "pull", "qwen3.5-4b").stderr
    assert hub.run("models", "path", "qwen3.5-4b").returncode == 1

    hub.cut_at = None
    hub.run("models", "pull", "qwen3.5-4b")
    assert hub.starts[-1] > 0
    assert hub.run("models", "path", "qwen3.5-4b").stdout == f"{tmp_path / 'qwen3.5-4b.gguf'}\n"
    assert (tmp_path / "qwen3.5-4b.gguf").read_bytes() == WEIGHTS
    assert "installed" in hub.run("models", "list").stdout.splitlines()[1]
    hub.run("models", "remove", "qwen3.5-4b")
    assert not list(tmp_path.glob("qwen*"))


def test_a_damaged_download_is_not_installed(hub, tmp_path):
    hub.body = WEIGHTS[:-1] + b"?"
    assert "wrong checksum" in hub.run("models", "pull", "qwen3.5-4b").stderr
    assert not list(tmp_path.glob("qwen*"))


def test_a_first_start_passes_over_refused_models_but_not_over_a_failure(hub):
    hub.statuses = {"unsloth": 403, "HuggingFaceTB": 404}
    refused = hub.run("ask", "Hi").stderr
    assert all(f"Passing over {name}" in refused for name in catalog.chat_models())

    hub.statuses = {"unsloth": 400}
    failed = hub.run("ask", "Hi").stderr
    assert "Could not download unsloth" in failed
    assert "smollm2" not in failed


@pytest.mark.real
def test_conversion_agrees_with_transformers(tmp_path):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from offline_assistant.hub.convert import convert
    from offline_assistant.hub.download import download
    from offline_assistant.inference.decoder import Part
    from offline_assistant.inference.llama_context import LlamaContext
    from offline_assistant.inference.llama_weights import LlamaWeights
    from offline_assistant.inference.vocabulary import Vocabulary

    source = CACHE / "smollm2-135m"
    for file in models.SOURCE_FILES:
        download(catalog.chat_models()["smollm2-135m"].repo, file, source / file)
    convert(source, tmp_path / "model.gguf", "test", "F16")
    text = "<|im_start|>user\nThe 12 harbours of 東京 open at 6:30,  don't they?<|im_end|>\n<|im_start|>assistant\n"
    tokens = AutoTokenizer.from_pretrained(source)(text).input_ids
    expected = (
        AutoModelForCausalLM.from_pretrained(source, dtype="float32")(torch.tensor([tokens]))
        .logits[0, -1]
        .detach()
        .numpy()
    )

    weights = LlamaWeights(tmp_path / "model.gguf")
    context = LlamaContext(weights, 512, 2)
    assert Vocabulary(weights.handle).tokenize(text) == tokens
    assert np.abs(context.decode([Part(0, 0, tokens, 1)])[0][0] - expected).max() < 0.15
    context.close()
    weights.close()


def test_any_file_on_the_hub_can_be_pulled_with_all_its_parts(hub, tmp_path):
    done = hub.run("models", "pull", "owner/repo:Q4/big-00002-of-00002.gguf")
    assert done.stdout == f"{tmp_path / 'big-00001-of-00002.gguf'}\n", done.stderr
    assert (tmp_path / "big-00002-of-00002.gguf").read_bytes() == WEIGHTS
    assert hub.run("models", "list").stdout.splitlines()[-1].split()[:5] == ["big", "installed,", "0.1", "GB", "fits"]
    assert "already installed" in hub.run("models", "pull", "other/repo:big.gguf").stderr
