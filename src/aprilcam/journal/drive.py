"""One robot's run, from moving off or being told to until it rests."""

import math
from dataclasses import dataclass

from aprilcam.journal.commands import (
    LEVER_CM,
    RESPONSE_S,
    Command,
    Coupling,
    Twist,
    agreement,
)
from aprilcam.journal.cues import Cues, Moment
from aprilcam.journal.entries import notability
from aprilcam.journal.layout import Floats
from aprilcam.journal.records import DriveGraph, Phase
from aprilcam.journal.track import Sample, Track

OBEY_WITHIN_S = 1.0
LOW_COUPLING = 0.6
_COMMAND = "command"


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
        self.stalled_s = 0.0
        self.cross_track = CrossTrack()
        self.track = Track(first)
        self._manoeuvre = "stop"
        self._command_cue: Moment | None = None

    def add(self, sample: Sample, command: Command | None, earlier: Twist | None) -> None:
        stamp = sample.timestamp
        elapsed_s = min(stamp - self.latest_at, 0.5)
        if self.phase == "stalled":
            self.stalled_s += elapsed_s * (command is not None and command.twist.manoeuvre != "stop")
        self.latest_at = stamp
        self.track.add(sample)
        if command and earlier:
            twist = Twist(sample.forward_cm_s, sample.left_cm_s, sample.turn_rad_s * LEVER_CM)
            observed = command.comparable(twist)
            self.coupling.add(observed, command.twist, earlier, elapsed_s)
            self._follow_command(stamp, command.twist, observed)
        if self.cues.open:
            self.cues.expire(stamp)

    def extend(self, samples: Floats) -> None:
        """With samples during which there was no command and no open cue."""
        self.latest_at = float(samples[-1, 0])
        self.track.extend(samples)

    def stall(self, moment: Moment) -> None:
        self.phase = "stalled"
        self.stalled_s += self.latest_at - moment.stamp
        self.cues.open.pop(_COMMAND, None)
        if self._command_cue:
            self.cues.judge(self._command_cue, False, moment)

    def end(self, stamp: float) -> None:
        self.phase, self.latest_at = "ended", stamp
        self.track.end(stamp)

    def graph(self, with_nodes: bool = True) -> DriveGraph:
        nodes, edges, nodes_cut = self.cues.graph(self.started_at) if with_nodes else ([], [], 0)
        return DriveGraph(
            drive_id=self.id,
            robot=self.robot,
            phase=self.phase,
            started_at=self.started_at,
            duration_s=self.latest_at - self.started_at,
            distance_cm=self.track.distance_cm,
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
        return self.track.turned_rad > 0.1 and self.track.distance_cm < 0.5 + self.track.turned_rad / 2

    @property
    def extent(self) -> str:
        return (
            f"{math.degrees(self.track.turned_rad):.0f} degrees on the spot"
            if self.is_spin
            else f"{self.track.distance_cm:.0f} cm"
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
