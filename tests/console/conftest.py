import pytest

from benchmarks.trials.server import Api
from tests.support.browser import chromium, chromium_path
from tests.support.serving import KEY, serving


@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        pytest.skip("needs Chromium or Chrome on the path")
    with chromium() as started:
        yield started


@pytest.fixture
def server(tmp_path, model, embedder):
    with serving(tmp_path / "data", model=model, embedder=embedder) as server:
        yield server


@pytest.fixture
def api(server):
    return Api(server.url)


@pytest.fixture
def page(browser, server):
    """Signed in. Every test also proves that nothing left the origin, broke the policy or threw."""
    context = browser.new_context(base_url=server.url, permissions=["clipboard-read", "clipboard-write"])
    page, faults = context.new_page(), []
    own = (f"{server.url}/", f"blob:{server.url}/", "data:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on(
        "dialog", lambda dialog: faults.append(dialog.message) if dialog.type == "alert" else dialog.accept("Store")
    )
    page.goto(f"/#key={KEY}")
    yield page
    context.close()
    assert faults == []
