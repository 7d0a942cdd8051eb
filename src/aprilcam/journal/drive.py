"""One robot's run, from moving off or being told to until it rests."""

import math
from array import array
from dataclasses import dataclass
from typing import NamedTuple

from aprilcam.journal.commands import (
    LEVER_CM,
    MIN_COMMAND_CM_S,
    RESPONSE_S,
    Command,
    Coupling,
    Twist,
    agreement,
)
from aprilcam.journal.cues import Cues, Moment
from aprilcam.journal.entries import notability
from aprilcam.journal.records import DriveGraph, Phase

OBEY_WITHIN_S = 1.0
LOW_COUPLING = 0.6
SPIN_RADIUS_CM = 6.0  # a tag that circles a point this near is off-centre on a robot that turns on the spot
MAX_SAMPLES = 8192  # past this a drive keeps every second sample, then every fourth
_COMMAND = "command"


class Sample(NamedTuple):
    timestamp: float
    x_cm: float
    y_cm: float
    yaw_rad: float
    forward_cm_s: float
    left_cm_s: float
    turn_rad_s: float
    commanded_forward_cm_s: float  # NaN without a cmd_vel in force
    commanded_turn_rad_s: float


_WIDTH = len(Sample._fields)


def _is_travelling(sample: Sample) -> bool:
    speed = math.hypot(sample.forward_cm_s, sample.left_cm_s)
    if abs(sample.commanded_forward_cm_s) >= MIN_COMMAND_CM_S:
        return speed > 0
    told_to_spin = abs(sample.commanded_turn_rad_s) * LEVER_CM >= MIN_COMMAND_CM_S
    return speed > abs(sample.turn_rad_s) * SPIN_RADIUS_CM * (3 if told_to_spin else 1)


@dataclass
class CrossTrack:
    """Distances from the path being followed."""

    count: int = 0
    squares: float = 0.0
    max_cm: float | None = None

    def add(self, distance_cm: float) -> None:
        self.count, self.squares = self.count + 1, self.squares + distance_cm**2
        self.max_cm = max(self.max_cm or 0.0, distance_cm)

    @property
    def rms_cm(self) -> float | None:
        return math.sqrt(self.squares / self.count) if self.count else None


