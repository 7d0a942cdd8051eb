"""One self-contained page about a take."""

import base64
import math
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from html import escape
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from aprilcam.errors import StorageFailed
from aprilcam.takes import figures
from aprilcam.takes.comparisons import DrawnPath, drawn_paths, followings, odometry_drifts
from aprilcam.takes.export import refuse_overwriting
from aprilcam.takes.messages import FIELD_PICTURES
from aprilcam.takes.take import Take
from aprilcam.takes.trajectories import closest_approaches, trajectories_of

MOST_APPROACHES = 20
_STYLE = (
    "body{font:15px/1.5 system-ui,sans-serif;max-width:56rem;margin:2rem auto;padding:0 1rem;color:#222}"
    "img{width:100%}table{border-collapse:collapse;font-variant-numeric:tabular-nums}a{font-size:.85em}"
    "th,td{padding:.2em .7em;text-align:right;border-bottom:1px solid #ddd}"
    "th:first-child,td:first-child{text-align:left}.problem{color:#a40000}h2{margin-top:2em}"
)


def write_report(
    take: Take, path: Path, folder: Path | None = None, kind: str = "svg", robots: Collection[str] = ()
) -> None:
    """With a folder, each figure is also saved there."""
    refuse_overwriting(take, path)
    with rc_context(figures.STYLE):
        report = _Report(take, robots)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(report.html(), encoding="utf-8")
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            for name, figure in report.figures.items():
                (folder / f"{name}.{kind}").write_bytes(figures.rendered(figure, kind))
    except OSError as error:
        raise StorageFailed(f"cannot write {error.filename or path}: {error.strerror}") from error


