"""The parsers that we wrote, on whatever their grammars let through and on any text at all."""

import json

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from offline_assistant.api.markers import MarkedText
from offline_assistant.api.routing import Dialect
from offline_assistant.inference.remote_reply import RemoteReply
from offline_assistant.retrieval.cite import Attributor
from offline_assistant.runs.answer import Answer
from offline_assistant.store.records import Passage
from tests.support.replies import calls_of, reply, tool
from tests.support.scripted import WordEmbedder
from tests.support.vocabularies import scripted_family

MARKUP = ["</parameter>", "<parameter=note>", "</function>", "</tool_call>", "<tool_call>", "[ARGS]", "</think>"]
PIECES = [
    *MARKUP,
    '"',
    "\\",
    "\n",
    " ",
    "{",
    "}",
    "[",
    "]",
    ",",
    "null",
    "None",
    "True",
    "7",
    "-",
    ".",
    "e",
    "港",
    "🚲",
]
BOOK = tool(
    "book",
    ["note", "seats"],
    note="string",
    seats="integer",
    price="number",
    late={"type": ["boolean", "null"]},
    tags={"type": "array", "items": {"type": "string"}, "maxItems": 2},
    deck={"enum": ["upper", "None"]},
    contact={"anyOf": [{"type": "string"}, {"type": "null"}]},
)


@pytest.mark.parametrize("family", ["qwen3.5", "qwen2.5", "llama3", "mistral-nemo", "mistral-small", "gemma2"])
def test_every_call_that_a_grammar_lets_through_parses_and_is_valid(family):
    model, context = scripted_family(family)
    vocabulary, random = context.vocabulary, np.random.default_rng(0)
    phrases = [vocabulary.continuation(piece) for piece in PIECES + ["</parameter>\n"] * 3 + ['"'] * 3]
    planned = []

    def random_logits(_):
        if not planned:
            planned.extend(phrases[random.integers(len(phrases))])
        logits = np.zeros(vocabulary.size, np.float32)
        logits[[phrase[0] for phrase in phrases]] = random.uniform(1, 5, len(phrases))
        logits[planned.pop(0)] = 9
        return logits

    context.logits_after = random_logits
    finished = 0
    for _ in range(14):
        _, done = reply(model, "Book it.", functions=[BOOK], choice="required", parallel=False, max_tokens=200)
        assert bool(done.calls) != done.cut_short
        for _, arguments in calls_of(done):
            jsonschema.validate(arguments, BOOK.parameters | {"additionalProperties": False})
            json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
            finished += 1
    model.close()
    assert finished >= 5


SOURCE = "The east gate shuts at 21:40. 🚲 駐輪場は北口です。Soup is free!"
_ANSWER_PIECES = [
    "The east gate shuts at 21:40",
    "駐輪場は北口です",
    "。",
    ". ",
    "\n",
    "```",
    "【",
    "0:1",
    "†",
    "】",
    "🚲",
]
_ANSWER_PIECES += ["sandbox:/mnt/data/a b.csv", "[x](", ")", " ", "Soup is free! "]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(_ANSWER_PIECES) | st.text(max_size=3), max_size=14), st.booleans())
def test_annotations_point_at_their_markers_whatever_the_model_writes(pieces, is_v1):
    passage = Passage(file_id="file-a", filename="a.txt", page=None, text=SOURCE, score=0.9)
    answer, dialect = Answer(Attributor([passage], "When?", WordEmbedder())), Dialect(is_v1, is_v1)
    streamed, files = MarkedText(dialect), {"a b.csv": "file-b"}
    for piece in [*(shown for text in pieces for shown in answer.feed(text)), *answer.finish(files, files)]:
        streamed.add(piece)

    stored = MarkedText.of(answer.part, dialect)
    assert (streamed.value, streamed.annotations) == (stored.value, stored.annotations)
    for note in stored.annotations:
        assert stored.value[note["start_index"] : note["end_index"]] == note["text"]
        assert note["text"].startswith("sandbox:") if "file_path" in note else note["file_citation"]["quote"] in SOURCE
    assert stored.value.count("†source】") == sum("file_citation" in note for note in stored.annotations)


@given(
    st.lists(st.sampled_from(["<think>", "</think>", "```python\n", "\n```", "a", " ", "\n", "港"])), st.integers(1, 9)
)
def test_a_remote_reply_reads_alike_however_it_is_cut(pieces, size):
    def read(parts):
        remote = RemoteReply({"choices": [{"delta": {"content": part}}]} for part in parts)
        return "".join(piece.text for piece in remote.pieces(may_open_cell=True)), remote.cell

    text = "".join(pieces)
    assert read(text[at : at + size] for at in range(0, len(text), size)) == read([text])
