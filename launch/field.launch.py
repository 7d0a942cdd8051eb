"""The same processes as `aprilcam daemon start`. Separate the values of a list with commas."""

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction

from aprilcam.daemon.help import HELP
from aprilcam.daemon.launching import claim_plan
from aprilcam.daemon.plan import RESPAWN_DELAY_S
from launch import LaunchDescription


def start(context):
    plan = claim_plan({name: context.launch_configurations[name] for name in HELP})
    return [
        ExecuteProcess(
            name=process.name,
            cmd=process.command,
            additional_env=process.environment,
            respawn=process.respawn,
            respawn_delay=RESPAWN_DELAY_S,
            output="screen",
        )
        for process in plan.processes
    ]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=text) for name, text in HELP.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