class _Report:
    def __init__(self, take: Take, wanted: Collection[str]) -> None:
        self._take, self._robots = take, trajectories_of(take, wanted)
        self._colours = figures.colours_of(each.robot for each in self._robots)
        self._parts: list[str] = []
        self.figures: dict[str, Figure] = {}
        summary, paths = take.summary, drawn_paths(take)
        started = datetime.fromtimestamp(summary.started_at).astimezone().isoformat(" ", "seconds")
        self._add("h1", summary.name)
        self._add("p", f"{summary.duration_s:.1f} s from {started}; {summary.frames} camera frames.")
        for problem in summary.problems:
            self._add('p class="problem"', problem)
        if self._robots:
            self._trajectories([path for path, _, _ in paths])
            self._motion()
            self._approaches()
            self._cross_track(paths)
            self._odometry()
        else:
            self._add("p", "No robot was placed during this take.")
        self._accuracy()

    def html(self) -> str:
        head = (
            f'<meta charset="utf-8"><title>{escape(self._take.summary.name)}</title><style>{_STYLE}</style>'
        )
        head += '<meta name="viewport" content="width=device-width, initial-scale=1">'
        return f'<!doctype html><html lang="en"><head>{head}</head><body>{"".join(self._parts)}</body></html>'

    def _trajectories(self, paths: list[DrawnPath]) -> None:
        field, pictures = self._take.field, dict[str, bytes]()
        for _, _, still in self._take.read("sensor_msgs/msg/CompressedImage", FIELD_PICTURES):
            pictures.setdefault(still.header.frame_id, still.data.tobytes())
        self._add("h2", "Trajectories")
        self._add("p", "A dot marks each start, and drawn paths are dashed. Lines are broken at gaps.")
        for number, name in enumerate(sorted({each.playfield for each in self._robots})):
            robots = [each for each in self._robots if each.playfield == name]
            picture, drawn = pictures.get(field.frame_of(name)), {it for it in paths if it.playfield == name}
            figure = figures.field_figure(field.playfields.get(name), picture, robots, drawn, self._colours)
            self._figure(f"trajectories-{number + 1}" if number else "trajectories", figure)

    def _motion(self) -> None:
        robots, summary = self._robots, self._take.summary
        self._add("h2", "Speeds and distances")
        self._table(
            ("robot", "poses", "distance cm", "mean speed cm/s", "top speed cm/s", "gaps", "longest gap s"),
            (
                (it.name, it.poses, it.distance_cm, it.mean_speed, it.max_speed, it.gaps, it.longest_gap_s)
                for it in summary.robots
                if it.name in self._colours
            ),
        )
        speeds = ((it.robot, it.times, it.speeds, it.gaps) for it in robots)
        self._figure("speeds", figures.line_figure("time (s)", "speed (cm/s)", speeds, self._colours))
        ways = ((it.robot, it.times, it.steps.cumsum(), it.gaps) for it in robots)
        self._figure("distances", figures.line_figure("time (s)", "distance (cm)", ways, self._colours))
        self._add("h2", "Gaps")
        self._add("p", "A bar shows when each robot was seen. No distance is counted across a gap.")
        self._figure("gaps", figures.coverage_figure(robots, summary.duration_s, self._colours))

    def _approaches(self) -> None:
        if found := closest_approaches(self._robots):
            self._add("h2", "Closest approaches")
            rows = ((it.robot, it.other, it.distance_cm, it.time_s) for it in found[:MOST_APPROACHES])
            self._table(("robot", "other", "between origins cm", "at s"), rows)

    def _cross_track(self, paths: list[tuple[DrawnPath, float, float]]) -> None:
        if runs := list(followings(paths, self._robots)):
            self._add("h2", "Cross-track error")
            self._add("p", "From joining the path until reaching its end, averaged over distance.")
            self._table(
                ("robot", "path", "from s", "completed", "mean cm", "RMS cm", "largest cm"),
                (
                    (
                        it.robot, f"{it.path.layer}/{it.path.id}", it.times[0],
                        "yes" if it.completed else "no", it.mean(), it.mean(2), it.errors.max(),
                    )
                    for it in runs
                ),
            )  # fmt: skip
            lines = ((it.robot, it.times, it.errors, np.zeros(0)) for it in runs)
            figure = figures.line_figure("time (s)", "cross-track error (cm)", lines, self._colours)
            self._figure("cross-track", figure)

    def _odometry(self) -> None:
        if drifts := list(odometry_drifts(self._take, self._robots)):
            self._add("h2", "Odometry drift")
            self._add("p", "Each odometry is laid on the measured trajectory at their first common moment.")
            self._table(
                ("robot", "topic", "travelled cm", "final cm", "largest cm", "% of the way", "final yaw °"),
                (
                    (
                        it.robot, it.topic, it.travelled[-1], it.errors[-1], it.errors.max(),
                        100 * it.errors[-1] / it.travelled[-1] if it.travelled[-1] else "",
                        math.degrees(it.yaw_error_rad),
                    )
                    for it in drifts
                ),
            )  # fmt: skip
            lines = ((it.robot, it.travelled, it.errors, np.zeros(0)) for it in drifts)
            self._figure("drift", figures.line_figure("distance (cm)", "drift (cm)", lines, self._colours))

    def _accuracy(self) -> None:
        self._add("h2", "The rig's accuracy")
        self._add("p", "Each calibration as the take began. A marker left out of the fit is the fairer test.")
        self._table(
            ("camera", "markers", "marker error mm", "when left out mm", "reprojection px", "located by"),
            (
                (
                    name, len(it["markers"]), it["error_mm"], it["leave_one_out_error_mm"],
                    it["reprojection_error_px"], it["located_by"] or "not located",
                )
                for name, it in self._take.field.calibrations.items()
            ),
        )  # fmt: skip
        if self._robots:
            median, high = 10 * np.percentile(np.concatenate([it.sigmas for it in self._robots]), (50, 95))
            told = f"The poses' own standard deviation is {median:.2f} mm at the median"
            self._add("p", f"{told}, and under {high:.2f} mm for 95% of them.")

    def _add(self, tag: str, text: str) -> None:
        self._parts.append(f"<{tag}>{escape(text)}</{tag.split()[0]}>\n")

    def _table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        def line(tag: str, cells: Sequence[object]) -> str:
            texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>\n"

        self._parts.append(f"<table>{line('th', headers)}{''.join(line('td', row) for row in rows)}</table>")

    def _figure(self, name: str, figure: Figure) -> None:
        self.figures[name] = figure
        svg, pdf = (base64.b64encode(figures.rendered(figure, kind)).decode() for kind in ("svg", "pdf"))
        svg, pdf = f"data:image/svg+xml;base64,{svg}", f"data:application/pdf;base64,{pdf}"
        links = f'<a download="{name}.svg" href="{svg}">SVG</a> <a download="{name}.pdf" href="{pdf}">PDF</a>'
        self._parts.append(
            f'<figure><img alt="{name}" src="{svg}"><figcaption>{links}</figcaption></figure>\n'
        )
