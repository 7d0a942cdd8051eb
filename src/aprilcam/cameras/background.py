"""Notices from the rest of the picture that the camera has moved while no marker is in view."""

from collections.abc import Container
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.cameras.frames import Pixels
from aprilcam.model.tags import Detections, TagId

_WIDTH = 640  # pictures are compared at no more than this
_MOST_POINTS, _LEAST_POINTS = 60, 8
_LEAST_CONTRAST = 1.5  # grey levels; a patch with less shows only noise
_LEAST_CORRELATION = 0.7
_PATCH = 15
_ROBOT_RADIUS = 2.0  # in sides of its tag
_MOVED_PX = 1.0  # at the width compared
_LEAST_SPREAD = 0.12  # of the picture's width, so that one moving object does not count
_FRAMES_TO_RENEW = 30

Places = NDArray[np.float32]


class BackgroundWatch:
    """Costs nothing while a marker is in view, since the field then compares the markers themselves."""

    def __init__(self) -> None:
        self._trusted: tuple[Pixels, Detections] | None = None
        self._reference: tuple[Pixels, Places] | None = None
        self._frames_unsure = 0
        self._moved = False

    def checked(self, gray: Pixels, found: Detections, markers: Container[TagId]) -> Detections:
        tags = map(TagId, found.families, found.numbers.tolist())
        if (
            self._trusted is None
            or self._trusted[0].shape != gray.shape
            or not markers
            or any(tag in markers for tag in tags)
        ):
            self._trusted, self._reference, self._moved = (gray, found), None, False
        elif not self._moved:
            self._reference = self._reference or _features(*self._trusted)
            moved = _has_moved(*self._reference, _shrunk(gray))
            self._moved = bool(moved)
            self._frames_unsure = self._frames_unsure + 1 if moved is None else 0
            if self._frames_unsure >= _FRAMES_TO_RENEW and len(found):  # the scene itself has changed
                self._trusted, self._reference, self._frames_unsure = (gray, found), None, 0
        return replace(found, view_moved=True) if self._moved else found


def _shrunk(gray: Pixels) -> Pixels:
    while gray.shape[1] > _WIDTH:
        gray = np.asarray(cv2.pyrDown(gray))
    return gray


def _features(gray: Pixels, found: Detections) -> tuple[Pixels, Places]:
    small = _shrunk(gray)
    away_from_robots = np.full(small.shape, 255, np.uint8)
    for corners in found.corners * (small.shape[1] / gray.shape[1]):
        radius = _ROBOT_RADIUS * np.linalg.norm(corners[0] - corners[1])
        cv2.circle(away_from_robots, corners.mean(axis=0).astype(int).tolist(), int(radius), [0], -1)
    spacing = small.shape[1] / 16
    places = cv2.goodFeaturesToTrack(small, _MOST_POINTS, 1e-4, spacing, mask=away_from_robots, blockSize=9)
    every = np.reshape(() if places is None else places, (-1, 2)).astype(np.float32)
    return small, every[_patches(small, every).std(axis=1) > _LEAST_CONTRAST]


def _patches(picture: Pixels, places: Places) -> NDArray[np.float32]:
    patches = [
        cv2.getRectSubPix(picture, (_PATCH, _PATCH), at, patchType=cv2.CV_32F) for at in places.tolist()
    ]
    rows = np.array(patches, np.float32).reshape(len(places), _PATCH**2)
    return np.asarray(rows - rows.mean(axis=1, keepdims=True))


def _alike(first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.bool_]:
    sizes = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.asarray((first * second).sum(axis=1) > _LEAST_CORRELATION * sizes)


def _has_moved(reference: Pixels, places: Places, picture: Pixels) -> bool | None:
    """None if too little of the reference is found again to tell."""
    if len(places) < _LEAST_POINTS:
        return None
    # The light may have changed, and optical flow compares grey levels.
    picture = np.asarray(
        cv2.convertScaleAbs(picture, alpha=cv2.mean(reference)[0] / (cv2.mean(picture)[0] + 1))
    )
    before, after = _followed(reference, places, picture, places.copy())
    still = int((np.linalg.norm(after - before, axis=1) < _MOVED_PX).sum())
    if still > len(places) / 3:
        return False
    if len(before) < len(places) / 2:
        coarse = (np.asarray(cv2.pyrDown(cv2.pyrDown(each)), np.float32) for each in (reference, picture))
        shift = 4 * np.array(cv2.phaseCorrelate(next(coarse), next(coarse))[0], np.float32)
        further = _followed(reference, places, picture, places + shift)
        before, after = max((before, after), further, key=lambda pair: len(pair[0]))
    if len(before) < _LEAST_POINTS:
        return None
    _, agreeing = cv2.estimateAffine2D(before, after, ransacReprojThreshold=3.0)
    moved = before[(np.ravel(agreeing) > 0) & (np.linalg.norm(after - before, axis=1) >= _MOVED_PX)]
    if len(moved) < max(_LEAST_POINTS, 2 * still):
        return False
    return bool(np.linalg.norm(moved.std(axis=0)) > _LEAST_SPREAD * picture.shape[1])


def _followed(reference: Pixels, places: Places, picture: Pixels, guesses: Places) -> tuple[Places, Places]:
    flowed, status, _ = cv2.calcOpticalFlowPyrLK(
        reference, picture, places, guesses, winSize=(_PATCH, _PATCH), flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    kept = np.ravel(status) > 0
    before, after = places[kept], np.asarray(flowed, np.float32).reshape(-1, 2)[kept]
    alike = _alike(_patches(reference, before), _patches(picture, after))
    return before[alike], after[alike]
