import pytest

from tests.support.stage import function

IMAGE = {"type": "image_url", "image_url": {"url": "http://127.0.0.1/a.png"}}
USER = {"role": "user", "content": "Hi"}
CHAT = {"model": "gpt-4", "messages": [USER]}
ASSISTANT = {"model": "gpt-4"}


@pytest.mark.parametrize(
    ("path", "body", "status", "param", "words"),
    [
        ("/assistants", {}, 400, "model", "Missing required parameter"),
        ("/assistants", {"model": "llama-9"}, 400, "model", "does not exist"),
        ("/assistants", ASSISTANT | {"colour": "red"}, 400, "colour", "Unknown"),
        ("/assistants", ASSISTANT | {"name": "x" * 257}, 400, "name", "256"),
        ("/assistants", ASSISTANT | {"temperature": "hot"}, 400, "temperature", "number"),
        ("/assistants", ASSISTANT | {"metadata": {"k": 1}}, 400, "metadata.k", "string"),
        ("/assistants", ASSISTANT | {"id": "../x"}, 400, "id", "pattern"),
        ("/assistants", ASSISTANT | {"tools": [{"type": "browser"}]}, 400, "tools[0]", "browser"),
        ("/assistants", ASSISTANT | {"tools": [function("a b")]}, 400, "tools[0].function.name", "pattern"),
        ("/assistants", ASSISTANT | {"tools": [function("f"), function("f")]}, 400, "tools[1].function.name", "taken"),
        ("/assistants", ASSISTANT | {"tools": [function("f", n="int")]}, 400, "tools[0].function.parameters", "'f'"),
        ("/assistants", ASSISTANT | {"file_ids": ["file-none"]}, 404, "id", "No such File object: file-none"),
        (
            "/assistants",
            ASSISTANT | {"tool_resources": {"file_search": {"vector_store_ids": ["vs_x"]}}},
            404,
            None,
            "vs_x",
        ),
        ("/threads", {"messages": [USER, USER | {"file_ids": ["file-none"]}]}, 404, "id", "file-none"),
        ("/threads", {"messages": [USER | {"role": "system"}]}, 400, "messages[0].role", "'user' or 'assistant'"),
        ("/threads", {"messages": [USER | {"content": [IMAGE]}]}, 400, "messages[0].content[0]", "reads text only"),
        ("/threads/runs", {"assistant_id": "asst_x", "thread": {"messages": [USER]}}, 404, None, "No assistant found"),
        ("/threads/runs", {"assistant_id": "asst_x", "max_prompt_tokens": 5}, 400, "max_prompt_tokens", "256"),
        ("/threads/thread_x/messages", USER, 404, None, "No thread found with id 'thread_x'."),
        ("/vector_stores", {"file_ids": ["file-none"]}, 404, "id", "file-none"),
        ("/chat/completions", CHAT | {"logprobs": True}, 400, "logprobs", "not supported"),
        ("/chat/completions", CHAT | {"tool_choice": "required"}, 400, "tool_choice", "no tools"),
        (
            "/chat/completions",
            CHAT | {"messages": [USER | {"content": [IMAGE]}]},
            400,
            "messages[0].content[0]",
            "text only",
        ),
        (
            "/chat/completions",
            CHAT | {"messages": [{"role": "tool", "content": "x"}]},
            400,
            "messages[0].tool_call_id",
            "answer",
        ),
        ("/chat/completions", CHAT | {"messages": [USER | {"content": "word " * 9000}]}, 400, None, "--context"),
        ("/responses", {"input": "Hi", "tools": [{"type": "web_search"}]}, 400, "tools[0]", "web_search"),
        ("/responses", {"input": "Hi", "previous_response_id": "resp_x"}, 400, "previous_response_id", "not found"),
        ("/responses", {"input": "word " * 9000}, 400, "input", "truncation disabled"),
        (
            "/responses",
            {"input": [{"type": "function_call_output", "call_id": "c", "output": ""}]},
            400,
            "input",
            "No tool call",
        ),
        ("/embeddings", {"model": "text-embedding-3-small", "input": []}, 400, "input", "empty"),
        (
            "/embeddings",
            {"model": "text-embedding-3-small", "input": "a", "dimensions": 1536},
            400,
            "dimensions",
            "384",
        ),
        ("/audio/speech", {}, 404, None, "Invalid URL (POST /v1/audio/speech)"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(stage, path, body, status, param, words):
    response = stage.http.post(path, json=body)

    error = response.json()["error"]
    assert (response.status_code, error["param"], error["type"]) == (status, param, "invalid_request_error")
    assert words in error["message"]
    store = stage.engine.store
    assert not any(
        table.all() for table in (store.assistants, store.threads, store.items, store.runs, store.vector_stores)
    )


@pytest.mark.parametrize(
    "body",
    [b"{", b"[]", b'{"model": NaN}', b'{"name": "\\ud800"}', b"[" * 100_000, b"\xff"],
    ids=lambda b: repr(b[:20]),
)
def test_a_malformed_body_is_a_400(stage, body):
    response = stage.http.post("/assistants", content=body, headers={"content-type": "application/json"})
    assert response.status_code == 400
    assert "JSON" in response.json()["error"]["message"]


def test_an_oversized_body_is_refused(stage):
    assert stage.http.post("/threads", json={"metadata": {"k": "x" * 2**25}}).status_code == 413


@pytest.mark.parametrize(("query", "param"), [("limit=101", "limit"), ("order=up", "order"), ("after=asst_x", "after")])
def test_bad_paging_is_named(stage, query, param):
    assert stage.http.get(f"/assistants?{query}").json()["error"]["param"] == param


def test_an_upload_needs_a_known_purpose(stage):
    response = stage.http.post("/files", files={"file": ("a.txt", b"a")}, data={"purpose": "fun"})
    assert response.json()["error"]["param"] == "purpose"
    assert not list((stage.folder / "files").iterdir())


def test_explicit_nulls_count_as_absent(stage):
    message = USER | {"attachments": None, "metadata": None, "file_ids": None}
    body = {
        "assistant_id": stage.assistant(),
        "thread": {"messages": [message]},
        "metadata": None,
        "tools": None,
        "stream": None,
    }
    assert stage.http.post("/threads/runs", json=body).json()["status"] == "queued"


@pytest.mark.parametrize(
    ("field", "keyword"),
    [({"type": "string", "pattern": "^(ab$"}, "pattern"), ({"type": "array", "uniqueItems": True}, "uniqueItems")],
)
def test_m9_a_strict_schema_that_cannot_be_enforced_is_refused(stage, field, keyword):
    response = stage.http.post("/assistants", json=ASSISTANT | {"tools": [function("label", strict=True, code=field)]})
    assert response.status_code == 400
    assert all(word in response.json()["error"]["message"] for word in ("'label'", "'code'", keyword))
