"""Search time by corpus size, and a new PDF's first answer. Usage: python -m benchmarks.search_speed sizes|first|lazy

In `sizes` the chunks' keywords are real, taken from `covidqa_en` and `xquad_en` over and over. Their vectors are those
chunks' real ones, blended in random pairs. Queries are real, and are embedded as part of the time.
"""

import statistics
import sys
from typing import Any

import numpy as np
import psutil
import pymupdf

from benchmarks.baseline import Baseline, chunks_of, encoder
from benchmarks.common import DATA, ask, fresh_engine, header, read_lines, row, share, timed
from benchmarks.recall import FIRST_UNSEEN, SETS, cases, files_of, holds
from offline_assistant.bench.corpus import UNSAVED, extracted, multiplied, scope_of, search_of
from offline_assistant.hub import models
from offline_assistant.retrieval.document import Document
from offline_assistant.retrieval.embedder import LocalEmbedder
from offline_assistant.retrieval.passages import as_read
from offline_assistant.retrieval.ranking import Ranking

EMBEDDER = LocalEmbedder(models.embedding_folder(), threads=2)


def document_of(arrays: dict[str, Any]) -> Document:
    return Document(UNSAVED, arrays, EMBEDDER)


def sizes() -> None:
    arrays = extracted(b"\n\n".join([*files_of("xquad_en").values(), *files_of("covidqa_en").values()])[:550_000])
    real = document_of(arrays)
    real.embed(range(len(real.chunks)))
    queries = [case["question"] for case in read_lines("retrieval/covidqa_en/questions.jsonl")[:100]]
    header("Chunks", "Ours, ms", "Baseline, ms", "Nearest 10 vectors found", "Memory, MB")
    for size in (10_000, 100_000, 1_000_000):
        before = psutil.Process().memory_info().rss
        documents = multiplied(arrays, real.vectors, size, EMBEDDER)
        scope = scope_of(documents)
        search = search_of(scope, EMBEDDER)
        search.best(["warm up"], 10)
        memory = (psutil.Process().memory_info().rss - before) / 1e6
        ours = statistics.median(timed(lambda q=query, s=search: s.best([q], 10))[1] for query in queries)
        vectors = np.concatenate([document.vectors for document in documents], dtype=np.float32)
        baseline = Baseline([""] * len(vectors), vectors)
        theirs = statistics.median(timed(lambda q=query, b=baseline: b.search(q))[1] for query in queries[:30])
        found = []
        for vector in EMBEDDER.embed(queries[:30]):
            tenth = np.partition(vectors @ vector, -10)[-10]
            found.append(min(10, sum(hit.cosine >= tenth - 1e-5 for hit in Ranking(scope, "").hits(vector, 600))) / 10)
        row(f"{len(vectors):,}", ours * 1000, theirs * 1000, statistics.mean(found), round(memory))


def first_answer() -> None:
    """Both sides start with their models loaded."""
    path = DATA / "documents/health_plan_109p.pdf"
    question = "Is a bone marrow transplant covered, and does it need approval first?"
    with fresh_engine() as (client, engine):
        engine.library.embedder.embed(["warm up"])
        encoder().encode(["warm up"])

        def ours() -> str:
            file = client.files.create(file=path, purpose="assistants")
            assistant = client.beta.assistants.create(model="gpt-4", tools=[{"type": "retrieval"}], file_ids=[file.id])
            answer = ask(client, assistant.id, question)[1].value
            client.files.delete(file.id)
            return str(answer)

        def theirs() -> str:
            return Baseline(list(chunks_of("".join(page.get_text() for page in pymupdf.open(path))))).answer(
                client, question
            )

        header("Upload to first answer", "Seconds", "Answer")
        for name, side in (("Ours", ours), ("Baseline", theirs)):
            answer, seconds = timed(side)
            row(name, seconds, repr(answer[:200]))


def lazy() -> None:
    """Recall when each question is the first on an unembedded corpus, beside the same corpus fully embedded."""
    header("Documents", "Questions", "First question", "Fully embedded", "Embedded everything")
    for documents_name, questions_name in SETS[:2] + SETS[-1:]:
        arrays = [extracted(text) for text in files_of(documents_name).values()]
        whole = [document_of(part) for part in arrays]
        for document in whole:
            document.embed(range(len(document.chunks)))
        full, outcomes = search_of(scope_of(whole), EMBEDDER), []
        for question, answer in cases(documents_name, questions_name)[FIRST_UNSEEN:]:
            fresh = [_Replaying(part, done) for part, done in zip(arrays, whole, strict=True)]
            found = [
                holds(map(as_read, search.best([question], 10)), answer, 250)
                for search in (search_of(scope_of(fresh), EMBEDDER), full)
            ]
            outcomes.append((*found, all(document.embedded.all() for document in fresh)))
        row(documents_name, questions_name, *map(share, zip(*outcomes, strict=True)))


class _Replaying(Document):
    """Starts with no vectors, and takes those that it is asked for from a finished copy."""

    def __init__(self, arrays: dict[str, Any], finished: Document) -> None:
        super().__init__(UNSAVED, arrays, EMBEDDER)
        self._finished = finished

    def embed(self, rows: Any, *, bulk: bool = False) -> None:
        self._put(list(rows), self._finished.vectors[list(rows)])


if __name__ == "__main__":
    {"sizes": sizes, "first": first_answer, "lazy": lazy}[sys.argv[1]]()
