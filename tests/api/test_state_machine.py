"""Random sequences of calls, held against a simple model of run states, the thread lock and paging."""

import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule

from tests.support.scripted import ScriptedModel, WordEmbedder
from tests.support.stage import Stage, function


@dataclass(eq=False)
class Expected:
    id: str
    exists: bool = True
    ever: list[str] = field(default_factory=list)
    deleted: set[str] = field(default_factory=set)
    runs: dict[str, str] = field(default_factory=dict)

    @property
    def active(self):
        return next((run for run, status in self.runs.items() if status in ("in_progress", "requires_action")), None)


class Assistants(RuleBasedStateMachine):
    threads = Bundle("threads")

    def __init__(self):
        super().__init__()
        self.model = ScriptedModel()
        self.stage = Stage(Path(tempfile.mkdtemp()), model=self.model, embedder=WordEmbedder())
        self.assistant = self.stage.assistant(function("tide", port="string"))
        self.known = []

    def teardown(self):
        self.stage.close()
        shutil.rmtree(self.stage.folder)

    def send(self, method, thread, path="", *, allowed=True, **options):
        response = self.stage.http.request(method, f"/threads/{thread.id}{path}", **options)
        assert response.status_code == (404 if not thread.exists else 200 if allowed else 400), response.text
        return response.json() if response.status_code == 200 else None

    def settle(self, thread, run_id, status):
        thread.runs[run_id] = status
        assert self.stage.client.beta.threads.runs.poll(run_id, thread.id).status == status
        written = self.send("GET", thread, "/messages", params={"run_id": run_id})["data"]
        assert len(written) == (status == "completed")
        thread.ever += [message["id"] for message in written]

    @rule(target=threads)
    def create(self):
        self.known.append(Expected(self.stage.thread()))
        return self.known[-1]

    @rule(thread=threads, count=st.integers(1, 4))
    def post(self, thread, count):
        for _ in range(count):
            if message := self.send(
                "POST", thread, "/messages", allowed=not thread.active, json={"role": "user", "content": "Hi"}
            ):
                thread.ever.append(message["id"])

    @rule(thread=threads, status=st.sampled_from(["completed", "requires_action", "in_progress"]))
    def run(self, thread, status):
        self.model.is_waiting.clear()
        if thread.exists and not thread.active:
            self.script(status)
        if run := self.send("POST", thread, "/runs", allowed=not thread.active, json={"assistant_id": self.assistant}):
            if status == "in_progress":
                assert self.model.is_waiting.wait(10)
                thread.runs[run["id"]] = status
            else:
                self.settle(thread, run["id"], status)

    def script(self, status):
        if status == "requires_action":
            self.model.call(("tide", {"port": "Brest"}))
        elif status == "in_progress":
            self.model.pause_between("")

    @rule(thread=threads, status=st.sampled_from(["completed", "requires_action"]), is_right=st.booleans())
    def submit(self, thread, status, is_right):
        for run_id in list(thread.runs)[-1:]:
            action = (self.send("GET", thread, f"/runs/{run_id}") or {}).get("required_action")
            call_id = action["submit_tool_outputs"]["tool_calls"][0]["id"] if action and is_right else "call_other"
            if allowed := thread.exists and is_right and thread.runs[run_id] == "requires_action":
                self.script(status)
            body = {"tool_outputs": [{"tool_call_id": call_id, "output": "high"}]}
            if run := self.send("POST", thread, f"/runs/{run_id}/submit_tool_outputs", allowed=allowed, json=body):
                assert (run["status"], run["required_action"]) == ("queued", None)
                self.settle(thread, run_id, status)

    @rule(thread=threads)
    def cancel(self, thread):
        for run_id in list(thread.runs)[-1:]:
            if self.send("POST", thread, f"/runs/{run_id}/cancel", allowed=thread.active == run_id):
                self.settle(thread, run_id, "cancelled")

    @rule()
    def expire(self):
        self.stage.skipped_seconds += 601
        for thread in self.known:
            thread.runs = {
                run: "expired" if status == "requires_action" else status for run, status in thread.runs.items()
            }

    @rule(thread=threads, data=st.data())
    def delete(self, thread, data):
        if doomed := data.draw(st.sampled_from([*(id for id in thread.ever if id not in thread.deleted), None])):
            self.send("DELETE", thread, f"/messages/{doomed}")
            thread.deleted.add(doomed)
        else:
            self.send("DELETE", thread)
            thread.exists = False

    @rule(thread=threads, limit=st.integers(1, 4), order=st.sampled_from(["asc", "desc"]), data=st.data())
    def page(self, thread, limit, order, data):
        ordered = thread.ever if order == "asc" else thread.ever[::-1]
        after, before = (data.draw(st.sampled_from([None, *ordered])) for _ in range(2))
        between = ordered[ordered.index(after) + 1 if after else 0 : ordered.index(before) if before else None]
        left = [id for id in between if id not in thread.deleted]
        query = {"limit": limit, "order": order, "after": after, "before": before}
        if page := self.send(
            "GET", thread, "/messages", params={name: value for name, value in query.items() if value}
        ):
            assert [message["id"] for message in page["data"]] == (
                left[-limit:] if before and not after else left[:limit]
            )
            assert page["has_more"] == (len(left) > limit)

    @invariant()
    def runs_have_the_expected_states(self):
        for thread in self.known:
            if page := self.send("GET", thread, "/runs", params={"limit": 100}):
                assert {run["id"]: run["status"] for run in page["data"]} == thread.runs


TestAssistants = Assistants.TestCase
TestAssistants.settings = settings(max_examples=30, stateful_step_count=40)
