import pytest

from offline_assistant.hub import models
from tests.support.places import run_command
from tests.support.tiny_models import tiny_model


def findings(done, state):
    return {line.split()[1]: line for line in done.stdout.splitlines() if line.startswith(state)}


@pytest.mark.real
def test_a_sound_installation_passes_every_check(stage):
    models.obtain("smollm2-135m")
    done = run_command("doctor", "--data-dir", stage.folder)
    passed = findings(done, "ok")
    assert list(passed) == ["CPU", "GPU", "Memory", "Models", "Embedding", "Sandbox", "OCR", "Data"], done.stdout
    assert "integrity check" in passed["Data"]
    assert not findings(done, "PROBLEM").keys() - {"Models"}  # Another installed model may be too big for this machine.


def test_each_problem_comes_with_its_remedy(stage, tmp_path):
    (stage.folder / "files" / stage.upload("a.txt", "lost")).unlink()
    (tmp_path / "cut.gguf").write_bytes(tiny_model("gemma2").read_bytes()[:-1000])
    done = run_command("doctor", "--data-dir", stage.folder, "--no-sandbox", OFFLINE_ASSISTANT_MODELS_DIR=tmp_path)

    found = findings(done, "PROBLEM")
    remedies = {
        "Models": "copy it again",
        "Embedding": "models pull",
        "Sandbox": "Leave out",
        "Data": "Restore a backup",
    }
    assert done.returncode == 1 and found.keys() == remedies.keys()
    assert all(remedy in found[subject] for subject, remedy in remedies.items())
