"""The records that the estimator's kernels read and write. Lengths are centimetres.

A body's state is a vector of six-term blocks, each a linear part and then an angular one, on the world's
axes: pose, velocity and acceleration. The pose's angular part is a small turn after `rotation`. Where cameras
are fused, each one that sees the body adds its own error: six terms of pose, and one of time.
"""

from typing import Any

import numpy as np

# Inside a kernel a record's fields are attributes, which no static type describes.
Record = Any
Records = Any

POSITION, TURN, VELOCITY, SPIN, ACCELERATION, MOTION_TERMS = 0, 3, 6, 9, 12, 18
CAMERA_TERMS, CLOCK = 7, 6
MOST_CAMERAS = 4  # for one body at one time
MOST_TERMS = MOTION_TERMS + CAMERA_TERMS * MOST_CAMERAS
NO_CAMERA = -1

# Columns of a pose fit's rows: six of pose, two of readout (across, down), and the residual.
READOUT, RESIDUAL, COLUMNS = 6, 8, 9

UNSEEN, POSED, AMBIGUOUS, MISFIT = range(4)

# One tag in one picture.
SIGHTING = np.dtype(
    [
        ("body", "i8"),
        ("camera", "i8"),
        ("stamp", "f8"),
        ("shape", "f8", (4, 3)),  # its corners on the body
        ("mount_variance", "f8"),  # of its place on the body
        ("size_variance", "f8"),  # of the logarithm of its size, beyond the camera's `errors`
        ("rays", "f8", (4, 2)),
        ("pixels", "f8", (4, 2)),
        ("sigma_px", "f8"),  # of its centre, as the tracker gives it
        ("errors", "f8", (9, 9)),  # see camera_errors.py
        # Set by the kernels.
        ("slot", "i8"),  # where its camera's terms start in the state, or 0 for none
        ("delay", "f8"),  # from the stamp to when its camera exposed the middle of the body
        ("sigma", "f8"),  # of a corner's ray
        ("shift", "f8"),  # the deviation of all four rays together
        ("widened", "f8"),  # the factor on its variance, in a round that looks spoilt
        ("misfit", "f8"),
    ],
    align=True,
)

CAMERA = np.dtype(
    [
        ("rotation", "f8", (3, 3)),  # world to optical frame
        ("position", "f8", 3),
        ("image_size", "f8", 2),
        ("readout", "f8", 2),  # seconds across and down the picture
        ("readout_variance", "f8", 2),
        ("edge_bias_px", "f8"),
        ("print_scale", "f8"),
        ("stretch_variance", "f8"),  # of how much longer than wide a tag is printed
        # What the bodies have shown of the readout: information, and information times estimate.
        ("readout_evidence", "f8", (2, 2)),
    ],
    align=True,
)

BODY = np.dtype(
    [
        ("frames", "i8"),  # since the filter started; 0 if it has not
        ("stamp", "f8"),
        ("terms", "i8"),
        ("rotation", "f8", (3, 3)),
        ("mean", "f8", MOST_TERMS),
        ("covariance", "f8", (MOST_TERMS, MOST_TERMS)),
        ("cameras", "i8", MOST_CAMERAS),
        ("cameras_seen_at", "f8", MOST_CAMERAS),
        ("jerk", "f8", 6),  # intensity of the white jerk that drives each axis
        ("speed_variance", "f8"),  # of the velocity after the last round
        ("noise_gain", "f8"),  # measured over reported variance of the corners
        ("noise_count", "f8"),
        ("shift_variance", "f8"),  # by which its sightings disagree in place
        ("spoilt", "?"),  # whether its last round was widened
        ("log_odds", "f8"),  # of this pose against its mirror image
    ],
    align=True,
)

RESULT = np.dtype(
    [
        ("status", "i8"),
        ("position", "f8", 3),
        ("rotation", "f8", (3, 3)),
        ("twist", "f8", 6),
        ("covariance", "f8", (6, 6)),
        ("twist_covariance", "f8", (6, 6)),
        ("has_twist", "i8"),
    ],
    align=True,
)

# A pose fitted to one round's sightings alone.
FIT = np.dtype(
    [
        ("rotation", "f8", (3, 3)),
        ("mean", "f8", MOST_TERMS),
        ("normal", "f8", (COLUMNS, COLUMNS)),  # reduced by `eliminate`
        ("cost", "f8"),
    ],
    align=True,
)

WORK = np.dtype(
    [
        ("rows", "f8", (8, COLUMNS)),
        ("flow", "f8", (4, 2)),
        ("row", "f8", MOST_TERMS),
        ("gain", "f8", MOST_TERMS),
        ("point", "f8", MOST_TERMS),
        ("map", "f8", (6, 9)),
        ("block", "f8", (6, 6)),
        ("boosts", "f8", 6),
        ("ratios", "f8", 6),
    ],
    align=True,
)
