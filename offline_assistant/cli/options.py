"""The options of every command that starts the engine."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from offline_assistant.settings import Settings

_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "model": (str, "NAME|FILE.gguf", "The chat model. Default: the best one installed, or else the best that fits."),
    "data_dir": (Path, "DIR", "Where assistants, threads and files are kept."),
    "threads": (int, "N", "CPU threads. Default: all physical cores."),
    "context": (int, "N", "Context length in tokens. Default: from the model and the memory."),
    "gpu_layers": (int, "N", "Layers to put on the GPU. Default: as many as fit."),
    "model_url": (str, "URL", "Run the model on this OpenAI-compatible server, such as http://HOST:8000/v1."),
    "cell_seconds": (int, "N", "Time limit for one cell of the code interpreter. Default: 120."),
    "no_sandbox": (bool, "", "Run the model's code unconfined, with all of your rights."),
}


def with_engine_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turns the command's first parameter, a `Settings`, into these options."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(Settings.load(**{name: arguments.pop(name) for name in _OPTIONS}), **arguments)

    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None, typer.Option(f"--{name.replace('_', '-')}", metavar=metavar or None, help=text)
            ],
        )
        for name, (kind, metavar, text) in _OPTIONS.items()
    ]
    parameters = [*list(inspect.signature(command).parameters.values())[1:], *added]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
