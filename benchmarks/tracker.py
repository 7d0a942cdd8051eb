"""The tracker beside other detectors on the same frames. Prints Markdown.

./run exec python -m benchmarks.tracker [scenes|scaling|samples|mayhem ...] [--seed N] [--frames N]
"""

import argparse
import json
import math
import secrets
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.vision import warm_up
from support import peers
from support.mayhem import Outcome, episode
from support.peers import Detector
from support.scenes import FPS, SAMPLES, SCENES, classroom, film, swarm
from support.scoring import Score, measure

OURS = "AprilCam"
PEER_FRAMES = 30  # they start afresh on every frame, so an even sample of the frames describes them
EPISODE_FRAMES = 100


@dataclass(frozen=True)
class Run:
    seed: int
    frames: int
    episodes: int


def table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    headers = list(headers)
    print(f"| {' | '.join(headers)} |\n{'|---' * len(headers)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def shown(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)


def detectors() -> dict[str, Callable[[], Detector]]:
    return {OURS: peers.aprilcam, **peers.installed_peers()}


def scenes(run: Run) -> None:
    def row(scene: str, name: str, score: Score, ours: Score) -> list[object]:
        times = f"{score.milliseconds:.2f}", f"{score.milliseconds / ours.milliseconds:.1f}"
        recalls = shown(score.recall, ".1%"), shown(score.moving_recall, ".1%")
        first = f"{1000 * score.seconds[0]:.1f}"
        return [scene, name, *times, first, *recalls, shown(score.error_px, ".4f"), score.false]

    def rows() -> Iterator[list[object]]:
        for scene, build in SCENES.items():
            frames = list(film(build(run.seed), run.frames))
            sample = frames[:: max(1, run.frames // PEER_FRAMES)]
            scores = {
                name: measure(make(), frames if name == OURS else sample)
                for name, make in detectors().items()
            }
            yield from (row(scene, name, score, scores[OURS]) for name, score in scores.items())

    headers = (
        "scene, detector, ms a frame, x ours, first frame ms, recall, moving recall, centre error px, false"
    )
    table(headers.split(", "), rows())


def scaling(run: Run) -> None:
    pairs = {
        "109 tags against 11, at 1080p": (swarm(run.seed, robots=2), swarm(run.seed)),
        "3840x2160 against 1360x765": (classroom(run.seed, size=(1360, 765)), SCENES["4K"](run.seed)),
    }
    rows = []
    for name, renderers in pairs.items():
        less, more = (measure(peers.aprilcam(), film(it, run.frames)).milliseconds for it in renderers)
        rows.append([name, f"{more:.2f}", f"{less:.2f}", f"{more / less:.1f}"])
    table(["growth", "ms a frame", "against", "ratio"], rows)


def _on_a_photo(make: Callable[[], Detector], gray: NDArray[np.uint8], expected: dict[str, list[int]]) -> str:
    seconds = []
    for _ in range(5):
        detector = make()
        start = time.process_time()
        result = detector.detect(gray, 0.0)
        seconds.append(time.process_time() - start)
    sightings = [
        (f"{tag.family}:{tag.number}", corners.mean(0)) for tag, corners in detector.sightings(result)
    ]
    right = sum(name in expected and math.dist(expected[name], centre) < 3 for name, centre in sightings)
    others = f" + {len(sightings) - right}" if len(sightings) > right else ""
    return f"{right}{others} in {1000 * np.median(seconds):.1f} ms"


def samples(_: Run) -> None:
    if not SAMPLES.is_dir():
        print(f"No real samples at {SAMPLES}; set APRILCAM_SAMPLES.\n")
        return
    rows = []
    for name, expected in json.loads((SAMPLES / "photos" / "expected.json").read_text()).items():
        gray = cv2.imread(str(SAMPLES / "photos" / name), cv2.IMREAD_GRAYSCALE)
        rows.append(
            [name, len(expected), *(_on_a_photo(make, gray, expected) for make in detectors().values())]
        )
    table(["photo (right + others)", "tags", *detectors()], rows)

    rows = []
    for name in (OURS, "OpenCV aruco"):
        video, detector, tags = (
            cv2.VideoCapture(str(SAMPLES / "videos" / "small-markers.mp4")),
            detectors()[name](),
            [],
        )
        while (frame := video.read()[1]) is not None:
            gray, stamp = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            tags.append([tag for tag, _ in detector.sightings(detector.detect(gray, stamp))])
        right = [[tag for tag in row if tag.family == "aruco" and tag.number < 20] for row in tags]
        rows.append([name, sum(len(set(row)) for row in right), sum(map(len, tags)) - sum(map(len, right))])
    table(["small-markers.mp4", "of 680", "outside ArUco 0-19"], rows)


def mayhem(run: Run) -> None:
    outcome = Outcome()
    for index in range(run.episodes):
        outcome.watch(film(episode(run.seed + index, EPISODE_FRAMES / FPS), EPISODE_FRAMES))
    delays = np.bincount(np.minimum(outcome.delays, 4), minlength=5)
    errors = np.percentile(outcome.covered_errors, [50, 99, 100])
    rows = [
        ["frames", outcome.frames],
        ["recall of uncovered tags", f"{outcome.found / outcome.visible:.2%}"],
        ["reports of a tag that is not there", outcome.ghosts],
        ["reports with a corner over 3 px off", outcome.misplaced],
        ["arrivals reported after 0, 1, 2, 3 and more frames", ", ".join(map(str, delays))],
        ["partly covered tags reported", len(outcome.covered_errors)],
        ["their worst corner in px: median, 99%, most", ", ".join(f"{error:.2f}" for error in errors)],
    ]
    table(["clutter, hands and lifted tags", ""], rows)


def main() -> None:
    parts = {part.__name__: part for part in (scenes, scaling, samples, mayhem)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(1_000_000), help="fresh by default")
    parser.add_argument("--frames", type=int, default=300, help="a scene")
    parser.add_argument("--episodes", type=int, default=100, help=f"of {EPISODE_FRAMES} frames, for mayhem")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    cv2.setNumThreads(1)
    warnings.filterwarnings("ignore", message="A builtin ctypes object")
    warm_up()
    print(f"Seed {arguments.seed}, {arguments.frames} frames a scene.\n")
    for name in arguments.parts or parts:
        parts[name](Run(arguments.seed, arguments.frames, arguments.episodes))


if __name__ == "__main__":
    main()
