"""The journal's reading side. Limits and policy are enforced here, so that no route avoids them."""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from aprilcam.errors import ConnectionFailed, InvalidArgument, listing
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.journal import arguments as given
from aprilcam.journal.cues import truncate_graph
from aprilcam.journal.drive_log import StoredDrive
from aprilcam.journal.entries import EVENT_TYPES
from aprilcam.journal.held_frames import HeldFrames
from aprilcam.journal.recorder import Recorder
from aprilcam.journal.records import (
    CameraHealth,
    Diagnosis,
    DriveGraph,
    DriveTrack,
    FoundEvents,
    Health,
    PolledEventPage,
    RobotSituation,
    SearchResult,
    Situation,
    Snapshot,
)
from aprilcam.journal.search import Filters, Search
from aprilcam.journal.video_health import diagnose, worst
from aprilcam.model.rate_limit import RateLimit

READS_A_SECOND = 20
SNAPSHOT_EVENTS = 10
IDLE_POLL_MS = 250


def _types(text: str, *others: str) -> list[str]:
    types = sorted({part.strip().lower() for part in text.split(",")} - {""})
    if unknown := set(types) - EVENT_TYPES - set(others):
        raise InvalidArgument(f"no event type {min(unknown)!r:.80}; types: {listing(EVENT_TYPES)}")
    return types


