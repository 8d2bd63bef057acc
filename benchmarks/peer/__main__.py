"""Builds llama-server, and times it beside the engine. Usage: python -m benchmarks.peer [tuning] [PART]...

The parts are documents, pdf, calls, tables, restart, overflow and rates; by default, all. It needs Linux and cmake.
"""

import json
import runpy
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

from benchmarks.common import DATA, MODEL, header, plain, read_lines, row
from benchmarks.interpreter import states
from benchmarks.peer.side import Side
from benchmarks.recall import FIRST_UNSEEN
from benchmarks.tables import data, tuning, unseen
from offline_assistant.hub import models
from offline_assistant.settings import Settings
from tests.support.llama_server import built

IS_TUNING = "tuning" in sys.argv
CONTEXT = 8192
ARTICLES = {article["id"]: article["text"] for article in read_lines("retrieval/xquad_en/docs.jsonl")}
_QUESTIONS = read_lines("retrieval/xquad_en/questions.jsonl")
QUESTIONS = _QUESTIONS[:FIRST_UNSEEN] if IS_TUNING else _QUESTIONS[FIRST_UNSEEN:]
# Model-written, each with a part of its answer.
PDF_QUESTIONS = [
    ("How many acupuncture visits a year are covered in the network?", "12"),
    ("How much does the plan pay for hearing aids?", "1,500"),
    ("How far in advance must I arrange transportation?", "72"),
    ("How long do I have to file a claim?", "90"),
    ("What is the deadline for an appeal after a denial?", "60"),
]
Outcomes = list[tuple[bool, float]]


class Comparison:
    def __init__(self, ours: Side, peer: Side) -> None:
        self.sides = self.ours, self.peer = ours, peer
        self.headline: list[float] = []

    def documents(self) -> None:
        cases = [((case["question"],), case["answer"]) for case in QUESTIONS[::5][:20]]
        self._both("index", list(ARTICLES.values()))
        self._both("ask", "What is the capital of Poland?")
        ours, theirs = self._cases("ask", cases, _holds)
        count = 1
        while _right(theirs) < _right(ours) and count < 3:
            self.peer.do("start", MODEL, CONTEXT)  # Its cache would hold these prompts' first chunks.
            self.peer.do("show_chunks", count := count + 1)
            [theirs] = self._cases("ask", cases, _holds, sides=[self.peer])
        self._report(f"A question on indexed documents (peer's chunks: {count})", ours, theirs)

    def pdf(self) -> None:
        self._both("index", ["Both sides have their embedding model loaded."])
        cases = [((DATA / "documents/health_plan_109p.pdf", question), answer) for question, answer in PDF_QUESTIONS]
        self._report("A new 109-page PDF to its first answer", *self._cases("ask_new_pdf", cases, _holds, "forget_pdf"))

    def calls(self) -> None:
        is_correct, cases = runpy.run_path(str(DATA / "score_calls.py"))["is_correct"], read_lines("functions.jsonl")
        self._both("call", cases[1])
        chosen = [((case,), case) for case in (cases[:100:4] if IS_TUNING else cases[100:130])]
        self._report("A function call", *self._cases("call", chosen, lambda calls, case: is_correct(case, calls)))

    def tables(self) -> None:
        questions = tuning.QUESTIONS[::6] if IS_TUNING else unseen.QUESTIONS
        cases = [((q[0], data.table(q[0]), q[1]), data.computed(q)) for q in questions]
        self._both("warm_kernel")
        self._both("analyse", "warm.csv", b"a,b\n1,2\n3,4\n", "What is the rough sum of a?")
        self._both("warm_kernel")
        self._report("A question on a CSV", *self._cases("analyse", cases, states, "warm_kernel"))

    def restart(self) -> None:
        text = "The gate's code is 4417.\n\n" + " ".join(ARTICLES.values())[:8800] + "\n\nJust say OK."
        self._both("turn", "long", text, 8)
        self._both("start", MODEL, CONTEXT)
        self._both("turn", "other", "Name three colours.", 16)
        results = self._both("first_token", "long", "What is the gate's code?")
        outcomes = ([("4417" in reply, seconds)] for (seconds, reply), _ in results)
        self._report("First token on a 2,000-token thread, after a restart", *outcomes, in_headline=False)

    def overflow(self) -> None:
        cases = [(paragraph, case) for case in QUESTIONS if (paragraph := _paragraph_of(case))][:30]
        turns = [("overflow", f"{paragraph}\n\n{case['question']}", 48) for paragraph, case in cases]

        def converse(side: Side, thread: str, *flags: Sequence[str]) -> Outcomes:
            side.do("start", "smollm2-360m", 2048, *flags)
            replies, seconds = side.do("in_turn", "turn", [(thread, *turn[1:]) for turn in turns])
            return [(_holds(r, c["answer"]), seconds / len(turns)) for r, (_, c) in zip(replies, cases, strict=True)]

        ours = converse(self.ours, "first")
        self._report("30 turns that overflow the context", ours, converse(self.peer, "first"), in_headline=False)
        self._report("The same, peer without --cache-reuse", ours, converse(self.peer, "second", ()), in_headline=False)

    def rates(self) -> None:
        self._both("start", MODEL, CONTEXT)
        ours, theirs, texts = [], [], list(ARTICLES.values())
        for at in range(3):
            reading, _, _ = self.ours.do("rates", texts[at][:2200], 2)[0]
            _, writing, depth = self.ours.do("rates", f"Write a long story about {at + 2} sailors.", 128)[0]
            ours.append((reading, writing))
            theirs.append(_llama_bench(depth))
        for at, name in enumerate(("Prompt", "Generation")):
            _report_rate(f"{name}, beside llama-bench", *([pair[at] for pair in side] for side in (ours, theirs)))
        totals: list[list[float]] = [[], []]
        for round in ("winter", "Peru", "1850"):
            prompts = [(f"Write a long story about {who} in {round}.", 96) for who in ("bees", "a spy", "twins", "ice")]
            for total, (counts, seconds) in zip(totals, self._both("at_once", "write", prompts), strict=True):
                total.append(sum(counts) / seconds)
        _report_rate("4 concurrent runs, in all", *totals)

    def _both(self, method: str, *arguments: Any) -> list[tuple[Any, float]]:
        return [side.do(method, *arguments) for side in self.sides]

    def _cases(
        self, method: str, cases: Any, is_right: Callable[[Any, Any], bool], after: str = "", sides: Sequence[Side] = ()
    ) -> list[Outcomes]:
        outcomes: dict[Side, Outcomes] = {side: [] for side in sides or self.sides}
        for arguments, expected in cases:
            for side, own in outcomes.items():
                answer, seconds = side.do(method, *arguments)
                own.append((bool(is_right(answer, expected)), seconds))
                name = "ours" if side is self.ours else "peer"
                print(f"{name} {seconds:.2f} {own[-1][0]} {answer!r}"[:200], file=sys.stderr)
                if after:
                    side.do(after)
        return list(outcomes.values())

    def _report(self, work: str, ours: Outcomes, theirs: Outcomes, in_headline: bool = True) -> None:
        mine, peers = (statistics.mean(seconds for _, seconds in side) for side in (ours, theirs))
        cells = (
            f"{mean:.2f} s (median {statistics.median(s for _, s in side):.2f}), {_right(side)}/{len(side)} right"
            for mean, side in ((mine, ours), (peers, theirs))
        )
        row(work, *cells, peers / mine)
        self.headline += [peers / mine] * in_headline


