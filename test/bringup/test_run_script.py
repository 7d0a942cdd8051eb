import os
import shutil
import subprocess
from pathlib import Path


def test_humble_is_refused_in_one_line_before_anything_is_installed(tmp_path):
    script = shutil.copy(Path(__file__).parents[2] / "run", tmp_path)
    run = subprocess.run(
        [script, "demo"], env=os.environ | {"ROS_DISTRO": "humble"}, capture_output=True, text=True
    )
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    assert "Jazzy or later" in line
    assert os.listdir(tmp_path) == ["run"]
