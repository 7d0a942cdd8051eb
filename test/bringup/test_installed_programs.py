import os
import subprocess
from pathlib import Path

import pytest
from ament_index_python import get_package_prefix

from aprilcam.bringup.launching import claim_plan
from aprilcam.bringup.parameters import PARAMETERS

PREFIX = Path(get_package_prefix("aprilcam"))


@pytest.mark.parametrize("program", ["bin/aprilcam", "lib/aprilcam/aprilcam"])
def test_the_installed_command_runs(program):
    shown = subprocess.run([PREFIX / program, "--help"], capture_output=True, text=True, check=True).stdout
    assert "Motion capture" in shown


def test_the_launch_file_gets_a_plan_of_programs_that_can_be_run(sandbox, monkeypatch):
    for name, value in sandbox.env.items():
        monkeypatch.setenv(name, value)
    plan, release = claim_plan({"source": "sim", "namespace": "lab/table2", "web_port": "0", "robots": ""})
    release()
    assert plan.namespace == "/lab/table2"
    assert {process.executable for process in plan.processes} == PARAMETERS.keys() - {"mcp_node"}
    assert all(os.access(PREFIX / "lib/aprilcam" / name, os.X_OK) for name in PARAMETERS)
