"""The journal's figures: `./run exec python -m benchmarks.journal [PART...]`."""

import argparse
import json
import math
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from array import array
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from geometry_msgs.msg import PoseStamped, Twist
from sensor_msgs.msg import CompressedImage

from aprilcam.errors import StorageFailed
from aprilcam.ros.convert import to_seconds, to_time
from aprilcam.sim.camera import camera_over
from aprilcam.sim.documents import plain_playfield
from aprilcam.sim.render import Renderer
from aprilcam.sim.scripts import circling
from aprilcam.sim.things import tagged_robot
from aprilcam.sim.world import World
from benchmarks.journal_store import hour, million, pages
from harness import Daemon, eventually
from support import journal_script

FPS = 30
PERIOD_S = 40
LAP_S, LAP_RADIUS_CM = 2, 4
LAP_SPEED_CM_S = math.tau * LAP_RADIUS_CM / LAP_S
NEVER_READS = """
import time, rclpy
from aprilcam.msg import Event, RobotStates
from aprilcam.srv import GetEvents
rclpy.init()
node = rclpy.create_node("never_reads")
node.create_subscription(Event, "/aprilcam/events", print, 10)
node.create_subscription(RobotStates, "/aprilcam/robot_states", print, 10)
events = node.create_client(GetEvents, "/aprilcam/get_events")
events.wait_for_service()
print(flush=True)
while True:
    events.call_async(GetEvents.Request(limit=500))
    time.sleep(0.5)
"""


def film(world, camera, frames):
    renderer = Renderer(world, camera)
    for frame in range(frames):
        world.advance_to(frame / FPS)
        yield renderer.jpeg()


@contextmanager
def daemon_for(world, source, height_cm, folder):
    documents = {"playfield": world.playfield, "robots": world.robots_document()}
    arguments = ["--source", source, "--camera-height-cm", height_cm]
    for kind, document in documents.items():
        (folder / f"{kind}.json").write_text(json.dumps(document.as_data()))
        arguments += [f"--{kind}", folder / f"{kind}.json"]
    with closing(Daemon(folder)) as daemon:
        yield daemon.start(*arguments)


def command_publishers(daemon, robots):
    return {
        name: daemon.node.create_publisher(Twist, f"/aprilcam/robots/{name}/cmd_vel", 10) for name in robots
    }


def twist(speed_cm_s, turn_rad_s=0.0):
    message = Twist()
    message.linear.x, message.angular.z = speed_cm_s / 100, turn_rad_s
    return message


def script(keep_in=None):
    """Rendered JPEGs and cmd_vel go to a real daemon in real time."""
    world = journal_script.world()
    jpegs = list(film(world, journal_script.camera(), journal_script.SECONDS * FPS))
    with (
        tempfile.TemporaryDirectory() as folder,
        daemon_for(
            world, "topic:/bench/image/compressed", journal_script.CAMERA_HEIGHT_CM, Path(folder)
        ) as daemon,
    ):
        client, commands = daemon.client, command_publishers(daemon, journal_script.commands(0))
        camera = daemon.node.create_publisher(CompressedImage, "/bench/image/compressed", 5)

        def show(jpeg, stamp):
            time.sleep(max(0, stamp - time.time()))
            message = CompressedImage(format="jpeg", data=array("B", jpeg))
            message.header.stamp = to_time(stamp)
            camera.publish(message)

        client.draw_path("table-1", "plan", "route", journal_script.PATH)
        client.draw_circle("table-1", "plan", "ford", **journal_script.CIRCLE)
        heard = commands["apriltag_3"].get_subscription_count
        eventually(lambda: show(jpegs[int(time.time() * FPS) % 25], time.time()) or heard(), every=1 / FPS)
        start = time.time() + 1
        for frame in range(-FPS, len(jpegs)):
            show(jpegs[frame if frame >= 0 else -frame - 1], start + frame / FPS)
            for name, speed in journal_script.commands((frame + 1) / FPS).items():
                commands[name].publish(twist(speed))
        clip, events = client.export_clip(8), client.get_events(limit=500).events
        for truth, error, seq in journal_script.errors_in_frames(events, start):
            late_s = events[seq - 1].clock_ns / 1e9 - start - truth.time_s - truth.debounce_s
            print(f"{truth.robot} {truth.type:16} off by {error:+.1f} frames, written {late_s:.2f} s late")
        print(client.get_drive_graph("apriltag_3").why_line)
        began = json.loads(Path(clip.path).with_suffix(".chapters.json").read_text())["started_at"]
        print(
            f"the near miss is at {start + 5 - began:.2f} s:",
            client.search_clips("robot 7 near miss").hits[0],
        )
        if keep_in:
            shutil.copytree(Path(clip.path).parent, keep_in, dirs_exist_ok=True)


