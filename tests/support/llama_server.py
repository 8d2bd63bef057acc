"""llama.cpp's own programs, built natively from the sources that our llama-cpp-python ships."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

from offline_assistant.client.transport import httpx
from tests.support.places import llama_sources

_OFF = ("LLAMA_BUILD_TESTS", "LLAMA_BUILD_EXAMPLES", "LLAMA_BUILD_APP", "LLAMA_USE_PREBUILT_UI", "LLAMA_OPENSSL")


def built(program):
    folder = llama_sources() / "build"
    if not (folder / "bin" / program).exists():
        options = [
            "-DCMAKE_BUILD_TYPE=Release",
            "-DGGML_NATIVE=ON",
            "-DCMAKE_CXX_FLAGS=-w",
            *(f"-D{name}=OFF" for name in _OFF),
        ]
        for arguments in (
            ["-S", llama_sources(), "-B", folder, *options],
            ["--build", folder, "--parallel", str(os.cpu_count()), "--target", program],
        ):
            subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    return folder / "bin" / program


@contextmanager
def llama_server(program, weights, *flags):
    """Yields its process, and its address on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "--model", weights, "--host", "127.0.0.1", "--port", port, *flags]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not _is_ready(url):
                assert process.poll() is None, "llama-server did not start"
                time.sleep(0.05)
            yield process, url
        finally:
            process.kill()


def _is_ready(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health", trust_env=False).status_code == 200
    return False
