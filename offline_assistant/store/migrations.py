"""The database's format. Version N is the first N migrations; a released migration never changes."""

from sqlite_utils import Database, Migrations

from offline_assistant.errors import ProductError

FORMAT_VERSION = 1
migrations = Migrations("offline-assistant")


def check_format(stored: int) -> None:
    if stored > FORMAT_VERSION:
        raise ProductError(
            f"This data folder has format {stored}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade offline-assistant, or choose another --data-dir."
        )


def migrate(db: Database) -> None:
    check_format(db.execute("PRAGMA user_version").fetchone()[0])
    migrations.apply(db)


@migrations()
def format_1(db: Database) -> None:
    indexed_columns = {
        "files": {"purpose": ["purpose", "seq"], "due_at": ["due_at"]},
        "vector_stores": {"owner_id": ["owner_id"]},
        "store_files": {
            "status": ["status", "parent"],
            "batch_id": ["batch_id", "seq"],
            "document_key": ["document_key"],
        },
        "batches": {},
        "assistants": {},
        "threads": {"kind": ["kind", "seq"], "continues": ["continues"]},
        "items": {
            "kind": ["parent", "kind", "seq"],
            "run_id": ["run_id", "seq"],
            "step_id": ["step_id", "seq"],
            "input_of": ["input_of", "seq"],
        },
        "runs": {"status": ["status", "parent"], "assistant_id": ["assistant_id"], "due_at": ["due_at"]},
        "steps": {},
    }
    for table, indexes in indexed_columns.items():
        extra = "".join(f"{column} {'INTEGER' if column == 'due_at' else 'TEXT'}, " for column in indexes)
        # AUTOINCREMENT, so that a deleted row's place in the order is never given to another.
        db.execute(
            f"CREATE TABLE {table} "
            "(seq INTEGER PRIMARY KEY AUTOINCREMENT, "
            f"id TEXT NOT NULL, parent TEXT NOT NULL, {extra}body TEXT NOT NULL)"
        )
        db.table(table).create_index(["id", "parent"], unique=True)
        for columns in (["parent", "seq"], *indexes.values()):
            db.table(table).create_index(columns)
    db.table("cursors").create({"source": str, "parent": str, "id": str, "seq": int}, pk=("source", "parent", "id"))
    db.execute("PRAGMA user_version = 1")
