"""What is worth knowing about a camera, though it may be no fault."""

from collections.abc import Iterator

from aprilcam.doctor.observation import Observation
from aprilcam.doctor.picture_rules import GOOD_CELL_PX


def view_notes(view: Observation) -> Iterator[str]:
    camera = view.camera
    size = "" if view.picture is None else " at {1}x{0}".format(*view.picture.shape)
    placed = f", and is calibrated on {camera.playfield}" if view.gives_poses else ""
    yield f"{camera.name} sees {len(view.seen)} tags{size}{placed}."
    for remark in (camera.detail, camera.calibration_detail if view.gives_poses and camera.located else None):
        if remark:
            yield f"{camera.name}: {remark.rstrip('.')}."
    if view.gives_poses:
        yield from _robots(view)


def _robots(view: Observation) -> Iterator[str]:
    robots = {tag for tag, record in view.seen.items() if record.robot}
    if not robots and (scale := view.pixels_per_cm):
        size_cm = GOOD_CELL_PX * view.side_cells("apriltag") / scale
        yield (
            f"{view.camera.name} sees no robot. A robot's tag needs its white margin, an id that is not a "
            f"field marker's, and a side of about {size_cm:.1f} cm or more."
        )
