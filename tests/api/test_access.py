import pytest

from offline_assistant.client.transport import httpx
from tests.support.serving import KEY, serving

AUTHORIZED = {"authorization": f"Bearer {KEY}"}


@pytest.fixture
def http(tmp_path, model, embedder):
    with (
        serving(tmp_path, ["desk.example"], model=model, embedder=embedder) as server,
        httpx.Client(base_url=server.url, trust_env=False) as client,
    ):
        yield client


def test_every_route_but_health_needs_the_key(http):
    assert http.get("/health").status_code == 200
    paths = http.get("/v1/openapi.json", headers=AUTHORIZED).json()["paths"]
    assert len(paths) > 35
    for path, methods in (paths | {"/v1/links": ["post"], "/v1/openapi.json": ["get"]}).items():
        for method in methods:
            response = http.request(method, path, headers={"authorization": "Bearer wrong"})
            assert (response.status_code, response.json()["error"]["code"]) == (401, "invalid_api_key"), path


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "other.example"}, 403),
        ({"host": "localhost.other.example"}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://localhost:1"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:80", "origin": "http://localhost:80"}, 200),
        ({"host": "[::1]:80"}, 200),
        ({"host": "Desk.example", "origin": "https://desk.example"}, 200),
    ],
)
def test_foreign_hosts_and_origins_are_refused(http, headers, status):
    assert http.get("/v1/models", headers=AUTHORIZED | headers).status_code == status


def test_a_link_takes_any_key_until_it_is_deleted(http):
    link = http.post("/v1/links", headers=AUTHORIZED).json()
    assert http.get(f"{link['path']}/models").status_code == 200
    assert http.post(f"{link['path']}/links").status_code == 404
    http.delete(f"/v1/links/{link['id']}", headers=AUTHORIZED)
    assert http.get(f"{link['path']}/models").status_code == 401
