"""One ROS context and its spinning thread, aimed at one daemon."""

import contextlib
import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from aprilcam.bringup.network import (
    DISCOVERY_SERVER,
    Target,
    discovery_server,
    discovery_settings,
    profile_path,
    uses_fast_dds,
    uses_profile,
)
from aprilcam.bringup.registry import running_daemons_at
from aprilcam.client.fast_dds import send_discovery_by_socket, set_default_profile
from aprilcam.errors import ConnectionFailed
from aprilcam.model.command import COMMAND
from aprilcam.model.names import DEFAULT_NAMESPACE

FIRST_CONTACT_S = 1.3
REMOTE_FIRST_CONTACT_S = 1.6
STARTING_DAEMON_S = 10.0

_environment_lock = threading.Lock()


class Connection:
    def __init__(self, target: Target) -> None:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self._target = target
        self._server = _discovery_server_for(target)
        self._client_id = uuid.uuid4().hex[:12]
        self._services: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._closed = False
        self._context = rclpy.Context()
        # A program that has not chosen our profile gets none, as it would govern its own nodes too.
        confined = uses_fast_dds() and uses_profile("local")
        leaves_loopback = bool(target.host or self._server)
        scope = "SYSTEM_DEFAULT" if confined and not leaves_loopback else "LOCALHOST"
        settings = discovery_settings(scope, [target.host or ""], self._server)
        with _environment_lock, _environment(settings if target.host or not uses_profile("lan") else {}):
            self._context.init([], initialize_logging=False, domain_id=target.domain)
            if "fastrtps" in rclpy.get_rmw_implementation_identifier():
                send_discovery_by_socket()
            with _lan_profile() if confined and leaves_loopback else contextlib.nullcontext():
                self._node = rclpy.create_node(
                    f"_aprilcam_client_{self._client_id}",
                    namespace=target.namespace,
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
                self._services[name] = self._node.create_client(
                    getattr(srv, service_type), topic(name), qos_profile=CALLS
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

    def publisher(self, message_type: Any, topic: str, qos: Any) -> Any:
        return self._node.create_publisher(message_type, topic, qos)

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
        host = self._target.host
        while not service.service_is_ready():
            waited = time.monotonic() - started
            if waited > (REMOTE_FIRST_CONTACT_S if host else FIRST_CONTACT_S):
                here = not host and any(
                    d.role != "camera"
                    for d in running_daemons_at(self._target.domain, self._target.namespace)
                )
                if self._server and (not here or waited > STARTING_DAEMON_S):
                    raise ConnectionFailed(
                        f"no daemon is found at {self._target} through {DISCOVERY_SERVER}={self._server}; "
                        "check that the server and the daemon run, or unset it for both"
                    )
                if not here:
                    start = f"{COMMAND} daemon start"
                    if self._target.namespace != DEFAULT_NAMESPACE:
                        start += f" --namespace {self._target.namespace}"
                    start += " --network lan` on that host" if host else "`"
                    raise ConnectionFailed(f"no daemon answers at {self._target}; start one with `{start}")
                if waited > STARTING_DAEMON_S:
                    raise ConnectionFailed(
                        f"the daemon runs but {service.srv_name} is not served; see `{COMMAND} daemon status`"
                    )
            time.sleep(0.005 if waited < FIRST_CONTACT_S else 0.05)


def _discovery_server_for(target: Target) -> str:
    """Only a daemon that is open to the network uses one."""
    server = discovery_server()
    if target.host or not server:
        return server
    return (
        server if any(d.network == "lan" for d in running_daemons_at(target.domain, target.namespace)) else ""
    )


@contextlib.contextmanager
def _lan_profile() -> Iterator[None]:
    set_default_profile(profile_path("lan"))
    try:
        yield
    finally:
        set_default_profile(profile_path("local"))


@contextlib.contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name) if value is None else os.environ.update({name: value})


def open_connection(target: Target) -> Connection:
    if target.host:
        try:
            socket.getaddrinfo(target.host.strip("[]"), None)
        except (OSError, UnicodeError):
            raise ConnectionFailed(f"the host name {target.host!r} is not known") from None
    return Connection(target)
