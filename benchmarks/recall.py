"""How often the answer lies early in the hits of /search. Usage: python -m benchmarks.recall"""

from collections.abc import Iterable
from typing import Any

from benchmarks.baseline import Baseline
from benchmarks.common import DATA, fresh_engine, header, indexed_store, plain, read_lines, row, share
from offline_assistant.reading.sentences import estimate_tokens
from tests.support.scripted import ScriptedModel

SETS = [(name, name) for name in ("xquad_en", "xquad_zh", "cmrc_zh", "jsquad_ja", "covidqa_en")] + [
    ("xquad_en", "xquad_zh")
]
# The weights were chosen on the questions before this one.
FIRST_UNSEEN = 100


def cases(documents: str, questions: str) -> list[tuple[str, str]]:
    """Questions from one set, with the answers of the set that is searched."""
    asked, answered = (read_lines(f"retrieval/{name}/questions.jsonl") for name in (questions, documents))
    return [(first["question"], second["answer"]) for first, second in zip(asked, answered, strict=True)]


def files_of(name: str) -> dict[str, bytes]:
    return {
        f"{at}.txt": document["text"].encode() for at, document in enumerate(read_lines(f"retrieval/{name}/docs.jsonl"))
    }


def holds(texts: Iterable[str], answer: str, tokens: float) -> bool:
    for text in texts:
        cost = estimate_tokens(text)
        if plain(answer) in plain(text[: int(len(text) * min(1, tokens / max(cost, 1)))]):
            return True
        if (tokens := tokens - cost) <= 0:
            break
    return False


def hits(client: Any, store_id: str, query: str) -> list[str]:
    return [hit.content[0].text for hit in client.vector_stores.search(store_id, query=query).data]


def main() -> None:
    with fresh_engine(ScriptedModel()) as (client, _):
        header("Documents", "Questions", "Ours, 250 tokens", "Baseline, 750 tokens")
        stores: dict[str, str] = {}
        for documents, questions in SETS:
            files = files_of(documents)
            stores[documents] = stores.get(documents) or indexed_store(client, files)
            baseline = Baseline.of_texts([text.decode() for text in files.values()])
            unseen = cases(documents, questions)[FIRST_UNSEEN:]
            ours = [holds(hits(client, stores[documents], question), answer, 250) for question, answer in unseen]
            row(
                documents,
                questions,
                share(ours),
                share([holds(baseline.search(q, 6), answer, 750) for q, answer in unseen]),
            )

        missed = []
        for case in (documents_cases := read_lines("documents.jsonl")):
            store_id = indexed_store(client, {case["file"]: (DATA / "documents" / case["file"]).read_bytes()})
            if plain(case["must_contain"]) not in plain("\n".join(hits(client, store_id, case["question"]))[:3000]):
                missed.append(case["file"])
        print(
            f"\nWithin 3,000 characters, documents.jsonl: {len(documents_cases) - len(missed)}/{len(documents_cases)}",
            *missed,
        )


if __name__ == "__main__":
    main()
