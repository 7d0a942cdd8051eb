"""The camera as the vector that a fit varies.

Seen from straight above, focal length and height trade off exactly. These terms are chosen so that
only FOCAL is then undetermined: the others describe the picture, in units of its half diagonal.
"""

from dataclasses import dataclass

import numpy as np

from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.lens import DistortionModel, Lens, decentring
from aprilcam.geometry.plane import ImageSize, Points, Reals, as_points, similarity
from aprilcam.model.records import Record

(
    AIM_X,  # where the optical axis meets the floor
    AIM_Y,
    SCALE,  # log of pixels a centimetre there
    ROLL,
    TILT_X,
    TILT_Y,
    FOCAL,  # log
    ASPECT,  # log of fy / fx
    CENTRE_X,
    CENTRE_Y,
    K1,
    K2,
    K3,
    P1,
    P2,
    EDGE_BIAS,  # pixels by which the detector places every edge outward
    PRINT_SCALE,  # log of true over declared size, shared by all tags
    PRINT_STRETCH,  # how much longer than wide a printer makes every tag
    COUNT,
) = range(19)

USUAL_FOCAL = float(np.log(1.4))
_USUAL_FISHEYE_FOCAL = float(np.log(0.6))
PERTURBATION = 1e-6


Triple = tuple[float, float, float]


class Stage(Record):
    """The plane that stands for the floor in these terms, for a camera that need not look at the floor."""

    rotation: tuple[Triple, Triple, Triple]  # to the world
    origin: Triple


@dataclass(frozen=True)
class Optics:
    """Reads parameter vectors, which may be stacked along leading axes."""

    image_size: ImageSize
    known_lens: Lens | None = None  # its distortion is used in place of K1 to P2
    fisheye: bool = False  # K1 to K3 are then those of the equidistant model
    stage: Stage | None = None

    @property
    def radius(self) -> float:
        return float(np.hypot(*self.image_size)) / 2

    @property
    def middle(self) -> complex:
        return complex(self.image_size[0] - 1, self.image_size[1] - 1) / 2

    def looking_down(self, survey: Points, pixels: Points) -> Reals:
        """A start for the fit: straight down, turned and scaled to put the survey on the pixels."""
        vector = self.usual()
        centre = self.middle + self.radius * complex(vector[CENTRE_X], vector[CENTRE_Y])
        gain, shift = similarity(survey.conj(), pixels - centre)
        aim = np.conj(-shift / gain)
        vector[[AIM_X, AIM_Y, SCALE, ROLL]] = aim.real, aim.imag, np.log(abs(gain)), np.angle(gain)
        return vector

    def usual(self) -> Reals:
        vector = np.zeros(COUNT)
        vector[FOCAL] = _USUAL_FISHEYE_FOCAL if self.fisheye else USUAL_FOCAL
        if lens := self.known_lens:
            centre = (complex(lens.cx, lens.cy) - self.middle) / self.radius
            vector[[FOCAL, ASPECT]] = np.log([lens.fx / self.radius, lens.fy / lens.fx])
            vector[[CENTRE_X, CENTRE_Y]] = centre.real, centre.imag
        return vector

    def pose(self, vectors: Reals) -> tuple[Reals, Reals]:
        """The rotation from world to optical frame, and the camera's position."""
        focal = np.exp(vectors[..., FOCAL])
        a, b = vectors[..., TILT_X] * focal / 2, vectors[..., TILT_Y] * focal / 2
        # Rodrigues' rational form for a turn about a level axis, applied to a camera that looks down.
        norm = (1 + a * a + b * b)[..., None]
        right = np.stack([1 + a * a - b * b, -2 * a * b, -2 * b], axis=-1) / norm
        down = np.stack([2 * a * b, a * a - b * b - 1, 2 * a], axis=-1) / norm
        forward = np.stack([-2 * b, -2 * a, a * a + b * b - 1], axis=-1) / norm
        cos, sin = np.cos(vectors[..., ROLL, None]), np.sin(vectors[..., ROLL, None])
        rotation = np.stack([cos * right - sin * down, sin * right + cos * down, forward], axis=-2)
        position = -forward * (self.radius * focal / np.exp(vectors[..., SCALE]))[..., None]
        position[..., :2] += vectors[..., AIM_X : AIM_Y + 1]
        if self.stage:
            from_world = np.array(self.stage.rotation).T
            return rotation @ from_world, position @ from_world + self.stage.origin
        return rotation, position

    def project(self, vectors: Reals, points: Reals) -> Points:
        """`vectors` is B x COUNT and `points` is B x N x 3, or N x 3."""
        rotation, position = self.pose(vectors)
        optical = (points - position[:, None]) @ rotation.transpose(0, 2, 1)
        rays = as_points(optical[..., :2] / optical[..., 2:])
        term = vectors.T[..., None]
        focal = np.exp(term[FOCAL])
        if self.known_lens:
            bent = self.known_lens.distort(rays) * focal
        elif self.fisheye:
            radii = np.maximum(np.abs(rays), 1e-12)
            angles = np.arctan(radii)
            bent = rays * (focal * angles / radii * _radial_gain(term, angles**2))
        else:
            flat = rays * focal
            bent = flat * _radial_gain(term, flat.real**2 + flat.imag**2)
            bent += decentring(flat, term[P1], term[P2])
        bent = bent.real + term[CENTRE_X] + 1j * (bent.imag * np.exp(term[ASPECT]) + term[CENTRE_Y])
        pixels: Points = self.middle + self.radius * bent
        return pixels

    def camera(self, vector: Reals) -> CameraModel:
        rotation, position = self.pose(vector)
        focal = float(np.exp(vector[FOCAL]))
        model: DistortionModel = "plumb_bob"
        coefficients = tuple(vector[[K1, K2, P1, P2, K3]] * focal ** np.array([2, 4, 1, 1, 6]))
        if self.known_lens:
            model, coefficients = self.known_lens.distortion_model, self.known_lens.coefficients
        elif self.fisheye:
            model, coefficients = "equidistant", (*vector[[K1, K2, K3]], 0.0)
        lens = Lens(
            width=self.image_size[0],
            height=self.image_size[1],
            fx=focal * self.radius,
            fy=focal * self.radius * np.exp(vector[ASPECT]),
            cx=self.middle.real + self.radius * vector[CENTRE_X],
            cy=self.middle.imag + self.radius * vector[CENTRE_Y],
            distortion_model=model,
            coefficients=coefficients,
        )
        return CameraModel(lens, rotation, complex(*position[:2]), float(position[2]))


def _radial_gain(term: Reals, squared: Reals) -> Reals:
    gain: Reals = 1 + squared * (term[K1] + squared * (term[K2] + squared * term[K3]))
    return gain


def perturbed(vector: Reals) -> Reals:
    """The vector, then a copy for each of its terms with that term raised by PERTURBATION."""
    count = vector.shape[-1]
    steps = np.eye(count + 1, count, -1) * PERTURBATION
    copies: Reals = vector + steps.reshape(count + 1, *[1] * (vector.ndim - 1), count)
    return copies


def derivatives(values: Reals) -> Reals:
    """Derivatives, along the last axis, of values worked out from `perturbed` vectors."""
    return np.asarray(np.moveaxis((values[1:] - values[0]) / PERTURBATION, 0, -1))
