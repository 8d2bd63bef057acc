"""A model and an embedder that stand behind the real seams, and play what a test queues."""

import json
import re
import threading
import zlib
from collections import deque

import numpy as np

from offline_assistant.errors import Cancelled
from offline_assistant.inference.model import CODE, Call, Code, Done, Reading, Text, Vitals
from offline_assistant.reading.terms import terms


class ScriptedModel:
    name = "scripted"
    picks_tools_well = True
    vitals = Vitals("a script")

    def __init__(self, context_size=8192):
        self.context_size = context_size
        self.requests = []
        self.forgotten = []
        self.prepared = []
        self._replies = deque()
        self.is_waiting = threading.Event()
        self.go_on = threading.Event()

    def say(self, text):
        return self.play(*map(Text, re.findall(r"\s*\S{1,6}|\s+", text)), Done())

    def call(self, *calls):
        """Each is a name and a dict of arguments."""
        return self.play(
            Done(calls=tuple(Call(name, json.dumps(values, ensure_ascii=False)) for name, values in calls))
        )

    def run_code(self, code):
        return self.play(Code(code[:5]), Code(code[5:]), Done(calls=(Call(CODE, code),)))

    def pause_between(self, before, after=""):
        """Says `before`, then waits for `go_on` or a cancel."""
        return self.play(*[Text(before)] * bool(before), self._wait, *[Text(after)] * bool(after), Done())

    def play(self, *pieces):
        self._replies.append(pieces)
        return self

    @property
    def last_request(self):
        return self.requests[-1]

    def count_text(self, text):
        return -(-len(text.encode()) // 4)

    def count_prompt(self, request):
        texts = [request.system, request.files, *(json.dumps(vars(function)) for function in request.functions)]
        for turn in request.turns:
            texts += [turn.text, turn.excerpts, turn.files, *(r.call.arguments + r.output for r in turn.results)]
        return sum(map(self.count_text, texts)) + 4 * len(request.turns)

    def reply(self, request, cancel):
        self.requests.append(request)
        tokens = self.count_prompt(request)
        texts = [request.system, *(text for turn in request.turns for text in (turn.excerpts, turn.text))]
        request.on_prompt(Reading("\n".join(filter(None, texts)), tokens, done=tokens))
        written = 0
        for piece in self._replies.popleft() if self._replies else (Text("OK."), Done()):
            if isinstance(piece, Exception):
                raise piece
            if callable(piece):
                piece(cancel)
            elif isinstance(piece, Done):
                counts = {
                    "prompt_tokens": tokens,
                    "completion_tokens": piece.completion_tokens or written + 1,
                }
                yield Done(**vars(piece) | counts)
            else:
                written += 1
                yield piece

    def prepare(self, request, should_stop, *, awaits_message):
        self.prepared.append((request, awaits_message))

    def forget(self, owner):
        self.forgotten.append(owner)

    def close(self):
        pass

    def _wait(self, cancel):
        self.is_waiting.set()
        while not self.go_on.wait(0.002):
            if cancel.is_set():
                self.is_waiting.clear()
                raise Cancelled
        self.is_waiting.clear()
        self.go_on.clear()


class WordEmbedder:
    """Texts are alike as far as they share keywords, on the real model's scale, where unrelated ones score 0.7."""

    is_installed = True

    def __init__(self, name="words"):
        self.name = name
        self.embedded = []

    def embed(self, texts, *, bulk=False):
        self.embedded += texts
        vectors = np.zeros((len(texts), 384), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for term in set(terms(text)) or {text}:
                vector[1 + zlib.crc32(term.encode()) % 383] += 1
        vectors *= 0.3**0.5 / np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors[:, 0] = 0.7**0.5
        return vectors

    def count_tokens(self, texts):
        return [len(text.split()) for text in texts]
