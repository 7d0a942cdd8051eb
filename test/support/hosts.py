"""Machines on one switch, as network namespaces that end with their last process."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import ExitStack

import pytest

from aprilcam.sim.documents import default_playfield
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA
from aprilcam.sim.scripts import parked
from aprilcam.sim.things import tagged_robot
from aprilcam.sim.world import World
from harness import eventually

_HOLD = "mount -t tmpfs shm /dev/shm && ip link set lo up && hostname $0 && echo up && exec cat"

# A plain ROS node. It prints each message's topic, stamp and time of arrival.
_READER = """
import os, sys, time, rclpy, rclpy.executors, rclpy.node
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CompressedImage, Image
os.setuid(int(os.environ.get("READER_UID", 0)))
rclpy.init(args=["--ros-args", "--disable-external-lib-logs"])
node = rclpy.create_node("reader")
for topic in sys.argv[1:]:
    kind = {"pose": PoseStamped, "image_raw": Image, "compressed": CompressedImage}[topic.split("/")[-1]]
    def show(message, topic=topic):
        stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        os.write(1, f"{topic} {stamp} {time.time()}\\n".encode())  # whole lines, even when killed
    node.create_subscription(kind, f"/aprilcam/{topic}", show, 5)
print("listening", flush=True)
rclpy.spin(node)
"""


class Reader:
    """`heard[topic]` fills with each message's (stamp, time of arrival)."""

    def __init__(self, host, *topics, **environment):
        self.process = host.spawn(sys.executable, "-c", _READER, *topics, **environment)
        self.heard = defaultdict(list)
        assert self.process.stdout.readline() == "listening\n"
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            topic, stamp, arrival = line.split()
            self.heard[topic].append((float(stamp), float(arrival)))

    def await_more(self, topic, count=10):
        wanted = len(self.heard[topic]) + count
        eventually(lambda: len(self.heard[topic]) >= wanted, timeout=90)


def table_in(folder):
    path = folder / "table.json"
    path.write_text(json.dumps(default_playfield().as_data()))
    return path


def picture_of(number, folder):
    world = World(default_playfield(), [tagged_robot(number, height_cm=0, script=parked(number, 15))])
    path = folder / f"{number}.jpg"
    path.write_bytes(Renderer(world, DEFAULT_CAMERA).jpeg())
    return path


class Host:
    def __init__(self, name, folder, stack):
        self.name, self._stack = name, stack
        # No ROS setting is passed on: these tests are about the defaults.
        self.env = {
            key: value for key, value in os.environ.items() if not key.startswith(("ROS_AUTO", "FAST"))
        }
        self.env |= {
            "ROS_DOMAIN_ID": "0",
            "APRILCAM_STATE_DIR": str(folder / name / "state"),
            "APRILCAM_CONFIG_DIR": str(folder / name / "config"),
        }
        command = ["unshare", "--net", "--mount", "--uts", "sh", "-c", _HOLD, name]
        holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        if not holder.stdout.readline():
            pytest.skip("making network namespaces needs root")
        self.pid = holder.pid

    def command(self, *words):
        return ["nsenter", "--target", str(self.pid), "--net", "--mount", "--uts", *map(str, words)]

    def run(self, *words, **environment):
        run = subprocess.run(
            self.command(*words), env=self.env | environment, capture_output=True, text=True, timeout=200
        )
        assert run.returncode == 0, run.stderr
        return run.stdout

    def aprilcam(self, *words, **environment):
        return self.run(sys.executable, "-m", "aprilcam", *words, **environment)

    def start_daemon(self, *arguments, **environment):
        self._stack.callback(self.aprilcam, "daemon", "stop")
        self.aprilcam("daemon", "start", *arguments, **environment)

    def listening_addresses(self):
        return {line.split()[4].rpartition(":")[0] for line in self.run("ss", "-Hlntu").splitlines()}

    def spawn(self, *words, **environment):
        process = subprocess.Popen(
            self.command(*words), env=self.env | environment, stdout=subprocess.PIPE, text=True
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process


class Network(ExitStack):
    def __init__(self, folder):
        super().__init__()
        if not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
            pytest.skip("network namespaces need iproute2 and util-linux")
        self._folder, self._count = folder, 0
        self._switch = Host("switch", folder, self)
        self._switch.run("ip", "link", "add", "name", "switch", "up", "type", "bridge", "mcast_snooping", "0")

    def add(self, name, multicast=True):
        self._count += 1
        host = Host(name, self._folder, self)
        host.address = f"10.77.0.{self._count}"
        self._switch.run("ip", "link", "add", "name", name, "type", "veth", "peer", "eth0", "netns", host.pid)
        self.connect(host, multicast)
        host.run("sh", "-c", f"ip address add {host.address}/24 dev eth0 && ip link set eth0 up")
        return host

    def connect(self, host, multicast=True):
        self._switch.run("ip", "link", "set", "dev", host.name, "up", "master", "switch")
        if not multicast:
            self._switch.run("bridge", "link", "set", "dev", host.name, "mcast_flood", "off")

    def cut(self, host):
        self._switch.run("ip", "link", "set", "dev", host.name, "down")
