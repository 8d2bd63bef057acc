import psutil
import pytest

from offline_assistant import machine

GIB = 2**30


@pytest.fixture
def confine(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: 64)
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda self: range(64), raising=False)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    "files",
    [
        {"cgroup": "0::/", "cpu.max": "250000 100000", "memory.max": GIB},
        {
            "cgroup": "0::/a/b",
            "a/cpu.max": "300000 100000",
            "a/b/cpu.max": "max 100000",
            "a/memory.max": GIB,
            "a/b/memory.max": 2 * GIB,
        },
        {
            "cgroup": "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n0::/",
            "cpu,cpuacct/cpu.cfs_quota_us": 300000,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": GIB,
        },
    ],
    ids=["container", "limit on a parent", "version 1"],
)
def test_a_control_group_limits_cores_and_memory(confine, files):
    confine(files)
    assert (machine.cores(), machine.memory().total) == (3, GIB)
    assert machine.memory().available <= GIB


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"cgroup": "0::/", "cpu.max": "max 100000", "memory.max": "max"},
        {"cgroup": "1:cpu:/", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000},
    ],
)
def test_without_limits_the_whole_machine_counts(confine, files):
    confine(files)
    assert (machine.cores(), machine.memory().total) == (64, psutil.virtual_memory().total)
