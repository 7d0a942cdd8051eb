import os
import subprocess
import sys
from pathlib import Path

from aprilcam.vision import warm_up

TESTS = Path(__file__).parents[1]


def run_python(*arguments, **variables):
    path = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, **variables}
    result = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_awkward_pictures_stay_in_bounds():
    run_python(Path(__file__).with_name("awkward_pictures.py"), NUMBA_BOUNDSCHECK="1")


def test_a_warm_start_compiles_nothing():
    warm_up()
    log = run_python("-c", "import aprilcam.vision; aprilcam.vision.warm_up()", NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in log
    assert "data saved" not in log
