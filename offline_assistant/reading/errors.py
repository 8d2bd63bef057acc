"""Why a file could not be read."""


class Unreadable(Exception):
    """`code` is the protocol's `last_error.code`; the message names the cause."""

    def __init__(self, message: str, code: str = "invalid_file") -> None:
        super().__init__(message)
        self.code = code
