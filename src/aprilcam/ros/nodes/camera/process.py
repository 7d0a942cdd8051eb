"""A camera's node: it drives and tracks, with frames handed over in memory."""

import gc
import threading
from functools import cached_property
from typing import TYPE_CHECKING, Any

from aprilcam.cameras.sources import device_names
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.model.names import host_token, ros_name
from aprilcam.model.options import DEFAULT_CAMERA, CameraNodeOptions, CameraOption
from aprilcam.model.records import SkippedBackend
from aprilcam.model.sources import source_kind
from aprilcam.msg import CameraStatus
from aprilcam.ros.field_state import follow_field_state
from aprilcam.ros.graph import STATUS, topic
from aprilcam.ros.node import TICK_S, AprilCamNode
from aprilcam.ros.nodes.camera.driver import CameraDriver, Shared
from aprilcam.ros.services import serve
from aprilcam.srv import ProbeCameras

if TYPE_CHECKING:
    from aprilcam.cameras.v4l2.naming import DeviceNames


class CameraHost:
    """One camera, or with a nameless `auto` every camera that is or comes to be attached."""

    def __init__(self, node: AprilCamNode, options: CameraNodeOptions) -> None:
        (self._option,) = options.cameras
        self._takes_all = self._option.source == "auto" and self._option.name is None
        token = f"auto_{host_token()}" if self._takes_all else ros_name(self._option.name or DEFAULT_CAMERA)
        status = node.create_publisher(CameraStatus, topic("camera_status"), STATUS)
        self._shared = Shared(options, node, status, threading.Event(), lambda: self._device_names)
        self._cameras: dict[str, CameraDriver] = {}
        self._adding = threading.Lock()
        follow_field_state(node, self._on_field)
        serve(node, ProbeCameras, f"camera_hosts/{token}/probe", self._probe, slow=True)
        node.on_tick(self._tick)
        if self._takes_all:
            threading.Thread(target=self._watch_plugs, name="plugs", daemon=True).start()
        else:
            self._add(self._option.name or DEFAULT_CAMERA)
        # DDS finds its peers on threads of its own meanwhile.
        loaded = self._shared.kernels_loaded
        threading.Thread(target=_load_kernels, args=(loaded,), name="kernels", daemon=True).start()

    def stop(self) -> None:
        self._shared.stopping.set()
        with self._adding:
            for camera in self._cameras.values():
                camera.stop()

    @cached_property
    def _device_names(self) -> "DeviceNames":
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
            self._shared.stopping.wait(TICK_S)

    def _add_attached(self) -> None:
        for name in self._device_names.name_all():
            self._add(name)

    def _on_field(self, field: FieldSnapshot) -> None:
        self._shared.field = field
        self._shared.field_heard.set()

    def _tick(self) -> None:
        for camera in self._cameras.values():
            camera.tick()

    def _probe(self) -> dict[str, Any]:
        scan = self._device_names.discovery.scan(fresh=True)
        skipped = list(scan.skipped)
        if self._takes_all:
            self._add_attached()
        elif source_kind(self._option.source) not in ("auto", "device"):
            reason = "the daemon was started on another source; start it on auto to use this camera"
            skipped += [SkippedBackend(backend=f"v4l2 {one.node}", reason=reason) for one in scan.cameras]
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
