"""Follows small movements of a calibrated camera, and its focus breathing, from each frame's markers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from aprilcam.calibration.inputs import Sighting, corners_of
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import Flags, Indices, Points, Reals, as_pairs, as_points, rms, similarity

# A step's terms: two of tilt, roll, two of shift and a rise (both in camera heights), and log zoom.
_TILT_X, _TILT_Y, _ROLL, _SHIFT_X, _SHIFT_Y, _RISE, _ZOOM = range(7)
# Over a flat table a shift looks like a tilt, and a rise like a zoom. A mount that gives way mostly turns.
_SHARES = np.array([1, 1, 1, 0.3, 0.3, 0.3, 1])
_WIDEST_BREATH = 0.02
_FEWEST_MARKERS = 3
_LEAST_SIGMA_PX = 0.01
_MOST_STEPS = 8
_FAR_CM = 1e8


@dataclass(frozen=True)
class Limits:
    """Beyond these the camera counts as bumped. Both are in the markers' tolerances, of about a pixel."""

    step: float  # from one frame to the next, apart from breathing
    total: float


MOUNTED, HAND_HELD = Limits(1.7, 40.0), Limits(400.0, 400.0)


@dataclass(frozen=True)
class View:
    """The camera as it is in one frame, and what following it there adds to the calibration's errors."""

    camera: CameraModel
    floor_variance: float = 0.0
    lift_variance: float = 0.0  # times a tag's lift squared


class Drift:
    def __init__(self, camera: CameraModel, pixels: Points, tolerance_px: float, limits: Limits) -> None:
        """`pixels` are the markers' centres in the calibration, and NaN for those that it did not use."""
        self.view = View(camera)
        self._calibrated, self._calibrated_pixels = camera, pixels
        self._places = camera.to_world(pixels)
        self._tolerance_px, self._limits = tolerance_px, limits
        self._last = pixels.copy()  # where the markers were when the view last changed

    def follow(self, indices: Indices, centres: Points, sigmas: Reals, astray: Flags) -> bool:
        """Whether the view changed. It does only when most markers have moved, so it adds no noise at rest.

        `astray` marks, among all the markers, those that have been moved on the table.
        """
        moved = np.abs(centres - self._last[indices]) > 4 * sigmas + 4 * _LEAST_SIGMA_PX
        if np.count_nonzero(moved) * 2 < max(len(indices), _FEWEST_MARKERS):
            return False
        used = np.isfinite(self._last[indices]) & ~astray[indices]
        indices, centres, sigmas = indices[used], centres[used], np.hypot(sigmas[used], _LEAST_SIGMA_PX)
        if len(indices) < _FEWEST_MARKERS or self._is_bump(indices, centres):
            return False
        kept = np.arange(len(indices))
        while len(kept) >= max(_FEWEST_MARKERS, len(indices) * 0.6):
            view, errors_px = self._fit(indices[kept], centres[kept], sigmas[kept])
            travel = rms(centres[kept] - self._calibrated_pixels[indices[kept]])
            # The lens is known only so well, so the further the markers have gone the worse they fit.
            allowed = 5 * sigmas[kept] + 0.15 * self._tolerance_px + 0.02 * travel
            if (errors_px < allowed).all():
                self.view, self._last = view, view.camera.to_pixels(self._places)
                self._last[indices] = centres
                return True
            kept = np.delete(kept, np.nan_to_num(errors_px / allowed, nan=np.inf).argmax())
        return False

    def _is_bump(self, indices: Indices, centres: Points) -> bool:
        lens = self._calibrated.lens
        last = self._last[indices]
        gain, _ = similarity(last, centres)
        breath = np.clip(abs(gain) - 1, -_WIDEST_BREATH, _WIDEST_BREATH)
        step = np.median(np.abs(centres - last - breath * (last - complex(lens.cx, lens.cy))))
        total = np.median(np.abs(centres - self._calibrated_pixels[indices]))
        return bool(max(step / self._limits.step, total / self._limits.total) > self._tolerance_px)

    def _fit(self, indices: Indices, centres: Points, sigmas: Reals) -> tuple[View, Reals]:
        """Gauss-Newton from the calibration, so that errors do not add up from frame to frame."""
        camera, places, before = self._calibrated, self._places[indices], self._calibrated_pixels[indices]
        lens, count = camera.lens, len(indices)
        middle = complex(lens.cx, lens.cy)
        heights_per_px = rms(places - places.mean()) / (camera.height * rms(before - before.mean()))
        usual = _SHARES * 3 * rms(centres - before) * heights_per_px
        usual[_ZOOM] = min(usual[_ZOOM], _WIDEST_BREATH / 2)
        prior = np.diag(usual.clip(1e-6) ** -2)
        weights = 1 / (sigmas * heights_per_px + 0.003 * usual[_ROLL]).repeat(2)
        terms = np.zeros(7)
        for _ in range(_MOST_STEPS):
            rays, zoomed = (
                camera.from_nadir(np.stack([centres, centres - 1e-3 * (centres - middle)])) / camera.height
            )
            ones = np.ones(count)
            tilts = ones + rays * rays.real, 1j * ones + rays * rays.imag
            by_term = np.stack([*tilts, 1j * rays, ones, 1j * ones, rays, (zoomed - rays) * 1e3])
            design = as_pairs(by_term).reshape(7, -1).T
            errors = as_pairs((places - camera.nadir) / camera.height - rays).ravel()
            weighted = design * weights[:, None]
            covariance = np.linalg.inv(weighted.T @ weighted + prior)
            step = covariance @ (weighted.T @ (errors * weights) - prior @ terms)
            if not np.isfinite(step).all():
                return self.view, np.full(count, np.nan)
            terms += step
            camera = _moved(camera, step)
            if np.abs(step).max() ** 2 < 0.005 * heights_per_px:
                break
        errors -= design @ step
        misfit = max(1.0, float((errors * weights) @ (errors * weights)) / max(2 * count - 6, 1))
        covariance *= misfit * camera.height**2
        floor_variance = float((design @ covariance * design).mean(axis=0).sum())
        unseen = np.diag(covariance)
        lift_variance = float(unseen[_SHIFT_X : _SHIFT_Y + 1].mean() + unseen[_RISE] * rms(rays) ** 2 / 2)
        return View(camera, floor_variance, lift_variance), np.hypot(
            *errors.reshape(-1, 2).T
        ) / heights_per_px


