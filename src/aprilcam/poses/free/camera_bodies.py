"""The free bodies that one camera sees: in the world, or with no playfield in its optical frame."""

from dataclasses import dataclass

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.drift import View
from aprilcam.calibration.readout import Readout
from aprilcam.calibration.shape_learning import better_readout, likeliest_readout
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import Indices, Points, Reals, as_pairs
from aprilcam.model.documents import Robots
from aprilcam.poses.free.camera_errors import CameraErrors
from aprilcam.poses.free.estimator import BodyPoses, Estimator
from aprilcam.poses.free.loading import estimator_kernel
from aprilcam.poses.free.shapes import BodyShapes, Face
from aprilcam.poses.free.state import CAMERA, SIGHTING, Records
from aprilcam.poses.tag_table import SPARE_SLOT, Lineup

_FRAMES_BETWEEN_READOUTS = 10
# Corner errors last for some frames, so each frame's evidence of the readout counts for less than one.
_READOUT_SHARE = 0.3
_READOUT_EVIDENCE_KEPT = 0.99
_LEAST_READOUT_SIGMA_S = 0.001
_NOTABLE_READOUT_S = 0.003
_VAGUE_HEIGHT = 0.015  # as a share of it
_PRINT_STRETCH_SIGMA = 0.0015


@dataclass(frozen=True, eq=False)
class Layout:
    """The rows of a frame that show a body, each body's together."""

    rows: Indices
    bodies: list[str]  # for each row
    names: list[str]  # each body once
    sightings: Records  # with what the documents say filled in


@dataclass(frozen=True, eq=False)
class SeenBodies:
    stamp: float  # the camera's own
    layout: Layout
    sightings: Records
    camera: Records  # one CAMERA
    errors: CameraErrors  # a new one comes with each calibration
    poses: BodyPoses
    optical: bool
    located: bool


