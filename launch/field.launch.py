"""The same nodes as `aprilcam daemon start`. Separate the values of a list with commas."""

import posixpath

from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnShutdown
from launch_ros.actions import Node

from aprilcam.bringup.help import HELP
from aprilcam.bringup.launching import claim_plan
from aprilcam.bringup.plan import RESPAWN_DELAY_S
from launch import LaunchDescription


def start(context):
    given = {name: context.launch_configurations[name] for name in HELP}
    pushed = context.launch_configurations.get("ros_namespace", "/").rstrip("/")
    plan, release = claim_plan(given | {"namespace": posixpath.join(pushed, given["namespace"])})
    nodes = [
        Node(
            package=process.package,
            executable=process.executable,
            name=process.name,
            exec_name=process.name,
            namespace=plan.namespace,
            parameters=[process.parameters] if process.parameters else None,
            remappings=list(process.remappings.items()),
            arguments=process.arguments,
            additional_env=process.environment,
            respawn=process.respawn,
            respawn_delay=RESPAWN_DELAY_S,
            output="screen",
        )
        for process in plan.processes
    ]
    return [RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: release())), *nodes]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=text) for name, text in HELP.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
