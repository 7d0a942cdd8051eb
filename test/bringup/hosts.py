"""Machines on one switch, as network namespaces that end with their last process."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

_HOLD = "mount -t tmpfs shm /dev/shm && ip link set lo up && hostname $0 && echo up && exec cat"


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

    def aprilcam(self, *words):
        return self.run(sys.executable, "-m", "aprilcam", *words)

    def start_daemon(self, *arguments):
        self._stack.callback(self.aprilcam, "daemon", "stop")
        self.aprilcam("daemon", "start", *arguments)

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
