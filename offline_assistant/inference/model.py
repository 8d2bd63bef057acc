"""The Model seam: what the engine asks of a chat model, whatever runs it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Schema = dict[str, Any]
# The name of the call that runs a cell. Its `arguments` are the code itself. No user's function can have this name.
CODE = "code.run"
# Stands for a chart in a cell's output.
CHART = "(A chart is shown to the user.)"


@dataclass(frozen=True)
class Function:
    name: str
    description: str = ""
    parameters: Schema = field(default_factory=dict)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str


@dataclass(frozen=True)
class Result:
    call: Call
    output: str
    failed: bool = False


@dataclass(frozen=True)
class Turn:
    """A message; an assistant's may go on to calls, each with its output."""

    role: Literal["user", "assistant"]
    text: str = ""
    results: tuple[Result, ...] = ()
    excerpts: str = ""  # What a search found for a user's message.
    files: str = ""  # The files that a user's message brought for the interpreter.
    relevance: Literal["likely", "weak", "doubtful", "none"] = "likely"  # Of the excerpts.


@dataclass(frozen=True)
class Sampling:
    """With no temperature, text uses the model's own defaults, and calls and code are greedy."""

    temperature: float | None = None
    top_p: float | None = None
    top_k: int = 40
    seed: int | None = None
    frequency_penalty: float = 0
    presence_penalty: float = 0


@dataclass
class Reading:
    """One prompt as the model sees it. The counts rise while it is read."""

    text: str
    tokens: int
    done: int = 0
    cached: int = 0

    def advance(self, done: int, cached: int) -> None:
        self.done, self.cached = done, cached


@dataclass(frozen=True)
class Vitals:
    device: str
    prompt_tokens_per_second: float = 0
    generated_tokens_per_second: float = 0


@dataclass(frozen=True)
class Request:
    system: str = ""
    files: str = ""  # The interpreter's files that no turn describes.
    turns: Sequence[Turn] = ()
    functions: Sequence[Function] = ()
    interpreter: bool = False
    choice: Literal["auto", "none", "required"] = "auto"
    only: str | None = None  # The one function, or CODE, that may be called.
    parallel: bool = True
    answer_schema: Schema | None = None
    sampling: Sampling = Sampling()
    max_tokens: int | None = None
    stop: Sequence[str] = ()
    thinking_tokens: int = 0
    owner: str = ""  # Whose cached state this becomes, for `forget`. With none, it never reaches the disk.
    on_prompt: Callable[[Reading], object] = field(default=lambda _: None, compare=False)

    @property
    def callable_functions(self) -> list[Function]:
        return [f for f in self.functions if self.choice != "none" and self.only in (None, f.name)]

    @property
    def may_run_code(self) -> bool:
        return self.interpreter and self.choice != "none" and self.only in (None, CODE)


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Code:
    """The next piece of the cell that the reply will end by calling."""

    text: str


@dataclass(frozen=True)
class Done:
    calls: tuple[Call, ...] = ()
    cut_short: bool = False
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    thinking_tokens: int = 0


Piece = Text | Code | Done


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def context_size(self) -> int: ...

    @property
    def picks_tools_well(self) -> bool:
        """Whether a tool can stay on offer without slowing or derailing replies that do not need it."""

    @property
    def vitals(self) -> Vitals: ...

    def count_text(self, text: str) -> int: ...

    def count_prompt(self, request: Request) -> int: ...

    def reply(self, request: Request, cancel: threading.Event) -> Iterator[Piece]:
        """Yield pieces as they are written, and one `Done` last. Safe from many threads at once.

        Calls are whole and valid for their schemas; a reply that is cut short has none.
        Raises Cancelled soon after `cancel` is set, and PromptTooLong if the prompt does not fit.
        """

    def prepare(self, request: Request, should_stop: Callable[[], bool], *, awaits_message: bool) -> None:
        """Read ahead what is known of a coming request; `awaits_message` if a user's turn is still to be added.

        Raises Cancelled if it gave way, to `should_stop` or to a reply. What it had read by then is kept.
        """

    def forget(self, owner: str) -> None:
        """Drop the cached state of one owner's requests."""

    def close(self) -> None: ...
