"""A GGUF file's tokens, and the escaping that keeps users' text from becoming control tokens."""

import ctypes
import re
from functools import cached_property
from typing import Any

import llama_cpp
import numpy as np
from llguidance import LLTokenizer
from llguidance.llamacpp import lltokenizer_from_vocab

# A Unicode noncharacter. Tokenizing stops and starts again at it, so no token can span it.
_BREAK = "\ufdd0"
# Templates look for these in messages, whether or not they are single tokens.
_TEMPLATE_TAGS = ("<think>", "</think>", "<tool_response>", "</tool_response>")
# llama.cpp splits some families' text with std::regex, which recurses for each character of a word or of white space.
_MAX_RUN = 4000
_LONG_RUN = re.compile(rf"(?<![^ ])[^ ]{{{_MAX_RUN},}}|(?<!\s)\s{{{_MAX_RUN},}}")


def _in_pieces(run: re.Match[str]) -> str:
    return _BREAK.join(run[0][start : start + _MAX_RUN] for start in range(0, len(run[0]), _MAX_RUN))


class Vocabulary:
    def __init__(self, model: Any) -> None:
        self._vocab: Any = llama_cpp.llama_model_get_vocab(model)
        self.size = llama_cpp.llama_vocab_n_tokens(self._vocab)
        self.specials: dict[str, int] = {}
        self.ends: set[int] = set()
        for token in range(self.size):
            kind = llama_cpp.llama_vocab_get_attr(self._vocab, token)
            if kind & (llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED):
                text = self.piece(token).decode(errors="replace")
                if text and (kind & llama_cpp.LLAMA_TOKEN_ATTR_CONTROL or re.fullmatch(r"<.+>", text)):
                    self.specials[text] = token
                if llama_cpp.llama_vocab_is_eog(self._vocab, token):
                    self.ends.add(token)
        self.eos = llama_cpp.llama_vocab_eos(self._vocab)
        self.ends.add(self.eos)
        self.bos = llama_cpp.llama_vocab_bos(self._vocab)
        self.adds_bos = llama_cpp.llama_vocab_get_add_bos(self._vocab)
        tags = sorted({*self.specials, *_TEMPLATE_TAGS}, key=len, reverse=True)
        self._tag_start = re.compile(f"(?={'|'.join(map(re.escape, tags))})(.)", re.DOTALL)

    def escape(self, value: Any) -> Any:
        """A copy of a string or JSON value in which `tokenize` finds no special token."""
        if isinstance(value, str):
            return _LONG_RUN.sub(_in_pieces, self._tag_start.sub(rf"\1{_BREAK}", value))
        if isinstance(value, dict):
            return {self.escape(key): self.escape(item) for key, item in value.items()}
        return [self.escape(item) for item in value] if isinstance(value, list) else value

    def tokenize(self, markup: str) -> list[int]:
        tokens: list[int] = []
        for part in markup.split(_BREAK):
            data = part.encode(errors="replace")
            count = -len(data) - 2
            while count < 0:  # A negative count is the room that it needs.
                buffer = (llama_cpp.llama_token * -count)()
                count = llama_cpp.llama_tokenize(self._vocab, data, len(data), buffer, len(buffer), False, True)
            tokens += buffer[:count]
        return tokens

    def unescape(self, markup: str) -> str:
        return markup.replace(_BREAK, "")

    def continuation(self, markup: str) -> list[int]:
        """As `tokenize`, without the space that some vocabularies put at the start of a text."""
        return self.for_grammars.tokenize_str(markup, parse_special=True)

    def piece(self, token: int) -> bytes:
        buffer = ctypes.create_string_buffer(1024)
        length = llama_cpp.llama_token_to_piece(self._vocab, token, buffer, len(buffer), 0, True)
        return buffer.raw[: max(length, 0)]

    @cached_property
    def markup_tokens(self) -> np.ndarray:
        """Tokens that have no place in an answer's text."""
        markup = [
            token
            for text, token in self.specials.items()
            if llama_cpp.llama_vocab_is_control(self._vocab, token) or re.search(r"think|tool|\|", text)
        ]
        return np.array([token for token in markup if token not in self.ends], np.intp)

    @cached_property
    def for_grammars(self) -> LLTokenizer:
        return lltokenizer_from_vocab(self._vocab, eos_token=[self.eos, *sorted(self.ends - {self.eos})])
