"""A table of typed records, ordered by insertion and paged by cursor."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from pydantic import TypeAdapter

from offline_assistant.errors import BadRequest, NotFound
from offline_assistant.store.database import Database
from offline_assistant.store.records import Record, new_id

R = TypeVar("R", bound=Record)
_OWN_COLUMNS = ("seq", "id", "parent", "body")
_SCAN_ROWS = 128
_MAX_VARIABLES = 500  # SQLite limits their number.


@dataclass(frozen=True)
class Cursor:
    limit: int = 20
    order: Literal["asc", "desc"] = "desc"
    after: str | None = None
    before: str | None = None


@dataclass(frozen=True)
class Page(Generic[R]):
    records: list[R]
    has_more: bool


class Table(Generic[R]):
    """Filters are column names with a value or a tuple of values; a value of None filters nothing."""

    def __init__(
        self, db: Database, clock: Callable[[], int], name: str, noun: str, prefix: str, shape: Any, parent: str = ""
    ) -> None:
        self._db, self._name, self._prefix, self._clock, self._parent_field = db, name, prefix, clock, parent
        self._adapter: TypeAdapter[R] = TypeAdapter(shape)
        self._columns = [row[1] for row in db.query(f"PRAGMA table_info({name})") if row[1] not in _OWN_COLUMNS]
        self._noun = noun
        # Told the parent of every write, so that what is derived from its rows can be marked stale. Must be quick.
        self.on_write: Callable[[str], None] = lambda _: None

    def add(self, record: R, prefix: str | None = None) -> R:
        record.id = record.id or new_id(prefix or self._prefix)
        record.created_at = self._clock()
        columns = ["id", "parent", *self._columns, "body"]
        sql = f"INSERT INTO {self._name} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) RETURNING seq"
        [(record.seq,)] = self._write(self._parent(record), sql, [record.id, self._parent(record), *self._row(record)])
        return record

    def save(self, record: R) -> R:
        """Overwrite the record, unless it has been deleted meanwhile."""
        assignments = ", ".join(f"{column} = ?" for column in [*self._columns, "body"])
        sql = f"UPDATE {self._name} SET {assignments} WHERE seq = ?"
        self._write(self._parent(record), sql, [*self._row(record), record.seq])
        return record

    def delete(self, record: R) -> None:
        """Its id stays usable as a cursor, since programs delete while they iterate."""
        parent = self._parent(record)
        with self._db.transaction():
            self._write(parent, f"DELETE FROM {self._name} WHERE seq = ?", [record.seq])
            self._db.query("REPLACE INTO cursors VALUES (?, ?, ?, ?)", [self._name, parent, record.id, record.seq])

    def delete_children(self, parent: str) -> None:
        with self._db.transaction():
            self._write(parent, f"DELETE FROM {self._name} WHERE parent = ?", [parent])
            self._db.query("DELETE FROM cursors WHERE source = ? AND parent = ?", [self._name, parent])

    def find(self, **filters: Any) -> R | None:
        return next(iter(self._select(filters, limit=1)), None)

    def get(self, id: str, **filters: Any) -> R:
        if record := self.find(id=id, **filters):
            return record
        if self._name == "files":
            raise NotFound(f"No such File object: {id}", "id")
        noun = filters["kind"] if isinstance(filters.get("kind"), str) else self._noun
        raise NotFound(f"No {noun} found with id '{id}'.")

    def all(self, **filters: Any) -> list[R]:
        return self._select(filters)

    def due(self, now: int) -> list[R]:
        """Records whose `due_at` has come."""
        return self._select({}, [("due_at <= ?", now)], by_order=False)

    def mentioning(self, text: str, **filters: Any) -> list[R]:
        """Records whose JSON holds `text`, such as another record's id. Reads every row that the filters leave."""
        return self._select(filters, [("instr(body, ?)", text)])

    def values(self, column: str, **filters: Any) -> list[Any]:
        where, parameters = _where(filters, [])
        return [
            value for (value,) in self._db.query(f"SELECT {column} FROM {self._name} {where} ORDER BY seq", parameters)
        ]

    def totals(self, column: str, field: str, **filters: Any) -> dict[str, tuple[int, int]]:
        """For each value of `column`, the number of records and the sum of their `field`."""
        where, parameters = _where(filters, [])
        sql = f"SELECT {column}, count(*), sum(json_extract(body, '$.{field}')) FROM {self._name} {where} GROUP BY 1"
        return {value: (count, total) for value, count, total in self._db.query(sql, parameters)}

    def newest_first(self, from_seq: int = 0, **filters: Any) -> Iterator[R]:
        """Reads only as far as it is consumed."""
        bounds = [("seq >= ?", from_seq)]
        while records := self._select(filters, bounds, descending=True, limit=_SCAN_ROWS):
            yield from records
            bounds[1:] = [("seq < ?", records[-1].seq)]

    def page(self, cursor: Cursor, **filters: Any) -> Page[R]:
        descending = cursor.order == "desc"
        bounds = [
            (
                f"seq {'<' if descending == (name == 'after') else '>'} ?",
                self._position(id, name, filters.get("parent")),
            )
            for name, id in (("after", cursor.after), ("before", cursor.before))
            if id
        ]
        # `before` alone means the page just ahead of it, so walk away from the cursor and turn the page round.
        backwards = bool(cursor.before and not cursor.after)
        records = self._select(filters, bounds, descending=descending != backwards, limit=cursor.limit + 1)
        shown = records[: cursor.limit]
        return Page(shown[::-1] if backwards else shown, len(records) > cursor.limit)

    def _position(self, id: str, param: str, parent: str | None) -> int:
        deleted = "SELECT seq FROM cursors WHERE source = ? AND parent = ? AND id = ?"
        found = self.values("seq", id=id, parent=parent) or [
            seq for (seq,) in self._db.query(deleted, [self._name, parent or "", id])
        ]
        if not found:
            raise BadRequest(f"Invalid '{param}': '{id}' is not an id in this list.", param)
        return int(found[0])

    def _select(
        self,
        filters: dict[str, Any],
        conditions: list[tuple[str, Any]] | None = None,
        descending: bool = False,
        limit: int = -1,
        by_order: bool = True,
    ) -> list[R]:
        where, parameters = _where(filters, conditions or [])
        # Without the plus, SQLite prefers an index that is already in order to a far narrower one.
        is_narrow = not by_order or filters.get("id") or filters.get("status")
        order = f"{'+' if is_narrow else ''}seq {'DESC' if descending else ''}"
        records = []
        for seq, body in self._db.query(
            f"SELECT seq, body FROM {self._name} {where} ORDER BY {order} LIMIT {limit}", parameters
        ):
            records.append(self._adapter.validate_json(body))
            records[-1].seq = seq
        return records

    def _write(self, parent: str, sql: str, parameters: list[Any]) -> list[Any]:
        with self._db.transaction():
            self.on_write(parent)
            return self._db.query(sql, parameters)

    def _parent(self, record: R) -> str:
        return getattr(record, self._parent_field) if self._parent_field else ""

    def _row(self, record: R) -> list[Any]:
        return [*(getattr(record, column) for column in self._columns), record.model_dump_json()]


def _where(filters: dict[str, Any], conditions: list[tuple[str, Any]]) -> tuple[str, list[Any]]:
    clauses, parameters = [clause for clause, _ in conditions], [value for _, value in conditions]
    for column, value in filters.items():
        if value is not None:
            values = value if isinstance(value, tuple) else (value,)
            is_long = len(values) > _MAX_VARIABLES
            members = "SELECT value FROM json_each(?)" if is_long else ", ".join("?" * len(values))
            clauses.append(f"{column} IN ({members})")
            parameters += [json.dumps(values)] if is_long else values
    return (f"WHERE {' AND '.join(clauses)}" if clauses else ""), parameters
