"""Bytes to text."""

import charset_normalizer

from offline_assistant.reading.errors import Unreadable


def decode(data: bytes) -> tuple[str, str]:
    """The text, with every line ending as a newline, and its encoding."""
    # Of the readings that it finds plausible, it would put Korean above UTF-8 with many accents.
    match = min(charset_normalizer.from_bytes(data), key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise Unreadable("The file is neither text nor a supported kind of document.", "unsupported_file")
    return str(match).replace("\r\n", "\n").replace("\r", "\n"), match.encoding
