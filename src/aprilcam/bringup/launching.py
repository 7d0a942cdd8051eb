"""What the launch file needs. `ros2 launch` runs on the system's Python, which lacks our dependencies,
so the plan is made by the `aprilcam` command's own Python and comes back as JSON."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from aprilcam.bringup.claim import claim
from aprilcam.bringup.help import LISTS
from aprilcam.bringup.plan import Plan
from aprilcam.errors import AprilCamError, DaemonFailed
from aprilcam.prefixes import ament_prefixes


def claim_plan(arguments: Mapping[str, str]) -> tuple[Plan, Callable[[], None]]:
    python = _python_of_the_build()
    planner = subprocess.run(
        [python, "-m", __name__], input=json.dumps(dict(arguments)), capture_output=True, text=True
    )
    if planner.returncode:
        raise DaemonFailed(planner.stderr.strip())
    plan = Plan.from_json(planner.stdout)
    this = plan.started_here()
    release = claim(lambda: this)
    return plan, release


def _python_of_the_build() -> str:
    wrappers = (prefix / "libexec" / "aprilcam" / "python" for prefix in ament_prefixes())
    return str(next(filter(Path.exists, wrappers), sys.executable))


def _print_plan(arguments: dict[str, str]) -> None:
    from aprilcam.bringup.arguments import resolve_options
    from aprilcam.bringup.planning import make_plan

    given: dict[str, Any] = {
        name: _split(text) if name in LISTS else text for name, text in arguments.items() if text
    }
    print(make_plan(resolve_options(**given)).to_json())


def _split(text: str) -> list[str]:
    """A comma in a file's name is no separator."""
    return [text] if os.path.exists(text) else [part.strip() for part in text.split(",")]


if __name__ == "__main__":
    try:
        _print_plan(json.load(sys.stdin))
    except AprilCamError as error:
        sys.exit(str(error))
