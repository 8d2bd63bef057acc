"""Real installations outside the checkout. They take long, so run them with `scripts/test -m install`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from offline_assistant.hub import models, wheels
from tests.support.places import OFFLINE, ROOT, clean_environment, run_command
from tests.support.tiny_models import tiny_model

pytestmark = pytest.mark.install
MODEL = "smollm2-360m"


def run(*command, env=None, cwd="/"):
    done = subprocess.run(list(map(str, command)), env=env, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_main_job(prefix, environment, *wrapper):
    result = json.loads(run(*wrapper, prefix / "bin/python", Path(__file__).with_name("main_job.py"), env=environment))
    assert Path(result["package"]).is_relative_to(prefix)
    assert "21:40" in result["quotes"][0] and "42" in result["logs"] and result["arguments"] == '{"port": "Brest"}'


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    out = tmp_path_factory.mktemp("bundle") / "out"
    run(sys.executable, "-m", "offline_assistant", "bundle", out, "--model", MODEL, cwd=ROOT)
    return out


@pytest.fixture(scope="module")
def site(bundle, tmp_path_factory):
    """An installation made with no network, an empty home and the bare Python; and its environment."""
    target, home = tmp_path_factory.mktemp("site") / "assistant", tmp_path_factory.mktemp("home")
    environment = {"HOME": str(home), "PATH": "/usr/sbin:/usr/bin:/bin"}
    run(*OFFLINE, os.path.realpath(sys.executable), bundle / "install", target, env=environment)
    return target, environment


def test_a_bundle_does_the_main_job_with_no_network(bundle, site):
    target, environment = site
    assert "PROBLEM" not in run(*OFFLINE, target / "bin/offline-assistant", "doctor", env=environment)
    check_main_job(target, environment, *OFFLINE)
    assert "AGPL" in (bundle / "licences/packages.txt").read_text().upper().replace("AFFERO GPL", "AGPL")


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user, to stand in for other CPUs")
@pytest.mark.parametrize(("cpu", "has_avx2"), [("Nehalem", False), ("Haswell", True)])
def test_a_bundles_llama_cpp_runs_on_an_older_cpu(site, cpu, has_avx2):
    program = f"""
import threading
from offline_assistant.inference import devices, model
from offline_assistant.inference.local_model import LocalModel
from pathlib import Path
loaded = LocalModel.load(Path({str(tiny_model("gemma2"))!r}), model.Sampling(), 1, 512)
*_, done = loaded.reply(model.Request(turns=[model.Turn("user", "Hi")], max_tokens=2), threading.Event())
print(done.completion_tokens, *devices.features())
"""
    written, *features = run("qemu-x86_64", "-cpu", cpu, site[0] / "bin/python", "-c", program, env=site[1]).split()
    assert (written, "AVX2" in features, "AVX512" in features) == ("2", has_avx2, False)


def test_a_bundle_of_models_adds_to_a_site(site, tmp_path):
    target, environment = site
    assert run_command("bundle", tmp_path / "out", "--models-only", "--model", "smollm2-135m").returncode == 0
    run(*OFFLINE, sys.executable, tmp_path / "out/install", target, env=environment)
    path = run(target / "bin/offline-assistant", "models", "path", "smollm2-135m", env=environment)
    assert Path(path.strip()).is_relative_to(target)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The working tree, as a git URL and as a wheel."""
    folder = tmp_path_factory.mktemp("sources")
    shutil.copytree(ROOT, folder / "repository", ignore=shutil.ignore_patterns(".*", "__pycache__", "*.gguf"))
    git = ["git", "-C", folder / "repository", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Test"]):
        run(*git, *arguments)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, folder / "repository")
    return {"git": f"git+{(folder / 'repository').as_uri()}", "wheel": next(folder.glob("*.whl"))}


@pytest.mark.parametrize(("installer", "source"), [("pip", "wheel"), ("pip", "git"), ("uv", "wheel"), ("uv", "git")])
def test_the_package_does_the_main_job(bundle, sources, installer, source, tmp_path):
    """The bundle's wheels of llama.cpp and of torch's CPU build are offered too, to save a compile and gigabytes."""
    (tmp_path / "offered").mkdir()
    for path in (*bundle.glob("wheels/llama_cpp_python-*"), *bundle.glob("wheels/torch-*")):
        (tmp_path / "offered" / path.name).symlink_to(path)
    (tmp_path / "constraints.txt").write_text(f"torch=={wheels.dependencies()['torch']}")
    options = ["--find-links", tmp_path / "offered", "--constraint", tmp_path / "constraints.txt", sources[source]]
    prefix = tmp_path / "offline-assistant"
    environment = clean_environment(
        OFFLINE_ASSISTANT_DATA_DIR=tmp_path / "data",
        OFFLINE_ASSISTANT_MODEL=models.obtain(MODEL).name,
        UV_TOOL_DIR=tmp_path,
        UV_TOOL_BIN_DIR=tmp_path / "bin",
        PYTHONPATH="",
    )
    if installer == "pip":
        run(sys.executable, "-m", "venv", prefix)
        run(prefix / "bin/pip", "install", "--no-compile", *options, env=environment)
    else:
        run(sys.executable, "-m", "uv", "tool", "install", "--python", sys.executable, *options, env=environment)

    assert MODEL in run(prefix / "bin/offline-assistant", "models", "list", env=environment)
    assert list(prefix.glob("lib/*/site-packages/offline_assistant/console/vendor/katex.js"))
    check_main_job(prefix, environment)
    shutil.rmtree(prefix)
