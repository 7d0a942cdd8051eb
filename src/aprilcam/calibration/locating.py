"""Adds what settles the camera's height to a fit of the markers, after checking that it agrees."""

from dataclasses import dataclass, field, replace

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration import priors
from aprilcam.calibration.adjustment import DECISIVE_LOG_EVIDENCE, Fit, adjust
from aprilcam.calibration.bundle import Bundle
from aprilcam.calibration.checks import tag_label
from aprilcam.calibration.inputs import CalibrationInputs, KnownPlace, Sighting, corners_of, survey_of
from aprilcam.calibration.lean import Levelling, sides_at_any_lean
from aprilcam.calibration.marker_fit import SIZE_TOLERANCE, may_be_fisheye, refit, with_confirmed_sizes
from aprilcam.calibration.parameters import Optics
from aprilcam.calibration.priors import CameraPriors
from aprilcam.calibration.squares import Square, slope_unit
from aprilcam.calibration.survey_units import unit_of
from aprilcam.calibration.table_shape import TableShape
from aprilcam.errors import NotCalibrated
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import CENTRE_FRONT_LEFT, as_points
from aprilcam.model.tags import TagId

# In half diagonals of the picture: diagonal fields of view from 150 down to 8 degrees.
_POSSIBLE_FOCALS = (0.27, 14.0)
_CLEAR_TILT_RAD = np.radians(6)
_HEIGHT_KNOWN_FROM_TILT = 0.05
# Loose, because a raised tag gives its own parallax accurately even when the height is still vague.
_HEIGHT_KNOWN_FROM_TAGS = 0.25
_UNEVEN_LOG_EVIDENCE = 3.0
_HIGHEST_LIFT = 0.25


