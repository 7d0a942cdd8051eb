import subprocess
from pathlib import Path

import pytest
from ament_index_python import get_package_prefix


@pytest.mark.parametrize("program", ["bin/aprilcam", "lib/aprilcam/aprilcam", "libexec/aprilcam/python"])
def test_an_installed_program_runs(program):
    path = Path(get_package_prefix("aprilcam"), program)
    shown = subprocess.run([path, "--help"], capture_output=True, text=True, check=True).stdout
    assert "usage:" in shown.lower()