@contextmanager
def busy_table(columns, rows, size, folder):
    """Every robot circles through a zone of its own, and is commanded 20 times a second."""
    width_cm, depth_cm = 22 * columns + 20, 22 * rows + 36
    height_cm = max(127, width_cm)
    grid = [
        (22 * (c - (columns - 1) / 2), 22 * (r - (rows - 1) / 2)) for c in range(columns) for r in range(rows)
    ]
    robots = [
        tagged_robot(
            number, height_cm=5, script=circling(centre, LAP_RADIUS_CM, LAP_SPEED_CM_S, phase_rad=number)
        )
        for number, centre in enumerate(grid, 2)
    ]
    world = World(plain_playfield(width_cm, depth_cm), robots)
    camera = camera_over(width_cm, depth_cm, camera_height_cm=height_cm, size=size)
    with tempfile.TemporaryDirectory() as frames:
        for number, jpeg in enumerate(film(world, camera, LAP_S * FPS)):
            Path(frames, f"{number}.jpg").write_bytes(jpeg)
        with daemon_for(world, frames, height_cm, folder) as daemon:
            eventually(
                lambda: len(daemon.client.get_situation().robots) == len(robots), timeout=120, every=0.5
            )
            for number, (x, y) in enumerate(grid[:10]):
                daemon.client.draw_circle("table-1", "zones", f"zone-{number}", x + LAP_RADIUS_CM, y, 3)
            commands, ending = command_publishers(daemon, [robot.name for robot in robots]), threading.Event()

            def drive():
                while not ending.wait(0.05):
                    for publisher in commands.values():
                        publisher.publish(twist(LAP_SPEED_CM_S, math.tau / LAP_S))

            driver = threading.Thread(target=drive)
            driver.start()
            print(f"{len(robots)} robots, {size[0]}x{size[1]}, {len(jpeg) // 1000} kB a frame")
            try:
                yield daemon
            finally:
                ending.set()
                driver.join()


def cost(columns=5, rows=2, size=(1280, 800), periods=4):
    with tempfile.TemporaryDirectory() as folder, busy_table(columns, rows, size, Path(folder)) as daemon:
        journal, client = psutil.Process(daemon.pids()["journal"]), daemon.client
        for period in range(1, periods + 1):
            before = client.get_health()
            journal.cpu_percent()
            time.sleep(PERIOD_S)
            share, after = journal.cpu_percent(), client.get_health()
            print(
                f"{PERIOD_S * period:4} s: {share:.1f}% of a core, {journal.memory_info().rss / 1e6:.0f} MB, "
                f"{(after.video.frames - before.video.frames) / PERIOD_S:.1f} fps, "
                f"{(after.seq - before.seq) / PERIOD_S:.1f} events a second, coupling {after.coupling:.2f}"
            )


def crowd():
    cost(10, 10, (1920, 1080), periods=2)


def isolation(seconds=20):
    """The state folder is a small tmpfs, which takes the right to mount one."""
    with tempfile.TemporaryDirectory() as name:
        folder, latencies = Path(name), []
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder], check=True)
        try:
            with busy_table(5, 2, (1280, 800), folder) as daemon:
                daemon.node.create_subscription(
                    PoseStamped,
                    "/aprilcam/robots/apriltag_2/pose",
                    lambda pose: latencies.append(time.time() - to_seconds(pose.header.stamp)),
                    10,
                )
                eventually(lambda: latencies)
                _disturb(daemon, latencies, seconds)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def _disturb(daemon, latencies, seconds):
    def measure(condition, wait=lambda: time.sleep(seconds)):
        latencies.clear()
        started = time.monotonic()
        wait()
        rate = len(latencies) / (time.monotonic() - started)
        median, p99 = np.percentile(latencies, [50, 99]) * 1000
        print(f"{condition:26} {rate:.1f} poses a second, median {median:.1f} ms, p99 {p99:.1f} ms")

    measure("undisturbed")
    with subprocess.Popen(
        [sys.executable, "-c", NEVER_READS], env=daemon.env, stdout=subprocess.PIPE
    ) as reader:
        reader.stdout.readline()
        measure("a reader that never reads")
        reader.kill()
    measure("a 30 s clip being encoded", lambda: daemon.client.export_clip(30))
    measure("undisturbed")
    clips = daemon.state_dir / "clips"
    before = set(clips.iterdir())
    with suppress(OSError), (daemon.state_dir / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))
    measure("a full disk")
    try:
        print("unexpectedly saved", daemon.client.export_clip(5))
    except StorageFailed as error:
        print(f"{error}; files left: {set(clips.iterdir()) - before or 'none'}")
    print("health:", daemon.client.get_health().problems)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (script, pages, million, hour, isolation, cost, crowd)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    for chosen in parser.parse_args().parts or parts:
        print(f"== {chosen}", flush=True)
        parts[chosen]()
