import threading

import pytest

from offline_assistant.errors import ProductError
from offline_assistant.upkeep.backup import back_up, problems, restore
from tests.support.places import run_command


def test_a_backup_taken_during_writes_opens_elsewhere_with_its_index(new_stage, embedder, tmp_path):
    stage = new_stage()
    store = stage.store_with({"gate.txt": "The east gate shuts at 21:40."})
    run, done = stage.ask(stage.assistant(), "こんにちは"), threading.Event()

    def churn():
        previous = stage.upload("first.txt", "x")
        while not done.is_set():
            previous, _ = stage.upload("next.txt", "x" * 10**5), stage.client.files.delete(previous)

    (writer := threading.Thread(target=churn)).start()
    try:
        taken = run_command("backup", tmp_path / "copy", "--data-dir", stage.folder)
    finally:
        done.set()
        writer.join()
    assert taken.returncode == 0, taken.stderr
    assert run_command("restore", tmp_path / "copy", "--data-dir", tmp_path / "data1").returncode == 0

    embedder.embedded.clear()
    elsewhere = new_stage()
    assert elsewhere.answer(run).value == "OK."
    assert elsewhere.search(store, "gate")[0].filename == "gate.txt" and embedder.embedded == ["gate"]
    assert not list(problems(elsewhere.folder, read_files=True))
    assert (tmp_path / "copy").stat().st_mode & 0o777 == 0o700


def test_nothing_is_overwritten_and_a_damaged_backup_is_refused(stage, tmp_path):
    file = stage.upload("a.txt", "kept")
    back_up(stage.folder, tmp_path / "copy")
    with pytest.raises(ProductError, match="already exists"):
        back_up(stage.folder, tmp_path / "copy")
    stage.close()
    with pytest.raises(ProductError, match="already holds data"):
        restore(tmp_path / "copy", stage.folder)
    stage.open()

    (tmp_path / "copy/files" / file).write_text("kepT")
    with pytest.raises(ProductError, match=f"{file} is missing or damaged"):
        restore(tmp_path / "copy", tmp_path / "new")
    assert not (tmp_path / "new").exists()
