"""How apriltag_ros is started for a camera. Light enough for the daemon to import."""

import os

from aprilcam.bringup.options import DaemonOptions
from aprilcam.errors import InvalidArgument
from aprilcam.model.names import ros_name
from aprilcam.model.options import DEFAULT_CAMERA
from aprilcam.prefixes import ament_prefixes


def uses_apriltag_ros(options: DaemonOptions, camera: str) -> bool:
    """Cameras that `auto` finds after the first have no name when processes are planned."""
    return options.detector == "apriltag_ros" and camera in _planned_names(options)


def detections_topic(camera: str) -> str:
    from aprilcam.ros.graph import topic

    return topic("cameras", camera, "apriltag_ros", "detections")


def apriltag_ros_commands(options: DaemonOptions) -> dict[str, list[str]]:
    """By process name; none with our own detector."""
    cameras = [camera for camera in _planned_names(options) if uses_apriltag_ros(options, camera)]
    if cameras and not options.allow_frame:
        raise InvalidArgument(
            "detector apriltag_ros reads the image topic, which allow_frame false turns off"
        )
    return {f"apriltag_ros_{ros_name(camera)}": _command(options, camera) for camera in cameras}


def _planned_names(options: DaemonOptions) -> list[str]:
    return [camera.name or DEFAULT_CAMERA for camera in options.cameras]


def _command(options: DaemonOptions, camera: str) -> list[str]:
    from aprilcam.ros.graph import NAMESPACE, topic

    remappings = {
        "__ns": NAMESPACE,
        "__node": f"{ros_name(camera)}_apriltag_ros",
        "image_rect": topic("cameras", camera, "image_raw"),
        "camera_info": topic("cameras", camera, "camera_info"),
        "detections": detections_topic(camera),
    }
    # The field places the tags, and corrects for the lens; apriltag_ros only finds corners.
    parameters = {"pose_estimation_method": "''", "use_sim_time": str(options.use_sim_time).lower()}
    command = [_executable(), "--ros-args"]
    for flag, pairs in (("-r", remappings), ("-p", parameters)):
        for name, value in pairs.items():
            command += [flag, f"{name}:={value}"]
    return command


def _executable() -> str:
    for prefix in ament_prefixes():
        path = prefix / "lib" / "apriltag_ros" / "apriltag_node"
        if os.access(path, os.X_OK):
            return str(path)
    raise InvalidArgument(
        "detector apriltag_ros needs that package: source a ROS 2 distribution, and "
        "`sudo apt install ros-$ROS_DISTRO-apriltag-ros`"
    )
