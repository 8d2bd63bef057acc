"""Serves the console's static files. They hold no data, so they need no key."""

from pathlib import Path

from starlette.responses import FileResponse, Response

_FOLDER = Path(__file__).parents[1] / "console"
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_FILES = {f"/console/{path.relative_to(_FOLDER).as_posix()}": path for path in _FOLDER.rglob("*.*")}
_FILES["/"] = _FOLDER / "index.html"
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}


def static_file(path: str) -> Response | None:
    file = _FILES.get(path)
    return FileResponse(file, headers=_HEADERS, media_type=_TYPES.get(file.suffix, "text/plain")) if file else None
