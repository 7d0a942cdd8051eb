"""Sizes of robots' tags that nobody typed. A tag of known size shows its height by how large it looks."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.calibration import Calibration
from aprilcam.model.documents import Mount, Playfield, Robots
from aprilcam.model.tags import TagId
from aprilcam.poses.frames import PlacedFrame

# From actual size down to "fit to page" with wide margins. Beyond this, the markers are another print.
_PRINTER_SCALES = (0.85, 1.08)
_SIMULTANEOUS_S = 0.05
_FASTEST_CM_S = 40.0
_SHORTEST_BASELINE_SIDES = 4.0
_WORST_CROSSING = 0.02
_FEWEST_SAMPLES, _REMEMBERED_SAMPLES = 3, 30


def sizes_as_printed(printed: Mapping[TagId, float], calibration: Calibration) -> dict[TagId, float]:
    """The printer scaled every sheet as it did the markers', which the calibration has measured."""
    markers = [marker for marker in calibration.markers if marker.tag in printed]
    if not markers:
        return dict(printed)
    scale = float(np.median([marker.measured_size_mm / 10 / printed[marker.tag] for marker in markers]))
    if not _PRINTER_SCALES[0] < scale < _PRINTER_SCALES[1]:
        return {}
    # The calibration applies this much to every size by itself.
    scale /= float(np.exp(calibration.parameters[term.PRINT_SCALE]))
    return {tag: size * scale for tag, size in printed.items()}


def with_sizes(robots: Robots, playfield: Playfield | None, sizes: Mapping[TagId, float]) -> Robots:
    """Gives a size to each tag that is no marker, and has neither a size nor a height."""
    markers = playfield.marker_entries if playfield else {}
    added = {}
    for tag, size_cm in sizes.items():
        mount = robots.by_tag.get(tag)
        if mount is None and tag not in markers:
            added[tag] = Mount(family=tag.family, number=tag.number, size_cm=size_cm)
        elif mount and mount.size_cm is None and mount.mount_z is None:
            added[tag] = mount.model_copy(update={"size_cm": size_cm})
    if not added:
        return robots
    given = {key: getattr(robots, key) for key in Robots.model_fields}
    given["robots"] = list((robots.by_tag | added).values())
    return Robots.model_construct(**given)


class Triangulator:
    """Measures tags that two cameras see at once: only one size puts both sightings in one place."""

    def __init__(self) -> None:
        self._samples: dict[TagId, deque[float]] = {}

    def sizes(self) -> dict[TagId, float]:
        enough = {tag: each for tag, each in self._samples.items() if len(each) >= _FEWEST_SAMPLES}
        return {tag: float(np.median(each)) for tag, each in enough.items()}

    def observe(self, frames: Sequence[PlacedFrame]) -> None:
        """One frame of each camera of a playfield."""
        for first, second in combinations(frames, 2):
            if (
                first.placed is None
                or second.placed is None
                or abs(first.stamp - second.stamp) > _SIMULTANEOUS_S
            ):
                continue
            baseline = second.placed.nadir - first.placed.nadir
            one, other = (dict(_sight_lines(frame, first.stamp)) for frame in (first, second))
            for tag in one.keys() & other.keys():
                gap = one[tag] - other[tag]
                if abs(gap) > _SHORTEST_BASELINE_SIDES and abs(np.angle(baseline / gap)) < _WORST_CROSSING:
                    self._samples.setdefault(tag, deque(maxlen=_REMEMBERED_SAMPLES)).append(
                        (baseline / gap).real
                    )


def _sight_lines(frame: PlacedFrame, stamp: float) -> Iterator[tuple[TagId, complex]]:
    """Each slow tag's offset from the nadir at the stamp, in its own sides, which no height changes."""
    placed, rates, (rows, _) = frame.placed, frame.rates, frame.robots()
    if placed is None or rates is None:
        return
    rows = rows[rates.known[rows] & (np.abs(rates.velocities[rows]) < _FASTEST_CM_S)]
    corners = placed.corners(rows)
    late_s = stamp - frame.stamp + placed.calibration.time_offset_s
    offsets = corners.mean(axis=1) + rates.velocities[rows] * late_s - placed.nadir
    # Measured across the line of sight, since along it a tag that is not quite level is foreshortened.
    across = (corners - np.roll(corners, 1, axis=1)) * np.exp(-1j * np.angle(offsets))[:, None]
    sides = np.sqrt((across.imag**2).sum(axis=1) / 2) / placed.calibration.size_gain
    yield from zip((frame.lineup.tags[row] for row in rows.tolist()), (offsets / sides).tolist(), strict=True)


def of_unknown_height(frame: PlacedFrame) -> list[str]:
    """The robots that this frame places as if their tags lay on the floor."""
    rows, names = frame.robots()
    applied = frame.placed.height_applied[rows].tolist() if frame.placed else []
    return [name for name, known in zip(names, applied, strict=True) if not known]
