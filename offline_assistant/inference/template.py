"""Renders messages with the GGUF's own chat template, in Jinja's sandbox."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from offline_assistant.errors import BadRequest, ProductError

Message = dict[str, Any]
_CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
THINK, END_THINK = "<think>", "</think>"
_USER: Message = {"role": "user", "content": "?"}


class _GenerationTag(Extension):
    """transformers' marker for the text that is trained on; it changes nothing in the output."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> Any:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _raise(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(value: Any, indent: int | None = None, separators: Any = None, sort_keys: bool = False, **_: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=separators, sort_keys=sort_keys)


class ChatTemplate:
    def __init__(self, source: str | None, bos: str, eos: str) -> None:
        self.source = source or _CHATML
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", _GenerationTag]
        )
        environment.filters["tojson"] = _to_json
        functions = {"raise_exception": _raise, "strftime_now": lambda form: datetime.now().strftime(form)}
        try:
            self._template = environment.from_string(self.source, {"bos_token": bos, "eos_token": eos, **functions})
        except TemplateError as error:
            raise ProductError(f"The model's chat template is broken: {error}") from error
        self.can_think = THINK in self.source
        self._takes_system = self._shows([{"role": "system", "content": "\x00"}, _USER])
        closed, opened = self._render([_USER], (), False, False), self._render([_USER], (), True, False)
        self._reply_opening = opened[len(closed) :] if opened.startswith(closed) else ""

    def render(self, system: str, messages: Sequence[Message], tools: Sequence[Any], *, think: bool) -> str:
        """The prompt up to where the reply starts: inside a thought if `think`, and past any otherwise."""
        if system and self._takes_system:
            messages = [{"role": "system", "content": system}, *messages]
        elif system:
            messages = [{**messages[0], "content": f"{system}\n\n{messages[0]['content']}"}, *messages[1:]]
        text = self._render(messages, tools, True, think)
        role, found, _ = self._reply_opening.partition(THINK)
        if found and role and END_THINK in self._reply_opening:
            # Such templates drop the empty thought from older replies; keeping it lets the prompt only ever grow.
            text = re.sub(f"{re.escape(role)}(?!{THINK})", lambda _: self._reply_opening, text)
        if text.rstrip().endswith(THINK):
            return text if think else f"{text}\n{END_THINK}\n\n"
        return f"{text}{THINK}\n" if think else text

    def _shows(self, messages: Sequence[Message]) -> bool:
        try:
            return "\x00" in self._render(messages, (), True, False)
        except BadRequest:
            return False

    def _render(self, messages: Sequence[Message], tools: Sequence[Any], open_reply: bool, think: bool) -> str:
        try:
            return self._template.render(
                messages=messages,
                add_generation_prompt=open_reply,
                enable_thinking=think,
                tools_in_user_message=False,
                **({"tools": tools} if tools else {}),
            )
        except (TemplateError, TypeError) as error:
            raise BadRequest(f"The model's chat template refuses this conversation: {error}") from error
