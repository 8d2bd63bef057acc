"""A real disk that fills up: a small tmpfs, in a mount namespace of the test's own."""

import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import openai
import pytest

from offline_assistant.upkeep.backup import problems
from tests.support.places import ROOT
from tests.support.scripted import ScriptedModel, WordEmbedder
from tests.support.stage import Stage, wait_for


@pytest.mark.skipif(not shutil.which("unshare"), reason="needs Linux's unshare")
def test_a_full_disk_gives_a_clear_error_and_loses_nothing(tmp_path):
    mounted = ["unshare", "--mount", "--map-root-user", "sh", "-c", 'mount -t tmpfs -o size=8m none "$0" && exec "$@"']
    command = [*mounted, tmp_path, sys.executable, "-m", "tests.reliability.test_full_disk", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")


def _fill_and_free(disk):
    model = ScriptedModel().pause_between("Half")
    stage = Stage(disk / "data", model=model, embedder=WordEmbedder())
    threads, assistant = stage.client.beta.threads, stage.assistant()
    store, idle = stage.store_with({"gate.txt": "The east gate shuts at 21:40."}), stage.thread("Kept")
    run = threads.runs.create(stage.thread("Hi"), assistant_id=assistant)
    wait_for(model.is_waiting.is_set)
    with suppress(OSError):
        (disk / "filler").write_bytes(bytes(2**23))

    for action in (
        lambda: stage.upload("small.txt", "x" * 10**4),
        lambda: stage.upload("spooled.txt", "x" * 2**21),
        lambda: threads.messages.create(idle, role="user", content="x" * 10**5),
    ):
        with pytest.raises(openai.APIStatusError, match="disk is full") as raised:
            action()
        assert raised.value.status_code == 507
    model.go_on.set()
    wait_for(lambda: stage.engine.traces.activity(run.id) is None)
    assert stage.search(store, "gate")[0].filename == "gate.txt"

    (disk / "filler").unlink()
    assert "disk is full" in stage.poll(run).last_error.message
    assert stage.answer(stage.ask(assistant, "Again", run.thread_id)).value == "OK."
    stage.restart()
    assert [message.content[0].text.value for message in stage.client.beta.threads.messages.list(idle)] == ["Kept"]
    assert len(list((stage.folder / "files").iterdir())) == 1
    assert not list(problems(stage.folder, read_files=True))
    stage.close()


if __name__ == "__main__":
    import tempfile
    import warnings

    warnings.simplefilter("ignore")
    tempfile.tempdir = sys.argv[1]
    _fill_and_free(Path(sys.argv[1]))
