"""Carries what was measured of a camera's place over a move. The lens is taken to be the same."""

import cv2
import numpy as np

from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.inputs import CalibrationInputs, KnownPlace, corners_of
from aprilcam.geometry.plane import Points, as_pairs

_SAME_HEIGHT = 0.02  # a focusing lens can change the scale by this much
_SAME_NADIR_CM = 1.0
# As a share of the camera's height. Beyond it, the markers or the lens have changed and not the place.
_WORST_FIT = 0.005
_LEAST_MARKERS = 3


def place_after_move(place: KnownPlace, before: Calibration, inputs: CalibrationInputs) -> KnownPlace | None:
    """None if the camera is where it was, or the markers do not show where it has gone."""
    earlier = {marker.tag: marker for marker in before.markers}
    markers = tuple(marker for marker in inputs.markers if marker.tag in earlier)
    if len(markers) < _LEAST_MARKERS or inputs.image_size != before.image_size:
        return None
    camera = before.camera
    floor = camera.to_world(corners_of(tuple(earlier[marker.tag] for marker in markers))).ravel()
    # Each pixel's direction, in the frame of the camera as it was.
    seen = camera.to_world(corners_of(markers)).ravel() - camera.nadir
    rays = np.column_stack([as_pairs(seen), np.full(len(seen), -camera.height)]) @ camera.rotation.T
    position = _position(floor, np.ascontiguousarray(rays[:, :2] / rays[:, 2:]))
    if position is None:
        return None
    shift, scale = complex(*position[:2]) - camera.nadir, position[2] / camera.height
    same_height = place.height_cm is None or abs(scale - 1) < _SAME_HEIGHT
    if same_height and (place.nadir is None or abs(shift) < _SAME_NADIR_CM):
        return None
    return place.model_copy(
        update={
            "height_cm": place.height_cm and place.height_cm * scale,
            "stated_height_cm": place.stated_height_cm or place.height_cm,
            "nadir": place.nadir and (place.nadir[0] + shift.real, place.nadir[1] + shift.imag),
        }
    )


def _position(floor: Points, directions: np.ndarray) -> list[float] | None:
    usable = np.isfinite(floor) & np.isfinite(directions).all(axis=1)
    if usable.sum() < 4 * _LEAST_MARKERS:
        return None
    points, directions = np.column_stack([as_pairs(floor), np.zeros(len(floor))])[usable], directions[usable]
    solved, turn, shift = cv2.solvePnP(points, directions, np.eye(3), np.zeros(4))
    misses = cv2.projectPoints(points, turn, shift, np.eye(3), np.zeros(4))[0][:, 0] - directions
    if not (solved and np.sqrt(np.mean(misses**2)) < _WORST_FIT):
        return None
    position: list[float] = (-cv2.Rodrigues(turn)[0].T @ shift).ravel().tolist()
    return position
