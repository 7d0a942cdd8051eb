"""Everything that the journal notices about one robot."""

import cmath
import math
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from aprilcam.journal.commands import LEVER_CM, MIN_COMMAND_CM_S, Command, Commands
from aprilcam.journal.debounce import Debounced
from aprilcam.journal.drive import Drive
from aprilcam.journal.entries import Entry
from aprilcam.journal.gate_watch import GateWatch
from aprilcam.journal.layout import CourseLayout, Floats
from aprilcam.journal.records import Motion
from aprilcam.journal.reporter import Reporter
from aprilcam.journal.route_watch import RouteWatch
from aprilcam.journal.track import Sample, uncommanded_samples
from aprilcam.journal.zone_watch import ZoneWatch

APPEAR_S = 0.1
LOSE_S = 0.5
MOVE_OFF_S = 0.2
REST_S = 1.0
STALL_S = 0.75
UNSTALL_S = 0.5
ABANDON_DRIVE_S = 3.0
MIN_MOTION_CM_S = 0.5
MAX_STALL_CM_S = 2.0
KEEP_COUPLING_S = 30.0


@dataclass(frozen=True)
class Outlet:
    emit: Callable[[Entry], None]
    keep_drive: Callable[[Drive], None]  # called when one starts and when it ends
    new_drive_id: Callable[[], str]


