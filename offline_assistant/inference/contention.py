"""Leaves cores to other programs. llama.cpp's threads wait for one another, so one that shares a core stalls all."""

import time

import psutil

from offline_assistant import machine

_SAMPLE_SECONDS = 0.25


class Contention:
    def __init__(self, most_threads: int) -> None:
        self._cores = machine.allowed_cpus()
        self._most = self._threads = most_threads
        self._sampled_at, self._others = time.monotonic(), self._others_seconds()

    def threads(self) -> int:
        """As many as others have lately left cores for."""
        if (elapsed := time.monotonic() - self._sampled_at) >= _SAMPLE_SECONDS:
            before, self._others = self._others, self._others_seconds()
            self._sampled_at += elapsed
            taken = round(max(0, self._others - before) / elapsed)
            self._threads = max(1, min(self._most, len(self._cores) - taken)) if taken else self._most
        return self._threads

    def _others_seconds(self) -> float:
        """Programs of a low priority give way by themselves, and do not count."""
        cores = [times for core, times in enumerate(psutil.cpu_times(percpu=True)) if core in self._cores]
        return float(sum(times.user + times.system for times in cores) - time.process_time())
