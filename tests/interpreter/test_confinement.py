"""Both Linux ways of confining, tried with a file, a variable and servers that the test sets up."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from offline_assistant.interpreter.bubblewrap import Bubblewrap
from offline_assistant.interpreter.host_sandboxes import Landlock
from offline_assistant.interpreter.kernel import Kernel
from offline_assistant.interpreter.sandbox import Limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap and Landlock are Linux's")
LIMITS = Limits(seconds=20, memory_bytes=2 * 1024**3, disk_bytes=32 * 1024**2, processes=12, output_characters=200_000)


@pytest.fixture(params=["bubblewrap", "landlock"])
def kernel(request, tmp_path, monkeypatch):
    if request.param == "bubblewrap" and not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed, so the engine uses Landlock here")
    monkeypatch.setenv("TEST_SECRET", "quetzal")
    started = Kernel(Bubblewrap() if request.param == "bubblewrap" else Landlock(tmp_path / "kernels"), LIMITS)
    yield started
    started.close()


def run(kernel, code):
    outputs = kernel.run(code, threading.Event())
    return outputs.failed, "\n".join(outputs.finished())


def test_a_cell_reaches_nothing_of_the_host(kernel, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("quetzal")
    secret.chmod(0o600)
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX) as unix,
        tempfile.TemporaryDirectory() as short,
    ):
        unix.bind(f"{short}/s")
        unix.listen()
        for attempt in (
            f"open({str(secret)!r}).read()",
            f"open({str(secret)!r}, 'a').write('x')",
            f"os.listdir({str(tmp_path)!r})",
            f"open({sys.prefix!r} + '/planted', 'w')",
            "os.environ['TEST_SECRET']",
            f"socket.create_connection({tcp.getsockname()!r}, 2)",
            f"socket.socket(socket.AF_UNIX).connect({unix.getsockname()!r})",
            f"os.kill({os.getpid()}, 0)",
        ):
            assert run(kernel, f"import os, socket\n{attempt}")[0], attempt
    run(kernel, f"os.chmod({str(secret)!r}, 0o777)")
    assert (secret.read_text(), secret.stat().st_mode & 0o777) == ("quetzal", 0o600)
    assert (
        run(kernel, "[line.split()[1] for line in open('/proc/self/status') if 'CapEff' in line]")[1]
        == "['0000000000000000']"
    )


def test_files_go_in_and_out_but_links_are_not_followed(kernel, tmp_path):
    (tmp_path / "given").write_text("given")
    kernel.workdir.put("in/a.txt", tmp_path / "given")
    code = (
        "import os, shutil; shutil.copy2('/mnt/data/in/a.txt', 'b.txt'); "
        f"os.symlink({str(tmp_path)!r}, 'link'); os.mkfifo('pipe'); os.getcwd()"
    )
    assert run(kernel, code) == (False, "'/mnt/data'")

    assert set(kernel.workdir.stamps()) == {"in/a.txt", "b.txt"}
    for name in ("link/given", "pipe"):
        with pytest.raises(OSError), kernel.workdir.open(name):
            pass
    with pytest.raises(OSError):
        kernel.workdir.put("link/planted", tmp_path / "given")


def test_a_cell_that_passes_a_limit_ends_alone_with_a_message(kernel):
    assert "MemoryError" in run(kernel, "bytearray(3 * 1024**3)")[1]
    failed, text = run(kernel, "while True: print('x' * 1000, flush=True)")
    assert failed and "output limit" in text and len(text) < 40_000
    assert run(kernel, "6 * 7") == (False, "42")
    failed, text = run(kernel, "for name in 'abcd': open(name, 'wb').write(bytes(20 * 1024**2))")
    assert failed and ("No space left" in text or "disk limit" in text)


def test_too_many_processes_end_the_kernel(kernel):
    failed, text = run(
        kernel, "import subprocess; [p.wait() for p in [subprocess.Popen(['sleep', '15']) for _ in range(20)]]"
    )
    assert failed and "limit of 12 processes" in text


def test_a_crash_is_reported(kernel):
    failed, text = run(kernel, "import os; os._exit(1)")
    assert failed and "died" in text and not kernel.is_alive


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already ran as an ordinary user")
def test_both_ways_confine_an_ordinary_user_too():
    script = (
        "import tempfile, threading, pathlib; from offline_assistant.interpreter import kernel, pool\n"
        "folder = pathlib.Path(tempfile.mkdtemp()); (folder / 'secret').write_text('x')\n"
        "for way in pool.sandboxes(folder, False):\n"
        "    started = kernel.Kernel(way, pool.Limits(20, 2**32))\n"
        "    print([started.run(code, threading.Event()).failed for code in ('1', "
        "f'open(\"{folder}/secret\")')]); started.close()"
    )
    if not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")
    # A private mount view, in which the folders above Python and the checkout can be entered by that user.
    wanted = {sys.base_prefix, sys.prefix, str(Path(__file__).parents[2])}
    closed = {str(up) for path in wanted for up in Path(path).parents if not up.stat().st_mode & 1}
    mounts = [part for path in closed for part in ("--tmpfs", path)]
    mounts += [part for path in sorted(wanted) for part in ("--perms", "0755", "--dir", path, "--ro-bind", path, path)]
    as_nobody = [
        "setpriv",
        "--reuid=65534",
        "--regid=65534",
        "--clear-groups",
        "env",
        "HOME=/nonexistent",
        sys.executable,
        "-c",
        script,
    ]
    done = subprocess.run(
        ["bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL", *mounts, *as_nobody],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.stdout.splitlines() == ["[False, True]"] * 2, done.stderr
