"""What the launch file needs. `ros2 launch` runs on the system's Python, which lacks our dependencies,
so the plan is made by the Python that built the package and comes back as JSON."""

import json
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from ament_index_python import get_package_prefix

from aprilcam.bringup.plan import Plan
from aprilcam.bringup.registry import claim
from aprilcam.errors import DaemonFailed


def claim_plan(arguments: Mapping[str, str]) -> tuple[Plan, Callable[[], None]]:
    planner = Path(get_package_prefix("aprilcam"), "libexec", "aprilcam", "plan")
    made = subprocess.run([planner], input=json.dumps(dict(arguments)), capture_output=True, text=True)
    if made.returncode:
        raise DaemonFailed(made.stderr.strip())
    plan = Plan.from_json(made.stdout)
    this = plan.started_here()
    return plan, claim(lambda: this)
