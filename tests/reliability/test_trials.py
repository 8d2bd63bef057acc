"""A short form of each trial in `benchmarks/trials`. They assert on results, never on times."""

from contextlib import closing

import pytest

from benchmarks.trials import crashes, load, scaling
from benchmarks.trials.server import ServerProcess


def test_kills_lose_nothing_that_was_acknowledged(tmp_path):
    checked = crashes.trial(tmp_path / "data", kills=5)
    assert checked["uploads"] and checked["answers"] and checked["runs with a cell"]


def test_64_clients_all_get_their_answers(tmp_path):
    with closing(ServerProcess(tmp_path / "data")) as server:
        assert load.trial(server, 64, seconds=4)["Fewest by one client"] >= 1


@pytest.mark.parametrize("name", scaling.JOBS)
def test_a_hundredth_of_each_large_job_gives_the_right_answer(name):
    make, size = scaling.JOBS[name]
    assert all(scaling.measure(make(size // 100)))
