"""The tracker beside other detectors on the same frames. Prints Markdown.

./run exec python -m benchmarks.tracker [PART ...] [--seed N] [--frames N]
    [--video FILE ...] [--tagless FILE ...]
"""

import argparse
import json
import math
import secrets
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.errors import NotCalibrated
from aprilcam.model.dictionaries import parse_dictionary
from aprilcam.model.documents import CameraPosition
from aprilcam.poses.replay import Seen, Setup, replay
from aprilcam.sim.render import Renderer
from aprilcam.sim.scripts import circling
from aprilcam.sim.sheets import FLAWS, Sheet, draw_sheet
from aprilcam.sim.things import Occluder
from aprilcam.vision import Tracker, warm_up
from support import clutter, peers
from support.mayhem import Outcome, episode
from support.peers import Detector
from support.scenes import FPS, GREY, SAMPLES, SCENES, Frame, classroom, film, swarm
from support.scoring import Score, measure

OURS = "AprilCam"
PEER_FRAMES = 30  # they start afresh on every frame, so an even sample of the frames describes them
EPISODE_FRAMES = 100
STRIPED_FIELDS = 20
SHEET_TOLERANCE_PX = 6.0  # enough for a peer that reads one field of an interlaced tag


@dataclass(frozen=True)
class Run:
    seed: int
    frames: int
    scenes: list[str]
    episodes: int
    sheets: int
    videos: list[Path]
    tagless: list[Path]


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
        for scene in run.scenes:
            frames = list(film(SCENES[scene](run.seed), run.frames))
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


def _read_video(path: Path, limit: int) -> list[NDArray[np.uint8]]:
    video, frames = cv2.VideoCapture(str(path)), []
    while len(frames) < limit and (frame := video.read()[1]) is not None:
        frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
    return frames


def _on_a_video(detector: Detector, frames: list[NDArray[np.uint8]]) -> tuple[float, float]:
    """Tags and milliseconds a frame."""
    start = time.process_time()
    results = [detector.detect(gray, index / FPS) for index, gray in enumerate(frames)]
    seconds = time.process_time() - start
    return float(np.mean([len(detector.sightings(result)) for result in results])), 1000 * seconds / len(
        frames
    )


def videos(run: Run) -> None:
    rows = []
    for path in run.videos or sorted((SAMPLES / "videos").glob("*")):
        frames, auto = _read_video(path, run.frames), Tracker("auto")
        ours, theirs = (_on_a_video(make(), frames) for make in (peers.aprilcam, peers.opencv))
        kinds = Counter(
            name for index, gray in enumerate(frames) for name in auto.update(gray, index / FPS).dictionaries
        )
        found = ", ".join(f"{count / len(frames):.1f} of {name}" for name, count in kinds.items())
        figures = (f"{value:.1f}" for value in (*ours, *theirs, theirs[1] / ours[1]))
        rows.append([path.name, *figures, found or "none"])
    table(
        ["real video", "tags a frame", "ms", "OpenCV's tags", "ms", "x ours", "tags a frame under auto"], rows
    )


def _on_sheets(make: Callable[[], Detector], dictionary: str, sheets: list[Sheet]) -> str:
    family, right, wrong = parse_dictionary(dictionary).family, 0, 0
    if family not in make().families:
        return "-"
    for sheet in sheets:
        detector, truth = make(), dict(sheet.corners)
        for tag, corners in detector.sightings(detector.detect(sheet.gray, 0.0)):
            known = truth.pop(tag.number, None) if tag.family == family else None
            in_place = known is not None and math.dist(known.mean(0), corners.mean(0)) < SHEET_TOLERANCE_PX
            right, wrong = right + in_place, wrong + (not in_place)
    return f"{right / sum(len(sheet.corners) for sheet in sheets):.0%}" + (
        f", {wrong} wrong" if wrong else ""
    )


def flaws(run: Run) -> None:
    def rows() -> Iterator[list[object]]:
        for index, (flaw, dictionary) in enumerate(product(FLAWS, ("4x4_50", "36h11"))):
            sheets = [draw_sheet(flaw, dictionary, run.seed + 1000 * index + n) for n in range(run.sheets)]
            yield [flaw, dictionary, *(_on_sheets(make, dictionary, sheets) for make in detectors().values())]

    table([f"flaw ({12 * run.sheets} tags)", "dictionary", *detectors()], rows())


def _posed_share(renderer: Renderer, frames: list[Frame]) -> float:
    """Of the robots, on a field calibrated from these frames; 0 if it does not calibrate."""
    tracker, camera, world = Tracker(), renderer.camera, renderer.world
    size = camera.width, camera.height
    seen = (Seen(tracker.update(it.gray(), it.stamp), it.stamp, size) for it in frames)
    setup = Setup(
        world.playfield, world.robots_document(), CameraPosition(height_cm=camera.position[2]), None
    )
    try:
        posed = [len(frame.robots()[1]) for frame in replay(seen, setup, print)]
    except NotCalibrated:
        return 0.0
    return float(np.mean(posed)) / len(world.robots)


