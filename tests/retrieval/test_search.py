import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline_assistant.errors import ProductError
from offline_assistant.reading.blocks import Block
from offline_assistant.retrieval import segment
from offline_assistant.retrieval.chunking import chunk_blocks
from offline_assistant.retrieval.embedder import LocalEmbedder
from tests.support.scripted import WordEmbedder
from tests.support.stage import wait_for

ANIMALS = {f"{name}.txt": f"The {name} lives here." for name in ("owl", "fox", "elk")}
FILLER = "\n\n".join(
    f"Rule {n} says that crates go on pallet {n} before the lorry leaves the yard." for n in range(300)
)


class Blind(WordEmbedder):
    """Leaves the ranking to keywords."""

    def embed(self, texts, *, bulk=False):
        return super().embed(["same"] * len(texts))


def first_file(stage, store, query, **options):
    return next((hit.filename for hit in stage.search(store, query, **options)), None)


def test_s4_s5_keywords_alone_find_chinese_and_japanese(new_stage):
    stage = new_stage(embedder=Blind())
    files = {
        "zh.txt": "备用钥匙放在三楼前台",
        "ja.txt": "予備の鍵は三階の受付にあります",
        "a.txt": "\u2f49末に締めます",
        "b.txt": "課\u2ed1が承認します",
    }
    store = stage.store_with(files | {"c.txt": "週末に課題を出します"})
    assert [first_file(stage, store, query) for query in ("钥匙", "受付", "鍵", "月末", "課長")] == [
        "zh.txt",
        "ja.txt",
        "ja.txt",
        "a.txt",
        "b.txt",
    ]


def test_s9_adding_and_deleting_touches_only_that_file(stage, embedder):
    store = stage.store_with(ANIMALS)
    stage.client.files.delete(stage.search(store, "fox")[0].file_id)
    embedder.embedded.clear()
    stage.client.vector_stores.files.upload_and_poll(vector_store_id=store, file=("yak.txt", b"The yak lives here."))

    for _ in range(2):
        assert [first_file(stage, store, name) for name in ("owl", "elk", "yak")] == ["owl.txt", "elk.txt", "yak.txt"]
        assert all("fox" not in hit.content[0].text for hit in stage.search(store, "fox"))
        stage.restart()
    assert [text for text in embedder.embedded if "lives" in text] == ["The yak lives here."]


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data.replace(b"elk", b"owl"), lambda data: b""]
)
def test_s10_a_damaged_index_is_rebuilt(stage, damage):
    store = stage.store_with(ANIMALS)
    stage.close()
    for path in (stage.folder / "index").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    stage.open()

    hit = stage.search(store, "elk")[0]
    assert (hit.filename, hit.content[0].text) == ("elk.txt", "The elk lives here.")


def test_equal_content_is_embedded_once_and_again_for_another_model(stage, embedder):
    store, _ = stage.store_with({"a.txt": "The owl."}), stage.store_with({"b.txt": "The owl."})
    assert embedder.embedded == ["The owl."]

    stage.parts["embedder"] = other = WordEmbedder("other")
    stage.restart()
    assert first_file(stage, store, "owl") == "a.txt"
    assert "The owl." in other.embedded


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"type": "eq", "key": "year", "value": 2021.0}, {"fox.txt"}),
        ({"type": "ne", "key": "year", "value": 2021}, {"owl.txt", "elk.txt"}),
        ({"type": "gte", "key": "year", "value": 2021}, {"fox.txt", "elk.txt"}),
        ({"type": "lt", "key": "year", "value": "2021"}, set()),
        ({"type": "nin", "key": "year", "value": [2020, 2021]}, {"elk.txt"}),
        (
            {
                "type": "or",
                "filters": [{"type": "in", "key": "year", "value": [2020]}, {"type": "eq", "key": "no", "value": 1}],
            },
            {"owl.txt"},
        ),
    ],
)
def test_filters(stage, condition, expected):
    store = stage.client.vector_stores.create().id
    for year, (name, text) in enumerate(ANIMALS.items(), 2020):
        stage.client.vector_stores.files.create(store, file_id=stage.upload(name, text), attributes={"year": year})
    assert {hit.filename for hit in stage.search(store, "lives", filters=condition)} == expected


def test_counts_thresholds_and_static_chunks(stage):
    sizes = {"max_chunk_size_tokens": 400, "chunk_overlap_tokens": 50}
    store = stage.store_with({"rules.txt": FILLER}, chunking_strategy={"type": "static", "static": sizes})
    [hit] = stage.search(store, "pallet 150", max_num_results=1)
    assert "Rule 150 " in hit.content[0].text
    assert len(hit.content[0].text) > 1500
    assert stage.search(store, "zebra", ranking_options={"score_threshold": 0.5}) == []


def test_a_first_answer_embeds_only_the_likeliest_passages(stage, model, embedder):
    model.pause_between("")
    stage.client.beta.threads.create_and_run(assistant_id=stage.assistant())
    assert model.is_waiting.wait(10)  # Keeps the engine busy, so nothing is embedded on idle time.
    assistant = stage.assistant(
        "file_search", file_ids=[stage.upload("rules.txt", f"{FILLER}\n\nThe east gate shuts at 21:40.")]
    )

    stage.ask(assistant, "When does the east gate shut?")
    assert "21:40" in model.last_request.turns[-1].excerpts
    assert sum("Rule" in text for text in embedder.embedded) < 20
    [store] = stage.client.vector_stores.list().data
    assert 0 < stage.client.vector_stores.files.list(store.id).data[0].progress < 0.2

    stage.ask(assistant, "東門は何時に閉まりますか")
    assert sum(text.count("Rule") for text in embedder.embedded) == 300
    model.go_on.set()
    wait_for(lambda: stage.client.vector_stores.retrieve(store.id).status == "completed")


