"""Says on stderr what the engine is doing, so that a slow model never looks stuck."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import openai
from rich.text import Text

from offline_assistant.cli.text_output import printable
from offline_assistant.terminal import console

_POLL_SECONDS = 0.4
# Where stderr is a file, only a wait this long is worth a line.
_LOGGED_SECONDS = 5


class Progress:
    def __init__(self) -> None:
        self._spinner = console.status("", refresh_per_second=5)
        self._look: Callable[[], Any] | None = None
        self._lock, self._closed = threading.RLock(), threading.Event()
        self._is_shown, self._logged_at = False, time.monotonic()
        threading.Thread(target=self._poll, daemon=True).start()

    def show(self, text: str) -> None:
        with self._lock:
            self._is_shown = True
            self._spinner.update(Text(printable(text)))
            self._spinner.start()
            if not console.is_terminal and time.monotonic() - self._logged_at > _LOGGED_SECONDS:
                console.print(printable(text))
                self._logged_at = time.monotonic()

    def follow(self, look: Callable[[], Any]) -> None:
        """`look` gives a run's activity."""
        self._look = look
        self.show("Working")

    def hide(self) -> None:
        with self._lock:
            self._is_shown = False
            self._spinner.stop()

    def close(self) -> None:
        self._closed.set()
        self.hide()

    def _poll(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            if self._is_shown and self._look:
                with suppress(openai.APIError, RuntimeError):
                    activity = self._look()
                    share = "" if activity["progress"] is None else f": {activity['progress']:.0%}"
                    with self._lock:
                        if self._is_shown and activity["text"]:
                            self.show(activity["text"] + share)