@dataclass
class Locating:
    inputs: CalibrationInputs
    fit: Fit
    warnings: list[str] = field(default_factory=list)
    located_by: str | None = None

    def run(self) -> None:
        inputs = self.inputs
        place = self._agreeing_place()
        squares = with_confirmed_sizes(self.fit)
        camera = CameraPriors(
            Optics(inputs.image_size),
            place,
            inputs.estimate_intrinsics is not False,
            self.fit.bundle.camera.square_pixels,
        )
        free = self._fit_with_any_lens(replace(camera, fit_distortion=True), squares)
        with_lens = self._fit_with_lens(free, camera, squares)
        self.fit = with_lens or (free if camera.fit_distortion else refit(free, camera, squares)) or free
        self._fit_table()
        if place and place.height_cm:
            self.located_by = place.measured_by
        elif with_lens:
            self.located_by = "lens"
        elif self._tilt_is_clear():
            self.located_by = "tilt"
        self._add_other_tags(squares)

    def _fit_table(self) -> None:
        """The table is taken to be flat unless the tags' sizes and slopes show otherwise."""
        flat, table = self.fit, TableShape.under(survey_of(self.inputs.markers))
        fit = adjust(Bundle(flat.bundle.camera, flat.bundle.squares, table, self.inputs.readout), flat.vector)
        if fit and fit.log_evidence > flat.log_evidence + _UNEVEN_LOG_EVIDENCE:
            self.fit = fit

    def _agreeing_place(self) -> KnownPlace | None:
        place = self.inputs.place
        if not (place and place.height_cm):
            return place
        seen, sigma = self.fit.camera.height, self.fit.height_sigma
        ratio, given = seen / place.height_cm, f"a camera height of {place.height_cm:g} cm"
        possible = self._possible(place.height_cm)
        if possible and not (abs(np.log(ratio)) > 0.06 + 4 * sigma and self._rules_out(place.height_cm)):
            return place
        if not possible or unit_of(ratio) or unit_of(1 / ratio):
            about = f"{seen:.0f}" if sigma < 0.15 else f"{seen / 2:.0f} to {seen * 2:.0f}"
            raise NotCalibrated(
                f"{given} cannot be right for this survey, which puts the camera {about} cm up: "
                "one of the two is in millimetres, inches or metres, and both should be in centimetres"
            )
        self.warnings.append(f"{given} is not used: its tilt or lens shows it to be {seen:.0f} cm up")
        return place.model_copy(update={"height_cm": None})

    def _tilt_is_clear(self) -> bool:
        camera = self.fit.camera
        tilted = camera.tilt_rad > _CLEAR_TILT_RAD and self.fit.height_sigma < _HEIGHT_KNOWN_FROM_TILT
        return tilted and self._rules_out(camera.height * 0.7)

    def _rules_out(self, height_cm: float) -> bool:
        """Refits at that height, because the covariance is too small for a far, slightly tilted camera."""
        place = KnownPlace(height_cm=height_cm, height_sigma_cm=0.01 * height_cm)
        fit = refit(self.fit, replace(self.fit.bundle.camera, place=place), list(self.fit.bundle.squares))
        return fit is None or fit.log_evidence < self.fit.log_evidence - DECISIVE_LOG_EVIDENCE

    def _possible(self, height_cm: float) -> bool:
        focal = np.exp(self.fit.vector[term.FOCAL]) * height_cm / self.fit.camera.height
        return bool(_POSSIBLE_FOCALS[0] < focal < _POSSIBLE_FOCALS[1])

    def _fit_with_any_lens(self, camera: CameraPriors, squares: list[Square]) -> Fit:
        """With the height known, a fisheye can be told from a barrel that the markers alone allow."""
        optics = self.fit.bundle.optics
        kinds = {optics.fisheye}
        if optics.known_lens or (camera.place and may_be_fisheye(self.fit)):
            kinds = {False, True}
        cameras = [replace(camera, optics=Optics(optics.image_size, fisheye=kind)) for kind in kinds]
        fits = filter(None, (refit(self.fit, each, squares) for each in cameras))
        return max(fits, key=lambda fit: fit.log_evidence, default=self.fit)

    def _fit_with_lens(self, free: Fit, camera: CameraPriors, squares: list[Square]) -> Fit | None:
        given, size = self.inputs.lens, self.inputs.image_size
        if given is None or self.inputs.estimate_intrinsics:
            return None
        lens: Lens | None = given.scaled_to(size)
        if lens is None:
            cause = f"it is for {given.width}x{given.height} and the picture is {size[0]}x{size[1]}"
        else:
            fit = refit(self.fit, replace(camera, optics=Optics(size, lens)), squares)
            forced = self.inputs.estimate_intrinsics is False
            if fit and (forced or fit.log_evidence > free.log_evidence - DECISIVE_LOG_EVIDENCE):
                return fit
            cause = (
                "the markers or the camera's height contradict it "
                "(is it another camera's, or is the picture already rectified?)"
            )
        self.warnings.append(f"the given lens is not used: {cause}")
        return None

    def _add_other_tags(self, markers: list[Square]) -> None:
        if not self.inputs.others:
            return
        camera = self.fit.camera
        others, readout = self.inputs.others, self.inputs.readout
        velocities = as_points([[sighting.pixel_velocity] for sighting in others])
        corners = readout.unsheared(corners_of(others), velocities, self.inputs.image_size)
        leans = {lean.tag: lean.slope for lean in self.inputs.leans}
        levelling = Levelling.of(np.array([leans.get(sighting.tag, 0j) for sighting in others]))
        floor = levelling.apply(camera.from_nadir(corners), camera.height)
        _, fronts, lefts = (floor @ CENTRE_FRONT_LEFT).T
        sides = sides_at_any_lean(floor, camera.height)
        on_floor: dict[TagId, list[float]] = {}
        usable = []
        for seen, square, front, left, side in zip(others, corners, fronts, lefts, sides, strict=True):
            # A tag far from square on the floor is not level: it is in a hand, or on a wall.
            if abs(front + 1j * left) < 0.08 * abs(front):
                sighting = seen.at(square)
                on_floor.setdefault(sighting.tag, []).append(side)
                usable.append(sighting)
        first = {sighting.tag: sighting for sighting in usable}
        sides_of = {tag: float(np.median(each)) for tag, each in on_floor.items()}
        sized = {tag for tag, side in sides_of.items() if self._size_agrees(first[tag], side)}
        unit = float(slope_unit(self.fit.vector[term.FOCAL]))
        heights = {tag: _height(first[tag], side, camera.height) for tag, side in sides_of.items()}
        squares = [
            _square(each, each.tag in sized, heights[each.tag], leans.get(each.tag, 0j) / unit)
            for each in usable
        ]
        bundle = Bundle(self.fit.bundle.camera, markers + squares, self.fit.table, readout)
        fit = adjust(bundle, self.fit.vector) if squares else None
        if fit is None:
            return
        self.fit = fit
        if not fit.table:
            self._fit_table()
        raised = any(square.size_cm or square.place is not None for square in squares)
        if raised and self.located_by is None and self.fit.height_sigma < _HEIGHT_KNOWN_FROM_TAGS:
            self.located_by = "raised tags"

    def _unknown_shear(self, tag: TagId) -> float:
        speed = max(np.hypot(*seen.pixel_velocity) for seen in self.inputs.others if seen.tag == tag)
        return float(speed * self.inputs.readout.sigma_s / self.inputs.image_size[1])

    def _size_agrees(self, tag: Sighting, on_floor_cm: float) -> bool:
        if not (tag.z and tag.size_cm):
            return False
        height = self.fit.camera.height
        shrink = tag.size_cm / on_floor_cm
        if self.located_by:
            tolerance = SIZE_TOLERANCE + 3 * self.fit.height_sigma * abs(tag.z) / height
            if abs(1 - tag.z / height - shrink) < tolerance + 2 * self._unknown_shear(tag.tag):
                return True
            measured = f"it measures {on_floor_cm * (1 - tag.z / height):.2f} cm at that height"
        elif shrink != 1 and self._possible(tag.z / (1 - shrink)):
            return True
        else:
            measured = f"it measures about {on_floor_cm * (1 - tag.z / height):.1f} cm"
        self.warnings.append(
            f"{tag_label(tag.tag)} has size_cm {tag.size_cm:g} and mount_z {tag.z:g}, but {measured} "
            "(the size is the black square's, without its margin)"
        )
        return False


def _height(tag: Sighting, on_floor_cm: float, camera_height: float) -> float:
    """Roughly, since with its size left free a tag fits the picture at any height."""
    lift = 1 - tag.size_cm / on_floor_cm if tag.size_cm else priors.USUAL_LIFT
    return float(np.clip(lift * camera_height if tag.z is None else tag.z, 0, _HIGHEST_LIFT * camera_height))


def _square(sighting: Sighting, sized: bool, height: float, lean: complex) -> Square:
    if not sized and sighting.place is None:
        sighting = sighting.model_copy(update={"z": height})
    size = sighting.size_cm if sized else None
    square_priors = priors.REFERENCE_CM, priors.OTHER_SIZE_SCATTER
    return Square(sighting, sighting.tag, False, sighting.place, size, *square_priors, lean=lean)
