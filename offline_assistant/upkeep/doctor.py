"""Examines this installation, offline. Each problem comes with its remedy."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from offline_assistant import machine
from offline_assistant.errors import ProductError
from offline_assistant.hub import models
from offline_assistant.inference import devices
from offline_assistant.inference.llama_weights import LlamaWeights
from offline_assistant.inference.remote_model import RemoteModel
from offline_assistant.interpreter.pool import KernelPool, sandboxes
from offline_assistant.interpreter.sandbox import Limits
from offline_assistant.reading.errors import Unreadable
from offline_assistant.reading.isolation import Isolated
from offline_assistant.retrieval.embedder import LocalEmbedder
from offline_assistant.settings import Settings, models_dir
from offline_assistant.store.store import DATABASE_FILE
from offline_assistant.upkeep import backup

_REBUILD = "Delete .venv, run `pip cache remove llama_cpp_python`, and run scripts/start on this machine."
_PULL = "Run `offline-assistant models pull NAME`, or install a bundle made with --models-only."
_LEAST_FREE_BYTES = 1024**3


@dataclass(frozen=True)
class Finding:
    text: str
    remedy: str | None = None  # None if all is well.


Findings = Iterator[Finding]


def examine(settings: Settings) -> Iterator[tuple[str, Finding]]:
    checks: dict[str, Callable[[Settings], Findings]] = {
        "CPU": _cpu,
        "GPU": _gpu,
        "Memory": _memory,
        "Models": _remote_model if settings.model_url else _models,
        "Embedding": _embedding,
        "Sandbox": _sandbox,
        "OCR": _ocr,
        "Data": _data,
    }
    for subject, check in checks.items():
        try:
            for finding in check(settings):
                yield subject, finding
        except (ProductError, OSError) as error:  # Our own errors hold their remedy.
            yield subject, Finding(str(error), "")


def _cpu(settings: Settings) -> Findings:
    used, cpuinfo = devices.features(), Path("/proc/cpuinfo")
    yield Finding(f"{devices.cpu_name()}, {settings.cpu_threads} threads. The build uses {' '.join(used)}.")
    if cpuinfo.exists():
        present = set(cpuinfo.read_text().split())
        for flag, feature in (("avx2", "AVX2"), ("avx512f", "AVX512"), ("asimddp", "DOTPROD")):
            if (flag in present) != (feature in used):
                mismatch = "has, and the build does not use," if flag in present else "lacks, and the build needs,"
                yield Finding(f"This CPU {mismatch} {feature}.", _REBUILD)


def _gpu(settings: Settings) -> Findings:
    for gpu in devices.gpus():
        yield Finding(f"{gpu.name}, {gpu.free_bytes / 1e9:.1f} of {gpu.total_bytes / 1e9:.1f} GB free.")
    if not devices.gpus():
        has_one = (
            shutil.which("nvidia-smi") and not subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode
        )
        if has_one and settings.gpu_layers != 0:
            yield Finding("There is an NVIDIA GPU, but the build cannot use it.", f"Install CUDA's toolkit. {_REBUILD}")
        else:
            yield Finding("None in use.")


def _memory(settings: Settings) -> Findings:
    memory = machine.memory()
    remedy = "Close other programs." if memory.available < _LEAST_FREE_BYTES else None
    yield Finding(f"{memory.available / 1e9:.1f} of {memory.total / 1e9:.1f} GB available.", remedy)


def _models(settings: Settings) -> Findings:
    here = models.installed()
    if settings.model and (named := models.find(settings.model)):
        here[named.name] = named
    elif settings.model or not here:
        yield Finding(f"{settings.model or 'A chat model'} is not in {models_dir()}.", _PULL)
    for name, weights in here.items():
        try:
            LlamaWeights(weights.path, vocabulary_only=True).close()
        except ProductError as error:
            yield Finding(str(error), "")
        else:
            remedy = None if models.fits(weights) else "Choose a smaller model with --model."
            yield Finding(f"{name}, which needs {weights.memory_gb:g} GB of memory.", remedy)


def _remote_model(settings: Settings) -> Findings:
    model = RemoteModel(str(settings.model_url), settings.model, settings.context, settings.model_key)
    yield Finding(f"{model.name} at {model.vitals.device}, with a context of {model.context_size} tokens.")


def _embedding(settings: Settings) -> Findings:
    folder = models.embedding_path()
    try:
        width = LocalEmbedder(folder, 1).embed(["test"]).shape[1]
    except Exception:  # Each library has its own errors for a damaged file.
        yield Finding(f"The model in {folder} is missing or damaged.", f"Delete any such folder. {_PULL}")
    else:
        yield Finding(f"{folder.name}, {width} dimensions.")


def _sandbox(settings: Settings) -> Findings:
    if settings.no_sandbox:
        yield Finding("None: the model's code runs with all of your rights.", "Leave out --no-sandbox.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        ways, private = sandboxes(Path(scratch), no_sandbox=False), [settings.data_dir, Path.home()]
        with closing(KernelPool(ways, Limits(60, 4 * 1024**3), private, lambda: None)) as pool:
            pool.warm().result()
            yield Finding(f"{pool.sandbox_name}; a kernel starts in it.")


def _ocr(settings: Settings) -> Findings:
    with closing(Isolated()) as reader:
        try:
            works = reader.call("offline_assistant.reading.pdf:ocr_works", seconds=120)
        except Unreadable as error:
            yield Finding(str(error), "Install opencv-python-headless in place of opencv-python, or libGL and GLib.")
        else:
            yield Finding("RapidOCR reads a test page.") if works else Finding("RapidOCR misreads.", "Reinstall it.")


def _data(settings: Settings) -> Findings:
    folder = settings.data_dir
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    yield Finding(f"{folder}, {free / 1e9:.1f} GB free.", "Free some space." if free < _LEAST_FREE_BYTES else None)
    if not (folder / DATABASE_FILE).exists():
        yield Finding("Nothing is stored yet.")
    elif found := list(backup.problems(folder, read_files=False)):
        more = f", and {len(found) - 1} more" * (len(found) > 1)
        yield Finding(f"{found[0]}{more}.", "Restore a backup into a new data folder.")
    else:
        yield Finding("The database passes its integrity check, and every stored file is there.")
