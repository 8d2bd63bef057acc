"""Fits a thread of any length into the model's context. Stored items are never changed."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from offline_assistant.errors import PromptTooLong
from offline_assistant.inference.model import Call, Model, Request, Result
from offline_assistant.store.records import Item, Message, Thread
from offline_assistant.store.store import Store

# No tokenizer averages more than this, so a longer text can be cut before it is counted.
MAX_CHARACTERS_PER_TOKEN = 16
_LEAST_TEXT_TOKENS = 24


def lineage(store: Store, thread: Thread) -> Iterator[Thread]:
    """The thread, then those that it continues."""
    link: Thread | None = thread
    while link:
        yield link
        link = store.threads.find(id=link.continues) if link.continues else None


def recent_items(
    store: Store, thread: Thread, from_seq: int, budget: int, last_messages: int | None
) -> tuple[list[Item], bool]:
    """Oldest first, and whether older ones were left unread because these already overflow the budget."""
    items: list[Item] = []
    characters = messages = 0
    for link in lineage(store, thread):
        for item in store.items.newest_first(from_seq, parent=link.id):
            items.append(item)
            if isinstance(item, Message):
                characters += len(item.text) + 4 * MAX_CHARACTERS_PER_TOKEN
                messages += item.status != "in_progress"
                overflows = characters > budget * MAX_CHARACTERS_PER_TOKEN and item.role == "user"
                if overflows or messages == last_messages or item.seq == from_seq:
                    return items[::-1], overflows
    return items[::-1], False


def later_start(items: Sequence[Item], fits: Callable[[Sequence[Item]], bool]) -> int:
    """The earliest user's message from which the rest `fits`; failing that, the last one."""
    starts = [at for at, item in enumerate(items) if isinstance(item, Message) and item.role == "user"] or [0]
    return starts[min(bisect_left(starts, True, key=lambda at: fits(items[at:])), len(starts) - 1)]


def shorten(model: Model, text: str, max_tokens: int) -> str:
    """Cuts the middle out of a long text, and says so."""
    if len(text.encode()) <= max_tokens:
        return text
    keep = min(len(text), max_tokens * MAX_CHARACTERS_PER_TOKEN)
    while (tokens := model.count_text(shown := _cut(text, keep))) > max_tokens and keep:
        keep = int(keep * min(0.95, max_tokens / tokens))
    return shown


def squeeze(model: Model, request: Request, budget: int) -> Request:
    """For one exchange that overflows alone: shorten its longest texts, and then drop its older steps."""
    turns, limit = list(request.turns), budget

    def short(text: str) -> str:
        return shorten(model, text, limit)

    def short_result(result: Result) -> Result:
        return replace(result, call=Call(result.call.name, short(result.call.arguments)), output=short(result.output))

    while True:
        shortened = [
            replace(
                turn,
                text=short(turn.text),
                excerpts=short(turn.excerpts),
                files=short(turn.files),
                results=tuple(map(short_result, turn.results)),
            )
            for turn in turns
        ]
        fitted = replace(request, turns=shortened, files=short(request.files))
        if (tokens := model.count_prompt(fitted)) <= budget:
            return fitted
        if limit > _LEAST_TEXT_TOKENS:
            limit = max(_LEAST_TEXT_TOKENS, limit * 3 // 4)
        elif len(turns) > 2:
            del turns[1 : 1 + max(1, (len(turns) - 1) // 2)]
        else:
            raise PromptTooLong(tokens, budget, "With its instructions and tools, the prompt")


def _cut(text: str, keep: int) -> str:
    if keep >= len(text):
        return text
    return (
        f"{text[: keep * 2 // 3]}\n[shortened: {len(text) - keep} characters left out]\n{text[len(text) - keep // 3 :]}"
    )
