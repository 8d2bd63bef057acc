"""Word, PowerPoint and Excel files."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, BinaryIO

from offline_assistant.reading.blocks import Block, grid_blocks, table_block
from offline_assistant.reading.tables import workbook_grids


def docx_blocks(file: BinaryIO) -> Iterator[Block]:
    import docx

    document = docx.Document(file)
    styles = {style.style_id: style.name or "" for style in document.styles}

    def role(part: Any) -> str:
        if not hasattr(part, "runs"):
            return "table"
        style = styles.get(part._p.style, "")
        if style.startswith(("Heading", "Title")):
            return "heading"
        return "list" if style.startswith("List") or part._p.xpath("./w:pPr/w:numPr") else "prose"

    content: Iterator[Any] = document.iter_inner_content()
    for kind, parts in groupby(content, role):
        if kind == "list":
            yield Block("\n".join(f"- {part.text}" for part in parts if part.text.strip()))
        elif kind == "table":
            yield from (table_block([_docx_cell(cell) for cell in row.cells] for row in part.rows) for part in parts)
        else:
            yield from (Block(part.text, "heading" if kind == "heading" else "prose") for part in parts)


def _docx_cell(cell: Any) -> str:
    inner = (_docx_cell(nested) for table in cell.tables for row in table.rows for nested in row.cells)
    return " ".join([cell.text, *inner])


def pptx_blocks(file: BinaryIO) -> Iterator[Block]:
    import pptx

    for number, slide in enumerate(pptx.Presentation(file).slides, 1):
        title = slide.shapes.title
        yield Block(title.text if title is not None else "", "heading", number)
        for shape in slide.shapes:
            if shape != title:
                yield from _shape_blocks(shape, number)
        if slide.has_notes_slide and slide.notes_slide.notes_text_frame is not None:
            yield Block(slide.notes_slide.notes_text_frame.text, page=number)


def _shape_blocks(shape: Any, page: int) -> Iterator[Block]:
    for member in getattr(shape, "shapes", ()):
        yield from _shape_blocks(member, page)
    if shape.has_text_frame:
        yield Block(shape.text_frame.text.replace("\v", "\n"), page=page)
    if getattr(shape, "has_table", False):
        yield table_block(([cell.text for cell in row.cells] for row in shape.table.rows), page)
    if getattr(shape, "has_chart", False):
        chart = shape.chart
        yield Block(chart.chart_title.text_frame.text if chart.has_title else "", page=page)
        for plot in chart.plots:
            series = (
                [line.name, *("" if value is None else f"{value:.15g}" for value in line.values)]
                for line in plot.series
            )
            yield table_block([["", *map(str, plot.categories)], *series], page)


def xlsx_blocks(file: BinaryIO) -> Iterator[Block]:
    for name, grid in workbook_grids(file):
        if grid.header:
            yield Block(name, "heading")
            yield from grid_blocks(grid)
