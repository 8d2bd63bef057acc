import json

import pytest

from offline_assistant.bench.report import Report, Result
from tests.support.places import run_command
from tests.support.tiny_models import tiny_model


def report(path, rate, milliseconds, cpu="Slow", weights="a"):
    results = [
        Result(measure="Prompt", setting="CPU", unit="tokens/s", values=[rate * 0.9, rate, rate * 1.1]),
        Result(measure="Search", setting="small", unit="ms", values=[milliseconds]),
    ]
    facts = {"hardware": {"CPU": cpu}, "build": {}, "model": {"Weights": weights}}
    path.write_text(Report(date="2027-01-01", was_busy=False, results=results, **facts).model_dump_json())
    return path


@pytest.mark.real
def test_bench_takes_every_measure_and_records_the_machine(tmp_path):
    options = ["--model", tiny_model("gemma2"), "--context", 1024, "--repeats", 1, "--json", tmp_path / "r.json"]
    done = run_command("bench", *options)
    assert done.returncode == 0, done.stderr

    saved = json.loads((tmp_path / "r.json").read_text())
    taken = {(result["measure"], result["setting"]) for result in saved["results"]}
    assert {
        ("Prompt", "CPU, depth 512"),
        ("Generation", "CPU, all threads"),
        ("Generation", "CPU, 4 at once"),
        ("First token", "CPU, its follow-up"),
        ("Embedding", "a few files"),
        ("Search, 95th percentile", "100,000 chunks"),
        ("Peak memory", "context 1024"),
    } <= taken
    assert saved["hardware"]["CPU"] and saved["build"]["llama-cpp-python"] and saved["model"]["Weights"]
    assert "Prompt" in done.stderr and "Peak memory" in done.stdout


def test_compare_gives_ratios_and_a_page_that_stands_alone(tmp_path):
    files = report(tmp_path / "old.json", 100, 8), report(tmp_path / "new.json", 250, 2, cpu="<script>[red]Fast")
    done = run_command("bench", "compare", *files, "--html", tmp_path / "page.html", COLUMNS=200)

    assert "250 ±10% (2.50×)" in done.stdout and "2 (4.00×)" in done.stdout and "[red]Fast" in done.stdout
    assert "Not comparable" not in done.stdout
    page = (tmp_path / "page.html").read_text()
    assert page.count("<rect") == 4 and not any(word in page for word in ("<script", "http", "src="))


def test_compare_says_when_reports_differ_in_more_than_hardware(tmp_path):
    files = report(tmp_path / "a.json", 1, 1), report(tmp_path / "b.json", 1, 1, weights="b")
    assert "Not comparable: the models' weights differ." in run_command("bench", "compare", *files).stdout
    files[1].write_text("{}")
    assert "b.json is not a report" in run_command("bench", "compare", *files).stderr
