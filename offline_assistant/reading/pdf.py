"""A PDF's lines of text, from its text layer or by OCR."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pymupdf

from offline_assistant.reading.blocks import Block
from offline_assistant.reading.errors import Unreadable
from offline_assistant.reading.page_layout import Line, PageLayout

_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_PRESERVE_WHITESPACE
# A page with less text than this, under a large picture, is a scan with at most a stamp or a page number.
_LEAST_CHARACTERS = 80
_LEAST_PICTURE_SHARE = 0.02
_OCR_PIXELS, _OCR_MARGIN, _INK_CONTRAST = 1800, 40, 60


def pdf_blocks(path: Path, suffix: str) -> Iterator[Block]:
    try:
        document = pymupdf.open(path, filetype=suffix)
    except pymupdf.FileDataError as error:
        raise Unreadable(f"The file is damaged, or is not a {suffix} file.") from error
    with document:
        if document.needs_pass:
            raise Unreadable("The PDF is encrypted. Save a copy without a password.")
        if not document.page_count:
            raise Unreadable("The PDF is damaged: it has no pages.")
        layout = PageLayout()
        for number, page in enumerate(document, 1):
            lines = _text_layer(page)
            if _needs_ocr(page, "".join(line.text for line in lines)):
                lines = max(
                    lines,
                    _recognize(page),
                    key=lambda found: sum(len(line.text.replace("\ufffd", "")) for line in found),
                )
            yield from layout.blocks(lines, number)


def ocr_works() -> bool:
    page = pymupdf.open().new_page()
    page.insert_text((72, 72), "Harbour 58", fontsize=20)
    return any("58" in line.text for line in _recognize(page))


def _text_layer(page: Any) -> list[Line]:
    """In the order of the page's content, which follows columns better than their geometry does."""
    lines = []
    for group, block in enumerate(page.get_text("dict", flags=_FLAGS)["blocks"]):
        for line in block["lines"]:
            spans = [span for span in line["spans"] if span["text"].strip()]
            if spans:
                text = "".join(span["text"] for span in line["spans"]).strip()
                box = pymupdf.Rect(line["bbox"]) * page.rotation_matrix if page.rotation else line["bbox"]
                bold = all(span["flags"] & pymupdf.TEXT_FONT_BOLD for span in spans)
                lines.append(
                    Line(text, box[0], box[1], box[2], box[3], max(span["size"] for span in spans), bold, group)
                )
    return lines


def _needs_ocr(page: Any, text: str) -> bool:
    if text.count("\ufffd") > len(text) / 2:  # Its fonts do not say which characters they draw.
        return True
    if len(text) >= _LEAST_CHARACTERS:
        return False
    pictures = sum(abs(pymupdf.Rect(image["bbox"])) for image in page.get_image_info())
    return bool(
        pictures > abs(page.rect) * (0.3 if text else _LEAST_PICTURE_SHARE) or (not text and page.get_cdrawings())
    )


@cache
def _ocr() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error", "Det.limit_side_len": 96})


def _recognize(page: Any) -> list[Line]:
    import numpy as np

    scale = min(_OCR_PIXELS / max(page.rect.width, page.rect.height), 4)
    picture = page.get_pixmap(matrix=pymupdf.Matrix(scale, scale), colorspace=pymupdf.csRGB)
    pixels = np.frombuffer(picture.samples, np.uint8).reshape(picture.height, picture.width, 3)
    # The detector misses small text on a page that is mostly blank, and takes its time over the blank.
    has_ink = np.abs(pixels[:, :, 1].astype(np.int16) - np.median(pixels[::8, ::8, 1])) > _INK_CONTRAST
    rows, columns = np.flatnonzero(has_ink.any(axis=1)), np.flatnonzero(has_ink.any(axis=0))
    if not rows.size:
        return []
    y, x = max(0, rows[0] - _OCR_MARGIN), max(0, columns[0] - _OCR_MARGIN)
    found = _ocr()(pixels[y : rows[-1] + _OCR_MARGIN, x : columns[-1] + _OCR_MARGIN, ::-1].copy())
    lines = []
    for text, corners in zip(found.txts or (), found.boxes if found.txts else (), strict=True):
        (left, top), (right, bottom) = corners.min(axis=0) / scale, corners.max(axis=0) / scale
        lines.append(Line(text, left, top, right, bottom, size=0))
    return PageLayout.in_reading_order(lines)
