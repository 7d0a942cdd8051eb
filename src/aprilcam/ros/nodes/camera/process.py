"""A camera's process: a driver node and a tracker node, with frames handed over in memory."""

import gc
import socket
import threading
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from aprilcam.bringup.options import DaemonOptions
from aprilcam.cameras.sources import device_names
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.model.names import ros_name
from aprilcam.model.options import DEFAULT_CAMERA, CameraOption
from aprilcam.model.records import SkippedBackend
from aprilcam.model.sources import source_kind
from aprilcam.msg import CameraStatus
from aprilcam.ros.field_state import follow_field_state
from aprilcam.ros.graph import STATUS, topic
from aprilcam.ros.nodes.camera.driver import CameraDriver, Shared
from aprilcam.ros.process import make_node, run_process
from aprilcam.ros.services import serve
from aprilcam.srv import ProbeCameras

if TYPE_CHECKING:
    from aprilcam.cameras.v4l2.naming import DeviceNames

STATUS_PERIOD_S = 0.5


class CameraHost:
    """One camera, or with a nameless `auto` every camera that is or comes to be attached."""

    def __init__(self, options: DaemonOptions, kernels_loaded: threading.Event) -> None:
        (self._option,) = options.cameras
        self._takes_all = self._option.source == "auto" and self._option.name is None
        host = "".join(filter(str.isalnum, socket.gethostname().encode("ascii", "ignore").decode()))
        token = f"auto_{host}" if self._takes_all else ros_name(self._option.name or DEFAULT_CAMERA)
        driver, tracker = make_node(f"{token}_driver", options), make_node(f"{token}_tracker", options)
        status = driver.create_publisher(CameraStatus, topic("camera_status"), STATUS)
        self._shared = Shared(options, driver, tracker, status, kernels_loaded, lambda: self._roster)
        self._cameras: dict[str, CameraDriver] = {}
        self._adding = threading.Lock()
        follow_field_state(driver, self._on_field)
        serve(driver, ProbeCameras, f"camera_hosts/{token}/probe", self._probe, slow=True)
        driver.create_timer(STATUS_PERIOD_S, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        if self._takes_all:
            threading.Thread(target=self._watch_plugs, name="plugs", daemon=True).start()
        else:
            self._add(self._option.name or DEFAULT_CAMERA)

    @property
    def nodes(self) -> list[Node]:
        return [self._shared.driver_node, self._shared.tracker_node]

    def stop(self) -> None:
        self._shared.stopping.set()
        with self._adding:
            for camera in self._cameras.values():
                camera.stop()

    @cached_property
    def _roster(self) -> "DeviceNames":
        return device_names(self._shared.options.other_cameras)

    def _add(self, name: str) -> None:
        with self._adding:
            if name not in self._cameras and not self._shared.stopping.is_set():
                lens = self._option.lens if not self._takes_all or name == DEFAULT_CAMERA else None
                option = CameraOption(source=self._option.source, name=name, lens=lens)
                self._cameras = self._cameras | {name: CameraDriver(name, option, self._shared)}

    def _watch_plugs(self) -> None:
        """On its own thread, since a faulty device can block whoever opens it."""
        while not self._shared.stopping.is_set():
            self._add_attached()
            self._shared.stopping.wait(STATUS_PERIOD_S)

    def _add_attached(self) -> None:
        for name in self._roster.name_all():
            self._add(name)

    def _on_field(self, field: FieldSnapshot) -> None:
        self._shared.field = field
        self._shared.field_heard.set()

    def _tick(self) -> None:
        for camera in self._cameras.values():
            camera.tick()

    def _probe(self) -> dict[str, Any]:
        survey = self._roster.discovery.survey(fresh=True)
        skipped = list(survey.skipped)
        if self._takes_all:
            self._add_attached()
        elif source_kind(self._option.source) not in ("auto", "device"):
            reason = "the daemon was started on another source; start it on auto to use this camera"
            skipped += [SkippedBackend(backend=f"v4l2 {one.node}", reason=reason) for one in survey.cameras]
        for camera in self._cameras.values():
            camera.announce()
        return {"skipped": skipped}


def _load_kernels(loaded: threading.Event) -> None:
    try:
        from aprilcam.vision import warm_up

        warm_up()
        gc.freeze()
    finally:
        loaded.set()


def main() -> None:
    kernels_loaded = threading.Event()
    hosts: list[CameraHost] = []

    def create(options: DaemonOptions) -> list[list[Node]]:
        hosts.append(CameraHost(options, kernels_loaded))
        # DDS finds its peers on threads of its own meanwhile.
        threading.Thread(target=_load_kernels, args=(kernels_loaded,), name="kernels", daemon=True).start()
        return [hosts[0].nodes]

    run_process(create, before_exit=lambda: hosts[0].stop())


if __name__ == "__main__":
    main()
