"""Every released format opens, whole. `stored_folder.py` wrote each folder, which must never change."""

import hashlib
import json
import shutil
import time
from pathlib import Path

import pytest

from offline_assistant.store.migrations import FORMAT_VERSION


def assert_holds(now, then, where):
    """Later releases may show more fields, but no fewer."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        for at, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where}[{at}]")
    else:
        assert now == then, where


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_all_of_a_released_folder_opens_and_its_thread_goes_on(new_stage, model, tmp_path, version):
    released = Path(__file__).with_name(f"format_{version}")
    shown = json.loads((released / "shown.json").read_text("utf-8"))
    shutil.copytree(released / "data", tmp_path / "data0")
    stage = new_stage()
    stage.skipped_seconds = shown["at"] - time.time()

    for path, then in shown["paths"].items():
        assert_holds(stage.http.get(path).json(), then, path)
    for file in shown["paths"]["/files"]["data"]:
        assert hashlib.sha256(stage.client.files.content(file["id"]).read()).hexdigest() == file["sha256"]
    assert stage.search(shown["paths"]["/vector_stores"]["last_id"], "駐輪場")[0].filename == "案内.txt"

    model.run_code("len(pd.read_csv('out.csv'))").say("Done.")
    waiting = stage.client.beta.threads.runs.list(shown["paths"]["/threads"]["first_id"]).data[0]
    assert stage.logs(stage.submit(waiting, "15:10")) == ["2"]
    assert model.last_request.turns[0].text == "When does the east gate shut?"