class CameraBodies:
    def __init__(self, wait: bool) -> None:
        """Without `wait`, bodies have no pose until the estimator has loaded."""
        self._wait = wait
        self._shapes = BodyShapes(Robots())
        self._lens: Lens | None = None
        self._estimator = Estimator(fused=False)
        self._camera: Records = np.zeros(1, CAMERA)
        self._layout: tuple[Lineup, Layout] | None = None
        self._errors: tuple[object, CameraErrors] | None = None
        self._optical_camera: CameraModel | None = None
        self._readout = Readout()
        self._frames = 0
        self._withheld: dict[str, str] = {}

    def configure(self, robots: Robots, optical_lens: Lens | None) -> None:
        """`optical_lens` is the lens of a camera that has no playfield."""
        if (robots, optical_lens) == (self._shapes.robots, self._lens):
            return
        self._shapes, self._layout, self._withheld = BodyShapes(robots), None, {}
        self._lens = optical_lens if self._shapes.any_sized else None
        self._estimator, self._optical_camera = Estimator(fused=False), None
        if self._shapes.faces or self._lens:
            estimator_kernel()

    def in_world(
        self, lineup: Lineup, slots: Indices, corners: Points, sigmas: Reals, stamp: float,
        calibration: Calibration, view: View,
    ) -> SeenBodies | None:  # fmt: skip
        if not self._shapes.faces:
            return None
        if self._errors is None or self._errors[0] is not calibration.parameters:
            self._errors = calibration.parameters, CameraErrors.of_calibration(calibration)
            vector, stretch = calibration.parameters, term.PRINT_STRETCH
            self._camera["edge_bias_px"] = vector[term.EDGE_BIAS]
            self._camera["print_scale"] = np.exp(vector[term.PRINT_SCALE])
            self._camera["stretch_variance"] = vector[stretch] ** 2 + calibration.covariance[stretch][stretch]
            self._estimator.allow_offset()
        self._use_readout(calibration.readout)
        return self._see(lineup, slots, corners, sigmas, stamp, view, self._errors[1], calibration.located)

    def in_optical_frame(
        self,
        lineup: Lineup,
        slots: Indices,
        corners: Points,
        sigmas: Reals,
        stamp: float,
        size: tuple[int, int],
    ) -> SeenBodies | None:
        camera = self._optical_camera
        if camera is None or (camera.lens.width, camera.lens.height) != size:
            if not (lens := self._lens and self._lens.scaled_to(size)):
                if self._lens:
                    self._withheld = {"each tag": f"the lens is not for a picture of {size[0]}x{size[1]}"}
                return None
            camera = self._optical_camera = CameraModel(lens, np.eye(3), 0j, 0.0)
            self._errors = None, CameraErrors.of_lens(lens)
            self._camera["edge_bias_px"], self._camera["print_scale"] = 0, 1
            self._camera["stretch_variance"] = _PRINT_STRETCH_SIGMA**2
        assert self._errors
        self._use_readout(self.learned_readout(self._readout))
        return self._see(lineup, slots, corners, sigmas, stamp, View(camera), self._errors[1], True)

    def _use_readout(self, readout: Readout) -> None:
        if readout.gap_s(self._readout) > _NOTABLE_READOUT_S:
            # It was gathered about poses that the wrong readout had bent.
            self._camera["readout_evidence"] *= 0.5
            self._estimator.allow_offset()
        self._readout, camera = readout, self._camera
        camera["readout"] = readout.across_s, readout.down_s
        camera["readout_variance"] = readout.across_sigma_s**2, readout.down_sigma_s**2

    def _see(
        self, lineup: Lineup, slots: Indices, corners: Points, sigmas: Reals, stamp: float,
        view: View, errors: CameraErrors, located: bool,
    ) -> SeenBodies | None:  # fmt: skip
        self._withheld = {}
        if self._layout is None or self._layout[0] is not lineup:
            self._layout = lineup, self._lay_out(lineup, range(len(slots)))
        layout, model, camera = self._layout[1], view.camera, self._camera
        if not layout.names or not (self._wait or estimator_kernel().done()):
            return None
        rays = model.to_rays(corners[layout.rows])
        if slots is not lineup.slots or not np.isfinite(rays.sum()):
            usable = np.isfinite(rays).all(axis=1) & (slots[layout.rows] != SPARE_SLOT)
            layout, rays = self._lay_out(lineup, layout.rows[usable].tolist()), rays[usable]
        pixels, sightings = corners[layout.rows], layout.sightings.copy()
        sightings["stamp"], sightings["sigma_px"] = stamp, sigmas[layout.rows]
        sightings["rays"], sightings["pixels"] = as_pairs(rays), as_pairs(pixels)
        sightings["errors"] = errors.at(pixels[:, 0])
        if view.floor_variance:
            drift = view.floor_variance / model.height**2
            sightings["errors"][:, range(3, 9), range(3, 9)] += drift
        camera["rotation"], camera["image_size"] = model.rotation, (model.lens.width, model.lens.height)
        camera["position"] = model.nadir.real, model.nadir.imag, model.height
        poses = self._estimator.update(layout.names, sightings.copy(), camera, stamp)
        self._withheld, self._frames = poses.withheld, self._frames + 1
        return SeenBodies(
            stamp, layout, sightings, camera.copy(), errors, poses, self._lens is not None, located
        )

    def _lay_out(self, lineup: Lineup, rows: range | list[int]) -> Layout:
        shapes = self._shapes
        by_body: dict[str, list[tuple[int, Face]]] = {}
        for row in rows:
            tag = lineup.tags[row]
            if face := shapes.faces.get(tag) or (self._lens and shapes.lone_face(tag)):
                by_body.setdefault(face.body, []).append((row, face))
        found = [each for faces in by_body.values() for each in faces]
        bodies, sightings = [face.body for _, face in found], np.zeros(len(found), SIGHTING)
        if found:
            sightings["body"] = self._estimator.numbers(bodies)
            sightings["shape"] = [face.corners for _, face in found]
            sightings["mount_variance"] = [face.mount_variance for _, face in found]
            sightings["size_variance"] = [face.size_variance for _, face in found]
        return Layout(np.array([row for row, _ in found], np.intp), bodies, list(by_body), sightings)

    def learned_readout(self, before: Readout) -> Readout:
        """`before` itself, unless the bodies' shapes have bettered it."""
        if self._frames < _FRAMES_BETWEEN_READOUTS:
            return before
        self._frames = 0
        evidence = self._camera["readout_evidence"][0]
        evidence *= _READOUT_EVIDENCE_KEPT
        information = evidence[:, 0] + 1.0
        variances = 1 / (_READOUT_SHARE * information) + _LEAST_READOUT_SIGMA_S**2
        estimate = likeliest_readout(evidence[:, 1] / information, np.diag(variances))
        return better_readout(before, estimate)

    def notes(self, calibration: Calibration | None) -> list[str]:
        notes = [
            *self._shapes.problems,
            *(f"{name} has no pose: {why}" for name, why in self._withheld.items()),
        ]
        if calibration and self._shapes.faces:
            share = calibration.height_sigma_cm / calibration.camera.height
            if share > _VAGUE_HEIGHT:
                notes.append(
                    f"the focal length is known only to {share:.0%}, and so are free bodies' heights: "
                    "give the camera's height or its lens"
                )
        return notes[:5]
