"""/chat/completions: one model turn, with nothing stored."""

import threading
from collections.abc import AsyncIterator
from dataclasses import replace

from fastapi import Request as HttpRequest
from fastapi import Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from offline_assistant.api.channel import KEEP_ALIVE, KEEP_ALIVE_SECONDS, Channel, EventStream, frame
from offline_assistant.api.chat_request import ChatRequest
from offline_assistant.api.errors import describe, envelope
from offline_assistant.api.routing import UsesEngine, new_router
from offline_assistant.api.run_objects import function_call
from offline_assistant.engine import Engine
from offline_assistant.errors import Cancelled, ProductError
from offline_assistant.inference.model import Done, Piece, Request
from offline_assistant.runs.reply import usage_of
from offline_assistant.store.records import FunctionCall, Json, Usage, new_id

router = new_router("/chat/completions")
_DISCONNECT_CHECK_SECONDS = 0.5
_CLIENT_LEFT = 499


class _Completion:
    def __init__(self, engine: Engine, body: ChatRequest, request: Request) -> None:
        self._body = body
        self._head = {
            "id": new_id("chatcmpl-"),
            "created": engine.store.now(),
            "model": body.model,
            "system_fingerprint": engine.host.resolve(body.model),
        }
        self._channel: Channel[Piece | Exception] = Channel()
        self._usage = Usage()
        self.cancel = threading.Event()
        threading.Thread(target=self._generate, args=(engine, request), name="completion", daemon=True).start()

    async def whole(self, http: HttpRequest) -> Response:
        choices = []
        for index in range(self._body.n):
            text = ""
            while not isinstance(piece := await self._next(_DISCONNECT_CHECK_SECONDS), Done):
                text += piece.text if piece else ""
                if await http.is_disconnected():
                    return Response(status_code=_CLIENT_LEFT)
            calls, reason = self._ending(piece)
            message = {"role": "assistant", "content": text or (None if calls else ""), "refusal": None, **calls}
            choices.append({"index": index, "message": message, "finish_reason": reason, "logprobs": None})
        return JSONResponse(
            self._head | {"object": "chat.completion", "choices": choices, "usage": self._shown_usage()}
        )

    async def frames(self) -> AsyncIterator[str]:
        try:
            for index in range(self._body.n):
                # A reply that opens with a call has null content, by which clients tell it from text.
                role: Json = {"role": "assistant"}
                while not isinstance(piece := await self._next(KEEP_ALIVE_SECONDS), Done):
                    if piece and role:
                        yield self._chunk(index, role | {"content": ""})
                        role = {}
                    yield self._chunk(index, {"content": piece.text}) if piece else KEEP_ALIVE
                calls, reason = self._ending(piece)
                deltas = [
                    {"tool_calls": [{"index": at, **call}]} for at, call in enumerate(calls.get("tool_calls", ()))
                ]
                for delta in deltas or [calls]:
                    if role or delta:
                        yield self._chunk(index, (role and role | {"content": None if delta else ""}) | delta)
                    role = {}
                yield self._chunk(index, {}, reason)
            if self._body.stream_options.include_usage:
                yield frame(
                    self._head | {"object": "chat.completion.chunk", "choices": [], "usage": self._shown_usage()}
                )
        except Exception as error:
            yield frame(envelope(*describe(error)))
        yield frame("[DONE]")

    def _generate(self, engine: Engine, request: Request) -> None:
        try:
            with engine.completing(self._body.model, self.cancel) as model:
                for index in range(self._body.n):
                    seed = request.sampling.seed
                    sampling = replace(request.sampling, seed=None if seed is None else seed + index)
                    for piece in model.reply(replace(request, sampling=sampling), self.cancel):
                        self._channel.put(piece)
        except Cancelled:
            self._channel.put(ProductError("The engine stopped before the reply was finished."))
        except Exception as error:
            self._channel.put(error)

    async def _next(self, seconds: float) -> Piece | None:
        piece = await self._channel.get(seconds)
        if isinstance(piece, Exception):
            raise piece
        return piece

    def _ending(self, done: Done) -> tuple[Json, str]:
        """The calls, in the form that the request used, and the finish reason."""
        # Further choices share the first one's prompt, which is counted once.
        self._usage += Usage(completion_tokens=done.completion_tokens) if self._usage.prompt_tokens else usage_of(done)
        calls = [function_call(FunctionCall(name=call.name, arguments=call.arguments)) for call in done.calls]
        if not calls:
            return {}, "length" if done.cut_short else "stop"
        return (
            ({"function_call": calls[0]["function"]}, "function_call")
            if self._body.functions
            else ({"tool_calls": calls}, "tool_calls")
        )

    def _chunk(self, index: int, delta: Json, reason: str | None = None) -> str:
        choice = {"index": index, "delta": delta, "finish_reason": reason, "logprobs": None}
        return frame(self._head | {"object": "chat.completion.chunk", "choices": [choice]})

    def _shown_usage(self) -> Json:
        usage = self._usage
        counts = usage.model_dump(include={"prompt_tokens", "completion_tokens"}) | {
            "total_tokens": usage.prompt_tokens + usage.completion_tokens
        }
        return counts | {"prompt_tokens_details": {"cached_tokens": usage.cached_tokens}}


@router.post("")
async def create_completion(body: ChatRequest, http: HttpRequest, engine: UsesEngine) -> Response:
    completion = _Completion(engine, body, await run_in_threadpool(body.for_model, engine))
    if body.stream:
        return EventStream(completion.frames(), completion.cancel.set)
    try:
        return await completion.whole(http)
    finally:
        completion.cancel.set()
