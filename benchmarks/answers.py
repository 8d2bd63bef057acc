"""Answers from documents, and their citations. Usage: python -m benchmarks.answers [tuning]

Half of the articles of `xquad_en` are searched. Questions on the other half are the ones that the files cannot answer.
"""

import re
import sys

from benchmarks.baseline import Baseline
from benchmarks.common import ask, fresh_engine, header, indexed_store, plain, read_lines, row, share, timed
from benchmarks.recall import FIRST_UNSEEN


def main(is_tuning: bool) -> None:
    articles = {article["id"]: article["text"] for article in read_lines("retrieval/xquad_en/docs.jsonl")[::2]}
    questions = read_lines("retrieval/xquad_en/questions.jsonl")
    questions = questions[:FIRST_UNSEEN] if is_tuning else questions[FIRST_UNSEEN:]
    answerable = [case for case in questions if case["doc"] in articles][: 30 if is_tuning else 60]
    others = [case for case in questions if case["doc"] not in articles][:30]
    with fresh_engine() as (client, _):
        store = indexed_store(client, {f"{at}.txt": text.encode() for at, text in enumerate(articles.values())})
        resources = {"file_search": {"vector_store_ids": [store]}}
        assistant = client.beta.assistants.create(
            model="gpt-4", tools=[{"type": "file_search"}], tool_resources=resources
        )
        baseline = None if is_tuning else Baseline.of_texts(list(articles.values()))
        right, supported, theirs, our_seconds, their_seconds = [], [], [], 0.0, 0.0
        for case in answerable:
            (_, text), seconds = timed(
                lambda case=case: ask(client, assistant.id, case["question"], max_completion_tokens=256)
            )
            our_seconds += seconds
            right.append(plain(case["answer"]) in plain(text.value))
            if right[-1]:
                supported.append(
                    any(plain(case["answer"]) in plain(note.file_citation.quote) for note in text.annotations)
                )
            if not (right[-1] and supported[-1]):
                print(f"{case['question']} [{case['answer']}] {text.value!r}"[:400], file=sys.stderr)
            if baseline:
                answer, seconds = timed(lambda case=case: baseline.answer(client, case["question"]))
                theirs.append(plain(case["answer"]) in plain(answer))
                their_seconds += seconds
        cited, admitted = [], []
        for case in others:
            _, text = ask(client, assistant.id, case["question"], max_completion_tokens=256)
            cited.append(text.annotations)
            admitted.append(re.search(r"\bnot? (say|mention|provide|specif|contain|information|hold)", text.value))
            print(f"(unanswerable) {case['question']} {text.value!r}"[:250], file=sys.stderr)
    header("Measure", "Ours", "Baseline")
    row("Right answers", share(right), share(theirs))
    row("Seconds an answer", our_seconds / len(answerable), their_seconds / len(answerable))
    row("Right answers whose citation holds the answer", share(supported), "")
    row("Unanswerable questions that get a citation", share(cited), "")
    row("Unanswerable questions whose reply says so", share(admitted), "")


if __name__ == "__main__":
    main(sys.argv[1:] == ["tuning"])
