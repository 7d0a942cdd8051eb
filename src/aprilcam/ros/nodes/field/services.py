"""The field's services."""

import contextlib
import functools
import re
import threading
from collections.abc import Callable
from typing import Any

from aprilcam import srv
from aprilcam.action import Calibrate
from aprilcam.errors import ConnectionFailed
from aprilcam.field.calibrating import Calibrating
from aprilcam.field.configs import Configs
from aprilcam.field.field import Field
from aprilcam.field.mounts import Mounts
from aprilcam.field.tag_queries import TagQueries
from aprilcam.model.records import Probe, SkippedBackend
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.services import call, serve, serve_action

_PROBE_TIMEOUT_S = 10.0


def serve_field(node: AprilCamNode, field: Field) -> None:
    tags, configs, mounts, calibrating = TagQueries(field), Configs(field), Mounts(field), Calibrating(field)
    quick: list[tuple[Any, Any]] = [
        (srv.ListCameras, configs.list_cameras),
        (srv.GetTags, tags.get_tags),
        (srv.GetTagsJson, tags.get_tags_json),
        (srv.GetTag, tags.get_tag),
        (srv.GetDocument, configs.get_camera_config),
        (srv.GetDocument, configs.get_playfield),
        (srv.ListPlayfields, configs.list_playfields),
        (srv.GetDocument, calibrating.get_calibration),
        (srv.ListTagParameters, mounts.list_tag_parameters),
    ]
    slow: list[tuple[Any, Any]] = [
        (srv.GetTagHistory, tags.get_tag_history),
        (srv.GetTagHistoryJson, tags.get_tag_history_json),
        (srv.ForgetCamera, configs.forget_camera),
        (srv.SaveCameraConfig, configs.save_camera_config),
        (srv.ProbeCameras, _Prober(node, field).probe_cameras),
    ]
    changing_poses: list[tuple[Any, Any]] = [
        (srv.SetDocument, configs.set_camera_config),
        (srv.ResetCameraConfig, configs.reset_camera_config),
        (srv.SetDocument, configs.set_playfield),
        (srv.Calibrate, calibrating.calibrate),
        (srv.LocateCamera, calibrating.locate_camera),
        (srv.SetLens, calibrating.set_lens),
        (srv.RegisterTag, mounts.register_tag),
        (srv.UnregisterTag, mounts.unregister_tag),
    ]
    slow += [(service_type, _settled(handler, field)) for service_type, handler in changing_poses]

    def frame_of(request: Any, _tags: Any) -> str:
        snapshot = field.snapshot()
        camera = snapshot.camera(request.camera)
        if camera.playfield and camera.playfield in snapshot.playfields:
            return snapshot.frame_of(camera.playfield)
        return node.optical_frame(camera.name)

    for services in (quick, slow):
        for service_type, handler in services:
            serve(node, service_type, handler.__name__, handler, slow=services is slow, frame_of=frame_of)
    calibrate = _settled(calibrating.calibrate, field)
    serve_action(node, Calibrate, "calibrate", calibrate, lambda end: end.result.succeeded)


def _settled(handler: Callable[..., Any], field: Field) -> Callable[..., Any]:
    @functools.wraps(handler)
    def change_and_wait(**arguments: Any) -> Any:
        before = field.snapshot()
        result = handler(**arguments)
        if field.snapshot() != before:
            field.await_next_frames()
        return result

    return change_and_wait


class _Prober:
    def __init__(self, node: AprilCamNode, field: Field) -> None:
        self._node, self._field = node, field
        self._hosts: dict[str, Any] = {}
        self._lock = threading.Lock()

    def probe_cameras(self) -> Probe:
        pattern = self._node.resolve_service_name("camera_hosts") + r"/\w+/probe"
        skipped: list[SkippedBackend] = []
        with self._lock:
            for name, _ in self._node.get_service_names_and_types():
                if re.fullmatch(pattern, name) and self._node.count_services(name):
                    if name not in self._hosts:
                        self._hosts[name] = self._node.create_client(srv.ProbeCameras, name)
                    with contextlib.suppress(ConnectionFailed):
                        answer = call(self._hosts[name], _PROBE_TIMEOUT_S)
                        skipped += [SkippedBackend(**backend) for backend in answer["skipped"]]
        return Probe(cameras=self._field.snapshot().cameras, skipped=list(dict.fromkeys(skipped)))