def _moved(camera: CameraModel, step: Reals) -> CameraModel:
    x, y, z = step[_TILT_Y] / 2, -step[_TILT_X] / 2, step[_ROLL] / 2
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    # Rodrigues' rational form, which turns the camera's rays in the world.
    turn = np.eye(3) + (cross + cross @ cross) * (2 / (1 + x * x + y * y + z * z))
    return replace(
        camera,
        rotation=camera.rotation @ turn.T,
        nadir=camera.nadir + complex(step[_SHIFT_X], step[_SHIFT_Y]) * camera.height,
        height=camera.height * float(np.exp(step[_RISE])),
        zoom=camera.zoom * float(np.exp(step[_ZOOM])),
    )


def carried(pixels: Points, old: CameraModel, new: CameraModel, heights: Reals | float = 0.0) -> Points:
    """Where things at these heights are seen after a drift. Those above the horizon count as far away."""
    moved = new.to_pixels(old.to_world(pixels, heights), heights)
    if np.isfinite(moved.sum()):
        return moved
    far = (as_pairs(old.to_rays(pixels)) @ old.rotation[:2] + old.rotation[2]) * _FAR_CM
    return np.where(np.isfinite(moved), moved, new.to_pixels(as_points(far[..., :2]), far[..., 2]))


def seen_from(sightings: Iterable[Sighting], old: CameraModel, new: CameraModel) -> list[Sighting]:
    """The sightings as they would look now that the camera has drifted."""
    sightings = tuple(sightings)
    if old is new or not sightings:
        return list(sightings)
    heights = np.array([[(sighting.z or 0.0) * (sighting.place is None)] for sighting in sightings])
    corners = carried(corners_of(sightings), old, new, heights)
    return [
        sighting.at(square)
        for sighting, square in zip(sightings, corners, strict=True)
        if np.isfinite(square).all()
    ]
