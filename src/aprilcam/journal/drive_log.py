"""Drives on disk: each one's graph and track."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from aprilcam.errors import InvalidArgument, listing
from aprilcam.journal.database import Database
from aprilcam.journal.drive import Drive
from aprilcam.journal.records import DriveGraph, DriveTrack
from aprilcam.journal.track import Sample

MAX_DRIVES = 5000


@dataclass(frozen=True)
class StoredDrive:
    id: str
    robot: str
    playfield: str
    graph: DriveGraph
    track: bytes

    @classmethod
    def of(cls, drive: Drive, with_track: bool = True) -> "StoredDrive":
        track = drive.track.rows.tobytes() if with_track else b""
        return cls(drive.id, drive.robot, drive.playfield, drive.graph(), track)

    def as_track(self) -> DriveTrack:
        table = np.frombuffer(self.track, np.float32).reshape(-1, len(Sample._fields)).astype(float)
        table[:, 0] += self.graph.started_at or 0.0
        rows = [[None if math.isnan(value) else value for value in row] for row in table.round(4).tolist()]
        return DriveTrack(
            drive_id=self.id,
            robot=self.robot,
            playfield=self.playfield,
            columns=list(Sample._fields),
            rows=rows,
        )


class DriveLog:
    def __init__(self, database: Database, max_drives: int = MAX_DRIVES) -> None:
        self._database = database
        self._max_drives = max_drives

    def save(self, drives: Iterable[StoredDrive]) -> None:
        with self._database.transaction() as connection:
            for drive in drives:
                connection.execute(
                    "REPLACE INTO drives (id, robot, playfield, graph, track) VALUES (?, ?, ?, ?, ?)",
                    (drive.id, drive.robot, drive.playfield, drive.graph.model_dump_json(), drive.track),
                )
                if drive.graph.phase == "ended":
                    query = "UPDATE events SET coupling = ?1 WHERE drive_id = ?2 AND coupling IS NOT ?1"
                    connection.execute(query, (drive.graph.coupling, drive.id))
            surplus = connection.execute("SELECT count(*) FROM drives").fetchone()[0] - self._max_drives
            oldest = "SELECT number FROM drives ORDER BY number LIMIT ?"
            connection.execute(f"DELETE FROM drives WHERE number IN ({oldest})", (max(0, surplus),))

    def find(self, reference: str) -> StoredDrive | None:
        """By id, or a robot's latest, or with neither the latest of all. None only while there are none."""
        condition = "WHERE id = :reference OR robot = :reference" if reference else ""
        with self._database.transaction() as connection:
            query = f"SELECT * FROM drives WHERE number = (SELECT max(number) FROM drives {condition})"
            row = connection.execute(query, {"reference": reference}).fetchone()
            if row is None and reference:
                latest = connection.execute("SELECT id, robot FROM drives ORDER BY number DESC LIMIT 5")
                known = listing(f"{drive_id} ({robot})" for drive_id, robot in latest)
                raise InvalidArgument(f"no drive {reference!r:.80}; the latest drives: {known}")
        if row is None:
            return None
        graph = DriveGraph.model_validate_json(row["graph"])
        # Drives under way are answered from memory, so one that is unfinished here was cut off by a crash.
        graph = graph.model_copy(update={"phase": "ended"})
        return StoredDrive(row["id"], row["robot"], row["playfield"], graph, row["track"])
