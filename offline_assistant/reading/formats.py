"""Chooses the reader for a file. Each library is imported only when its format turns up."""

from collections.abc import Iterable
from pathlib import Path

from offline_assistant.reading import plain, tables
from offline_assistant.reading.blocks import Block, grid_blocks
from offline_assistant.reading.errors import Unreadable
from offline_assistant.reading.text import decode

MAX_TEXT_BYTES = 64 * 1024**2
_OFFICE = (".docx", ".pptx", *tables.WORKBOOKS)
_OLD_OFFICE = (".doc", ".ppt", ".xls")
_PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
# Older Office files are compound documents, and so are newer ones once they are encrypted.
_COMPOUND_DOCUMENT = b"\xd0\xcf\x11\xe0"


def read_blocks(path: Path, suffix: str) -> list[Block]:
    """Raises Unreadable unless the file holds some text."""
    blocks, size = [], 0
    for block in _read(path, suffix):
        if block.text.strip():
            blocks.append(block)
            size += len(block.text)
            _check_size(size)
    if not blocks:
        raise Unreadable("The file has no readable text.")
    return blocks


def _read(path: Path, suffix: str) -> Iterable[Block]:
    with path.open("rb") as file:
        head = file.read(8)
        file.seek(0)
        if not head:
            raise Unreadable("The file is empty.")
        if suffix in _OLD_OFFICE and head.startswith(_COMPOUND_DOCUMENT):
            raise Unreadable(f"The old {suffix} format is not supported. Save it as {suffix}x.", "unsupported_file")
        if suffix in _OFFICE and head.startswith(_COMPOUND_DOCUMENT):
            raise Unreadable("The file is encrypted. Save a copy without a password.")
        if suffix in (".pdf", *_PICTURES) or head.startswith(b"%PDF-"):
            from offline_assistant.reading.pdf import pdf_blocks

            yield from pdf_blocks(path, suffix if suffix in _PICTURES else ".pdf")
        elif suffix in _OFFICE:
            from offline_assistant.reading import office

            yield from {".docx": office.docx_blocks, ".pptx": office.pptx_blocks}.get(suffix, office.xlsx_blocks)(file)
        else:
            _check_size(path.stat().st_size)
            yield from _text_blocks(decode(file.read())[0], suffix)


def _text_blocks(text: str, suffix: str) -> Iterable[Block]:
    if suffix in (".html", ".htm", ".xhtml"):
        from offline_assistant.reading.html import html_blocks

        return html_blocks(text)
    if suffix in tables.DELIMITED:
        return grid_blocks(tables.delimited_grid(text, tables.find_separator(text)))
    if suffix in (".md", ".markdown"):
        return plain.markdown_blocks(text)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return plain.json_blocks(text)
    return plain.paragraphs(text, "prose" if suffix in ("", ".txt", ".text", ".rst", ".tex") else "code")


def _check_size(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise Unreadable(
            f"The file holds more than {MAX_TEXT_BYTES >> 20} MiB of text, the limit for search. "
            "Split it, or use the code interpreter."
        )
