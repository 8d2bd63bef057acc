"""The Model seam, on an OpenAI-compatible server such as vLLM or llama-server."""

import json
import math
import re
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from offline_assistant.errors import BadRequest, ProductError
from offline_assistant.inference import guidance, passes
from offline_assistant.inference.call_syntax import MAX_PARALLEL_CALLS, InvalidCall
from offline_assistant.inference.calling import CallJudge
from offline_assistant.inference.families import FAMILIES
from offline_assistant.inference.messages import CELL_FUNCTION, as_messages, as_requested, declaration
from offline_assistant.inference.model import Call, Done, Function, Piece, Reading, Request, Schema, Turn, Vitals
from offline_assistant.inference.remote_reply import RemoteReply, checked
from offline_assistant.inference.remote_server import RemoteServer
from offline_assistant.inference.schemas import enforce, enforce_parameters, nested

Body = dict[str, Any]
_USUAL_CONTEXT = 8192
# For what the server's template adds, which cannot be counted from here.
_TEMPLATE_TOKENS, _TOOL_PREAMBLE_TOKENS = 48, 320
# The server would read these in a user's text as control tokens, unless a zero-width space splits them.
_TAG_START = re.compile(
    r"(?=<[|｜]|</?(?:think|tool_\w+|s|(?:start|end)_of_\w+|[be]os)>|\[/?(?:INST|TOOL_\w+|SYSTEM_PROMPT|ARGS)\])(.)"
)


