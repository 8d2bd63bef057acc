"""Takes all the measures, and records the machine, the build and the model."""

import datetime
import platform
import resource
import sys
from collections.abc import Iterator
from importlib.metadata import version

import psutil

from offline_assistant import machine
from offline_assistant.bench.model_rates import DEPTHS, PROMPT_TOKENS, model_rates
from offline_assistant.bench.report import Report, Result
from offline_assistant.bench.retrieval_rates import retrieval_rates
from offline_assistant.errors import ProductError
from offline_assistant.hub import models
from offline_assistant.inference import devices, gguf_files
from offline_assistant.retrieval.embedder import LocalEmbedder
from offline_assistant.settings import Settings
from offline_assistant.terminal import console

_BUSY_PERCENT = 25


def run(settings: Settings, repeats: int) -> Report:
    if settings.model_url:
        raise ProductError("`bench` measures this machine, so it cannot use --model-url.")
    weights, gpus = models.obtain(settings.model), devices.gpus()
    was_busy, results = psutil.cpu_percent(1) > _BUSY_PERCENT, []
    if was_busy:
        console.print("Other programs are using the CPU, so the figures will be too low.")
    with console.status("Measuring"):
        for result in _measure(settings, weights, bool(gpus), repeats):
            results.append(result)
            console.print(f"{result.measure}, {result.setting}: {result} {result.unit}", style="dim")
    hardware = {
        "CPU": devices.cpu_name(),
        "Threads": str(settings.cpu_threads),
        "Memory": f"{machine.memory().total / 2**30:.0f} GiB",
        "GPU": ", ".join(gpu.name for gpu in gpus) or "none",
        "System": f"{platform.system()} {platform.machine()}",
    }
    build = {name: version(name) for name in ("offline-assistant", "llama-cpp-python", "onnxruntime", "torch")}
    model = {
        "Model": weights.name,
        "Weights": gguf_files.digest(weights.path),
        "Embedder": models.embedding_path().name,
    }
    return Report(
        date=datetime.date.today().isoformat(),
        hardware=hardware,
        build=build | {"Features": " ".join(devices.features())},
        model=model,
        was_busy=was_busy,
        results=results,
    )


def _measure(settings: Settings, weights: models.Weights, has_gpu: bool, repeats: int) -> Iterator[Result]:
    size, threads = settings.context or DEPTHS[-1] + 2 * PROMPT_TOKENS, settings.cpu_threads
    for gpu_layers in dict.fromkeys([0, settings.gpu_layers if has_gpu else 0]):
        yield from model_rates(weights.path, gpu_layers, threads, size, repeats)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    yield Result(measure="Peak memory", setting=f"context {size}", unit="MB", values=[peak / 1e6])
    yield from retrieval_rates(LocalEmbedder(models.embedding_folder(), threads), repeats)
