"""`backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from offline_assistant.settings import Settings

_Folder = Annotated[Path, typer.Argument(metavar="FOLDER")]
_DataDir = Annotated[Path | None, typer.Option(metavar="DIR", help="Where assistants, threads and files are kept.")]


def backup(folder: _Folder, data_dir: _DataDir = None) -> None:
    """Copy everything stored into a new folder. The server may be running."""
    from offline_assistant.upkeep.backup import back_up

    back_up(Settings.load(data_dir=data_dir).data_dir, folder.absolute())
    print(folder)


def restore(folder: _Folder, data_dir: _DataDir = None) -> None:
    """Check a backup, and copy it into a data folder that holds nothing yet."""
    from offline_assistant.upkeep import backup

    target = Settings.load(data_dir=data_dir).data_dir
    backup.restore(folder, target)
    print(target)
