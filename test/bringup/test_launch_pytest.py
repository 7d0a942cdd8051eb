import os
from pathlib import Path

import pytest
from pose_checks import assert_simulated_poses_are_true

launch_pytest = pytest.importorskip("launch_pytest", reason="launch_pytest comes with a ROS distribution")
launch = pytest.importorskip("launch")


@launch_pytest.fixture
def field(sandbox, monkeypatch):
    for name in sandbox.env.keys() - os.environ.keys() | {"ROS_DOMAIN_ID"}:
        monkeypatch.setenv(name, sandbox.env[name])
    included = launch.actions.IncludeLaunchDescription(
        str(Path(__file__).parents[2] / "launch" / "field.launch.py"),
        launch_arguments={"source": "sim", "web": "false"}.items(),
    )
    return launch.LaunchDescription([included, launch_pytest.actions.ReadyToTest()])


@pytest.mark.launch(fixture=field)
def test_the_launch_file_can_be_included(sandbox):
    assert_simulated_poses_are_true(sandbox)
