"""Real chat templates and vocabularies from llama.cpp's sources, with a context whose logits a test scripts."""

from functools import cache

import gguf
import numpy as np

from offline_assistant.inference.llama_weights import LlamaWeights
from offline_assistant.inference.local_model import LocalModel
from offline_assistant.inference.model import Sampling
from offline_assistant.inference.vocabulary import Vocabulary
from tests.support.places import CACHE, llama_sources

_QWEN_TAGS = ("<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>", "<think>", "</think>")
_MISTRAL_TAGS = ("[INST]", "[/INST]", "[TOOL_CALLS]", "[CALL_ID]", "[ARGS]", "[TOOL_RESULTS]", "[/TOOL_RESULTS]")
# Family: its template, the vocabulary to start from, the tags that its real vocabulary adds, and its end of turn.
FAMILIES = {
    "qwen3.5": ("Qwen3.5-4B", "qwen35", _QWEN_TAGS, "<|im_end|>"),
    "qwen3": ("Qwen-Qwen3-0.6B", "qwen2", _QWEN_TAGS, "<|im_end|>"),
    "qwen2.5": ("Qwen-Qwen2.5-7B-Instruct", "qwen2", _QWEN_TAGS[:2], "<|im_end|>"),
    "hermes3": ("NousResearch-Hermes-3-Llama-3.1-8B-tool_use", "llama-bpe", ("<|im_start|>",), "<|im_end|>"),
    "granite4": (
        "ibm-granite-granite-4.0",
        "gpt-2",
        (*_QWEN_TAGS[:4], "<|start_of_role|>", "<|end_of_role|>"),
        "<|end_of_text|>",
    ),
    "llama3": ("meta-llama-Llama-3.1-8B-Instruct", "llama-bpe", (), "<|eot_id|>"),
    "mistral-nemo": ("mistralai-Mistral-Nemo-Instruct-2407", "gpt-2", _MISTRAL_TAGS, "</s>"),
    "mistral-small": ("Mistral-Small-3.2-24B-Instruct-2506", "gpt-2", _MISTRAL_TAGS, "</s>"),
    "ministral": ("mistralai-Ministral-3-14B-Reasoning-2512", "gpt-2", _MISTRAL_TAGS, "</s>"),
    "gemma2": ("google-gemma-2-2b-it", "llama-spm", ("<start_of_turn>",), "<end_of_turn>"),
    "phi3.5": ("microsoft-Phi-3.5-mini-instruct", "phi-3", (), "<|end|>"),
}


def template(family):
    return (llama_sources() / "models/templates" / f"{FAMILIES[family][0]}.jinja").read_text()


def add_tokenizer(writer, family):
    """Returns the vocabulary's size."""
    _, base, tags, end = FAMILIES[family]
    fields = gguf.GGUFReader(llama_sources() / f"models/ggml-vocab-{base}.gguf").fields
    values = {
        key.removeprefix("tokenizer.ggml."): field.contents()
        for key, field in fields.items()
        if key.startswith("tokenizer.ggml.")
    }
    tokens, types = values["tokens"], values["token_type"]
    for tag in (*tags, end):
        if tag not in tokens:
            tokens.append(tag)
            types.append(gguf.TokenType.USER_DEFINED if tag in _QWEN_TAGS else gguf.TokenType.CONTROL)
    writer.add_tokenizer_model(values["model"])
    writer.add_tokenizer_pre("tekken" if tags == _MISTRAL_TAGS else values.get("pre", "default"))
    writer.add_token_list(tokens)
    writer.add_token_types([int(kind) for kind in types])
    writer.add_eos_token_id(tokens.index(end))
    writer.add_bos_token_id(values.get("bos_token_id", 0))
    if "merges" in values:
        writer.add_token_merges(values["merges"])
    else:
        writer.add_token_scores(values["scores"] + [0.0] * (len(tokens) - len(values["scores"])))
    return len(tokens)


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@cache
def vocabulary_file(family):
    path = CACHE / f"vocabulary-{family}-2.gguf"
    if not path.exists():
        llama_sources()
        writer = gguf.GGUFWriter(path.with_suffix(".part"), "llama")
        add_tokenizer(writer, family)
        finish(writer)
        path.with_suffix(".part").rename(path)
    return path


class ScriptedContext:
    """Favours the tokens that go on spelling the wanted reply, so masks and parsers work as on a real model."""

    size, can_rewind = 8192, True

    def __init__(self, vocabulary):
        self.vocabulary = vocabulary
        self._ids = {vocabulary.piece(token): token for token in range(vocabulary.size)}
        self._slots = {}
        self.will_write("")

    def will_write(self, text, *, spelled_out=False, first_odds=None):
        """`spelled_out` keeps it from using special tokens. Once it is led off the text, it ends as soon as it may."""
        self._wanted, self._spelled_out, self._first_odds = text.encode(), spelled_out, first_odds
        self.prompts, self.steps = [], 0

    def decode(self, parts):
        results = []
        self.steps += any(part.outputs for part in parts)
        for part in parts:
            tokens = self._slots.setdefault(part.slot, [])
            assert part.position == len(tokens)
            tokens += part.tokens
            results.append([self.logits_after(tokens[: len(tokens) - back]) for back in reversed(range(part.outputs))])
        return results

    def logits_after(self, tokens):
        if not self.prompts or tokens[: len(self.prompts[-1])] != self.prompts[-1]:
            self.prompts.append(list(tokens))
        written = self.text(tokens[len(self.prompts[-1]) :]).encode(errors="surrogateescape")
        rest = self._wanted[len(written) :] if self._wanted.startswith(written) else b""
        logits = np.zeros(self.vocabulary.size, np.float32)
        logits[self.vocabulary.eos] = 20
        for length in range(1, min(len(rest), 20) + 1):
            token = self._ids.get(rest[:length])
            if token is not None and not (self._spelled_out and token in self.vocabulary.specials.values()):
                logits[token] = 40 + 5 * length
        if self._first_odds and not written:
            logits[self.vocabulary.eos] = logits.max() - self._first_odds
        return logits

    def text(self, tokens):
        return b"".join(map(self.vocabulary.piece, tokens)).decode(errors="surrogateescape")

    def truncate(self, slot, length):
        del self._slots.setdefault(slot, [])[length:]

    def save(self, slot):
        return np.array(self._slots[slot], np.int32).view(np.uint8)

    def restore(self, slot, state):
        self._slots[slot] = state.view(np.int32).tolist()
        return True

    def close(self):
        pass


def scripted_family(family):
    weights = LlamaWeights(vocabulary_file(family), vocabulary_only=True)
    context = ScriptedContext(Vocabulary(weights.handle))
    return LocalModel(family, weights, context, Sampling(), template(family)), context
