"""A thin autocommit client, with shorthands for the ready-made ledger."""

import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import psycopg
import pytest
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb, JsonbDumper, set_json_dumps, set_json_loads

from support import exact_json
from support.waiting import in_background, wait_until

set_json_loads(exact_json.loads)
set_json_dumps(exact_json.dumps)
psycopg.adapters.register_dumper(dict, JsonbDumper)


class Client:
    """A connection to the database `name`; what `options` leave out comes from PGHOST, PGPORT and PGUSER."""

    def __init__(self, name: str, **options: Any) -> None:
        self.name = name
        self.options = options
        self.conn = psycopg.connect(dbname=name, autocommit=True, **options)
        info = self.conn.info
        self.pid = info.backend_pid
        self.env = {"PGHOST": info.host, "PGPORT": str(info.port), "PGUSER": info.user, "PGDATABASE": name}
        self.notices: list[str] = []
        self.conn.add_notice_handler(lambda notice: self.notices.append(notice.message_primary or ""))
        self._others: list[Client] = []

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for other in self._others:
            other.close()
        self.conn.close()

    def connect(self, user: str | None = None, **options: Any) -> "Client":
        """Another connection to this database, which closes when this one does."""
        other = Client(self.name, **{**self.options, "user": user or self.env["PGUSER"], **options})
        self._others.append(other)
        return other

    def as_role(self, role: str, level: str | None = None) -> "Client":
        if level:
            self.run("SELECT credence_grant(%s, %s)", role, level)
        return self.connect(role)

    def run(self, sql: str, *args: Any) -> psycopg.Cursor[Any]:
        return self.conn.execute(sql, args or None)

    def rows(self, sql: str, *args: Any) -> list[tuple[Any, ...]]:
        return self.run(sql, *args).fetchall()

    def dicts(self, sql: str, *args: Any) -> list[dict[str, Any]]:
        return self.conn.cursor(row_factory=dict_row).execute(sql, args or None).fetchall()

    def column(self, sql: str, *args: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *args)]

    def one(self, sql: str, *args: Any) -> Any:
        values = self.column(sql, *args)
        assert len(values) == 1, f"expected one row, got {values}"
        return values[0]

    def refuses(self, sqlstate: str, sql: str, *args: Any) -> str:
        """Asserts that the statement fails with this SQLSTATE; returns the message, DETAIL and HINT."""
        with pytest.raises(psycopg.Error) as caught:
            self.run(sql, *args)
        assert caught.value.sqlstate == sqlstate, f"{caught.value.sqlstate}: {caught.value}"
        diag = caught.value.diag
        return "\n".join(filter(None, [diag.message_primary, diag.message_detail, diag.message_hint]))

    @contextmanager
    def transaction(self, isolation: str = "READ COMMITTED") -> Iterator[None]:
        with self.conn.transaction():
            self.run(f"SET TRANSACTION ISOLATION LEVEL {isolation}")
            yield

    def keeps_another_waiting(self) -> bool:
        """Whether any connection waits for one of this one's locks."""
        waiting = "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))"
        return bool(self.rows(waiting))

    def start_blocked(self, sql: str, *args: Any) -> Future[list[tuple[Any, ...]]]:
        """Starts a statement and returns once it waits for a lock; the future gives its rows."""
        # The backend is found by its query, since a pool does not tell its clients the real process id.
        mark = f"/* {uuid.uuid4()} */"
        blocked = "SELECT FROM pg_stat_activity WHERE starts_with(query, %s) AND pg_blocking_pids(pid) <> '{}'"

        def execute() -> list[tuple[Any, ...]]:
            cursor = self.run(mark + sql, *args)
            return cursor.fetchall() if cursor.description else []

        future = in_background(execute)
        with self.connect() as watcher:
            wait_until(lambda: future.done() or watcher.rows(blocked, mark))
        assert not future.done(), f"the statement did not wait: {future.exception() or future.result()}"
        return future

    def add_case(self, case: str = "c") -> str:
        self.run("INSERT INTO ledger.cases (case_id) VALUES (%s)", case)
        return case

    def claim(self, case: str, key: str, value: Any, subject: str = "applicant", status: str = "reported") -> str:
        sql = "INSERT INTO ledger.claims (case_id, subject, key, value, status) VALUES (%s, %s, %s, %s, %s)"
        return self.one(f"{sql} RETURNING ref", case, subject, key, Jsonb(value), status)

    def hold(self, case: str = "c", by: str = "compliance", reason: str = "sanctions match") -> str:
        sql = "INSERT INTO ledger.holds (case_id, held_by, reason) VALUES (%s, %s, %s) RETURNING ref"
        return self.one(sql, case, by, reason)

    def freeze(self, case: str = "c", meta: Any = None, host: Any = None) -> str:
        meta, host = (None if value is None else Jsonb(value) for value in (meta, host))
        return self.one("SELECT credence_snapshot(%s::text, 'manual', %s, %s) ->> 'id'", case, meta, host)

    def diff(self, a: str, b: str) -> dict[str, Any]:
        return self.one("SELECT credence_diff(%s::text, %s::text)", a, b)

    def words(self, a: str, b: str) -> str:
        return self.one("SELECT credence_render_diff(credence_diff(%s::text, %s::text))", a, b)
