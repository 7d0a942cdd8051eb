"""Plain functions as ROS services, and services as plain calls."""

import logging
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from pydantic import ValidationError, validate_call
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from aprilcam.errors import (
    AprilCamError,
    ConnectionFailed,
    InternalError,
    InvalidArgument,
    RateLimited,
    error_of_kind,
)
from aprilcam.model.documents.base import first_problem
from aprilcam.ros.convert import from_message, to_message
from aprilcam.ros.graph import CALLS, topic

MAX_WAITING_CALLS = 256
_LIVENESS_CHECK_S = 0.2
logger = logging.getLogger(__name__)


def serve(node: Node, service_type: Any, name: str, handler: Callable[..., Any], slow: bool = False) -> Any:
    """A slow handler gets a thread for each call, so that it holds up no other service."""
    checked = cache(lambda: validate_call(handler))  # building validators would slow the start
    has_result = not {"result", "result_json"}.isdisjoint(service_type.Response.get_fields_and_field_types())
    free_threads = threading.Semaphore(MAX_WAITING_CALLS)

    def failure(error: AprilCamError) -> Any:
        cause = {"kind": error.kind, "message": _printable(str(error)), "retry_after_s": error.retry_after_s}
        return to_message(service_type.Response, {"failure": cause})

    def answer(request: Any, _response: Any = None) -> Any:
        try:
            try:
                arguments = from_message(request)
            except (ValueError, RecursionError) as error:
                raise InvalidArgument(f"the request holds bad JSON: {error}") from None
            result = checked()(**arguments)
            return to_message(service_type.Response, {"result": result} if has_result else result or {})
        except AprilCamError as error:
            return failure(error)
        except ValidationError as error:
            return failure(InvalidArgument(first_problem(error)))
        except Exception as error:
            logger.exception("%s failed", name)
            return failure(InternalError(type(error).__name__))

    async def answer_on_a_thread(request: Any, _response: Any) -> Any:
        if not free_threads.acquire(blocking=False):
            return failure(RateLimited(f"{MAX_WAITING_CALLS} calls of {name} are already waiting", 1.0))
        executor, answered = node.executor, Future()

        def work() -> None:
            answered.set_result(answer(request))
            free_threads.release()
            executor.wake()

        threading.Thread(target=work, daemon=True).start()
        return await answered

    path = name if name.startswith("/") else topic(name)
    callback = answer_on_a_thread if slow else answer
    return node.create_service(
        service_type, path, callback, qos_profile=CALLS, callback_group=ReentrantCallbackGroup()
    )


def _printable(text: str) -> str:
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def call(client: Any, timeout_s: float, node: Node | None = None, /, **fields: Any) -> Any:
    """Blocks, so the client's node must spin on another thread. Returns `result`, else all the fields.

    Given that node, it gives up as soon as the server is replaced, since the request died with the old one.
    """
    request = to_message(client.srv_type.Request, fields)
    deadline = time.monotonic() + timeout_s
    while not client.service_is_ready():
        if time.monotonic() > deadline:
            raise ConnectionFailed(f"nothing serves {client.srv_name}")
        time.sleep(0.01)
    count_servers = partial(node.count_services, client.srv_name) if node else lambda: 1
    answered, servers = threading.Event(), count_servers()
    future = client.call_async(request)
    future.add_done_callback(lambda _: answered.set())
    while not answered.wait(min(_LIVENESS_CHECK_S, timeout_s)) and not future.done():
        before, servers = servers, count_servers()
        if time.monotonic() > deadline or not client.service_is_ready() or servers > max(before, 1):
            client.remove_pending_request(future)
            raise ConnectionFailed(f"{client.srv_name} did not answer; if it was restarting, ask again")
    response = from_message(future.result())
    failure = response.pop("failure")
    if failure["kind"]:
        raise error_of_kind(**failure)
    return response.get("result", response or None)
