"""What the page and the pose feed get. Lengths are centimetres."""

import struct
from typing import Any

import numpy as np

from aprilcam.calibration.calibration import Calibration
from aprilcam.field.annotations.colors import DEFAULT_COLOR
from aprilcam.field.annotations.records import AnnotationSet
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.field.views.extent import Extent, extent_of
from aprilcam.model.documents import Playfield
from aprilcam.model.robot_states import RobotStates

_MESH_NODES = 33


def poses_content(playfield: str, states: RobotStates) -> dict[str, Any]:
    columns = {
        "name": states.names,
        "x": states.positions[:, 0].round(3).tolist(),
        "y": states.positions[:, 1].round(3).tolist(),
        "yaw_rad": states.yaws.round(5).tolist(),
        "vx": states.velocities[:, 0].round(2).tolist(),
        "vy": states.velocities[:, 1].round(2).tolist(),
        "speed": np.hypot(*states.velocities.T).round(2).tolist(),
        "turn_rate_rad_s": states.turn_rates.round(3).tolist(),
    }
    robots = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if free := states.free:
        by_name = dict(zip(states.names, robots, strict=True))
        for (name, (z, roll, pitch)), vz in zip(states.off_plane().items(), free.twists[:, 2], strict=True):
            by_name[name].update(
                z=round(z, 3), roll_rad=round(roll, 5), pitch_rad=round(pitch, 5), vz=round(float(vz), 2)
            )
    return {
        "playfield": playfield,
        "timestamp": round(states.stamp, 6),
        "calibration_stale": states.calibration_stale,
        "robots": robots,
    }


def picture_content(stamp: float, jpeg: bytes) -> bytes:
    """The stamp is rounded as the poses' is, so that the page can match the two."""
    return struct.pack("<d", round(stamp, 6)) + jpeg


def annotations_content(drawn: AnnotationSet) -> dict[str, Any]:
    content = drawn.model_dump(mode="json")
    for annotation in content["annotations"]:
        annotation["style"]["color"] = annotation["style"]["color"] or DEFAULT_COLOR
    return content


def field_content(field: FieldSnapshot) -> dict[str, Any]:
    calibrations = {name: Calibration.model_validate(data) for name, data in field.calibrations.items()}
    return {
        "cameras": [camera.model_dump(mode="json") for camera in field.cameras],
        "playfields": {name: _playfield(playfield) for name, playfield in field.playfields.items()},
        "calibrations": {
            camera.name: {
                "error_mm": calibrations[camera.name].error_mm,
                "mesh": _mesh(calibrations[camera.name], extent_of(field.playfields[camera.playfield])),
            }
            for camera in field.cameras
            if camera.name in calibrations and camera.playfield and camera.playfield in field.playfields
        },
        "robots": {
            name: {"tags": [str(mount.tag) for mount in mounts]}
            | {"label": field.robots.label_of(name), "radius_cm": field.robots.radius_of(name)}
            for name, mounts in field.robots.by_robot.items()
        },
        "allow_frame": field.allow_frame,
        "allow_clip": field.keeps_frames,
        "problems": field.problems,
    }


def _playfield(playfield: Playfield) -> dict[str, Any]:
    markers = [
        {**tag._asdict(), "x": at.x, "y": at.y, "size_cm": at.size_cm, "required": at.required}
        for tag, at in playfield.markers.items()
    ]
    drawn = {"x", "y", "color", "width_cm", "height_cm", "diameter_cm"}
    return {
        "width_cm": playfield.width_cm,
        "height_cm": playfield.height_cm,
        "extent": extent_of(playfield)._asdict(),
        "markers": markers,
        "dots": [dot.model_dump(include=drawn) for dot in playfield.dots],
        "rectangles": [rectangle.model_dump(include=drawn) for rectangle in playfield.rectangles],
    }


def _mesh(calibration: Calibration, extent: Extent) -> list[list[list[float] | None]]:
    """A grid on the table, rows from the south, as fractions of the camera's picture. With it the page draws
    on the raw picture and knows nothing of lenses."""
    eastward = np.linspace(extent.west, extent.east, _MESH_NODES)
    northward = np.linspace(extent.south, extent.north, _MESH_NODES)
    pixels = calibration.to_pixels(np.stack(np.meshgrid(eastward, northward), axis=-1))
    fractions = ((pixels + 0.5) / calibration.image_size).round(5)
    return [[node.tolist() if np.isfinite(node).all() else None for node in row] for row in fractions]
