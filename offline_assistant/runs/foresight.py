"""Has the model read, on idle time, what the next run will most likely need."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from offline_assistant.errors import Cancelled, ProductError, log_failure
from offline_assistant.runs.loop import Parts
from offline_assistant.runs.prompt import OverBudget
from offline_assistant.runs.requests import user_messages
from offline_assistant.store.records import Assistant, Behaviour, Run, Thread, ToolChoice
from offline_assistant.store.table import Cursor

# Programs post a message and start its run at once, and then there is nothing to gain.
QUIET_SECONDS = 0.3
_REMEMBERED = 4


class Foresight:
    def __init__(self, parts: Parts, is_idle: Callable[[], bool], is_in_place: Callable[[str], bool]) -> None:
        """`is_in_place` says whether a model can be used without a swap."""
        self._parts, self._store, self._is_idle, self._is_in_place = parts, parts.store, is_idle, is_in_place
        self._expected: deque[str] = deque(maxlen=_REMEMBERED)
        self._latest_assistant_id = ""
        self._wake, self._closing, self._outdated = threading.Event(), threading.Event(), threading.Event()
        self.is_working = False
        self._thread = threading.Thread(target=self._work, name="foresight", daemon=True)
        self._thread.start()

    def expect(self, id: str) -> None:
        """A run of this assistant, or on this thread, is likely."""
        self._expected.append(id)
        self._wake.set()

    def interrupt(self) -> None:
        """Something was deleted, and what is being read may hold it."""
        self._outdated.set()

    def close(self) -> None:
        self._closing.set()
        self._outdated.set()
        self._wake.set()
        self._thread.join()

    def _work(self) -> None:
        while self._wake.wait() and not self._closing.is_set():
            self._wake.clear()
            if self._closing.wait(QUIET_SECONDS) or self._wake.is_set():
                self._wake.set()
                continue
            while self._expected and self._is_idle() and not self._wake.is_set():
                self._attempt(self._expected.popleft())
            if self._expected:
                self._wake.set()

    def _attempt(self, id: str) -> None:
        self._outdated.clear()
        self.is_working = True
        try:
            self._read_ahead(id)
        except Cancelled:
            self.expect(id)
        except (ProductError, OverBudget):  # The run itself will report it.
            pass
        except Exception as error:
            log_failure("Reading ahead failed", error)
        finally:
            self.is_working = False

    def _read_ahead(self, id: str) -> None:
        thread, assistant = self._store.threads.find(id=id), self._store.assistants.find(id=id)
        run = self._likely_run(thread, assistant)
        if run is None or not self._is_in_place(run.model):
            return
        with self._parts.use_model(run.model, self._outdated) as model:
            prompt = self._parts.prompt(model, run, thread or Thread(id=id), ToolChoice())
            request, items = prompt.request, prompt.items
            is_posted = bool(user_messages(items[-1:]))
            if is_posted and run.search_tool:  # What the search finds will go ahead of the message.
                request, is_posted = replace(request, turns=request.turns[:-1]), False
            model.prepare(
                request,
                lambda: self._outdated.is_set() or self._closing.is_set() or not self._is_idle(),
                awaits_message=not is_posted,
            )

    def _likely_run(self, thread: Thread | None, assistant: Assistant | None) -> Run | None:
        """One like the thread's last; for a new thread, one of the assistant that was last saved or run."""
        for last in self._store.runs.page(Cursor(limit=1), parent=thread.id).records if thread else ():
            self._latest_assistant_id = last.assistant_id or self._latest_assistant_id
            is_over = last.ended_at is not None
            return last.model_copy(update={"id": "", "max_prompt_tokens": None}) if is_over else None
        assistant = self._store.assistants.find(id=self._latest_assistant_id) if thread else assistant
        if assistant is None:
            return None
        self._latest_assistant_id = assistant.id
        behaviour = {name: getattr(assistant, name) for name in Behaviour.model_fields}
        return Run(thread_id=thread.id if thread else "", resources=assistant.resources, **behaviour)