class RobotWatch:
    def __init__(
        self,
        name: str,
        playfield: str,
        outlet: Outlet,
        robots: Container[str],
        obstacle_of: Callable[["RobotWatch"], tuple[str, str | None]],
    ) -> None:
        """`obstacle_of` words what a stalled robot is up against, and names it if it is a robot."""
        self._obstacle_of = obstacle_of
        self.push = 0j  # the velocity that it is told to have while it is stuck, on the world's axes
        self.reporter = Reporter(name, playfield, outlet.emit)
        self.present = Debounced(APPEAR_S, LOSE_S)
        self.has_appeared = False  # ignores a tag that is misread for a frame or two
        self.commands = Commands()
        self.zones = ZoneWatch(self.reporter)
        self._gates = GateWatch(self.reporter)
        self._routes = RouteWatch(self.reporter, robots)
        self._outlet = outlet
        self._active = Debounced(MOVE_OFF_S, REST_S)
        self._stalled = Debounced(STALL_S, UNSTALL_S)
        self._last_drive: Drive | None = None

    @property
    def latest(self) -> Sample:
        return self.reporter.samples[-1]

    @property
    def place(self) -> complex:
        return complex(self.latest.x_cm, self.latest.y_cm)

    @property
    def motion(self) -> Motion:
        if not self.present.state:
            return "lost"
        if self._stalled.state:
            return "stalled"
        latest = self.latest
        return "moving" if latest.forward_cm_s or latest.left_cm_s or latest.turn_rad_s else "resting"

    def coupling_at(self, stamp: float) -> float | None:
        drive = self._last_drive
        if drive is None or not self.present.state:
            return None
        if drive.phase != "ended":
            return drive.coupling.recent
        return drive.coupling.overall if stamp - drive.latest_at <= KEEP_COUPLING_S else None

    def leeway_cm(self, layout: CourseLayout) -> float:
        """Within this of its place, and unless it starts or stops, a frame adds only a row to its drive."""
        at, drive, present = self.latest, self.reporter.drive, self.present
        steady = present.state and present.is_steady and self._active.is_steady and self._stalled.is_steady
        if not steady or self._stalled.state or (drive and drive.cues.open):
            return 0.0
        if self.commands.in_force(at.timestamp):
            return 0.0
        return min(
            self.zones.leeway_cm(layout),
            self._gates.leeway_cm(layout),
            self._routes.leeway_cm(layout, (at.x_cm, at.y_cm)),
        )

    def skip(self, stamps: Floats, states: Floats) -> None:
        """In place of `seen`, for frames on which it stayed within its leeway."""
        samples = uncommanded_samples(stamps, states)
        if self.reporter.drive:
            self.reporter.drive.extend(samples)
        self.reporter.samples.append(last := Sample(*samples[-1].tolist()))
        self.zones.skip_to(last.timestamp, (last.x_cm, last.y_cm))
        self._gates.skip_to(last.timestamp, (last.x_cm, last.y_cm))

    def is_gone(self, stamp: float) -> bool:
        """No further frame without it can make an event."""
        unseen_s = stamp - self.latest.timestamp
        return not self.present.state and unseen_s > (ABANDON_DRIVE_S if self.has_appeared else LOSE_S)

    def shrink(self) -> None:
        """Keeps only what a robot that is gone needs."""
        latest, self._last_drive = self.latest, None
        self.reporter.samples.clear()
        self.reporter.samples.append(latest)

    def seen(self, layout: CourseLayout, stamp: float, state: Sequence[float]) -> None:
        x, y, yaw, vx, vy, turn = state
        cos, sin = math.cos(yaw), math.sin(yaw)
        command, reporter = self.commands.in_force(stamp), self.reporter
        told = (math.nan, math.nan)
        if command and command.has_scale:
            told = (command.twist.forward, command.twist.turn / LEVER_CM)
        sample = Sample(stamp, x, y, yaw, vx * cos + vy * sin, vy * cos - vx * sin, turn, *told)
        reporter.samples.append(sample)
        if self.present.update(True, stamp):
            self.has_appeared = True
            reporter.report("tag_appeared", self.present.changed_at, "came into view")
        if self.present.state:
            self._follow_motion(sample, command)
            self.zones.update(layout, stamp, x, y, vx, vy)
            self._routes.update(layout, stamp, x, y)
        # Not only once it is `present`: a robot may cross a gate just as it comes out from under an arch.
        if self.has_appeared:
            self._gates.update(layout, stamp, (x, y))

    def _follow_motion(self, sample: Sample, command: Command | None) -> None:
        stamp, reporter = sample.timestamp, self.reporter
        motion = math.hypot(sample.forward_cm_s, sample.left_cm_s, sample.turn_rad_s * LEVER_CM)
        wanted = math.hypot(*command.twist) if command else 0.0
        if reporter.drive:
            reporter.drive.add(sample, command, self.commands.delayed_twist(stamp) if command else None)
        if self._active.update(motion > MIN_MOTION_CM_S or wanted >= MIN_COMMAND_CM_S, stamp):
            if self._active.state:
                self._start_drive(self._active.changed_at)
            else:
                self.end_drive(self._active.changed_at)
        stuck = wanted >= 2 * MIN_COMMAND_CM_S and motion < min(wanted / 5, MAX_STALL_CM_S)
        pushing = complex(command.twist.forward, command.twist.left) if command and stuck else 0j
        self.push = pushing * cmath.exp(1j * sample.yaw_rad)
        if self._stalled.update(stuck, stamp) and reporter.drive:
            self._note_stall(reporter.drive)

    def rename(self, name: str) -> None:
        self.reporter.robot = name
        if self.reporter.drive:
            self.reporter.drive.robot = name

    def missed(self, stamp: float) -> None:
        if not self.reporter.samples:  # it is first seen later in this batch
            return
        if self.present.update(False, stamp):
            self.reporter.report("tag_lost", self.present.changed_at, "was lost from view")
            self._active.interrupt()
            self._stalled.interrupt()
        if stamp - self.latest.timestamp > ABANDON_DRIVE_S:
            self.abandon_drive("out of view")

    def abandon_drive(self, cause: str) -> None:
        self.end_drive(self.latest.timestamp, cause)

    def end_drive(self, stamp: float, cause: str | None = None) -> None:
        reporter, drive = self.reporter, self.reporter.drive
        if drive is None:
            return
        if cause is None:
            self._routes.rest(stamp, (self.latest.x_cm, self.latest.y_cm))
            drive.cues.expire(math.inf)
        drive.end(stamp)
        coupling = drive.coupling.overall
        reporter.report(
            "drive_ended",
            stamp,
            f"{f'ended its drive ({cause})' if cause else 'came to rest'} after {drive.extent}",
            duration_s=round(stamp - drive.started_at, 3),
            distance_cm=round(drive.track.distance_cm, 1),
            coupling=None if coupling is None else round(coupling, 3),
            why_line=drive.why_line(),
        )
        reporter.drive = None
        self._active, self._stalled = Debounced(MOVE_OFF_S, REST_S), Debounced(STALL_S, UNSTALL_S)
        self._outlet.keep_drive(drive)

    def _start_drive(self, stamp: float) -> None:
        reporter = self.reporter
        so_far = [sample for sample in reporter.samples if sample.timestamp >= stamp]
        drive = Drive(self._outlet.new_drive_id(), reporter.robot, reporter.playfield, so_far[0])
        reporter.drive = self._last_drive = drive
        command = self.commands.in_force(self.latest.timestamp)
        reporter.report("drive_started", stamp, "started a drive", commanded=command is not None)
        for sample in so_far:
            drive.add(sample, command, self.commands.delayed_twist(sample.timestamp))
        self._outlet.keep_drive(drive)

    def _note_stall(self, drive: Drive) -> None:
        if not self._stalled.state:
            drive.phase = "active"
            return
        obstacle, other = self._obstacle_of(self)
        deed = f"stalled at ({round(self.latest.x_cm)}, {round(self.latest.y_cm)}) {obstacle}".rstrip()
        details = {"other": other} if other else {}
        if moment := self.reporter.report("stall", self._stalled.changed_at, deed, **details):
            drive.stall(moment)
