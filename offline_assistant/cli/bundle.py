"""`bundle`."""

from pathlib import Path
from typing import Annotated

import typer


def bundle(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder.")],
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="May be repeated. Default: the one that `serve` would use.")
    ] = None,
    models_only: Annotated[bool, typer.Option("--models-only", help="Weights alone, for an existing site.")] = False,
) -> None:
    """Write a folder that installs this program, with its models, on a machine with no network."""
    from offline_assistant.hub.bundle import write_bundle

    write_bundle(out.absolute(), model or [], models_only=models_only)
    print(f"Carry {out} over, and there run: python3 {out.name}/install TARGET")
