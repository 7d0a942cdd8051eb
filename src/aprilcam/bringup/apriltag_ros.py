"""How apriltag_ros is started for a camera."""

from pathlib import Path

from ament_index_python import PackageNotFoundError, get_package_prefix

from aprilcam.bringup.environment import node_environment
from aprilcam.bringup.options import DaemonOptions
from aprilcam.bringup.plan import Process
from aprilcam.errors import InvalidArgument
from aprilcam.model.names import ros_name
from aprilcam.model.options import DEFAULT_CAMERA, CameraOption


def apriltag_ros_process(options: DaemonOptions, camera: CameraOption) -> Process:
    if not options.allow_frame:
        raise InvalidArgument(
            "detector apriltag_ros reads the image topic, which allow_frame false turns off"
        )
    try:
        program = Path(get_package_prefix("apriltag_ros"), "lib", "apriltag_ros", "apriltag_node")
    except PackageNotFoundError:
        raise InvalidArgument(
            "detector apriltag_ros needs that package: source a ROS 2 distribution, and "
            "`sudo apt install ros-$ROS_DISTRO-apriltag-ros`"
        ) from None
    name = ros_name(camera.name or DEFAULT_CAMERA)
    return Process(
        f"apriltag_ros_{name}",
        "apriltag_ros",
        program.name,
        [str(program)],
        node_environment(options),
        # Only its corners are used. Version 3.2 aborts if told to estimate no pose, so it takes the
        # cheaper method, and its frames are kept off /tf.
        parameters={"pose_estimation_method": "homography", "use_sim_time": options.use_sim_time},
        remappings={
            "image_rect": f"cameras/{name}/image_raw",
            "camera_info": f"cameras/{name}/camera_info",
            "detections": f"cameras/{name}/apriltag_ros/detections",
            "/tf": f"cameras/{name}/apriltag_ros/tf",
        },
    )
