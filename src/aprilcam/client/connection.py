"""One ROS context and its spinning thread, aimed at one daemon."""

import contextlib
import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from functools import cache
from multiprocessing import get_context
from multiprocessing.managers import BaseManager
from typing import Any

from aprilcam.bringup.claim import running_daemons
from aprilcam.bringup.network import DISCOVERY_RANGE, STATIC_PEERS, Target, ros_environment, uses_profile
from aprilcam.errors import ConnectionFailed

FIRST_CONTACT_S = 1.3
REMOTE_FIRST_CONTACT_S = 1.6
STARTING_DAEMON_S = 10.0

# Fast DDS reads its profile once in a process: after a loopback-only context, none can reach another host.
_confined_to_loopback = threading.Event()
_environment_lock = threading.Lock()


class Connection:
    def __init__(self, target: Target) -> None:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self._target = target
        self._client_id = uuid.uuid4().hex[:12]
        self._services: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._closed = False
        self._context = rclpy.Context()
        with _environment_lock, _environment(_settings_for(target)):
            self._context.init([], initialize_logging=False, domain_id=target.domain)
            self._node = rclpy.create_node(
                f"_aprilcam_client_{self._client_id}",
                context=self._context,
                enable_rosout=False,
                start_parameter_services=False,
                parameter_overrides=[rclpy.Parameter("start_type_description_service", value=False)],
            )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._spinner = threading.Thread(target=self._spin, daemon=True)
        self._spinner.start()

    def ask(self, service_type: str, name: str, timeout_s: float, fields: dict[str, Any]) -> Any:
        from aprilcam import srv
        from aprilcam.ros.graph import CALLS, topic
        from aprilcam.ros.services import call

        with self._lock:
            if name not in self._services:
                path = name if name.startswith("/") else topic(name)
                self._services[name] = self._node.create_client(
                    getattr(srv, service_type), path, qos_profile=CALLS
                )
        self._await_service(self._services[name])
        return call(self._services[name], timeout_s, self._node, **fields, client_id=self._client_id)

    def subscribe(self, message_type: Any, topic: str, callback: Any, qos: Any) -> Callable[[], None]:
        subscription = self._node.create_subscription(message_type, topic, callback, qos)

        def cancel() -> None:
            # On the spinning thread, which may be about to take from the subscription.
            if not self._closed:
                self._executor.create_task(self._node.destroy_subscription, subscription)

        return cancel

    def close(self) -> None:
        self._closed = True
        self._executor.create_task(lambda: None)  # a mere wake would not end spin_once
        self._spinner.join(timeout=2)
        self._executor.shutdown(timeout_sec=0)
        self._node.destroy_node()
        self._context.try_shutdown()
        self._context.destroy()

    def _spin(self) -> None:
        while not self._closed:
            try:
                self._executor.spin_once()
            except Exception:
                # A subscriber's mistake must not leave every later call unanswered.
                if self._closed:
                    return
                logging.getLogger(__name__).exception("a subscription's callback failed")

    def _await_service(self, service: Any) -> None:
        started = time.monotonic()
        host, domain = self._target.host, self._target.domain
        while not service.service_is_ready():
            waited = time.monotonic() - started
            if waited > (REMOTE_FIRST_CONTACT_S if host else FIRST_CONTACT_S):
                here = not host and any(d.domain == domain and d.role != "camera" for d in running_daemons())
                if not here:
                    start = "aprilcam daemon start" + (" --network lan` on that host" if host else "`")
                    raise ConnectionFailed(f"no daemon answers at {self._target}; start one with `{start}")
                if waited > STARTING_DAEMON_S:
                    raise ConnectionFailed(
                        f"the daemon runs but {service.srv_name} is not served; see `aprilcam daemon status`"
                    )
            time.sleep(0.005 if waited < FIRST_CONTACT_S else 0.05)


def _settings_for(target: Target) -> dict[str, str]:
    """A program that has not chosen one of our profiles gets none, as it would govern its own nodes too."""
    settings = {DISCOVERY_RANGE: "LOCALHOST", STATIC_PEERS: target.host or ""}
    if target.host and uses_profile("local"):
        os.environ.update(ros_environment("lan") | settings | {STATIC_PEERS: ""})
    elif not target.host and uses_profile("local"):
        _confined_to_loopback.set()
        return {}
    elif not target.host and uses_profile("lan"):
        return {}
    return settings


@contextlib.contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name) if value is None else os.environ.update({name: value})


class _Relay(BaseManager):
    """A child process that holds connections to other hosts."""


_Relay.register("Connection", Connection)


@cache
def _relay() -> Any:
    relay = _Relay(ctx=get_context("spawn"))
    relay.start()
    return relay


def open_connection(target: Target) -> Connection:
    if target.host:
        try:
            socket.getaddrinfo(target.host.strip("[]"), None)
        except (OSError, UnicodeError):
            raise ConnectionFailed(f"the host name {target.host!r} is not known") from None
    relayed = target.host and _confined_to_loopback.is_set()
    connection: Connection = _relay().Connection(target) if relayed else Connection(target)
    return connection
