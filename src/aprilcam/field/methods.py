"""A rig's measured accuracy as a paragraph for a paper's methods."""

import math
from collections.abc import Sequence

from aprilcam.geometry.plane import rms
from aprilcam.model.documents import Playfield
from aprilcam.model.measurements import CameraAccuracy, ErrorMap
from aprilcam.model.version import VERSION


def methods_paragraph(
    playfield: Playfield,
    cameras: Sequence[CameraAccuracy],
    disagreement_cm: float | None,
    error_map: ErrorMap,
    duration_s: float,
) -> str:
    count = "one overhead camera" if len(cameras) == 1 else f"{len(cameras)} overhead cameras"
    sizes = " and ".join(dict.fromkeys(f"{each.width} x {each.height}" for each in cameras))
    rates = _range([each.rate_hz for each in cameras], ".0f")
    sentences = [
        f"Robot poses were measured with AprilCam {VERSION} from fiducial tags, by {count} "
        f"({sizes} pixels, {rates} Hz) over a field of {playfield.width_cm:g} x {playfield.height_cm:g} cm.",
        _survey(playfield, rms([each.left_out_error_cm for each in cameras])),
    ]
    if jitters := [
        (each.jitter_cm, each.yaw_jitter_rad or 0.0) for each in cameras if each.jitter_cm is not None
    ]:
        places, yaws = zip(*jitters, strict=True)
        sentences.append(
            f"Over {duration_s:g} s, stationary tags varied by {_mm(rms(places))} and "
            f"{math.degrees(rms(yaws)):.2g} degrees RMS."
        )
    if disagreement_cm is not None:
        sentences.append(f"Where their views overlap, the cameras disagreed by {_mm(disagreement_cm)} RMS.")
    if errors := [error for row in error_map.errors_cm for error in row if error is not None]:
        sentences.append(
            f"The calibration's covariance predicts an error on the floor of {_mm(rms(errors))} RMS over the "
            f"field and {_mm(max(errors))} at worst; it was not checked against an external reference."
        )
    latencies = _range([each.latency_s * 1000 for each in cameras], ".1f")
    sentences.append(
        f"The median time from a frame's time stamp to its poses was {latencies} ms, and the number of "
        f"dropped frames was {sum(each.dropped_frames for each in cameras)}."
    )
    return " ".join(sentences)


def _survey(playfield: Playfield, left_out_cm: float) -> str:
    count = len(playfield.markers)
    sigmas = [marker.sigma_cm for marker in playfield.markers.values() if marker.sigma_cm]
    if 2 * len(sigmas) <= count:
        return (
            f"Calibration used {count} markers at measured positions; a marker that was left out of the "
            f"calibration was placed within {_mm(left_out_cm)} RMS of its position."
        )
    share = playfield.playfield.scale_sigma
    scale = f", and {share * 100:.2g}% in scale" if share else ""
    return (
        f"Calibration used {count} markers whose positions were estimated from the images, with a standard "
        f"deviation of {_mm(rms(sigmas))}{scale}. The leave-one-out error, {_mm(left_out_cm)} RMS, therefore "
        "shows consistency only."
    )


def _mm(length_cm: float) -> str:
    return f"{float(f'{length_cm * 10:.2g}'):g} mm"


def _range(values: Sequence[float], form: str) -> str:
    return " to ".join(dict.fromkeys(format(value, form) for value in (min(values), max(values))))
