"""Draws a PDF's page, and finds a quote on it. Runs in the worker process."""

import base64
from difflib import SequenceMatcher
from typing import Any

import pymupdf

from offline_assistant.reading.terms import fold

_PIXELS = 1400
_LEAST_RUN = 3
_LEAST_MATCHED = 0.6


def picture_of_page(path: str, number: int, quote: str) -> dict[str, Any]:
    """`image` is a PNG in base64. `boxes` are left, top, right and bottom as shares of it; a scan has none."""
    with pymupdf.open(path, filetype="pdf") as document:
        page = document[number - 1]
        scale = _PIXELS / max(page.rect.width, page.rect.height)
        to_shares = page.rotation_matrix * pymupdf.Matrix(1 / page.rect.width, 1 / page.rect.height)
        image = page.get_pixmap(matrix=pymupdf.Matrix(scale, scale)).tobytes("png")
        return {"image": base64.b64encode(image).decode(), "boxes": [list(b * to_shares) for b in _boxes(page, quote)]}


def _boxes(page: Any, quote: str) -> list[Any]:
    """Quotes have had their lines joined and their cells separated, so compare only letters and digits."""
    lines = [line for block in page.get_text("rawdict")["blocks"] for line in block.get("lines", ())]
    letters = [
        (letter, at, character["bbox"])
        for at, line in enumerate(lines)
        for span in line["spans"]
        for character in span["chars"]
        for letter in _letters(character["c"])
    ]
    text, wanted = "".join(letter for letter, _, _ in letters), _letters(quote)[:2000]
    if (start := text.find(wanted)) >= 0:
        places = list(range(start, start + len(wanted)))
    else:
        runs = SequenceMatcher(None, text, wanted, autojunk=False).get_matching_blocks()
        places = [at for run in runs if run.size >= _LEAST_RUN for at in range(run.a, run.a + run.size)]
    boxes: dict[int, Any] = {}
    for _, line, box in (letters[at] for at in places if len(places) >= _LEAST_MATCHED * len(wanted)):
        boxes[line] = boxes.get(line, pymupdf.Rect(box)) | box
    return list(boxes.values())


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text).casefold()))