class Answers:
    """`catch_up` feeds the recorder whatever has arrived, for answers that must be as fresh as the poses."""

    def __init__(
        self, recorder: Recorder, clips: Path, frames: HeldFrames, catch_up: Callable[[], None] = lambda: None
    ) -> None:
        self._recorder = recorder
        self._frames = frames
        self._catch_up = catch_up
        self._search = Search(recorder.database, clips, recorder.clock)
        self._reads = RateLimit(READS_A_SECOND, 1.0, "events and snapshots")

    def get_health(self) -> Health:
        recorder, cameras = self._recorder, self._cameras()
        with recorder.lock:
            couplings = [
                robot.coupling_at(field.stamp)
                for field in recorder.fields.values()
                for robot in field.robots.values()
            ]
        known = [coupling for coupling in couplings if coupling is not None]
        stopped = recorder.video.field_problem(recorder.clock())
        return Health(
            running=not stopped,
            seq=recorder.events.seq,
            video=worst(cameras),
            cameras=cameras,
            coupling=fmean(known) if known else None,
            problems=[*filter(None, [stopped]), *recorder.problems()],
        )

    def diagnose_freeze(self, camera: str = "") -> Diagnosis:
        cameras = self._cameras()
        if camera:
            name = self.field().camera(camera).name
            cameras = [each for each in cameras if each.name == name] or [CameraHealth(name=name)]
        field, stopped = self._recorder.snapshot, self._recorder.video.field_problem(self._recorder.clock())
        return diagnose(cameras, field.cameras if field else (), stopped)

    def get_situation(self, playfield: str = "") -> Situation:
        robots = self._robots(self.field().playfield(playfield).name if playfield else None)
        known = [robot.coupling for robot in robots if robot.coupling is not None]
        latest = next(iter(self._recorder.events.latest(1)), None)
        return Situation(robots=robots, coupling=fmean(known) if known else None, latest_event=latest)

    def get_snapshot(self, client_id: str = "") -> Snapshot:
        self._reads.admit(client_id)
        robots, events = self._robots(None), self._recorder.events.latest(SNAPSHOT_EVENTS)
        with self._recorder.lock:
            counts = dict(self._recorder.annotation_counts)
        seq = events[-1].seq if events else 0
        return Snapshot(
            health=self.get_health(), robots=robots, annotation_counts=counts, events=events, seq=seq
        )

    def get_events(
        self,
        since: given.Since = 0,
        types: given.Types = "",
        limit: given.EventLimit = 20,
        poll_ms: given.PollMs = 0,
        client_id: str = "",
    ) -> PolledEventPage:
        wanted, log = _types(types), self._recorder.events
        self._reads.admit(client_id)
        deadline = time.monotonic() + poll_ms / 1000
        page = log.page(since, wanted, limit)
        while not page.events and not page.dropped and (left_s := deadline - time.monotonic()) > 0:
            with self._recorder.written:
                if log.seq <= page.next_since:
                    self._recorder.written.wait(left_s)
            page = log.page(page.next_since, wanted, limit)
        soonest_ms = 1000 // READS_A_SECOND
        return PolledEventPage(
            **vars(page), poll_again_ms=soonest_ms if page.events or poll_ms else IDLE_POLL_MS
        )

    def find_events(
        self,
        query: given.Words = "",
        types: given.Types = "",
        before: given.Before = 0,
        limit: given.EventLimit = 50,
        client_id: str = "",
    ) -> FoundEvents:
        wanted, recorder = _types(types), self._recorder
        self._reads.admit(client_id)
        found = recorder.events.find(query, wanted, before, limit + 1)
        field = recorder.snapshot
        filmed = field.cameras if field and field.keeps_frames else []
        held = [stamp for camera in filmed if (stamp := self._frames.oldest_stamp(camera.name)) is not None]
        return FoundEvents(
            events=found[:limit],
            next_before=found[limit - 1].seq if len(found) > limit else None,
            frames_held_since=min(held, default=None),
        )

    def search_clips(
        self,
        query: given.Words = "",
        limit: given.HitLimit = 8,
        kinds: given.Types = "",
        coupling_min: given.CouplingMin = 0.0,
        drive_id: given.DriveId = "",
        since_clock_ns: given.SinceClock = 0,
    ) -> SearchResult:
        filters = Filters(_types(kinds, "clip"), coupling_min, drive_id.strip(), since_clock_ns)
        return SearchResult(hits=self._search.find(query, limit, filters))

    def get_drive_graph(
        self, drive_id: given.DriveReference = "", include_nodes: bool = True, max_nodes: given.MaxNodes = 40
    ) -> DriveGraph:
        drive = self.drive(drive_id)
        return truncate_graph(drive.graph, max_nodes if include_nodes else 0) if drive else DriveGraph()

    def get_drive_track(self, drive_id: given.DriveReference = "") -> DriveTrack:
        if drive := self.drive(drive_id):
            return drive.as_track()
        raise InvalidArgument("no robot has driven yet")

    def field(self) -> FieldSnapshot:
        self._catch_up()
        if self._recorder.snapshot is None:
            raise ConnectionFailed("the journal has not heard from the field yet; retry in 1 s", 1.0)
        return self._recorder.snapshot

    def _cameras(self) -> list[CameraHealth]:
        self._catch_up()
        field = self._recorder.snapshot
        return self._recorder.video.cameras(
            self._recorder.clock(), [each.name for each in field.cameras] if field else []
        )

    def _robots(self, playfield: str | None) -> list[RobotSituation]:
        self._catch_up()
        with self._recorder.lock:
            recorder = self._recorder
            return [
                robot
                for field in recorder.fields.values()
                if playfield in (None, field.name)
                for robot in field.situations(recorder.pose_time(field.name))
            ]

    def drive(self, reference: str) -> StoredDrive | None:
        recorder, reference = self._recorder, reference.strip()
        with recorder.lock:
            playfields = recorder.snapshot.playfields if recorder.snapshot and reference else {}
            robots = (recorder.robot_names(playfield).find(reference) for playfield in playfields)
            robot = next(filter(None, robots), reference)
            for drive in reversed([*recorder.unwritten_drives.values(), *recorder.active_drives()]):
                if reference in ("", drive.id, drive.robot) or robot == drive.robot:
                    return StoredDrive.of(drive)
        # As typed first, so that drives stored under a robot's earlier name are found by it.
        return recorder.drives.find(reference) or recorder.drives.find(robot)