def stripes(run: Run) -> None:
    rows = []
    for gamma in (1.0, 2.2):
        imaging = replace(GREY, stripes=5, gamma=gamma)
        renderer, *others = (classroom(run.seed + index, imaging) for index in range(1 + STRIPED_FIELDS))
        frames = list(film(renderer, run.frames))
        ours, theirs = measure(peers.aprilcam(), frames), measure(peers.opencv(), frames[::10])
        shares = ours.moving_recall, ours.recall, theirs.moving_recall, _posed_share(renderer, frames)
        calibrated = sum(_posed_share(other, list(film(other, 5))) > 0 for other in others)
        rows.append(
            [gamma, *(f"{share:.1%}" for share in shares), f"{ours.error_px:.3f}", ours.false, calibrated]
        )
    headers = "robots", "all tags", "OpenCV's robots", "posed on the field", "centre error px", "false"
    table(["sunlit stripes, 5 to 1: gamma", *headers, f"of {STRIPED_FIELDS} more fields, calibrated"], rows)


def hands(run: Run) -> None:
    renderer = classroom(run.seed, robots=0)
    renderer.world.occluders = [Occluder(circling((x, -45), 25, x), 35, 8) for x in (-30, 40)]
    frames = list(film(renderer, run.frames))
    ours, theirs = measure(peers.aprilcam(), frames), measure(peers.opencv(), frames[::10])
    times = f"{ours.milliseconds:.2f}", f"{theirs.milliseconds / ours.milliseconds:.1f}"
    table(
        ["simulated hands: ms a frame", "OpenCV, x ours", "recall", "false"],
        [[*times, f"{ours.recall:.1%}", ours.false]],
    )


def tagless(run: Run) -> None:
    """Real pictures and videos that the caller knows to hold no tags."""
    footage = [_read_video(path, run.frames) for path in run.tagless]
    rows = []
    for dictionaries in (None, "auto"):
        false = 0
        for frames in footage:
            tracker = Tracker(dictionaries)
            false += sum(len(tracker.update(gray, index / FPS)) for index, gray in enumerate(frames))
        rows.append([dictionaries or "the usual two", sum(map(len, footage)), false])
    table(["dictionaries", "real frames without tags", "false ids"], rows)


def symbols(run: Run) -> None:
    """Every picture is new, so each look-alike meets the test for a new tag."""
    rng, rows = np.random.default_rng(run.seed), []
    for dictionaries, kinds in ((None, clutter.KINDS), ("auto", clutter.SYMBOLS)):
        false = 0
        for _ in range(run.frames):
            table_top = clutter.littered(np.full((480, 640), 150, np.uint8), rng, 60, (16, 110), kinds)
            gray = cv2.GaussianBlur(table_top, (0, 0), rng.uniform(0.4, 1.1)) + rng.normal(0, 2, (480, 640))
            false += len(Tracker(dictionaries).update(gray.clip(0, 255).astype(np.uint8), 0.0))
        rows.append([dictionaries or "the usual two", 60 * run.frames, false])
    table(["dictionaries", "look-alikes", "false ids"], rows)


def mayhem(
    run: Run, dictionaries: str | None = None, kinds: tuple[clutter.Kind, ...] = clutter.KINDS
) -> None:
    outcome = Outcome()
    for index in range(run.episodes):
        outcome.watch(
            film(episode(run.seed + index, EPISODE_FRAMES / FPS, kinds), EPISODE_FRAMES), dictionaries
        )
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
    table(["clutter, hands and lifted tags", dictionaries or "the usual two"], rows)


def mayhem_auto(run: Run) -> None:
    """Without the markers of other dictionaries, which `auto` would rightly read."""
    mayhem(run, "auto", clutter.SYMBOLS)


def main() -> None:
    every = scenes, scaling, samples, videos, flaws, stripes, hands, symbols, tagless, mayhem, mayhem_auto
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(1_000_000), help="fresh by default")
    parser.add_argument("--frames", type=int, default=300, help="a scene")
    parser.add_argument("--episodes", type=int, default=100, help=f"of {EPISODE_FRAMES} frames, for mayhem")
    parser.add_argument("--sheets", type=int, default=10, help="of twelve tags, for each flaw")
    parser.add_argument("--scenes", nargs="*", choices=SCENES, default=list(SCENES))
    parser.add_argument(
        "--video", dest="videos", type=Path, nargs="*", default=[], help="instead of the samples'"
    )
    parser.add_argument("--tagless", type=Path, nargs="*", default=[], help="pictures or videos with no tags")
    options = vars(parser.parse_args())
    names, run = options.pop("parts") or parts, Run(**options)
    if unknown := set(names) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    cv2.setNumThreads(1)
    warnings.filterwarnings("ignore", message="A builtin ctypes object")
    warm_up()
    print(f"Seed {run.seed}, {run.frames} frames a scene.\n")
    for name in names:
        parts[name](run)


if __name__ == "__main__":
    main()
