"""Local and split files, models that cannot work, and swapping between installed ones."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest

from offline_assistant.errors import ProductError
from offline_assistant.hub import models
from offline_assistant.inference.llama_weights import LlamaWeights
from tests.support.tiny_models import tiny_model, write_tiny_model


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OFFLINE_ASSISTANT_MODELS_DIR", str(tmp_path / "models"))
    models.embedding_path().mkdir(parents=True)
    return tmp_path / "models"


def test_a_split_model_is_installed_loaded_and_removed_as_one(tmp_path, folder):
    write_tiny_model("gemma2", tmp_path / "Parts.gguf", split_max_tensors=30)
    first, second = sorted(tmp_path.glob("Parts-*.gguf"))
    second.rename(aside := tmp_path / "aside")
    with pytest.raises(ProductError, match=f"{second.name} is missing"):
        models.pull(str(first))

    weights = models.pull(str(aside.rename(second)))
    assert list(models.installed()) == ["Parts"]
    LlamaWeights(weights.path).close()
    models.remove(weights)
    assert not list(folder.glob("*.gguf"))


@pytest.mark.parametrize(("keep", "cause"), [(0.99, "cut short"), (0.001, "cut short"), (0, "not a GGUF file")])
def test_a_cut_file_gets_one_line_and_is_not_installed(tmp_path, keep, cause):
    data = tiny_model("gemma2").read_bytes()
    (tmp_path / "cut.gguf").write_bytes(data[: int(len(data) * keep)])
    with pytest.raises(ProductError, match=cause) as raised:
        models.pull(str(tmp_path / "cut.gguf"))
    assert "\n" not in str(raised.value) and not models.installed()


def test_a_model_larger_than_the_memory_is_refused_before_it_loads(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=10**6, available=10**6))
    with pytest.raises(ProductError, match="Choose a smaller model"):
        LlamaWeights.placed(tiny_model("gemma2"), None, None)


def test_a_request_may_name_any_installed_model(new_stage):
    first, second = (models.pull(str(tiny_model(family))).name for family in ("gemma2", "qwen3.5"))
    stage = new_stage({"model": first, "context": 1024}, model=None)

    def write(name):
        options = {"messages": [{"role": "user", "content": "Hi"}], "temperature": 0, "max_tokens": 6}
        reply = stage.client.chat.completions.create(model=name, **options)
        return reply.system_fingerprint, reply.choices[0].message.content

    alone = {name: write(name) for name in (first, second)}
    assert alone[first] == write("gpt-4") and alone[first][1] != alone[second][1]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write, [first, second] * 2)) == [alone[first], alone[second]] * 2

    run = stage.ask(stage.assistant(), "Hi", model=second, max_completion_tokens=256)
    assert (run.last_error, stage.http.get("/status").json()["model"]["name"]) == (None, second)
