"""The getting-started page, followed on the simulator, with the commands that it gives in place of the
live page's steps. test/web/test_web_setup.py takes those steps in a browser."""

import math
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from harness import eventually

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_from_printing_to_the_first_pose(sandbox, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "where.py").write_text(*blocks("getting-started.md", "python"))
    said = {}
    start, *reading = "".join(blocks("getting-started.md", "sh")).splitlines()
    table = re.findall(
        r"^\| (?:Print|Survey|Name a robot|Give sizes|Check) \|.*",
        (ROOT / "docs/getting-started.md").read_text(),
        re.M,
    )
    for line in [start, *re.findall(r"`(\./run .*?)`", "".join(table)), *reading]:
        _, *words = shlex.split(line)
        if words[:2] == ["exec", "python"]:
            command = [sys.executable, *words[2:]]
            with subprocess.Popen(
                command, env=sandbox.env, cwd=tmp_path, stdout=subprocess.PIPE, text=True
            ) as program:
                if "listener" in line:
                    said["listener"] = program.stdout.readline()
                    program.send_signal(signal.SIGINT)
                said[words[2]] = program.communicate(timeout=60)[0]
            assert program.returncode == 0
            continue
        if words[:2] == ["daemon", "start"]:
            words += ["--source", "sim:scattered", "--web-port", "0"]
        done = sandbox.cli(*words, cwd=tmp_path)
        assert done.returncode == 0, (line, done.stdout, done.stderr)
        said[" ".join(words[:2])] = done.stdout
        if words[:2] == ["daemon", "start"]:
            eventually(lambda: sandbox.client.get_tags("field-cam").tags)  # on a loaded machine
        if words[:2] == ["playfield", "survey"]:
            eventually(lambda: sandbox.client.list_cameras()[0].calibrated)

    assert {"markers.pdf", "robots.pdf"} <= {path.name for path in tmp_path.iterdir()}
    assert "Live page: http://" in said["daemon start"]
    assert "table-1" in said["playfield survey"]
    assert said["doctor"].endswith("calibrated on table-1.\nNothing is wrong.\n")
    assert "rover" in said["camera tags"]
    x, y = map(float, re.search(r"rover is at \((.*), (.*)\) cm", said["where.py"]).groups())
    assert math.hypot(x, y) > 5 and abs(x) < 60 and abs(y) < 40
    assert re.match(r"x [+-]0\.\d+ m", said["listener"])
    assert not sandbox.pids()


def test_the_simulator_pages_example_runs():
    scope = {}
    exec(*blocks("simulator.md", "python"), scope)
    assert ("apriltag", 7) in scope["corners"] and scope["gray"].shape == (800, 1280)
