"""Lenses from ROS's and OpenCV's calibration files, and from camera_info."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import ValidationError

from aprilcam.errors import MalformedDocument, listing
from aprilcam.geometry.lens import COEFFICIENT_COUNTS, DistortionModel, Lens
from aprilcam.model.documents.base import first_problem
from aprilcam.model.documents.files import read_document
from aprilcam.model.storage import write_atomically

_FISHEYE_NAMES = ("equidistant", "fisheye", "kannala_brandt")
_POLYNOMIAL_NAMES = ("", "plumb_bob", "rational_polynomial", "radtan")


def load_lens(path: Path | str) -> Lens:
    data = read_document(Path(path))
    try:
        if not isinstance(data, dict):
            raise ValueError("it is not a lens file, which has the key camera_matrix")
        fields = {str(key).strip().lower(): value for key, value in data.items()}
        matrix = _numbers(fields, "camera_matrix")
        width, height = (round(_numbers(fields, key, 1)[0]) for key in ("image_width", "image_height"))
        model = str(fields.get("distortion_model") or "")
        if not model and fields.get("fisheye_model") in (1, "1"):
            model = "equidistant"
        return _checked_lens(width, height, matrix, _numbers(fields, "distortion_coefficients"), model)
    except ValueError as error:
        raise MalformedDocument(f"{path}: {error}") from None


def lens_from_camera_info(
    width: int,
    height: int,
    k: Sequence[float],
    d: Sequence[float],
    distortion_model: str,
    p: Sequence[float] | None = None,
    rectified: bool = False,
) -> Lens:
    """K and D describe the raw picture; a rectified one has P for its matrix and no distortion."""
    if rectified:
        k = [p[index] for index in (0, 1, 2, 4, 5, 6, 8, 9, 10)] if p is not None and any(p) else k
        d, distortion_model = [], ""
    try:
        return _checked_lens(width, height, list(k), list(d), distortion_model)
    except ValueError as error:
        raise MalformedDocument(f"camera_info: {error}") from None


def save_lens(lens: Lens, path: Path | str, camera_name: str) -> None:
    def matrix(rows: int, values: Sequence[float]) -> dict[str, Any]:
        return {"rows": rows, "cols": len(values) // rows, "data": list(values)}

    data = {
        "image_width": lens.width,
        "image_height": lens.height,
        "camera_name": camera_name,
        "camera_matrix": matrix(3, lens.matrix),
        "distortion_model": lens.distortion_model,
        "distortion_coefficients": matrix(1, lens.coefficients),
        "rectification_matrix": matrix(3, np.eye(3).ravel().tolist()),
        "projection_matrix": matrix(3, lens.projection),
    }
    write_atomically(Path(path), yaml.safe_dump(data, sort_keys=False, default_flow_style=None).encode())


def _numbers(fields: dict[str, Any], key: str, count: int | None = None) -> list[float]:
    """`rows` and `cols` are not read: real files get them wrong."""
    value = fields.get(key)
    if isinstance(value, dict):
        value = {str(name).lower(): inner for name, inner in value.items()}.get("data")
    if value is None:
        raise ValueError(f"{key} is missing")
    try:
        numbers = np.array(value, float).ravel()
    except (ValueError, TypeError, OverflowError):
        raise ValueError(f"{key} should hold only numbers") from None
    if not np.isfinite(numbers).all() or count not in (None, len(numbers)):
        raise ValueError(f"{key} should hold {'one finite number' if count else 'only finite numbers'}")
    return [float(number) for number in numbers]


def _checked_lens(width: int, height: int, matrix: list[float], terms: list[float], model: str) -> Lens:
    if len(matrix) != 9:
        raise ValueError(f"the camera matrix has {len(matrix)} numbers, not 9")
    if not np.isfinite([*matrix, *terms]).all():
        raise ValueError("the camera matrix or the distortion holds a number that is not finite")
    fx, _, cx, _, fy, cy = matrix[:6]
    if fx == 0 and fy == 0:
        raise ValueError("the camera matrix is all zeros, as from a driver with no calibration loaded")
    if not (0 < width <= 100_000 and 0 < height <= 100_000):
        raise ValueError(f"the picture's size is {width}x{height}")
    if not (0 < cx < width and 0 < cy < height):
        raise ValueError(f"the centre ({cx:g}, {cy:g}) lies outside the {width}x{height} picture")
    if not (0.05 * width < fx < 100 * width and 0.5 < fy / fx < 2):
        raise ValueError(f"focal lengths of {fx:g} and {fy:g} pixels cannot be right for {width}x{height}")
    kind, coefficients = _distortion(model.strip().lower(), terms)
    try:
        lens = Lens(
            width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy,
            distortion_model=kind, coefficients=coefficients,
        )  # fmt: skip
    except ValidationError as error:
        raise ValueError(first_problem(error)) from None
    if np.isnan(lens.to_rays(np.array([complex(cx + min(width, height) / 4, cy)]))).any():
        raise ValueError("the distortion coefficients fold the picture over near its centre")
    return lens


def _distortion(model: str, terms: list[float]) -> tuple[DistortionModel, tuple[float, ...]]:
    """The count decides between the two polynomial models, because real files mislabel them."""
    while terms and terms[-1] == 0:
        terms = terms[:-1]
    kind: DistortionModel = "plumb_bob" if len(terms) <= 5 else "rational_polynomial"
    if model in _FISHEYE_NAMES:
        kind = "equidistant"
    elif model not in _POLYNOMIAL_NAMES:
        raise ValueError(f"no distortion model {model!r:.40}; there are: {listing(COEFFICIENT_COUNTS)}")
    count = next((count for count in COEFFICIENT_COUNTS[kind] if count >= len(terms)), len(terms))
    return kind, (*terms, *[0.0] * (count - len(terms)))
