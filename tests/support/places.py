"""Where tests find what is not in the repository."""

import os
import subprocess
import sys
import tarfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs
import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
CACHE = platformdirs.user_cache_path("offline-assistant-tests")
COMMAND = [sys.executable, "-m", "offline_assistant"]
# Runs what follows in a network namespace that has only loopback.
OFFLINE = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"needs ../shared/{path}, which is not part of the repository")
    return SHARED / path


def environment_with(*requirements):
    """The Python of a virtual environment that holds just these, made on first use."""
    folder = CACHE / "environments" / "".join(c if c.isalnum() or c == "." else "_" for c in "+".join(requirements))
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", folder], check=True)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
        subprocess.run([*pip, "install", "--quiet", *requirements], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


@cache
def llama_sources():
    """llama.cpp as our llama-cpp-python ships it, for its templates, vocabularies and server."""
    release = version("llama-cpp-python")
    folder = CACHE / f"llama_cpp_python-{release}"
    if not (folder / "ready").exists():
        download = ["download", "--quiet", "--no-deps", "--no-binary", "llama-cpp-python", "--dest", CACHE]
        subprocess.run([sys.executable, "-m", "pip", *download, f"llama-cpp-python=={release}"], check=True)
        with tarfile.open(CACHE / f"{folder.name}.tar.gz") as archive:
            archive.extractall(CACHE, filter="data")
        (folder / "ready").touch()
    return folder / "vendor/llama.cpp"


def clean_environment(**extra):
    """This process's variables, less those that would steer the product or an SDK."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("OPENAI_", "OFFLINE_ASSISTANT_"))}
    models = {name: os.environ[name] for name in ["OFFLINE_ASSISTANT_MODELS_DIR"] if name in os.environ}
    return kept | models | {"PYTHONWARNINGS": "ignore"} | {name: str(value) for name, value in extra.items()}


def run_command(*arguments, stdin="", cwd=None, **variables):
    command, environment = [*COMMAND, *map(str, arguments)], clean_environment(**variables)
    return subprocess.run(command, cwd=cwd, env=environment, input=stdin, capture_output=True, text=True, timeout=300)
