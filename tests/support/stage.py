"""An engine on a test's folder, with SDK clients whose every exchange is checked against the spec."""

import time

import openai

from offline_assistant.api.app import create_app
from offline_assistant.client.clients import OpenAI  # noqa: F401  (Gives the SDK back its `file_ids`.)
from offline_assistant.client.portal import Portal
from offline_assistant.client.transport import SyncTransport, httpx
from offline_assistant.engine import Engine
from offline_assistant.settings import Settings
from tests.support import spec

BASE_URL = "http://127.0.0.1/v1"


class Stage:
    def __init__(self, folder, settings=None, **parts):
        self.folder, self.settings, self.parts = folder, settings or {}, parts
        self.skipped_seconds = 0
        self.exchanges = []
        self.open()

    def restart(self):
        self.close()
        self.open()

    def close(self):
        self._portal.close()
        self.engine.close()

    def check_exchanges(self):
        for request, start, *bodies in self.exchanges if spec.is_available() else ():
            is_v1 = dict(request["headers"]).get(b"openai-beta") == b"assistants=v1"
            content_type = dict(start["headers"]).get(b"content-type", b"").decode()
            body = b"".join(message["body"] for message in bodies)
            spec.check_exchange(request["method"], request["path"], is_v1, start["status"], content_type, body)

    def open(self):
        settings = Settings(data_dir=self.folder, **self.settings)
        self.engine = Engine(settings, clock=lambda: time.time() + self.skipped_seconds, **self.parts)
        app = create_app(self.engine)

        async def recorded(scope, receive, send):
            exchange = [scope]

            async def record(message):
                exchange.append(message)
                if len(exchange) == 2:
                    self.exchanges.append(exchange)
                await send(message)

            await app(scope, receive, record)

        self._portal = Portal(recorded)
        transport = SyncTransport(self._portal, lambda: None)
        self.http = httpx.Client(transport=transport, base_url=BASE_URL, timeout=120)
        self.v1 = httpx.Client(transport=transport, base_url=BASE_URL, headers={"OpenAI-Beta": "assistants=v1"})
        self.client = openai.OpenAI(base_url=BASE_URL, api_key="x", http_client=self.http, max_retries=0, timeout=300)

    def upload(self, name, content):
        data = content.encode() if isinstance(content, str) else content
        return self.client.files.create(file=(name, data), purpose="assistants").id

    def store_with(self, files, **options):
        """A vector store whose files have all been indexed, or have failed."""
        store = self.client.vector_stores.create()
        file_ids = [self.upload(name, content) for name, content in files.items()]
        self.client.vector_stores.file_batches.create_and_poll(
            store.id, file_ids=file_ids, poll_interval_ms=10, **options
        )
        return store.id

    def search(self, store_id, query, **options):
        return self.client.vector_stores.search(store_id, query=query, **options).data

    def assistant(self, *tools, **options):
        tools = [{"type": tool} if isinstance(tool, str) else tool for tool in tools]
        return self.client.beta.assistants.create(model="gpt-4", tools=tools, **options).id

    def thread(self, *texts):
        return self.client.beta.threads.create(messages=[{"role": "user", "content": text} for text in texts]).id

    def ask(self, assistant_id, text, thread_id=None, **options):
        """Posts a message, and returns its run once it is the client's turn."""
        return self.client.beta.threads.runs.create_and_poll(
            thread_id=thread_id or self.thread(),
            assistant_id=assistant_id,
            additional_messages=[{"role": "user", "content": text}],
            **options,
        )

    def submit(self, run, *outputs):
        calls = run.required_action.submit_tool_outputs.tool_calls
        given = [{"tool_call_id": call.id, "output": output} for call, output in zip(calls, outputs, strict=True)]
        return self.client.beta.threads.runs.submit_tool_outputs_and_poll(
            run_id=run.id, thread_id=run.thread_id, tool_outputs=given
        )

    def poll(self, run):
        return self.client.beta.threads.runs.poll(run.id, run.thread_id)

    def message(self, run):
        return self.client.beta.threads.messages.list(run.thread_id, run_id=run.id).data[0]

    def answer(self, run):
        assert run.status == "completed", run
        return self.message(run).content[-1].text

    def steps(self, run):
        return self.client.beta.threads.runs.steps.list(run.id, thread_id=run.thread_id, order="asc", limit=100).data

    def cells(self, run):
        calls = [call for step in self.steps(run) if step.type == "tool_calls" for call in step.step_details.tool_calls]
        return [call.code_interpreter for call in calls if call.type == "code_interpreter"]

    def logs(self, run):
        return ["\n".join(out.logs for out in cell.outputs if out.type == "logs") for cell in self.cells(run)]


def function(name, description="", strict=None, **properties):
    """A function tool; a property is a type's name or a schema, and all are required."""
    properties = {key: {"type": kind} if isinstance(kind, str) else kind for key, kind in properties.items()}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters, "strict": strict},
    }


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result
