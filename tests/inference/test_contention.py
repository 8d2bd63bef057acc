import time
from types import SimpleNamespace

import psutil
import pytest

from offline_assistant.inference.contention import Contention


@pytest.mark.parametrize(
    ("cores", "most", "others", "expected"),
    [(2, 2, 0.2, 2), (2, 2, 0.8, 1), (2, 2, 2, 1), (8, 8, 3, 5), (16, 8, 3, 8), (2, 4, 0, 4)],
)
def test_threads_leave_busy_cores_alone_and_come_back(monkeypatch, cores, most, others, expected):
    clock = SimpleNamespace(now=0, own=0, others=0)
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    monkeypatch.setattr(time, "process_time", lambda: clock.own)
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda self: range(cores), raising=False)
    monkeypatch.setattr(
        psutil, "cpu_times", lambda percpu: [SimpleNamespace(user=(clock.own + clock.others) / cores, system=0)] * cores
    )
    contention = Contention(most)

    clock.now, clock.own, clock.others = 1, cores - others, others
    assert contention.threads() == expected
    clock.now, clock.own = 2, clock.own + 1
    assert contention.threads() == most
