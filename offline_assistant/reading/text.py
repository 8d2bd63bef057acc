"""Bytes to text."""

import charset_normalizer

from offline_assistant.reading.errors import Unreadable


def decode(data: bytes) -> tuple[str, str]:
    """The text, with every line ending as a newline, and its encoding."""
    match = charset_normalizer.from_bytes(data).best()
    if match is None:
        raise Unreadable("The file is neither text nor a supported kind of document.", "unsupported_file")
    return str(match).replace("\r\n", "\n").replace("\r", "\n"), match.encoding
