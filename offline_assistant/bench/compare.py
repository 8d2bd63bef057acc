"""Reports side by side, as a table or as one page of charts."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2
from rich.table import Table
from rich.text import Text

from offline_assistant.bench.report import Report, Result


@dataclass(frozen=True)
class Row:
    title: str
    unit: str
    results: list[Result | None]

    def ratio(self, result: Result) -> float | None:
        """How many times better than the first report's."""
        first = self.results[0]
        if first is None or first is result:
            return None
        return result.median / first.median if self.unit == "tokens/s" else first.median / result.median

    @property
    def largest(self) -> float:
        return max(max(result.values) for result in self.results if result)


def cautions(reports: Mapping[str, Report]) -> list[str]:
    """Why figures differ for reasons other than the hardware."""
    subjects: dict[str, set[object]] = {
        "models' weights": {report.model.get("Weights") for report in reports.values()},
        "embedding models": {report.model.get("Embedder") for report in reports.values()},
        "releases of llama.cpp": {report.build.get("llama-cpp-python") for report in reports.values()},
        "methods of measuring": {report.method for report in reports.values()},
    }
    found = [f"Not comparable: the {subject} differ." for subject, values in subjects.items() if len(values) > 1]
    return found + [f"Not comparable: {name} was taken on a busy machine." for name, r in reports.items() if r.was_busy]


def rows(reports: Mapping[str, Report]) -> list[Row]:
    keyed = [{(r.measure, r.setting, r.unit): r for r in report.results} for report in reports.values()]
    keys = list(dict.fromkeys(key for results in keyed for key in results))
    measures = [measure for measure, _, _ in keys]
    keys.sort(key=lambda key: measures.index(key[0]))
    return [Row(f"{key[0]}: {key[1]}", key[2], [results.get(key) for results in keyed]) for key in keys]


def facts(reports: Mapping[str, Report]) -> dict[str, list[str]]:
    known = [report.hardware | report.model | report.build | {"Date": report.date} for report in reports.values()]
    return {name: [other.get(name, "") for other in known] for own in known for name in own}


def table(reports: Mapping[str, Report]) -> Table:
    shown = Table(box=None)
    for name in ("", "", *reports):
        shown.add_column(Text(name), overflow="fold")
    for name, values in facts(reports).items():
        if name in ("CPU", "Threads", "GPU", "Model"):
            shown.add_row(name, "", *map(Text, values))
    for row in rows(reports):
        shown.add_row(Text(row.title), row.unit, *(_cell(row, result) for result in row.results))
    return shown


def page(reports: Mapping[str, Report]) -> str:
    template = jinja2.Template(Path(__file__).with_name("charts.html").read_text("utf-8"), autoescape=True)
    text: str = template.render(
        names=list(reports), cautions=cautions(reports), rows=rows(reports), facts=facts(reports), cell=_cell
    )
    return text


def _cell(row: Row, result: Result | None) -> str:
    ratio = result and row.ratio(result)
    return f"{result or '–'}" + (f" ({ratio:.2f}×)" if ratio else "")
