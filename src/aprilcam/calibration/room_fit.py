"""Fits a camera to markers of which some are on walls or at a height. It may look in any direction."""

from dataclasses import replace

import cv2
import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.adjustment import DECISIVE_LOG_EVIDENCE, Fit, adjust
from aprilcam.calibration.checks import tag_label
from aprilcam.calibration.inputs import CalibrationInputs, Sighting, corners_of
from aprilcam.calibration.locating import Locating
from aprilcam.calibration.marker_fit import ANY_SIZE, kinds_of, with_confirmed_sizes
from aprilcam.calibration.parameters import Optics, Stage
from aprilcam.calibration.priors import CameraPriors, Prior
from aprilcam.calibration.room_bundle import RoomBundle, places_of, sights_of
from aprilcam.calibration.squares import Square
from aprilcam.errors import NotCalibrated
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import Reals, as_pairs, rms
from aprilcam.geometry.space import turned_by

_ANY_SLOPE = Prior(0.3)
_FOCALS = np.geomspace(0.5, 6, 14)  # in half diagonals of the picture
_WORST_CORNER_ERROR_PX = 1.2
_WORST_ERROR_CM, _WORST_ERROR_SHARE = 1.8, 0.004  # of the distance from the camera
_FOCAL_KNOWN = 0.05


def fit_room(inputs: CalibrationInputs) -> Locating:
    """Raises NotCalibrated with the cause."""
    markers = inputs.markers
    fit = _checked(markers, _first_fit(markers, Optics(inputs.image_size)))
    located = Locating(inputs, fit)
    camera = replace(fit.bundle.camera, fit_distortion=inputs.estimate_intrinsics is not False)
    squares = with_confirmed_sizes(fit)
    located.fit = adjust(RoomBundle(camera, squares), fit.vector) or fit
    if inputs.lens and not inputs.estimate_intrinsics:
        lens = inputs.lens.scaled_to(inputs.image_size)
        optics = replace(camera.optics, known_lens=lens)
        if not (lens and _adopted(located, replace(camera, optics=optics), squares, "lens")):
            located.warnings.append("the given lens is not used: it does not suit this picture")
    if place := inputs.place:
        means = place.measured_by if place.height_cm else located.located_by
        if not _adopted(located, replace(located.fit.bundle.camera, place=place), squares, means):
            located.warnings.append(
                f"the given position is not used: the camera is seen {located.fit.camera.height:.0f} cm up"
            )
    if located.located_by is None and located.fit.covariance[term.FOCAL, term.FOCAL] < _FOCAL_KNOWN**2:
        located.located_by = "raised markers"
    return located


def misses_cm(camera: CameraModel, markers: tuple[Sighting, ...]) -> Reals:
    """How far from each marker's surveyed place the ray through its centre passes."""
    corners = as_pairs(camera.to_rays(corners_of(markers)))
    corners = np.concatenate([corners, np.ones((*corners.shape[:2], 1))], axis=-1)
    centres = np.cross(np.cross(corners[:, 0], corners[:, 2]), np.cross(corners[:, 1], corners[:, 3]))
    rays = centres @ camera.rotation / np.linalg.norm(centres, axis=1, keepdims=True)
    return np.asarray(np.linalg.norm(np.cross(rays, sights_of(camera, markers)), axis=1))


def _adopted(located: Locating, camera: CameraPriors, squares: list[Square], means: str | None) -> bool:
    start = located.fit.vector.copy()
    if camera.optics != located.fit.bundle.optics:
        start[term.FOCAL :] = camera.optics.usual()[term.FOCAL :]
    fit = adjust(RoomBundle(camera, squares), start)
    if fit is None or fit.log_evidence < located.fit.log_evidence - DECISIVE_LOG_EVIDENCE:
        return False
    located.fit, located.located_by = fit, means
    return True


def _first_fit(markers: tuple[Sighting, ...], optics: Optics) -> Fit | None:
    """Sizes are first measured one by one, since a room may mix sizes without saying so."""
    if not (start := _start(markers, optics)):
        return None
    camera = CameraPriors(replace(optics, stage=start[0]))
    squares = [
        Square(marker, None, True, marker.place, slope_prior=_ANY_SLOPE if marker.z else None)
        for marker in markers
    ]
    unsized = [replace(square, size_prior=ANY_SIZE) for square in squares]
    if not (apart := adjust(RoomBundle(camera, unsized), start[1], tolerance=0.2)):
        return None
    squares = [
        replace(square, kind=kind) for square, kind in zip(squares, kinds_of(markers, apart), strict=True)
    ]
    return adjust(RoomBundle(camera, squares), apart.vector)


def _start(markers: tuple[Sighting, ...], optics: Optics) -> tuple[Stage, Reals] | None:
    """A pinhole camera at whichever focal length best explains the markers' centres."""
    places, pixels = places_of(markers), as_pairs(corners_of(markers).mean(axis=1) - optics.middle)
    best = None
    for focal in _FOCALS:
        try:
            found, turn, shift = cv2.solvePnP(
                places, pixels / (focal * optics.radius), np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP
            )
        except cv2.error:
            continue
        rotation = turned_by(turn.ravel()) if found else np.zeros((3, 3))
        seen = places @ rotation.T + shift.ravel()
        if found and seen[:, 2].min() > 0:
            error = rms(seen[:, :2] / seen[:, 2:] * focal * optics.radius - pixels)
            # Markers on one wall, seen squarely, suit any focal length.
            cost = (error + 1) * (1 + 0.2 * (np.log(focal) - term.USUAL_FOCAL) ** 2)
            if best is None or cost < best[0]:
                best = cost, focal, rotation, shift.ravel(), seen[:, 2].mean()
    if best is None:
        return None
    _, focal, rotation, shift, depth = best
    vector = optics.usual()
    vector[[term.FOCAL, term.SCALE]] = np.log([focal, focal * optics.radius / depth])
    to_world = rotation.T @ optics.pose(vector)[0]
    origin = rotation.T @ (np.array([0, 0, depth]) - shift)
    return Stage(rotation=to_world.tolist(), origin=origin.tolist()), vector


def _checked(markers: tuple[Sighting, ...], fit: Fit | None) -> Fit:
    advice = "x, y and z are of each marker's centre, in centimetres, with +z up from the floor"
    if fit is None:
        raise NotCalibrated(f"no camera above the floor sees the markers where the survey has them; {advice}")
    errors = np.fmax(misses_cm(fit.camera, markers), np.abs(fit.places - [each.place for each in markers]))
    limits = np.maximum(
        _WORST_ERROR_SHARE * np.linalg.norm(sights_of(fit.camera, markers), axis=1), _WORST_ERROR_CM
    )
    sharpness = max(1.0, fit.bundle.optics.radius / 750)
    if (errors < limits).all() and fit.corner_error_px < _WORST_CORNER_ERROR_PX * sharpness:
        return fit
    worst = int(np.argmax(np.abs(fit.left_out) / limits))
    raise NotCalibrated(
        f"the markers do not match the survey: {tag_label(markers[worst].tag)} is the furthest off, by "
        f"{abs(fit.left_out[worst]):.1f} cm; {advice}"
    )