def _holds(text: str, answer: str) -> bool:
    return plain(answer) in plain(text)


def _right(outcomes: Outcomes) -> int:
    return sum(is_right for is_right, _ in outcomes)


def _paragraph_of(case: dict[str, str]) -> str | None:
    return next(
        (part for part in ARTICLES[case["doc"]].split("\n") if case["answer"] in part and len(part) < 700), None
    )


def _llama_bench(depth: int) -> tuple[float, float]:
    command = [built("llama-bench"), "-m", models.obtain(MODEL).path, "-t", str(Settings().cpu_threads), "-o", "json"]
    tests = (["-p", "512", "-n", "0"], ["-p", "0", "-n", "128", "-d", str(depth)])
    reports = [subprocess.run([*command, "-r", "1", *test], capture_output=True, check=True).stdout for test in tests]
    return json.loads(reports[0])[0]["avg_ts"], json.loads(reports[1])[0]["avg_ts"]


def _report_rate(work: str, ours: Sequence[float], theirs: Sequence[float]) -> None:
    mine, peers = statistics.median(ours), statistics.median(theirs)
    row(work, f"{mine:.1f} tokens/s", f"{peers:.1f} tokens/s", mine / peers)


def main() -> None:
    every = ["documents", "pdf", "calls", "tables", "restart", "overflow", "rates"]
    built("llama-server"), built("llama-bench")
    with closing(Side("benchmarks.peer.ours:Ours")) as ours, closing(Side("benchmarks.peer.glue:Glue")) as peer:
        comparison = Comparison(ours, peer)
        for side in (ours, peer):
            side.do("start", MODEL, CONTEXT)
        header("Work", "Ours", "Peer", "Times better")
        for part in [part for part in every if part in sys.argv] or every:
            getattr(comparison, part)()
        if len(comparison.headline) == 4:
            row("Geometric mean of the first four", "", "", statistics.geometric_mean(comparison.headline))
        peaks = [side.peak_bytes / 1e9 for side in (ours, peer)]
        row("Peak memory", *(f"{peak:.1f} GB" for peak in peaks), peaks[1] / peaks[0])


if __name__ == "__main__":
    main()
