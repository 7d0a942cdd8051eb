"""False alarms and cost of the checks for lifted robots and for bumps behind hidden markers.

./run exec python -m benchmarks.mishaps [PHOTO...]
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from aprilcam.cameras.background import BackgroundWatch
from aprilcam.cameras.pictures import read_picture
from aprilcam.model.tags import TagId
from aprilcam.poses import CameraPoses
from aprilcam.sim.flaws import ALL_FLAWS
from aprilcam.vision import Tracker
from benchmarks.webcam import film

TRIALS = 20


def false_lifts() -> None:
    for speed in (60, 150):
        frames = lifted = 0
        for seed in range(3):
            recorded, poses = film(seed, ALL_FLAWS, speed), CameraPoses()
            poses.configure(*recorded.setup)
            for seen in recorded.frames:
                poses.update(*seen)
                frames, lifted = frames + 1, lifted + bool(poses.lifted)
        print(f"{speed} cm/s, every flaw: a robot counts as lifted in {lifted} of {frames} frames")


def bumps(path: Path) -> None:
    """Every tag is covered by a card. The light changes and noise is added, with a bump and without."""
    rng, gray = np.random.default_rng(0), read_picture(path)
    found, size = Tracker().update(gray, 0.0), gray.shape[::-1]
    covered = gray.copy()
    for corners in found.corners:
        middle = corners.mean(axis=0)
        cv2.fillConvexPoly(covered, (middle + 1.8 * (corners - middle)).astype(np.int32), [200])
    nothing, markers = Tracker().update(np.zeros_like(gray), 0.0), {*found.ids, TagId("aruco", 0)}
    noticed, seconds = [0, 0], []
    for trial in range(2 * TRIALS):
        bumped = trial % 2
        warp = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), bumped * rng.uniform(-3, 3), 1)
        shift = bumped * rng.uniform(4, 80) * np.exp(1j * rng.uniform(0, 6.3))
        warp[:, 2] += shift.real, shift.imag
        after = cv2.warpAffine(covered, warp, size, borderMode=cv2.BORDER_REPLICATE)
        after = cv2.convertScaleAbs(after * rng.uniform(0.7, 1.2) + rng.normal(0, 2, after.shape))
        watch = BackgroundWatch()
        watch.checked(gray, found, markers)
        watch.checked(covered, nothing, markers)
        began = time.process_time()
        noticed[bumped] += watch.checked(after, nothing, markers).view_moved
        seconds.append(time.process_time() - began)
    print(
        f"{path.name}, {size[0]}x{size[1]}: {noticed[1]} of {TRIALS} bumps noticed, {noticed[0]} of {TRIALS} "
        f"false alarms, {np.median(seconds[::2]) * 1e3:.1f} ms of CPU a frame"
    )


if __name__ == "__main__":
    for photo in sys.argv[1:]:
        bumps(Path(photo))
    false_lifts()
