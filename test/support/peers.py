"""Other detectors behind one interface, each on one thread and with our pixel origin."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.geometry.lens import Lens
from aprilcam.model.tags import FAMILIES, Family, TagId
from aprilcam.vision import Tracker

Sighting = tuple[TagId, NDArray[np.float64]]  # corners in order round the tag, from any of them


@dataclass(frozen=True)
class Detector:
    detect: Callable[[NDArray[np.uint8], float], Any]  # only this is timed
    sightings: Callable[[Any], list[Sighting]]
    families: tuple[Family, ...]


def aprilcam() -> Detector:
    return Detector(
        Tracker().update, lambda found: list(zip(found.ids, found.corners, strict=True)), FAMILIES
    )


def _from_corner_origin(tags: Any) -> list[Sighting]:
    return [(TagId("apriltag", int(tag.tag_id)), np.array(tag.corners, float) - 0.5) for tag in tags]


def _apriltag3_library(quad_decimate: float) -> Any:
    from pupil_apriltags import Detector as AprilTag

    class Lasting(AprilTag):
        def __del__(self) -> None:
            """The library frees its family before the detector that still uses it, which can crash."""

    return Lasting(families="tag36h11", nthreads=1, quad_decimate=quad_decimate)


def apriltag3_poses(lens: Lens, size_cm: float) -> Callable[[NDArray[np.uint8]], list[tuple[int, Any, Any]]]:
    """Its own estimate on the rectified picture: each tag's number, and its pose in the optical frame."""
    detector, matrix = _apriltag3_library(1.0), np.reshape(lens.matrix, (3, 3))
    maps = cv2.initUndistortRectifyMap(
        matrix, np.array(lens.coefficients), np.eye(3), matrix, (lens.width, lens.height), cv2.CV_32FC1
    )
    terms = lens.fx, lens.fy, lens.cx + 0.5, lens.cy + 0.5
    # Its tag has x to the right and y to the back, and ours has x to the front and y to the left.
    ours = np.array([[0, -1, 0], [-1, 0, 0], [0, 0, -1]])

    def poses(gray: NDArray[np.uint8]) -> list[tuple[int, Any, Any]]:
        tags = detector.detect(cv2.remap(gray, *maps, cv2.INTER_CUBIC), True, terms, size_cm)
        return [(int(tag.tag_id), tag.pose_R @ ours, tag.pose_t.ravel()) for tag in tags]

    return poses


def apriltag3(quad_decimate: float = 2.0) -> Detector:
    detector = _apriltag3_library(quad_decimate)
    return Detector(lambda gray, _: detector.detect(gray), _from_corner_origin, ("apriltag",))


def opencv() -> Detector:
    """One pass for both families, with sub-pixel corners."""
    cv2.setNumThreads(1)
    parameters = cv2.aruco.DetectorParameters()
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    names = (cv2.aruco.DICT_APRILTAG_36h11, cv2.aruco.DICT_4X4_50)
    detector = cv2.aruco.ArucoDetector(
        [cv2.aruco.getPredefinedDictionary(name) for name in names], parameters
    )

    def sightings(result: Any) -> list[Sighting]:
        quads, numbers, _, books = result
        if numbers is None:
            return []
        rows = zip(np.ravel(books), numbers.ravel(), quads, strict=True)
        return [(TagId(FAMILIES[book], int(number)), quad[0].astype(float)) for book, number, quad in rows]

    return Detector(lambda gray, _: detector.detectMarkersMultiDict(gray), sightings, FAMILIES)


def locus() -> Detector:
    """36h11 only: its results do not say which family an id belongs to, and one family is its fastest."""
    import locus

    detector = locus.Detector(families=[locus.TagFamily.AprilTag36h11], threads=1)

    def sightings(batch: Any) -> list[Sighting]:
        rows = zip(batch.ids, batch.corners, strict=True)
        return [(TagId("apriltag", int(number)), corners.astype(float) - 0.5) for number, corners in rows]

    return Detector(lambda gray, _: detector.detect(gray), sightings, ("apriltag",))


def napa() -> Detector:
    """Its defaults stop at 64 tags of 32 pixels, which would not cover these scenes."""
    from napa_vision import NapaDetector

    detector = NapaDetector(min_tag_px=24, max_detections=256)

    def sightings(tags: Any) -> list[Sighting]:
        return [(TagId("apriltag", int(tag.tag_id)), np.array(tag.corners, float)) for tag in tags]

    return Detector(lambda gray, _: detector.detect(gray), sightings, ("apriltag",))


def installed_peers() -> dict[str, Callable[[], Detector]]:
    peers = [
        ("AprilTag 3", "pupil_apriltags", apriltag3),
        ("AprilTag 3, undecimated", "pupil_apriltags", partial(apriltag3, 1.0)),
        ("OpenCV aruco", "cv2", opencv),
        ("locus-tag", "locus", locus),
        ("napa-vision", "napa_vision", napa),
    ]
    return {name: make for name, module, make in peers if find_spec(module)}
