"""One robot's crossings of gates, timed between the frames on either side."""

import math
from typing import NamedTuple

import numpy as np

from aprilcam.journal.layout import LONGEST_STEP_S, XY, CourseLayout, Gate, crossing_shares, segment_distances
from aprilcam.journal.reporter import Reporter

CLEAR_CM = 0.5  # a crossing counts once the robot is this far past, so that jitter on the line makes none


class _Crossing(NamedTuple):
    stamp: float
    at: XY
    sign: int
    speed_cm_s: float


class GateWatch:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._layout = CourseLayout()
        self._unconfirmed: dict[Gate, _Crossing] = {}
        self._last_stamp, self._last_at = -math.inf, (0.0, 0.0)
        self._looked_from, self._nearest_cm = (0.0, 0.0), 0.0

    def update(self, layout: CourseLayout, stamp: float, at: XY) -> None:
        if layout is not self._layout:
            self._layout, self._nearest_cm = layout, 0.0
            self._unconfirmed = {gate: it for gate, it in self._unconfirmed.items() if gate in layout.gates}
        if stamp - self._last_stamp > LONGEST_STEP_S:
            self._unconfirmed.clear()
        # No gate can have been crossed until the robot has gone as far as the nearest one was.
        elif layout.gates and math.dist(at, self._looked_from) >= self._nearest_cm:
            self._look(stamp, at)
        self._last_stamp, self._last_at = stamp, at
        if self._unconfirmed:
            self._confirm(at)

    def leeway_cm(self, layout: CourseLayout) -> float:
        """How far the robot may go before `update` has anything to do."""
        if layout is not self._layout or self._unconfirmed:
            return 0.0
        return self._nearest_cm - math.dist(self._last_at, self._looked_from) if layout.gates else math.inf

    def skip_to(self, stamp: float, at: XY) -> None:
        self._last_stamp, self._last_at = stamp, at

    def _look(self, stamp: float, at: XY) -> None:
        before, elapsed_s, (lefts, rights) = self._last_at, stamp - self._last_stamp, self._layout.gate_ends
        shares = crossing_shares(before, at, lefts, rights)
        for index in np.flatnonzero(shares <= 1):
            gate, share = self._layout.gates[index], float(shares[index])
            sign = 1 if gate.ahead_cm(at) > gate.ahead_cm(before) else -1
            earlier = self._unconfirmed.pop(gate, None)
            if earlier is None or earlier.sign == sign:
                place = before[0] + share * (at[0] - before[0]), before[1] + share * (at[1] - before[1])
                speed = math.dist(before, at) / elapsed_s
                self._unconfirmed[gate] = _Crossing(self._last_stamp + share * elapsed_s, place, sign, speed)
        self._looked_from, self._nearest_cm = at, float(segment_distances(np.array(at), lefts, rights).min())

    def _confirm(self, at: XY) -> None:
        for gate, crossing in sorted(self._unconfirmed.items(), key=lambda item: item[1].stamp):
            past_cm = crossing.sign * gate.ahead_cm(at)
            if abs(past_cm) >= CLEAR_CM:  # on the near side, if it went back round the gate's end
                del self._unconfirmed[gate]
            if past_cm >= CLEAR_CM:
                direction = "forward" if crossing.sign > 0 else "backward"
                self._reporter.report(
                    "gate_crossed",
                    crossing.stamp,
                    f"crossed gate {gate.name} {direction}",
                    gate=gate.name,
                    layer=gate.layer,
                    direction=direction,
                    speed_cm_s=round(crossing.speed_cm_s, 1),
                    x_cm=round(crossing.at[0], 1),
                    y_cm=round(crossing.at[1], 1),
                )
