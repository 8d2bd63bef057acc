"""Resumable, checked downloads from the model hub."""

import hashlib
from pathlib import Path

from huggingface_hub import get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from offline_assistant.errors import ProductError


class Refused(ProductError):
    """The hub answered, and does not serve this file to us."""


def download(repo: str, filename: str, target: Path) -> Path:
    """Fetch one file unless it is there. `target` appears only once whole; the caller holds the folder's lock."""
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    url = hf_hub_url(repo, filename)
    try:
        remote = get_hf_file_metadata(url)
        # hf_hub_download starts again after an interruption, so keep the partial file ourselves.
        partial = target.with_name(f"{target.name}.{hashlib.sha256(str(remote.etag).encode()).hexdigest()[:12]}.part")
        with partial.open("ab") as file:
            if file.tell() != remote.size:
                http_get(
                    url,
                    file,
                    resume_size=file.tell(),
                    headers=build_hf_headers(),
                    expected_size=remote.size,
                    displayed_filename=filename,
                )
    except Exception as error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise Refused(f"The hub refuses {repo}:{filename} (HTTP {error.response.status_code}).") from error
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ProductError(f"Could not download {repo}:{filename} ({cause}). Run it again to resume.") from error
    if not _matches(partial, remote.etag or ""):
        partial.unlink()
        raise ProductError(f"{repo}:{filename} arrived damaged (wrong checksum). Run it again.")
    return partial.replace(target)


def _matches(path: Path, etag: str) -> bool:
    """The hub's tag is the SHA-256 of a large file, and the git object id of a small one."""
    digest = hashlib.sha256() if len(etag) == 64 else hashlib.sha1(b"blob %d\0" % path.stat().st_size)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == etag
