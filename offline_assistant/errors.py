"""Errors whose message is written for the user."""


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
    def __init__(self, tokens: int, limit: int, what: str = "The prompt") -> None:
        super().__init__(
            f"{what} takes {tokens} tokens, but the model's context has room for {limit}. "
            "Shorten it, or start the engine with a larger --context.",
            code="context_length_exceeded",
        )


class Overloaded(ProductError):
    pass


class Cancelled(Exception):
    """The work was stopped because its cancel event was set."""
