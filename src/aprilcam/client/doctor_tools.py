"""Finding out why there are no poses."""

from typing import TYPE_CHECKING, cast

from aprilcam.client.base import CameraName, ClientBase, Effect, tool
from aprilcam.doctor.records import Checkup

if TYPE_CHECKING:
    from aprilcam.client import Client


class DoctorTools(ClientBase):
    @tool(Effect.READS)
    def doctor(self, camera: CameraName | None = None) -> Checkup:
        """Call this when poses are missing or poor. It checks the daemon, each camera (or the one named),
        light, focus, tag size, markers and calibration, and gives each fault's cause and fix, worst first.
        A healthy field has no findings. With no daemon it still answers, and says why there is none."""
        from aprilcam.doctor.examination import Examination

        return Examination(cast("Client", self)).run(camera)
