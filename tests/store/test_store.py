import io
import sqlite3
import time

import pytest

from offline_assistant.errors import ProductError
from offline_assistant.store.migrations import FORMAT_VERSION, migrations
from offline_assistant.store.records import Thread
from offline_assistant.store.store import DATABASE_FILE, Store


def test_a_failed_transaction_leaves_nothing_and_announces_nothing(tmp_path):
    store, announced = Store(tmp_path, time.time), []
    with pytest.raises(KeyError), store.transaction():
        store.threads.add(Thread())
        store.db.after_commit(lambda: announced.append(1))
        raise KeyError
    kept = store.threads.add(Thread())
    assert ([thread.id for thread in store.threads.all()], announced) == ([kept.id], [])


def test_blobs_without_a_record_are_removed_on_opening(tmp_path):
    store = Store(tmp_path, time.time)
    file = store.add_file(io.BytesIO(b"kept"), "a.txt", "assistants")
    store.blobs.write("file-orphan", io.BytesIO(b"left by a crash"))
    store.db.close()
    assert Store(tmp_path, time.time).files.get(file.id).size == 4
    assert [path.name for path in (tmp_path / "files").iterdir()] == [file.id]


def test_the_format_version_counts_the_migrations_and_a_newer_one_is_refused(tmp_path):
    Store(tmp_path, time.time).db.close()
    with sqlite3.connect(tmp_path / DATABASE_FILE) as connection:
        [(applied,)] = connection.execute(f"SELECT count(*) FROM {migrations.migrations_table}")
        assert connection.execute("PRAGMA user_version").fetchone()[0] == applied == FORMAT_VERSION
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(ProductError, match="Upgrade offline-assistant"):
        Store(tmp_path, time.time)


def test_a_file_that_is_no_database_is_named_and_kept(tmp_path):
    (tmp_path / DATABASE_FILE).write_bytes(b"not a database" * 100)
    with pytest.raises(ProductError, match=DATABASE_FILE):
        Store(tmp_path, time.time)
    assert (tmp_path / DATABASE_FILE).read_bytes() == b"not a database" * 100


def test_a_filter_may_list_more_values_than_sqlite_takes_variables(tmp_path):
    store = Store(tmp_path, time.time)
    wanted, _ = store.threads.add(Thread()), store.threads.add(Thread())
    assert store.threads.values("id", id=(*map(str, range(300_000)), wanted.id)) == [wanted.id]
