"""Errors whose message is written for the user, and what is said of all others."""

import errno
import logging
import traceback


class ProductError(Exception):
    """Its message is one line that names the cause and, where there is one, the remedy."""


class BadRequest(ProductError):
    def __init__(self, message: str, param: str | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.param = param
        self.code = code


class NotFound(BadRequest):
    pass


class PromptTooLong(BadRequest):
    def __init__(self, tokens: int | str, limit: int, what: str = "The prompt") -> None:
        super().__init__(
            f"{what} takes {tokens} tokens, but the model's context has room for {limit}. "
            "Shorten it, or start the engine with a larger --context.",
            code="context_length_exceeded",
        )


class Overloaded(ProductError):
    pass


class Cancelled(Exception):
    """The work was stopped because its cancel event was set."""


def log_failure(what: str, error: BaseException) -> None:
    """Where it happened and of what kind, but not its message, which may quote a user's text."""
    kind = getattr(error, "sqlite_errorname", None) or getattr(error, "strerror", None) or type(error).__name__
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    logging.getLogger("offline_assistant").error("%s: %s\n%s", what, kind, frames)


def is_disk_full(error: BaseException) -> bool:
    is_from_system = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    return is_from_system or getattr(error, "sqlite_errorname", "") == "SQLITE_FULL"


def message_of(what: str, error: BaseException) -> str:
    """For the user. A failure that nobody foresaw is also logged."""
    if is_disk_full(error):
        return "The disk is full, so this was not saved. Free some space, and try again."
    if not isinstance(error, ProductError):
        log_failure(what, error)
    return str(error) or type(error).__name__
