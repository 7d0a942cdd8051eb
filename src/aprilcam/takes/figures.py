"""The report's figures, sized for a paper's column or page."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from aprilcam.field.views.extent import extent_of
from aprilcam.model.documents import Playfield
from aprilcam.takes.comparisons import DrawnPath
from aprilcam.takes.pose_rows import Floats
from aprilcam.takes.trajectories import Trajectory

# Fonts are embedded as TrueType, which publishers ask for. Users' names are never read as formulas.
STYLE: Any = {"pdf.fonttype": 42, "text.parse_math": False, "font.size": 9, "svg.hashsalt": "aprilcam"}
_WIDTH_IN = 7.0
_MOST_POINTS = 20_000  # of one line
_MOST_NAMED = 20


def colours_of(robots: Iterable[str]) -> dict[str, Any]:
    """The ten strong colours first, then their pale twins."""
    palette = colormaps["tab20"]
    return {name: palette((2 * index + index // 10) % 20) for index, name in enumerate(dict.fromkeys(robots))}


def rendered(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    with rc_context(STYLE):
        figure.savefig(file, format=kind, dpi=150)
    return file.getvalue()


def field_figure(
    playfield: Playfield | None,
    jpeg: bytes | None,
    robots: Sequence[Trajectory],
    paths: Iterable[DrawnPath],
    colours: dict[str, Any],
) -> Figure:
    figure, axes = _figure("x (cm)", "y (cm)", 4.4)
    if playfield:
        width, height = playfield.width_cm, playfield.height_cm
        if jpeg:
            picture = np.asarray(Image.open(io.BytesIO(jpeg)).convert("RGB"))
            axes.imshow(picture, extent=tuple(extent_of(playfield)), alpha=0.45)
        axes.add_patch(Rectangle((-width / 2, -height / 2), width, height, fill=False, color="0.3"))
        markers = np.array([(marker.x, marker.y) for marker in playfield.markers.values()]).reshape(-1, 2)
        axes.plot(*markers.T, "s", color="0.3", markersize=3)
    for path in paths:
        axes.plot(*np.array(path.points).T, "--", color="black", linewidth=0.8)
    for each in robots:
        x, y = each.places.real, each.places.imag
        axes.plot(*_thinned(x, y, each.gaps), color=colours[each.robot], linewidth=1, label=each.robot)
        axes.plot(x[0], y[0], "o", color=colours[each.robot], markersize=4)
    axes.set_aspect("equal")
    axes.grid(False)
    return _with_legend(figure, axes)


def line_figure(
    x_label: str, y_label: str, lines: Iterable[tuple[str, Floats, Floats, Floats]], colours: dict[str, Any]
) -> Figure:
    """A line is a robot, its two coordinates and its gaps."""
    figure, axes = _figure(x_label, y_label, 3.2)
    for robot, x, y, gaps in lines:
        axes.plot(*_thinned(x, y, gaps), color=colours[robot], linewidth=0.9, label=robot)
    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    return _with_legend(figure, axes)


def coverage_figure(robots: Sequence[Trajectory], duration_s: float, colours: dict[str, Any]) -> Figure:
    figure, axes = _figure("time (s)", "", 1 + 0.2 * len(robots))
    for row, each in enumerate(robots):
        runs = np.split(each.times, each.gaps.nonzero()[0])
        bars = [(run[0], run[-1] - run[0]) for run in runs if len(run)]
        axes.broken_barh(bars, (row - 0.35, 0.7), color=colours[each.robot], linewidth=0.3)
    axes.set_yticks(range(len(robots)), [each.robot for each in robots])
    axes.set_xlim(0, duration_s or None)
    axes.invert_yaxis()
    axes.grid(False)
    return figure


def _figure(x_label: str, y_label: str, height_in: float) -> tuple[Figure, Any]:
    figure = Figure((_WIDTH_IN, height_in), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.grid(color="0.9")
    return figure, axes


def _with_legend(figure: Figure, axes: Any) -> Figure:
    handles, labels = axes.get_legend_handles_labels()
    if 0 < len(named := dict(zip(labels, handles, strict=True))) <= _MOST_NAMED:
        axes.legend(named.values(), named, loc="upper left", bbox_to_anchor=(1, 1), fontsize=7, frameon=False)
    return figure


def _thinned(x: Any, y: Any, gaps: Floats) -> tuple[Floats, Floats]:
    """NaN breaks the line at each gap."""
    breaks = gaps.nonzero()[0]
    x, y = np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan)
    kept = np.isnan(x)
    kept[:: 1 + len(x) // _MOST_POINTS] = True
    return x[kept], y[kept]
