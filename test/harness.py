"""Real daemons on domains and folders of their own."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import cached_property
from urllib.parse import urlsplit

from aprilcam.bringup import control
from aprilcam.bringup.registry import gateway_address, running_daemons
from aprilcam.client import Client
from aprilcam.errors import AprilCamError

# Above 101, a domain's ports are ones that Linux hands out to other programs.
DOMAINS = range(20, 102)


def eventually(probe, timeout=30, every=0.05):
    """The first truthy value. The product's own errors count as not yet."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if outcome := probe():
                return outcome
        except AprilCamError as error:
            outcome = error
        assert time.monotonic() < deadline, f"still {outcome!r} after {timeout} s"
        time.sleep(every)


def reserve_domain():
    """The reservation lasts as long as the socket, so that test runs can go side by side."""
    start = time.monotonic_ns() // 1000 % len(DOMAINS)
    for domain in [*DOMAINS[start:], *DOMAINS[:start]]:
        reservation = socket.socket(socket.AF_UNIX)
        with suppress(OSError):
            reservation.bind(f"\0aprilcam-test-domain-{domain}")
            if all(daemon.domain != domain for daemon in running_daemons()):
                return domain, reservation
        reservation.close()
    raise RuntimeError("every test domain is in use")


class Daemon:
    def __init__(self, folder):
        self.domain, self._reservation = reserve_domain()
        self.target = f"localhost:{self.domain}"
        self.state_dir, self.config_dir = folder / "state", folder / "config"
        self.env = os.environ | {
            "ROS_DOMAIN_ID": str(self.domain),
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
            "ROS_LOG_DIR": str(folder / "ros-log"),
            "APRILCAM_STATE_DIR": str(self.state_dir),
            "APRILCAM_CONFIG_DIR": str(self.config_dir),
        }
        self.client = Client(self.target)
        self.arguments = ()
        self._closing = False

    def cli(self, *arguments, timeout=150, **options):
        command = [sys.executable, "-m", "aprilcam", *map(str, arguments)]
        return subprocess.run(
            command, env=self.env, capture_output=True, text=True, timeout=timeout, **options
        )

    def start(self, *arguments):
        """With no arguments, those of the last start."""
        self.arguments = arguments or self.arguments
        started = self.cli("daemon", "start", "--web-port", "0", *self.arguments)
        assert started.returncode == 0, started.stderr + self.log()
        return self

    def stop(self):
        for daemon in self._running():
            control.stop(daemon)

    def _running(self):
        return [daemon for daemon in running_daemons() if daemon.domain == self.domain]

    def pids(self):
        return {name: pid for daemon in self._running() for name, pid in daemon.processes.items()}

    @property
    def web_port(self):
        return urlsplit(gateway_address(self.domain, wait_s=30)).port

    def log(self):
        return "".join(path.read_text() for path in self.state_dir.rglob("*daemon.log"))

    @cached_property
    def node(self):
        """A plain rclpy node on the daemon's domain, spinning on a thread."""
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        context = rclpy.Context()
        context.init([], initialize_logging=False, domain_id=self.domain)
        node = rclpy.create_node("test_reader", namespace="/aprilcam", context=context, enable_rosout=False)
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)

        def spin():
            while not self._closing:
                with suppress(rclpy.exceptions.InvalidHandle):
                    executor.spin_once(0.2)

        self._spinner = threading.Thread(target=spin, daemon=True)
        self._spinner.start()
        return node

    def collect(self, message_type, topic, qos=100):
        """A list that fills with the topic's messages."""
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def close(self):
        self._closing = True
        self.client.close()
        if "node" in vars(self):
            self._spinner.join()
            self.node.destroy_node()
            self.node.context.try_shutdown()
            self.node.context.destroy()
        self.stop()
        self._reservation.close()
