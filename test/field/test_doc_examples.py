"""The Python examples of the reference pages. The tutorial's and the guides' run in their own tests."""

import re
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from geometry_msgs.msg import Twist

from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA, default_world

DOCS = Path(__file__).parents[2] / "docs"


class Printed(Exception):
    pass


def run(page, **scope):
    """Runs the page's first example to its end, or to its first `print`, since some loop for ever."""

    def stop(value):
        scope["printed"] = value
        raise Printed

    scope["print"] = stop
    with suppress(Printed):
        exec(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[0], scope)
    return scope


def test_the_tracking_page():
    gray = Renderer(default_world(), DEFAULT_CAMERA).gray()
    assert ("apriltag", 7) in run("tracking.md", gray=gray, stamp_seconds=0.0)["found"].ids


def test_the_ros_page(sim_daemon, monkeypatch):
    monkeypatch.setenv("APRILCAM_DAEMON_HOST", sim_daemon.target)
    assert abs(dict(run("ros.md")["printed"])["apriltag_7"].x) < 60


def test_the_journal_page(sim_daemon):
    sideways = Twist()
    sideways.linear.y = 0.2  # simulated robots cannot slide, so this one stalls
    command = sim_daemon.node.create_publisher(Twist, "/aprilcam/robots/apriltag_8/cmd_vel", 1)
    sim_daemon.node.create_timer(0.05, lambda: command.publish(sideways))
    deadline = time.monotonic() + 60

    def sleep(seconds):
        assert time.monotonic() < deadline
        time.sleep(seconds)

    label = run("journal.md", client=sim_daemon.client, time=SimpleNamespace(sleep=sleep))["printed"]
    assert label in [
        event.payload["label"] for event in sim_daemon.client.get_events(types="stall,near_miss").events
    ]
