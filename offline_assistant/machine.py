"""The cores and the memory that this process may use. In a container, that is less than the machine has."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class Memory(NamedTuple):
    total: int
    available: int


def allowed_cpus() -> Sequence[int]:
    """Logical ones, by their numbers."""
    process = psutil.Process()
    return process.cpu_affinity() if hasattr(process, "cpu_affinity") else range(psutil.cpu_count() or 1)


def cores() -> int:
    """Physical ones; more threads than that slow llama.cpp down."""
    allowed = len(allowed_cpus())
    quotas = [*_limits("cpu.max"), *_limits("cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min(
        allowed, psutil.cpu_count(logical=False) or allowed, *(math.ceil(time / period) for time, period in quotas)
    )


def memory() -> Memory:
    whole, limits = psutil.virtual_memory(), [*_limits("memory.max"), *_limits("memory.limit_in_bytes")]
    total = min([whole.total, *(size for (size,) in limits)])
    return Memory(total, min(total, whole.available))


def _limits(*names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each Linux control group around this process that sets them."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for folder in (_GROUPS / controllers / part for part in (group, *group.parents)):
            try:
                words = " ".join((folder / name).read_text() for name in names).split()
            except OSError:
                continue
            if all(map(str.isdecimal, words)):  # No limit reads as "max" or -1.
                yield list(map(int, words))
