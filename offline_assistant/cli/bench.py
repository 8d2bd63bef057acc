"""`bench` and `bench compare`."""

from pathlib import Path
from typing import Annotated

import typer

from offline_assistant.cli.options import with_engine_options
from offline_assistant.errors import ProductError
from offline_assistant.settings import Settings

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
@with_engine_options
def bench(
    settings: Settings,
    invocation: typer.Context,
    report_file: Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Save the report here.")] = None,
    repeats: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="How often to take each measure.")] = 3,
) -> None:
    """Measure this machine's speed, in a few minutes."""
    if invocation.invoked_subcommand:
        return
    if report_file and (report_file.is_dir() or not report_file.parent.is_dir()):
        raise ProductError(f"Cannot save the report as {report_file}: that is a folder, or its folder does not exist.")
    import rich

    from offline_assistant.bench import compare, run

    report = run.run(settings, repeats)
    rich.print(compare.table({"This machine": report}))
    if report_file:
        report_file.write_text(report.model_dump_json(indent=1), "utf-8")


@app.command("compare")
def compare_reports(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page of charts.")] = None,
) -> None:
    """Show reports side by side, with ratios to the first."""
    import rich

    from offline_assistant.bench import compare
    from offline_assistant.bench.report import Report

    has_own_names = len({path.stem for path in files}) == len(files)
    reports = {path.stem if has_own_names else str(path): Report.read(path) for path in files}
    rich.print(compare.table(reports))
    for caution in compare.cautions(reports):
        print(caution)
    if html:
        html.write_text(compare.page(reports), "utf-8")
