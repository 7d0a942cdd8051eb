"""The least-squares problem for a camera that sees markers on walls or at a height."""

from collections.abc import Sequence

import cv2
import numpy as np

from aprilcam.calibration.bundle import Bundle
from aprilcam.calibration.inputs import Sighting
from aprilcam.calibration.parameters import COUNT
from aprilcam.calibration.priors import CameraPriors
from aprilcam.calibration.squares import SIZE, SLOPE_X, SLOPE_Y, YAW, Square, X, Y
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import CENTRE_FRONT_LEFT, UNIT_SQUARE, Reals, as_pairs
from aprilcam.geometry.space import UNIT_CORNERS, turned_by


def places_of(markers: Sequence[Sighting]) -> Reals:
    return np.array([(marker.x, marker.y, marker.z or 0.0) for marker in markers], float)


def sights_of(camera: CameraModel, markers: Sequence[Sighting]) -> Reals:
    """From the camera to each marker's surveyed place."""
    return places_of(markers) - (camera.nadir.real, camera.nadir.imag, camera.height)


class RoomBundle(Bundle):
    """A marker off the floor may face any way. Its place may err across the line of sight, since along it an
    error cannot be told from its size. Its turn and slopes are small changes to the pose that it shows alone.
    """

    def __init__(self, camera: CameraPriors, squares: Sequence[Square]) -> None:
        super().__init__(camera, squares)
        self._markers = [square.sighting for square in squares]
        self._survey = places_of(self._markers)
        self._frames = np.tile(np.eye(3), (len(squares), 1, 1))
        self._slides = self._frames[:, :2].copy()
        # The camera may be lower than its markers.
        self.heights = np.zeros(len(squares))

    def start(self, camera: Reals) -> tuple[Reals, Reals]:
        model = self.optics.camera(camera)
        rays, sights = as_pairs(model.to_rays(self.corners)), sights_of(model, self._markers)
        if not np.isfinite(rays).all():
            raise np.linalg.LinAlgError("the lens does not reach every marker")
        own = np.zeros((len(self.squares), 6))
        own[:, [X, Y]] = self._survey[:, :2]
        _, fronts, lefts = (model.to_world(self.corners) @ CENTRE_FRONT_LEFT).T
        for row, marker in enumerate(self._markers):
            _, turn, place = cv2.solvePnP(
                UNIT_CORNERS, rays[row], np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_IPPE
            )
            own[row, SIZE] = np.log(np.linalg.norm(sights[row]) / np.linalg.norm(place))
            if marker.z:
                self._frames[row] = np.matmul(model.rotation.T, turned_by(turn.ravel()))
                self._slides[row] = np.linalg.svd(sights[row, None])[2][1:]
            else:
                own[row, YAW] = np.angle(fronts[row] - 1j * lefts[row])
        sizes = np.bincount(self._kinds, own[:, SIZE]) / np.bincount(self._kinds)
        return np.concatenate([camera[:COUNT], sizes]), own

    def _world_corners(self, cameras: Reals, own: Reals, tables: Reals) -> Reals:
        offsets = np.exp(own[..., SIZE, None] + 1j * own[..., YAW, None]) * UNIT_SQUARE
        slopes = np.stack([own[..., SLOPE_Y], -own[..., SLOPE_X], np.zeros(own.shape[:-1])], axis=-1)
        flat = np.stack([offsets.real, offsets.imag, np.zeros(offsets.shape)], axis=-1)
        slips = (own[..., X : Y + 1] - self._survey[:, :2])[..., None, :] @ self._slides
        corners = flat @ (self._frames @ turned_by(slopes)).swapaxes(-1, -2) + slips + self._survey[:, None]
        return np.asarray(corners)
