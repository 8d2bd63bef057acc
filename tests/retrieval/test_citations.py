import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline_assistant.api.markers import MarkedText
from offline_assistant.api.routing import Dialect
from offline_assistant.retrieval.cite import Attributor
from offline_assistant.runs.answer import Answer
from offline_assistant.store.records import Passage
from tests.support.documents import pdf
from tests.support.scripted import WordEmbedder

GATE = "The east gate shuts at 21:40."
FILES = {"gate.txt": f"Visitors sign in first. {GATE} Dogs stay outside.", "menu.txt": "The soup of the day is leek."}


def answer_to(stage, model, question, reply, files=FILES):
    model.say(reply)
    file_ids = [stage.upload(name, content) for name, content in files.items()]
    return stage.answer(stage.ask(stage.assistant("file_search", file_ids=file_ids), question))


def test_s1_offsets_are_python_slices(stage, model):
    text = answer_to(
        stage, model, "駐輪場はどこですか", "🚲 駐輪場は北口です。ほかに質問は？", {"案内.txt": "駐輪場は北口です。"}
    )
    [note] = text.annotations
    assert text.value == "🚲 駐輪場は北口です。【0:0†source】ほかに質問は？"
    assert text.value[note.start_index : note.end_index] == note.text


def test_s2_s3_only_the_supporting_file_is_cited_and_invented_markers_go(stage, model):
    text = answer_to(stage, model, "When does the east gate shut?", "It shuts at 21:40【7†source】. Have a nice day!")
    assert text.value == "It shuts at 21:40.【0:0†source】 Have a nice day!"
    assert [(note.file_citation.filename, note.file_citation.quote) for note in text.annotations] == [
        ("gate.txt", GATE)
    ]


@pytest.mark.parametrize(
    "reply", ["The east gate shuts at 22:15.", "The files do not say when the east gate shuts.", "It shuts at dusk."]
)
def test_a_sentence_that_no_passage_supports_is_not_cited(stage, model, reply):
    assert answer_to(stage, model, "When does the east gate shut?", reply).annotations == []


def test_a_citation_has_its_page_and_v1_has_its_own_marker(stage, model):
    text = answer_to(
        stage,
        model,
        "When does the east gate shut?",
        "At 21:40.",
        {"guide.pdf": pdf("Welcome.", "Soup is leek.", GATE)},
    )
    assert (text.annotations[0].file_citation.page, text.annotations[0].file_citation.quote) == (3, GATE)
    thread = stage.http.get("/threads").json()["data"][0]["id"]
    assert (
        stage.v1.get(f"/threads/{thread}/messages").json()["data"][0]["content"][0]["text"]["value"]
        == "At 21:40.【0†source】"
    )


def test_json_answers_get_no_markers(stage, model):
    model.say('{"shuts": "21:40"}')
    assistant = stage.assistant(
        "file_search", file_ids=[stage.upload("gate.txt", GATE)], response_format={"type": "json_object"}
    )
    assert stage.answer(stage.ask(assistant, "When does the east gate shut?")).value == '{"shuts": "21:40"}'


@pytest.mark.real
def test_an_answer_in_another_language_is_cited_by_meaning(new_stage, real_embedder, model):
    files = {"key.txt": "The spare key is kept at the reception desk. The soup of the day is leek."}
    text = answer_to(
        new_stage(embedder=real_embedder), model, "予備の鍵はどこですか。", "予備の鍵は受付にあります。", files
    )
    assert [note.file_citation.quote for note in text.annotations] == ["The spare key is kept at the reception desk."]


_pieces = st.sampled_from(
    [GATE, " ", "\n", "。", "」", "【", "3†source】", "【注】", "Mr. ", "A", "sandbox:/mnt/data/a b.csv", "```", "🚲"]
)


@given(st.lists(_pieces, max_size=14).map("".join), st.integers(1, 9))
def test_streaming_never_changes_the_result(reply, size):
    passage = Passage(file_id="file-1", filename="gate.txt", page=None, text=GATE, score=1)

    def marked(pieces):
        answer, text = Answer(Attributor([passage], "When?", WordEmbedder())), MarkedText(Dialect(True, True))
        for piece in [
            *(out for part in pieces for out in answer.feed(part)),
            *answer.finish({"a b.csv": "file-2"}, {}),
        ]:
            text.add(piece)
        stored = MarkedText.of(answer.part, Dialect(True, True))
        assert (stored.value, stored.annotations) == (text.value, text.annotations)
        return text.value, text.annotations

    value, notes = marked(reply[start : start + size] for start in range(0, len(reply), size))
    assert (value, notes) == marked([reply])
    assert re.findall(r"【\d+†source】", value) == [note["text"] for note in notes if note["type"] == "file_citation"]
    assert all(value[note["start_index"] : note["end_index"]] == note["text"] for note in notes)
