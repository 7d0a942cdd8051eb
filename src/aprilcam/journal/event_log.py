"""Events in order of sequence number. No reader is given one that is not yet on disk."""

import json
import sqlite3
import time
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from typing import Any

from aprilcam.journal.database import Database
from aprilcam.journal.entries import Entry
from aprilcam.journal.records import Event, EventPage
from aprilcam.journal.words import EVERYTHING, exact_term, parse_query, words_of

MAX_EVENTS = 1_000_000
MAX_NOTICE_IDS = 2000
_COLUMNS = "seq, type, clock_ns, timestamp, payload"


def _event(row: sqlite3.Row) -> Event:
    return Event(**{**row, "payload": json.loads(row["payload"])})


def span(connection: sqlite3.Connection) -> range:
    """The sequence numbers held, which have no gaps."""
    first, last = connection.execute("SELECT (SELECT min(seq) FROM events), max(seq) FROM events").fetchone()
    return range(first or 1, (last or 0) + 1)


def first_seq_since(connection: sqlite3.Connection, clock_ns: int) -> int:
    def clock_of(seq: int) -> Any:
        return connection.execute("SELECT clock_ns FROM events WHERE seq = ?", (seq,)).fetchone()[0]

    held = span(connection)
    return held.start + bisect_left(held, clock_ns, key=clock_of)


class EventLog:
    def __init__(
        self, database: Database, max_events: int = MAX_EVENTS, clock: Callable[[], float] = time.time
    ) -> None:
        self.seq = 0  # the latest, as of the last write
        self._database = database
        self._max_events = max_events
        self._clock = clock

    def append(self, entries: Sequence[Entry]) -> list[Event]:
        """All or none. Notices that an earlier run of the journal wrote down are left out."""
        with self._database.transaction() as connection:
            last = connection.execute("SELECT seq, clock_ns FROM events ORDER BY seq DESC LIMIT 1").fetchone()
            seq, clock_ns = last or (self.seq, 0)
            self.seq = seq
            clock_ns = max(clock_ns, round(self._clock() * 1e9))
            events, rows = [], []
            for entry in entries:
                if entry.notice_ids and not self._record_notice_ids(connection, entry.notice_ids):
                    continue
                seq, clock_ns, payload = seq + 1, clock_ns + 1, entry.payload
                event = Event(
                    seq=seq, type=entry.type, clock_ns=clock_ns, timestamp=entry.timestamp, payload=payload
                )
                found_by = (payload.get("drive_id"), entry.coupling, words_of(entry.type, payload))
                rows.append((seq, entry.type, clock_ns, entry.timestamp, json.dumps(payload), *found_by))
                events.append(event)
            connection.executemany(
                f"INSERT INTO events ({_COLUMNS}, drive_id, coupling, words) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                rows,
            )
            connection.execute("DELETE FROM events WHERE seq <= ?", (seq - self._max_events,))
        self.seq = seq
        return events

    def page(self, since: int, types: Collection[str], limit: int) -> EventPage:
        source = "events WHERE"
        if types:
            source = f"events INDEXED BY events_by_type WHERE type IN ({','.join('?' * len(types))}) AND"
        with self._database.transaction() as connection:
            held = span(connection)
            query = f"SELECT {_COLUMNS} FROM {source} seq > ? ORDER BY seq LIMIT ?"
            rows = connection.execute(query, (*types, since, limit)).fetchall()
        # A cursor from beyond the end belongs to a journal that is gone; kept, it would hide new events.
        next_since = rows[-1]["seq"] if len(rows) == limit else held.stop - 1
        dropped = max(0, held.start - 1 - since)
        return EventPage(events=list(map(_event, rows)), next_since=next_since, dropped=dropped)

    def find(self, text: str, types: Collection[str], before: int, limit: int) -> list[Event]:
        """Those with all the words, newest first."""
        query = parse_query(text)
        kinds = " OR ".join(f'"{exact_term("kind", kind)}"' for kind in types) or f'"{EVERYTHING}"'
        match = " AND ".join([f"({kinds})", *(f'"{term}"' for term in (*query.robots, *query.words))])
        with self._database.transaction() as connection:
            rows = connection.execute(
                f"SELECT {_COLUMNS} FROM events_index(?) AS found CROSS JOIN events ON seq = found.rowid"
                " WHERE found.rowid < ? ORDER BY found.rowid DESC LIMIT ?",
                (match, before or span(connection).stop, limit),
            )
            return list(map(_event, rows))

    def latest(self, count: int) -> list[Event]:
        with self._database.transaction() as connection:
            rows = connection.execute(f"SELECT {_COLUMNS} FROM events ORDER BY seq DESC LIMIT ?", (count,))
            return list(map(_event, rows))[::-1]

    def written_since(self, seconds: float) -> list[Event]:
        with self._database.transaction() as connection:
            first = first_seq_since(connection, round(seconds * 1e9))
            return list(
                map(_event, connection.execute(f"SELECT {_COLUMNS} FROM events WHERE seq >= ?", (first,)))
            )

    @staticmethod
    def _record_notice_ids(connection: sqlite3.Connection, notice_ids: Sequence[str]) -> bool:
        added = connection.executemany(
            "INSERT OR IGNORE INTO notices (id) VALUES (?)", zip(notice_ids)
        ).rowcount
        connection.execute(
            "DELETE FROM notices WHERE number <= (SELECT max(number) FROM notices) - ?", (MAX_NOTICE_IDS,)
        )
        return added > 0
