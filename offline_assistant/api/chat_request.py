"""A chat completion's request, current or legacy, as a request to the model."""

import threading
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StringConstraints

from offline_assistant.api.fields import (
    MAX_MESSAGES,
    Count,
    Labelled,
    Metadata,
    ReasoningEffort,
    Share,
    Temperature,
    refusing,
)
from offline_assistant.api.messages import TextIn, TextOnly
from offline_assistant.api.models import check_model
from offline_assistant.api.routing import Body
from offline_assistant.api.tools import (
    MAX_TOOLS,
    ChosenTool,
    FunctionIn,
    FunctionToolIn,
    Mode,
    NamedFunction,
    ResponseFormatIn,
    checked_choice,
    checked_format,
    checked_tools,
)
from offline_assistant.engine import Engine
from offline_assistant.errors import BadRequest, NotFound, Overloaded, PromptTooLong
from offline_assistant.inference.model import Model, Request
from offline_assistant.runs import transcript, window
from offline_assistant.runs.requests import base_request
from offline_assistant.store.records import Behaviour, FunctionCall, FunctionOutput, Item, Message, TextPart, ToolChoice

MAX_COMPLETIONS = 256
_Penalty = Annotated[float, Field(ge=-2, le=2)]
_Stop = Annotated[str, StringConstraints(min_length=1, max_length=1000)]


class Echoed(Body):
    """Programs append replies to the history as they got them, with whatever their SDK added."""

    model_config = ConfigDict(extra="ignore")


class _CalledFunction(Echoed):
    name: str
    arguments: str = "{}"


class _ToolCall(Echoed):
    id: str
    function: _CalledFunction


class _ChatMessage(Echoed):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Annotated[TextIn, TextOnly]] = ""
    name: str | None = None
    tool_calls: list[_ToolCall] = []
    function_call: _CalledFunction | None = None
    tool_call_id: str | None = None

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else "\n\n".join(part.text for part in self.content)


class StreamOptions(Body):
    include_usage: bool = False
    include_obfuscation: bool = False


class ChatRequest(Labelled):
    model: str
    messages: Annotated[list[_ChatMessage], Field(min_length=1, max_length=MAX_MESSAGES)]
    tools: Annotated[list[FunctionToolIn], Field(max_length=MAX_TOOLS)] = []
    tool_choice: ChosenTool | Mode = "auto"
    parallel_tool_calls: bool = True
    functions: Annotated[list[FunctionIn], Field(max_length=MAX_TOOLS)] = []
    function_call: NamedFunction | Literal["none", "auto"] = "auto"
    response_format: ResponseFormatIn | None = None
    temperature: Temperature | None = None
    top_p: Share | None = None
    frequency_penalty: _Penalty = 0
    presence_penalty: _Penalty = 0
    seed: int | None = None
    stop: _Stop | Annotated[list[_Stop], Field(max_length=16)] = []
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    n: Annotated[int, Field(ge=1, le=128)] = 1
    reasoning_effort: ReasoningEffort | None = None
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    metadata: Metadata | None = None
    store: Annotated[bool, refusing("chat completions are not stored; use /responses", False)] = False
    logprobs: Annotated[bool, refusing("log probabilities are not supported", False)] = False
    logit_bias: Annotated[dict[str, Any], refusing("the local model has other token ids", {})] = {}
    modalities: Annotated[list[str] | None, refusing("the model writes text only", ["text"])] = None
    verbosity: Annotated[str | None, refusing("only 'medium' is supported", "medium")] = None

    def for_model(self, engine: Engine) -> Request:
        if engine.completions >= MAX_COMPLETIONS:
            raise Overloaded(f"{MAX_COMPLETIONS} chat completions are already under way. Try again later.")
        if self.tools and self.functions:
            raise BadRequest("Give either 'tools' or 'functions', not both.", "functions")
        declared = [function.stored() for function in (*self.tools, *self.functions)]  # type: ignore[attr-defined]
        behaviour = Behaviour(
            model=check_model(engine, self.model, NotFound),
            tools=checked_tools(declared, "functions" if self.functions else "tools"),
            response_format=checked_format(self.response_format),
            **self.given("temperature", "top_p", "reasoning_effort"),
        )
        if isinstance(self.function_call, NamedFunction):
            choice = checked_choice(ChosenTool(type="function", function=self.function_call), declared, "function_call")
        else:
            choice = checked_choice("none" if self.function_call == "none" else self.tool_choice, declared)
        with engine.completing(self.model, threading.Event()) as model:
            return self._request(behaviour, choice, model, engine)

    def _request(self, behaviour: Behaviour, choice: ToolChoice, model: Model, engine: Engine) -> Request:
        # Counting the tokens of many megabytes would itself take long.
        least = sum(len(message.text) for message in self.messages) // window.MAX_CHARACTERS_PER_TOKEN
        if least >= model.context_size:
            raise PromptTooLong(f"over {least}", model.context_size - 1)
        items = self._items()
        request = base_request(behaviour, choice, items, model, engine.library.embedder)
        request = replace(
            request,
            system="\n\n".join(transcript.system_messages(items)),
            turns=transcript.to_turns(items),
            parallel=self.parallel_tool_calls and not self.functions,
            sampling=replace(request.sampling, **self.given("seed", "frequency_penalty", "presence_penalty")),
            max_tokens=self.max_completion_tokens or self.max_tokens,
            stop=[self.stop] if isinstance(self.stop, str) else self.stop,
        )
        if (tokens := model.count_prompt(request)) >= model.context_size:
            raise PromptTooLong(tokens, model.context_size - 1)
        return request

    def _items(self) -> list[Item]:
        items: list[Item] = []
        call_ids: set[str | None] = set()
        for at, message in enumerate(self.messages):
            if message.role == "tool" and message.tool_call_id not in call_ids:
                raise BadRequest(
                    "A 'tool' message must answer one of the 'tool_calls' before it.", f"messages[{at}].tool_call_id"
                )
            if message.role == "function" and not (items and isinstance(items[-1], FunctionCall)):
                # Programs often left the call itself out of the history, and the hosted service let them.
                items.append(FunctionCall(name=message.name or "function", arguments="{}"))
            if message.role == "tool" or message.role == "function":
                items.append(
                    FunctionOutput(
                        call_id=message.tool_call_id or getattr(items[-1], "call_id", ""), output=message.text
                    )
                )
                continue
            calls = [FunctionCall(call_id=call.id, **call.function.model_dump()) for call in message.tool_calls]
            calls += [FunctionCall(**message.function_call.model_dump())] if message.function_call else []
            if message.text or not calls:
                speaker = f"{message.name}: " if message.name and message.role == "user" else ""
                items.append(Message(role=message.role, parts=[TextPart(text=speaker + message.text)]))
            items += calls
            call_ids |= {call.call_id for call in calls}
        return items
