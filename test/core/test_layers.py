import ast
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "src" / "aprilcam"
ROS = re.compile(r"(rclpy|tf2_ros|cv_bridge|\w+_msgs|\w+_interfaces|aprilcam\.(action|msg|srv|ros))\b")


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_package_xml_names_every_ros_package_that_is_imported():
    used = {name.split(".")[0] for path in PACKAGE.rglob("*.py") for name in imports(path) if ROS.match(name)}
    manifest = ElementTree.parse(ROOT / "package.xml").getroot()
    declared = {element.text for element in manifest if element.tag in ("name", "depend", "exec_depend")}
    assert {name.replace("tf2_ros", "tf2_ros_py") for name in used} <= declared


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("aprilcam.mcp.server", "cv2 numba scipy av rclpy"),
        ("aprilcam.cli.main", "pydantic numpy rich"),
        ("aprilcam.bringup.supervisor", "pydantic numpy rclpy"),
        ("aprilcam.bringup.launching", "pydantic numpy platformdirs"),
    ],
)
def test_light_modules_stay_light(module, heavy):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert not set(heavy.split()) & set(loaded.split())
