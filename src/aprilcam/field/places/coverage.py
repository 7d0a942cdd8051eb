"""Whether any camera can place robots on a playfield."""

from aprilcam.errors import AprilCamError, CameraNotPresent, NoPlayfieldLinked, NotCalibrated, listing
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.model.records import Camera


def absence(camera: Camera) -> CameraNotPresent:
    return CameraNotPresent(f"{camera.name} is {camera.state}: {camera.detail or 'it sends no frames'}")


def lack_of_calibration(camera: Camera) -> NotCalibrated:
    problem = "has a stale calibration" if camera.calibration_stale else "is not calibrated"
    return NotCalibrated(f"{camera.name} {problem}: {camera.calibration_detail or 'calibrate it'}")


def coverage_error(snapshot: FieldSnapshot, playfield: str) -> AprilCamError | None:
    linked = [camera for camera in snapshot.cameras if camera.playfield == playfield]
    usable = [camera for camera in linked if camera.usable]
    if any(camera.calibrated and not camera.calibration_stale for camera in usable):
        return None
    if linked:
        return lack_of_calibration(usable[0]) if usable else absence(linked[0])
    return NoPlayfieldLinked(
        f"no camera watches {playfield}; set `playfield` in the config of one of: "
        f"{listing(camera.name for camera in snapshot.cameras)}"
    )
