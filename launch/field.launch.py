"""The same processes as `aprilcam daemon start`. Separate the values of a list with commas."""

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnShutdown

from aprilcam.bringup.help import HELP
from aprilcam.bringup.launching import claim_plan
from aprilcam.bringup.plan import RESPAWN_DELAY_S
from launch import LaunchDescription


def start(context):
    plan, release = claim_plan({name: context.launch_configurations[name] for name in HELP})
    processes = [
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
    return [RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: release())), *processes]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=text) for name, text in HELP.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