def test_a_long_table_is_found_by_keyword_and_hardly_embedded(stage, embedder):
    store = stage.store_with({"parts.csv": "code,shelf\n" + "\n".join(f"{n},S{n * 3}" for n in range(5000))})
    assert "code: 4321; shelf: S12963" in stage.search(store, "Which shelf has code 4321?")[0].content[0].text
    assert len(embedder.embedded) < 20


def test_the_approximate_index_finds_what_the_exact_one_does(new_stage, monkeypatch):
    monkeypatch.setattr(segment, "_EXACT_LIMIT", 10)
    stage = new_stage()
    store = stage.store_with({"rules.txt": FILLER} | ANIMALS)
    stage.client.files.delete(stage.search(store, "fox")[0].file_id)
    assert "Rule 150 " in stage.search(store, "pallet 150")[0].content[0].text
    assert "fox.txt" not in {hit.filename for hit in stage.search(store, "fox lives", max_num_results=50)}


def test_a_list_comes_whole_with_its_introduction(stage, model):
    items = "\n".join(
        f"- item {n}, which must be clean, dry, labelled and packed in a cloth bag of its own" for n in range(9)
    )
    file = stage.upload("trip.txt", f"{FILLER}\n\nHikers must bring these:\n\n{items}\n\n{FILLER}")
    stage.ask(stage.assistant("file_search", file_ids=[file]), "What must hikers bring?")
    assert items in model.last_request.turns[-1].excerpts


def test_the_model_can_search_again(stage, model):
    model.call(("search_the_files", {"query": "elk"})).say("The elk lives here.")
    store = stage.store_with(ANIMALS)
    run = stage.ask(
        stage.assistant("file_search", tool_resources={"file_search": {"vector_store_ids": [store]}}),
        "And the big deer?",
    )

    assert "The elk lives here." in model.last_request.turns[-1].results[0].output
    assert stage.answer(run).annotations[0].file_citation.filename == "elk.txt"
    include = ["step_details.tool_calls[*].file_search.results[*].content"]
    steps = stage.client.beta.threads.runs.steps.list(run.id, thread_id=run.thread_id, include=include).data
    assert steps[1].step_details.tool_calls[0].file_search.results[0].content[0].text == "The elk lives here."


@given(
    st.lists(
        st.tuples(st.text("ab .\n。日|", max_size=900), st.sampled_from(["prose", "heading", "code"])),
        min_size=1,
        max_size=5,
    )
)
def test_chunks_hold_all_the_text_once_and_stay_small(drawn):
    text, chunks = chunk_blocks([Block(text, kind) for text, kind in drawn], 70, 0)
    assert "".join("".join(text[chunk.start : chunk.end] for chunk in chunks).split()) == "".join(text.split())
    assert all(chunk.end - chunk.start < 1000 for chunk in chunks)


def test_o2_a_missing_embedding_folder_is_named(tmp_path):
    with pytest.raises(ProductError, match=str(tmp_path / "none")):
        LocalEmbedder(tmp_path / "none", 1).embed(["a"])


@pytest.mark.real
class TestWithTheRealEmbedder:
    HANDBOOK = (
        "The gym costs 30 euros a month for one person.\n\nThe canteen serves soup and salad from "
        "noon until two o'clock.\n\n"
        "Parking for families is behind the north gate, next to the playground and the bicycle racks.\n\n"
        "Dental cover has a yearly excess of 150 euros for a single member of staff, payable each January.\n\n"
        "For families, the dental excess is 400 euros, whatever the number of children who are covered.\n\n"
        "The spare key is kept at the reception desk on the third floor, in a sealed envelope.\n\n" + FILLER
    )

    @pytest.fixture
    def excerpts(self, new_stage, real_embedder, model):
        stage = new_stage(embedder=real_embedder)
        assistant = stage.assistant("file_search", file_ids=[stage.upload("handbook.txt", self.HANDBOOK)])

        def ask(*messages):
            thread = stage.thread()
            for message in messages:
                stage.ask(assistant, message, thread)
            return model.last_request.turns[-1].excerpts

        return ask

    def test_the_context_fits_the_message(self, excerpts):
        assert "third floor" in excerpts("备用钥匙在哪里？")
        assert "third floor" in excerpts("予備の鍵はどこにありますか。")
        assert "400 euros" in excerpts("What is the yearly dental excess?", "and for families?")
        assert len(excerpts("What does the gym cost?")) < 1200
        overview = excerpts("Could you summarise this for me?")
        assert "The gym" in overview and "Rule 2" in overview and len(overview) < len(self.HANDBOOK) * 0.7
        assert [excerpts(text) for text in ("Hi there!", "thanks a lot", "おはようございます")] == [""] * 3
        assert "Rule" not in excerpts("Who painted the ceiling of the Sistine Chapel?")

    def test_both_ways_of_embedding_agree(self, real_embedder):
        texts = ["Where is the key?", "予備の鍵は三階の受付にあります。", self.HANDBOOK[:2000]]
        assert np.sum(real_embedder.embed(texts) * real_embedder.embed(texts, bulk=True), axis=1).min() > 0.999
