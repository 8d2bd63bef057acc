"""Shows a quote where it stands: among the text around it, and on its page if the file is a PDF."""

from pathlib import Path
from typing import Any

from offline_assistant.errors import BadRequest
from offline_assistant.reading.errors import Unreadable
from offline_assistant.reading.isolation import Isolated
from offline_assistant.retrieval.document import Document

_CONTEXT_CHARACTERS = 700
_DRAW_SECONDS = 30


def locate(document: Document | None, path: Path, quote: str, page: int | None, painter: Isolated) -> dict[str, Any]:
    """`document` is None once the file has left every store."""
    found: dict[str, Any] = {"before": "", "after": "", "image": None, "boxes": []}
    if document:
        starts = document.chunks["start"][document.chunks["page"] == page]
        at = document.text.find(quote, int(starts[0]) if starts.size else 0)
        if at >= 0:
            found["before"] = document.text[max(0, at - _CONTEXT_CHARACTERS) : at]
            found["after"] = document.text[at + len(quote) : at + len(quote) + _CONTEXT_CHARACTERS]
    with path.open("rb") as file:
        is_pdf = file.read(5) == b"%PDF-"
    if is_pdf and page:
        function = "offline_assistant.reading.highlight:picture_of_page"
        try:
            found |= painter.call(function, str(path), page, quote, seconds=_DRAW_SECONDS)
        except Unreadable as error:
            raise BadRequest(f"Page {page} cannot be shown. {error}", "page") from error
    return found
