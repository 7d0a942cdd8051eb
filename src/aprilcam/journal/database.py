"""The journal's SQLite file: its tables, and what happens when it cannot be used."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aprilcam.errors import StorageFailed

FORMAT_VERSION = 1


def _searchable(table: str, columns: str) -> str:
    """Every filter of a search is a term of the index, so that none has to scan the table."""
    add = f"INSERT INTO {table}_index (rowid, terms) VALUES (new.rowid, new.terms);"
    remove = (
        f"INSERT INTO {table}_index ({table}_index, rowid, terms) VALUES ('delete', old.rowid, old.terms);"
    )
    return f"""
        CREATE TABLE {table} (
            {columns}, type TEXT NOT NULL, clock_ns INTEGER NOT NULL, timestamp REAL NOT NULL,
            payload TEXT NOT NULL, drive_id TEXT, coupling REAL, words TEXT NOT NULL,
            terms TEXT AS (words || coalesce(' 0coupling' || CAST(coupling * 10 AS INTEGER), ''))
        );
        CREATE VIRTUAL TABLE {table}_index USING fts5(
            terms, content='', detail=none, columnsize=0, tokenize='porter unicode61 remove_diacritics 2'
        );
        CREATE TRIGGER {table}_added AFTER INSERT ON {table} BEGIN {add} END;
        CREATE TRIGGER {table}_removed AFTER DELETE ON {table} BEGIN {remove} END;
        CREATE TRIGGER {table}_changed AFTER UPDATE ON {table} WHEN old.terms != new.terms
            BEGIN {remove} {add} END;
    """


_CHAPTER_COLUMNS = "id INTEGER PRIMARY KEY, seq INTEGER NOT NULL, clip TEXT NOT NULL, t_s REAL NOT NULL"
_SCHEMA = f"""
    BEGIN;
    {_searchable("events", "seq INTEGER PRIMARY KEY")}
    CREATE INDEX events_by_type ON events (type);
    CREATE INDEX events_by_drive ON events (drive_id) WHERE drive_id IS NOT NULL;
    {_searchable("chapters", _CHAPTER_COLUMNS)}
    CREATE INDEX chapters_by_clip ON chapters (clip);
    CREATE TABLE drives (
        number INTEGER PRIMARY KEY, id TEXT UNIQUE, robot TEXT, playfield TEXT, graph TEXT, track BLOB
    );
    CREATE INDEX drives_by_robot ON drives (robot);
    CREATE TABLE notices (number INTEGER PRIMARY KEY, id TEXT UNIQUE);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


class Database:
    """Opened on use, so that a daemon started on a full disk begins to write once there is room."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[str] = []
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                with self._connect() as connection:
                    yield connection
            except (sqlite3.OperationalError, OSError) as error:
                raise StorageFailed(f"cannot use the journal {self.path}: {error}") from error
            except sqlite3.DatabaseError as error:
                if type(error) is not sqlite3.DatabaseError:  # its subclasses are not about a damaged file
                    raise
                raise StorageFailed(self._set_aside(str(error))) from error

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection:
            return self._connection
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self.path, timeout=0.1, check_same_thread=False)
        try:
            # Exclusive locking needs no shared-memory file, so the journal stays readable on a full disk.
            connection.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA journal_size_limit = 8000000"
            )
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version == 0:
                connection.executescript(_SCHEMA)
            elif version != FORMAT_VERSION:
                raise sqlite3.DatabaseError(
                    f"it has format {version} and this release reads {FORMAT_VERSION}"
                )
        except sqlite3.Error:
            connection.close()
            raise
        connection.row_factory = sqlite3.Row
        self._connection = connection
        return connection

    def _set_aside(self, cause: str) -> str:
        self.close()
        kept = f"{self.path.name}.unreadable-{time.time_ns()}"
        for suffix in ("", "-wal"):
            if (part := self.path.with_name(self.path.name + suffix)).exists():
                part.replace(part.with_name(kept + suffix))
        self.problems.append(f"{self.path} cannot be read ({cause}); it is kept as {kept}")
        return self.problems[-1]
