"""The bundle's installer names what is wrong before it installs anything."""

import json
import shutil
import subprocess
import sys

import pytest

from offline_assistant.hub import installer, models
from offline_assistant.hub.bundle import write_bundle
from tests.support.tiny_models import tiny_model


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    monkeypatch.setenv("OFFLINE_ASSISTANT_MODELS_DIR", str(tmp_path / "models"))
    models.embedding_path().mkdir(parents=True)
    write_bundle(tmp_path / "out", [str(tiny_model("gemma2"))], models_only=True)
    return tmp_path / "out"


def install(bundle, target):
    return subprocess.run([sys.executable, "-IS", bundle / "install", target], capture_output=True, text=True)


def made_for(**changes):
    def change(bundle):
        about, sums = bundle / installer.ABOUT, bundle / installer.CHECKSUMS
        old = installer.digest(about)
        about.write_text(json.dumps(installer.this_platform() | {"least_patch": 0} | changes))
        sums.write_text(sums.read_text().replace(old, installer.digest(about)))

    return change


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (made_for(system="Linux on riscv64 with glibc"), "is for Linux on riscv64"),
        (made_for(python="CPython 3.99"), "Run `install` with that Python"),
        (made_for(least_patch=99), ".99 or later"),
        (made_for(libc=[installer.this_platform()["libc"][0], [99, 1]]), "99.1"),
        (lambda bundle: next(bundle.glob("models/*.gguf")).write_bytes(b"GGUF"), ".gguf is missing or damaged"),
        (lambda bundle: shutil.rmtree(bundle / "licences"), "models.txt is missing or damaged"),
        (lambda bundle: (bundle / installer.CHECKSUMS).write_text(""), "SHA256SUMS is missing or damaged"),
        (lambda bundle: None, "holds only models"),
    ],
)
def test_a_bundle_that_cannot_work_here_installs_nothing(bundle, tmp_path, spoil, cause):
    spoil(bundle)
    done = install(bundle, tmp_path / "target")
    assert done.returncode == 1 and cause in done.stderr.splitlines()[-1]
    assert not (tmp_path / "target").exists()


def test_new_weights_join_an_installation(bundle, tmp_path):
    (folder := tmp_path / "target/share/offline-assistant/models").mkdir(parents=True)
    assert install(bundle, tmp_path / "target").returncode == 0
    assert (folder / tiny_model("gemma2").name).read_bytes() == tiny_model("gemma2").read_bytes()
