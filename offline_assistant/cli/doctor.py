"""`doctor`."""

import typer

from offline_assistant.cli.options import with_engine_options
from offline_assistant.settings import Settings


@with_engine_options
def doctor(settings: Settings) -> None:
    """Check the build, models, sandbox, OCR and data folder. Exits with 1 if there is a problem."""
    from offline_assistant.upkeep.doctor import examine

    problems = 0
    for subject, finding in examine(settings):
        problems += finding.remedy is not None
        state = "ok" if finding.remedy is None else "PROBLEM"
        print(f"{state:8} {subject:10} {finding.text} {finding.remedy or ''}".rstrip(), flush=True)
    raise typer.Exit(1 if problems else 0)
