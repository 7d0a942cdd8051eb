"""Finding out why there are no poses."""

from typing import cast

from aprilcam.bringup.registry import running_daemons
from aprilcam.client.base import CameraName, ClientBase, Effect, tool
from aprilcam.doctor.daemon_reader import DaemonReader
from aprilcam.doctor.records import Checkup
from aprilcam.doctor.source_rules import unanswered
from aprilcam.errors import ConnectionFailed
from aprilcam.model.paths import config_dir


class DoctorTools(ClientBase):
    @tool(Effect.READS)
    def doctor(self, camera: CameraName | None = None) -> Checkup:
        """Call this when poses are missing or poor. It gives each fault's cause and fix, worst first, even
        with no daemon."""
        # Imported late, so that the MCP server starts without the imaging and device libraries.
        from aprilcam.cameras.v4l2.discovery import Discovery
        from aprilcam.doctor.examination import Examination
        from aprilcam.doctor.machine import check_machine

        try:
            return Examination(cast(DaemonReader, self)).run(camera)
        except ConnectionFailed as error:
            host, running = self.target.host, running_daemons()
            domains = [
                daemon.domain
                for daemon in running
                if daemon.role != "camera" and daemon.namespace == self.target.namespace
            ]
            finding = unanswered(host, self.target.domain, str(error), domains)
        # A camera that another daemon holds would look busy.
        findings, notes = ([], []) if host or running else check_machine(config_dir(), Discovery())
        return Checkup.of([finding, *findings], notes)