class Drive:
    def __init__(self, drive_id: str, robot: str, playfield: str, first: Sample) -> None:
        self.id = drive_id
        self.robot = robot
        self.playfield = playfield
        self.started_at = self.latest_at = first.timestamp
        self.phase: Phase = "active"
        self.cues = Cues()
        self.coupling = Coupling()
        self.distance_cm = 0.0
        self.turned_rad = 0.0
        self.stalled_s = 0.0
        self.cross_track = CrossTrack()
        self.track = array("f")  # rows of Sample, timed from `started_at`
        self._last = first
        self._samples = 0
        self._stride = 1
        self._manoeuvre = "stop"
        self._command_cue: Moment | None = None

    def add(self, sample: Sample, command: Command | None, earlier: Twist | None) -> None:
        stamp, last = sample.timestamp, self._last
        elapsed_s = min(stamp - last.timestamp, 0.5)
        if sample.turn_rad_s:
            self.turned_rad += abs(math.remainder(sample.yaw_rad - last.yaw_rad, math.tau))
        if _is_travelling(sample):
            self.distance_cm += math.hypot(sample.x_cm - last.x_cm, sample.y_cm - last.y_cm)
        if self.phase == "stalled":
            self.stalled_s += elapsed_s * (command is not None and command.twist.manoeuvre != "stop")
        self._last, self.latest_at = sample, stamp
        self._record(sample)
        if command and earlier:
            twist = Twist(sample.forward_cm_s, sample.left_cm_s, sample.turn_rad_s * LEVER_CM)
            observed = command.comparable(twist)
            self.coupling.add(observed, command.twist, earlier, elapsed_s)
            self._follow_command(stamp, command.twist, observed)
        if self.cues.open:
            self.cues.expire(stamp)

    def stall(self, moment: Moment) -> None:
        self.phase = "stalled"
        self.stalled_s += self.latest_at - moment.stamp
        self.cues.open.pop(_COMMAND, None)
        if self._command_cue:
            self.cues.judge(self._command_cue, False, moment)

    def end(self, stamp: float) -> None:
        self.phase, self.latest_at = "ended", stamp
        while len(self.track) > _WIDTH and self.track[-_WIDTH] > stamp - self.started_at + 1e-3:
            del self.track[-_WIDTH:]

    def graph(self, with_nodes: bool = True) -> DriveGraph:
        nodes, edges, nodes_cut = self.cues.graph(self.started_at) if with_nodes else ([], [], 0)
        return DriveGraph(
            drive_id=self.id,
            robot=self.robot,
            phase=self.phase,
            started_at=self.started_at,
            duration_s=self.latest_at - self.started_at,
            distance_cm=self.distance_cm,
            coupling=self.coupling.overall,
            climax=self.cues.climax.as_node(self.started_at) if self.cues.climax else None,
            match_rate=self.cues.match_rate,
            cross_track_rms_cm=self.cross_track.rms_cm,
            cross_track_max_cm=self.cross_track.max_cm,
            nodes=nodes,
            edges=edges,
            nodes_cut=nodes_cut,
            why_line=self.why_line(),
        )

    @property
    def is_spin(self) -> bool:
        return self.turned_rad > 0.1 and self.distance_cm < 0.5 + self.turned_rad / 2

    @property
    def extent(self) -> str:
        return (
            f"{math.degrees(self.turned_rad):.0f} degrees on the spot"
            if self.is_spin
            else f"{self.distance_cm:.0f} cm"
        )

    def why_line(self) -> str:
        climax, coupling = self.cues.climax, self.coupling.overall
        verb = "turned" if self.is_spin else "drove"
        story = f"{self.robot} {verb} {self.extent} in {self.latest_at - self.started_at:.1f} s"
        if climax and notability(climax.kind) > notability("zone_left"):
            story = f"{climax.label}, {max(0.0, climax.stamp - self.started_at):.1f} s into the drive"
        if self.stalled_s:
            story += f", and stood still for {self.stalled_s:.1f} s while commanded"
        if (off := self.cross_track).count:
            story += f"; cross-track error was {off.rms_cm:.1f} cm RMS and {off.max_cm:.1f} cm at most"
        if coupling is None:
            return f"{story}; no commands were seen."
        if coupling < LOW_COUPLING:
            return f"{story}; coupling is low ({coupling:.2f}): its motion did not follow its commands."
        otherwise = "otherwise " if self.stalled_s else ""
        return f"{story}; {otherwise}it followed its commands (coupling {coupling:.2f})."

    def _record(self, sample: Sample) -> None:
        if self._samples % self._stride == 0:
            self.track.append(sample.timestamp - self.started_at)
            self.track.extend(sample[1:])
            if len(self.track) >= MAX_SAMPLES * _WIDTH:
                rows = range(0, len(self.track), 2 * _WIDTH)
                self.track = array("f", b"".join(self.track[row : row + _WIDTH].tobytes() for row in rows))
                self._stride *= 2
        self._samples += 1

    def _follow_command(self, stamp: float, commanded: Twist, observed: Twist) -> None:
        manoeuvre, cue = commanded.manoeuvre, self._command_cue
        # A controller that dithers between two manoeuvres would otherwise make a cue of every frame.
        if manoeuvre != self._manoeuvre and (cue is None or stamp - cue.stamp > RESPONSE_S):
            self._manoeuvre = manoeuvre
            label = f"{self.robot} was told to {manoeuvre}"
            self._command_cue = self.cues.expect(_COMMAND, "command", stamp, label, OBEY_WITHIN_S)
        if _COMMAND in self.cues.open and manoeuvre == self._manoeuvre:
            shared, size = agreement(observed, commanded)
            if observed.manoeuvre == manoeuvre and (manoeuvre == "stop" or shared >= size / 2):
                seen = self.cues.observe("motion", stamp, f"{self.robot} was seen to {manoeuvre}")
                self.cues.settle(_COMMAND, True, seen)
