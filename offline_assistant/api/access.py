"""Who may use a listening server: a known host and origin, and the key or a link's secret."""

import hmac
import re
import secrets
from collections.abc import Collection
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from offline_assistant.api.console import static_file
from offline_assistant.api.errors import error_response
from offline_assistant.ownership import write_private

LINKS_PATH = "/v1/links"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LINK = re.compile(r"/link/([\w-]+)(/.*)")
_AUTHORITY = re.compile(r"(?:https?://)?(?:\[([^\]]+)\]|([^:/]+))(?::\d+)?")


def stored_key(data_dir: Path) -> str:
    path = data_dir / "api_key"
    if not path.exists() or not path.read_text().strip():
        write_private(path, f"sk-local-{secrets.token_hex(24)}")
    return path.read_text().strip()


def _hostname(authority: str) -> str:
    parts = _AUTHORITY.fullmatch(authority.lower())
    return parts[1] or parts[2] if parts else authority


class Access:
    """A link is a base URL with a secret in its path, for programs whose key is hard-coded. It lasts until deleted."""

    def __init__(self, app: ASGIApp, key: str, bound_host: str, allowed_hosts: Collection[str]) -> None:
        self._app, self._key = app, key
        self._allowed = {_hostname(host) for host in allowed_hosts}
        self._hosts = {*_LOOPBACK, bound_host.lower(), *self._allowed}
        self._links: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        link = _LINK.fullmatch(scope["path"])
        if is_linked := bool(link and link[1] in self._links):
            assert link
            scope = {**scope, "path": link[2], "raw_path": link[2].encode()}
        await (self._answer(scope, is_linked) or self._app)(scope, receive, send)

    def _answer(self, scope: Scope, is_linked: bool) -> Response | None:
        """None lets the request through."""
        headers, path, method = Headers(scope=scope), scope["path"], scope["method"]
        host, origin = headers.get("host", ""), headers.get("origin")
        if _hostname(host) not in self._hosts:
            return error_response(403, f"The host '{host}' is not allowed. Start the server with --allow-host NAME.")
        if origin is not None and origin.partition("://")[2] != host and _hostname(origin) not in self._allowed:
            return error_response(
                403, f"The origin '{origin}' is not allowed. Start the server with --allow-host NAME."
            )
        if path == "/health":
            return JSONResponse({"status": "ok"})
        if method in ("GET", "HEAD") and (page := static_file(path)):
            return page
        scheme, _, given = headers.get("authorization", "").partition(" ")
        has_key = scheme.lower() == "bearer" and hmac.compare_digest(
            given.strip().encode("latin-1"), self._key.encode()
        )
        if not has_key and not is_linked:
            return error_response(
                401, "Incorrect API key provided. The server prints its key when it starts.", code="invalid_api_key"
            )
        if has_key and (method, path) == ("POST", LINKS_PATH):
            self._links.add(secret := secrets.token_urlsafe(24))
            return JSONResponse({"id": secret, "object": "link", "path": f"/link/{secret}/v1"})
        if method == "DELETE" and path.startswith(f"{LINKS_PATH}/"):
            self._links.discard(secret := path.rpartition("/")[2])
            return JSONResponse({"id": secret, "object": "link.deleted", "deleted": True})
        return None
