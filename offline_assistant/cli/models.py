"""`models list | pull | path | remove`."""

from typing import TYPE_CHECKING, Annotated

import typer

from offline_assistant.errors import ProductError

if TYPE_CHECKING:
    from offline_assistant.hub.models import Weights

app = typer.Typer(help="List, fetch and remove models.", no_args_is_help=True, rich_markup_mode=None)
_Name = Annotated[str, typer.Argument(metavar="NAME")]


@app.command("list")
def list_models() -> None:
    """Show the catalog and what is installed."""
    from offline_assistant.hub import catalog, models
    from offline_assistant.inference import gguf_files

    entries, here = catalog.chat_models(), models.installed()
    rows = [("NAME", "STATE", "MEMORY", "NOTES")]
    for name in entries | here:
        model, entry = here.get(name) or entries[name], entries.get(name)
        state = f"{entry.download_gb:g} GB to pull" if entry else ""
        if name in here:
            state = f"installed, {gguf_files.size(here[name].path) / 1e9:.1f} GB"
        memory = "fits" if models.fits(model) else f"needs {model.memory_gb:g} GB"
        rows.append((name, state, memory, entry.summary if entry else str(here[name].path)))
    width = max(len(row[0]) for row in rows)
    for name, state, memory, notes in rows:
        print(f"{name:{width}}  {state:19}  {memory:13}  {notes}")


@app.command()
def pull(name: _Name) -> None:
    """Install a catalog model, owner/repo:file.gguf or a local file. An interrupted pull resumes."""
    from offline_assistant.hub import models

    print(models.pull(name).path)


@app.command()
def path(name: _Name) -> None:
    """Print the path of an installed model's GGUF file."""
    print(_installed(name).path)


@app.command()
def remove(name: _Name) -> None:
    """Delete an installed model."""
    from offline_assistant.hub import models

    models.remove(_installed(name))


def _installed(name: str) -> "Weights":
    from offline_assistant.hub import models

    if weights := models.installed().get(name):
        return weights
    raise ProductError(f"No model {name!r} is installed. See `offline-assistant models list`.")