class RemoteModel:
    def __init__(self, url: str, name: str | None, context: int | None, key: str | None) -> None:
        self._server = RemoteServer(url, key)
        self._completions = f"{self._server.api_path}/chat/completions"
        self._tokenize = f"{self._server.api_path.removesuffix('/v1')}/tokenize"
        served = {model["id"]: model for model in self._server.call(f"{self._server.api_path}/models")["data"]}
        self.name = name or next(iter(served), "")
        if self.name not in served:
            raise ProductError(f"The model server has no model '{self.name}'. It serves: {', '.join(served)}.")
        about = served[self.name]
        stated = about.get("max_model_len") or (about.get("meta") or {}).get("n_ctx")
        self.context_size: int = context or stated or _USUAL_CONTEXT
        self.vitals = Vitals(self._server.address)
        self.picks_tools_well = self._shows_tools()
        self._can_count = True

    def count_text(self, text: str) -> int:
        if self._can_count:
            try:  # llama-server and vLLM each read their own key.
                body = {"model": self.name, "content": text, "prompt": text}
                return len(self._server.call(self._tokenize, body)["tokens"])
            except BadRequest:
                self._can_count = False
        return len(text.encode()) // 2

    def count_prompt(self, request: Request) -> int:
        judge = passes.judge_for(request, not self.picks_tools_well)
        bodies = [self._answering(request, must_call=False), *([self._calling(request, judge)] if judge else [])]
        return max(
            self.count_text(_shown(body)) + _TEMPLATE_TOKENS + _TOOL_PREAMBLE_TOKENS * ("tools" in body)
            for body in bodies
        )

    def reply(self, request: Request, cancel: threading.Event) -> Iterator[Piece]:
        return passes.reply(request, not self.picks_tools_well, partial(self._write, cancel))

    def prepare(self, request: Request, should_stop: Callable[[], bool], *, awaits_message: bool) -> None:
        """The server's cache is its own, and its idle time may be others'."""

    def forget(self, owner: str) -> None:
        """Nothing is kept here."""

    def close(self) -> None:
        """Each request has its own connection."""

    def _shows_tools(self) -> bool:
        """Some templates drop tools without a word, which shows in the prompt's length."""
        body = self._body(Request(max_tokens=1), "", [Turn("user", "Hello")])
        tools = {"tools": [declaration(CELL_FUNCTION)], "tool_choice": "auto"}
        plain, offered = (self._server.call(self._completions, body | more)["usage"] for more in ({}, tools))
        return bool(offered["prompt_tokens"] > plain["prompt_tokens"])

    def _write(
        self, cancel: threading.Event, request: Request, judge: CallJudge | None, must_call: bool
    ) -> passes.Pass:
        body = self._calling(request, judge) if judge else self._answering(request, must_call)
        functions, odds = judge.for_grammar() if judge else _offered(request), None
        request.on_prompt(reading := Reading(_shown(body), 1))
        if judge and judge.threshold is not None and not must_call:
            odds = self._odds_of_a_call(body, cancel)
            if odds <= judge.threshold:
                reading.advance(1, 0)
                return Done(), odds
        as_json = not self.picks_tools_well and bool(judge or must_call or request.choice == "required")
        if as_json:
            body |= {"temperature": request.sampling.temperature or 0} | _format(_calls_schema(functions, request))
        has_run = guidance.last_cell(request.turns) and not guidance.needs_another_cell(request.turns)
        with closing(self._stream(body, cancel, reading)) as chunks:
            reply = RemoteReply(chunks)
            if as_json:
                text = "".join(reply.content())
            else:
                yield from reply.pieces(may_open_cell=request.may_run_code and not (self.picks_tools_well or has_run))
        calls = [] if reply.cut_short else _listed_calls(text) if as_json else reply.calls()
        calls = [as_requested(checked(call, functions)) for call in calls[: None if request.parallel else 1]]
        tokens = reply.usage.get("prompt_tokens") or self.count_text(reading.text)
        cached = (reply.usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        reading.tokens, reading.done, reading.cached = tokens, tokens, cached
        written = reply.usage.get("completion_tokens") or reply.pieces_seen
        calls += [reply.cell] if reply.cell and not reply.cut_short else []
        return Done(tuple(calls), reply.cut_short, tokens, cached, written), odds

    def _stream(self, body: Body, cancel: threading.Event, reading: Reading) -> Generator[Any, None, None]:
        options = {"stream": True, "stream_options": {"include_usage": True}}
        for chunk in self._server.stream(self._completions, body | options, cancel):
            reading.advance(1, 0)
            yield chunk

    def _odds_of_a_call(self, body: Body, cancel: threading.Event) -> float:
        first = body | {"max_tokens": 1, "temperature": 0, "logprobs": True, "top_logprobs": 20, "stream": True}
        chance = sum(
            math.exp(likely["logprob"])
            for chunk in self._server.stream(self._completions, first, cancel)
            for choice in chunk.get("choices") or ()
            for token in (choice.get("logprobs") or {}).get("content") or ()
            for likely in token["top_logprobs"]
            if likely["token"].strip() and FAMILIES[-1].opener.startswith(likely["token"].strip())
        )
        return math.log(max(chance, 1e-9) / max(1 - chance, 1e-9))

    def _calling(self, request: Request, judge: CallJudge) -> Body:
        system = guidance.calling_system_text(_escape(request.system), judge.functions)
        body = self._body(replace(request, stop=()), "", guidance.for_calling(request.turns))
        return body | {"messages": [{"role": "system", "content": system}, *body["messages"]]}

    def _answering(self, request: Request, must_call: bool) -> Body:
        turns = guidance.with_context(request, not self.picks_tools_well)
        system = guidance.system_text(request, explain_cells=not self.picks_tools_well)
        turns = turns if self.picks_tools_well else guidance.results_as_text(turns, request.may_run_code)
        body = self._body(request, system, turns)
        is_required = must_call or request.choice == "required"
        if self.picks_tools_well and (functions := _offered(request)):
            closed = [replace(f, parameters=enforce_parameters(f.parameters).closed) for f in functions]
            body |= {"tools": list(map(declaration, closed)), "parallel_tool_calls": request.parallel}
            body["tool_choice"] = "required" if is_required else "auto"
        if request.answer_schema is not None and not is_required:
            body |= _format(enforce(request.answer_schema).closed)
        return body

    def _body(self, request: Request, system: str, turns: Sequence[Turn]) -> Body:
        messages: list[Body] = [{"role": "system", "content": system}] if system else []
        messages += as_messages(turns)
        for message in messages:
            message["content"] = _escape(message["content"])
            for call in message.get("tool_calls", ()):
                call["function"]["arguments"] = _escape(json.dumps(call["function"]["arguments"], ensure_ascii=False))
        sampling = {name: value for name, value in vars(request.sampling).items() if value is not None}
        del sampling["top_k"]
        # vLLM refuses a limit that the context has no room for, and with none it stops at the context's end.
        limit = request.max_tokens or passes.DEFAULT_MAX_TOKENS + request.thinking_tokens
        surely_fits = (
            len(json.dumps([messages, [vars(f) for f in request.functions]])) + 2 * _TOOL_PREAMBLE_TOKENS + limit
            < self.context_size
        )
        return sampling | {
            "model": self.name,
            "messages": messages,
            "max_tokens": limit if request.max_tokens or surely_fits else None,
            "stop": list(request.stop),
            "chat_template_kwargs": {"enable_thinking": request.thinking_tokens > 0},
        }


def _offered(request: Request) -> list[Function]:
    return [*request.callable_functions, *[CELL_FUNCTION] * request.may_run_code]


def _escape(text: str) -> str:
    return _TAG_START.sub("\\1\u200b", text)


def _shown(body: Body) -> str:
    """What is sent, as text. The server's own template lays it out for the model."""
    parts = [json.dumps(tool, ensure_ascii=False) for tool in body.get("tools", ())]
    for message in body["messages"]:
        calls = [json.dumps(call["function"], ensure_ascii=False) for call in message.get("tool_calls", ())]
        parts.append("\n".join([f"--- {message['role']} ---", message["content"], *calls]))
    return "\n".join(parts)


def _format(schema: Schema) -> Body:
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}}


def _calls_schema(functions: Sequence[Function], request: Request) -> Schema:
    definitions = {f"f{at}": nested(enforce_parameters(f.parameters), f"f{at}") for at, f in enumerate(functions)}
    calls = [
        {
            "type": "object",
            "properties": {"name": {"const": function.name}, "arguments": {"$ref": f"#/$defs/{key}"}},
            "required": ["name", "arguments"],
            "additionalProperties": False,
        }
        for key, function in zip(definitions, functions, strict=True)
    ]
    most = MAX_PARALLEL_CALLS if request.parallel else 1
    return {"type": "array", "items": {"anyOf": calls}, "minItems": 1, "maxItems": most, "$defs": definitions}


def _listed_calls(text: str) -> list[Call]:
    try:
        return [Call(call["name"], json.dumps(call["arguments"])) for call in json.loads(text)]
    except (ValueError, KeyError, TypeError) as error:
        raise InvalidCall("The model server did not hold its reply to the JSON schema of the calls.") from error
