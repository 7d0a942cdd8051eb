"""Finding moments: in the chapters of clips first, and otherwise in the journal."""

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aprilcam.errors import StorageFailed
from aprilcam.journal.clip_files import read_chapters
from aprilcam.journal.database import Database
from aprilcam.journal.entries import notability
from aprilcam.journal.event_log import first_seq_since
from aprilcam.journal.records import SearchHit
from aprilcam.journal.words import EVERYTHING, Query, exact_term, parse_query, words_of

# Only the newest matches are ranked. SQLite's own ranking reads every match, which is slow in a million.
CANDIDATES = 150
HALF_LIFE_S = 3600.0


@dataclass(frozen=True)
class Filters:
    kinds: Sequence[str] = ()
    coupling_min: float = 0.0
    drive_id: str = ""
    since_clock_ns: int = 0

    def clauses(self) -> list[list[str]]:
        clauses = [[exact_term("kind", kind) for kind in self.kinds]]
        if self.drive_id:
            clauses.append([exact_term("drive", self.drive_id)])
        if self.coupling_min:
            clauses.append([f"0coupling{tenth}" for tenth in range(int(self.coupling_min * 10), 11)])
        return [clause for clause in clauses if clause]


class Search:
    def __init__(self, database: Database, clips: Path, clock: Callable[[], float] = time.time) -> None:
        self._database = database
        self._clips = clips
        self._clock = clock
        self._indexed: set[str] | None = None

    def find(self, text: str, limit: int, filters: Filters) -> list[SearchHit]:
        query = parse_query(text)
        with suppress(StorageFailed):  # search the old index while the disk is full
            self._index_clips()
        with self._database.transaction() as connection:
            found = _Lookup(connection, query, filters).best()
        hits: dict[tuple[int, float], SearchHit] = {}
        for row, share in sorted(found, key=lambda match: (self._score(query, *match), match[0]["rowid"]))[
            ::-1
        ]:
            # Clips overlap, and one moment is one hit.
            hits.setdefault((row["seq"], row["timestamp"]), self._hit(row, self._score(query, row, share)))
            if len(hits) == limit:
                break
        return list(hits.values())

    def _score(self, query: Query, row: sqlite3.Row, share_of_words: float) -> float:
        recency = 0.5 ** (max(0.0, self._clock() - row["clock_ns"] / 1e9) / HALF_LIFE_S)
        names_the_kind = any(word[:4] == part[:4] for word in query.words for part in row["type"].split("_"))
        score = 0.45 * share_of_words + 0.2 * names_the_kind + 0.2 * notability(row["type"])
        return float(score + 0.1 * recency + 0.05 * (row["coupling"] or 0.0))

    def _hit(self, row: sqlite3.Row, score: float) -> SearchHit:
        payload, in_clip = json.loads(row["payload"]), "clip" in row.keys()  # noqa: SIM118
        return SearchHit(
            clip=str(self._clips / row["clip"]) if in_clip else None,
            t_s=row["t_s"] if in_clip else payload.get("drive_t_s", 0.0),
            label=payload.get("why_line") or payload.get("label", row["type"]),
            kind=row["type"],
            drive_id=row["drive_id"],
            score=score,
            seq=row["seq"],
            timestamp=row["timestamp"],
        )

    def _index_clips(self) -> None:
        """Brings the index in line with the folder, where users delete, rename and add clips."""
        present = {clip.name for clip in self._clips.glob("*.mp4")}
        if present == self._indexed:
            return
        with self._database.transaction() as connection:
            indexed = {name for (name,) in connection.execute("SELECT DISTINCT clip FROM chapters")}
            connection.executemany("DELETE FROM chapters WHERE clip = ?", zip(indexed - present))
            for name in sorted(present - indexed):
                connection.executemany(
                    "INSERT INTO chapters (clip, seq, t_s, type, clock_ns, timestamp, payload, drive_id,"
                    " coupling, words) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    _chapter_rows(self._clips / name),
                )
        self._indexed = present


def _chapter_rows(clip: Path) -> list[tuple[Any, ...]]:
    try:
        found = read_chapters(clip) or {}
        couplings = {drive["drive_id"]: drive["coupling"] for drive in found["drives"]}
        return [
            (
                *(clip.name, int(each["seq"]), float(each["t_s"]), str(each["kind"]), int(each["clock_ns"])),
                *(float(each["timestamp"]), json.dumps(each["payload"]), each["drive_id"]),
                *(couplings.get(each["drive_id"]), words_of(each["kind"], each["payload"])),
            )
            for each in found["chapters"]
        ]
    except (KeyError, TypeError, ValueError, AttributeError):  # edited by hand; the other clips still count
        return []


class _Lookup:
    def __init__(self, connection: sqlite3.Connection, query: Query, filters: Filters) -> None:
        self._connection = connection
        self._words = query.words
        self._filters = filters
        self._required = [[robot] for robot in query.robots] + filters.clauses()
        self._first_seq = first_seq_since(connection, filters.since_clock_ns) if filters.since_clock_ns else 0

    def best(self) -> list[tuple[sqlite3.Row, float]]:
        """Rows, each with the share of the words that it has: all of them if any row does, else the most."""
        for table in ("chapters", "events"):
            if rows := self._newest(table, self._words, CANDIDATES):
                return [(row, 1.0) for row in rows]
        if len(self._words) < 2:
            return []
        in_clips, in_journal = self._partial_matches("chapters"), self._partial_matches("events")
        return max(in_clips, in_journal, key=lambda found: max((share for _, share in found), default=0))

    def _partial_matches(self, table: str) -> list[tuple[sqlite3.Row, float]]:
        each = CANDIDATES // len(self._words)
        rows = [row for word in self._words for row in self._newest(table, [word], each)]
        counts = Counter(row["rowid"] for row in rows)
        return [(row, counts[row["rowid"]] / len(self._words)) for row in rows]

    def _newest(self, table: str, words: Sequence[str], count: int) -> list[sqlite3.Row]:
        clauses = [*self._required, *([word] for word in words)] or [[EVERYTHING]]
        match = " AND ".join("(" + " OR ".join(f'"{term}"' for term in clause) + ")" for clause in clauses)
        first = self._first_seq if table == "events" else 0
        return self._connection.execute(
            f"SELECT found.rowid AS rowid, {table}.* FROM {table}_index(?) AS found"
            f" CROSS JOIN {table} ON {table}.rowid = found.rowid"
            " WHERE found.rowid >= ? AND clock_ns >= ? AND coalesce(coupling, 0) >= ?"
            " ORDER BY found.rowid DESC LIMIT ?",
            (match, first, self._filters.since_clock_ns, self._filters.coupling_min, count),
        ).fetchall()
