"""Rotations in space, stacked along leading axes. A turn is a rotation vector."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aprilcam.geometry.plane import UNIT_SQUARE, Reals

# A tag's corners in its own frame: x to its front, y to its left and z out of its face.
UNIT_CORNERS: Reals = np.stack([UNIT_SQUARE.real, UNIT_SQUARE.imag, np.zeros(4)], axis=1)
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1).reshape(3, 9)


def cross_matrices(vectors: Reals) -> Reals:
    """The matrices that multiply as `np.cross(vector, ...)` does."""
    matrices: Reals = (vectors @ _CROSS).reshape(*vectors.shape, 3)
    return matrices


def turned_by(vectors: ArrayLike) -> Reals:
    turns = np.asarray(vectors, float)
    angles = np.sqrt((turns * turns).sum(axis=-1, keepdims=True)) + 1e-30
    axes, angles = cross_matrices(turns / angles), angles[..., None]
    rotations: Reals = np.eye(3) + np.sin(angles) * axes + (1 - np.cos(angles)) * (axes @ axes)
    return rotations


def turns_of(rotations: Reals) -> Reals:
    quaternions = quaternions_of(rotations)
    sines = np.linalg.norm(quaternions[..., :3], axis=-1, keepdims=True) + 1e-30
    turns: Reals = quaternions[..., :3] * (2 * np.arctan2(sines, quaternions[..., 3:]) / sines)
    return turns


def quaternions_of(rotations: Reals) -> Reals:
    """x, y, z and w, with w not negative."""
    trace = np.trace(rotations, axis1=-2, axis2=-1)
    # This is 4 q q', and its largest row is the best-conditioned multiple of q.
    outer = np.empty((*trace.shape, 4, 4))
    outer[..., :3, :3] = rotations + rotations.swapaxes(-1, -2) + (1 - trace)[..., None, None] * np.eye(3)
    outer[..., 3, :3] = outer[..., :3, 3] = rotations.reshape(*trace.shape, 9) @ _CROSS.T
    outer[..., 3, 3] = 1 + trace
    largest = outer.diagonal(axis1=-2, axis2=-1).argmax(axis=-1)
    rows = np.take_along_axis(outer, largest[..., None, None], axis=-2)[..., 0, :]
    quaternions: Reals = rows / np.copysign(np.linalg.norm(rows, axis=-1, keepdims=True), rows[..., 3:])
    return quaternions


def rotations_of(angles: ArrayLike) -> Reals:
    """Rz(yaw) Ry(pitch) Rx(roll), from roll, pitch and yaw."""
    each = turned_by(np.asarray(angles, float)[..., None] * np.eye(3))
    return each[..., 2, :, :] @ each[..., 1, :, :] @ each[..., 0, :, :]


def angles_of(rotations: Reals) -> NDArray[np.float64]:
    """Roll, pitch and yaw. Roll is found last, so that the three hold together with the nose straight up."""
    angles = np.empty(rotations.shape[:-1])
    east, north = rotations[..., 0, 0], rotations[..., 1, 0]
    yaws = angles[..., 2] = np.arctan2(north + 0.0, east)
    angles[..., 1] = np.arctan2(-rotations[..., 2, 0], np.hypot(east, north))
    left = np.cos(yaws)[..., None] * rotations[..., 1, :] - np.sin(yaws)[..., None] * rotations[..., 0, :]
    angles[..., 0] = np.arctan2(0.0 - left[..., 2], left[..., 1])
    return angles
