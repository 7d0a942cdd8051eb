"""Plain functions as ROS services and actions, and services as plain calls."""

import inspect
import logging
import math
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from pydantic import ValidationError, validate_call
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from aprilcam.errors import (
    AprilCamError,
    Cancelled,
    ConnectionFailed,
    InternalError,
    InvalidArgument,
    RateLimited,
    error_of_kind,
)
from aprilcam.model.documents.base import first_problem
from aprilcam.ros.convert import from_message, layout_of, printable, to_message
from aprilcam.ros.graph import CALLS, topic

MAX_WAITING_CALLS = 256
_LIVENESS_CHECK_S = 0.2
_FEEDBACK_EVERY_S = 0.1
logger = logging.getLogger(__name__)

Handler = Callable[..., Any]
# Given the request and a part of the response that has a header, the frame of that part.
FrameOf = Callable[[Any, Any], str]


def serve(
    node: Node,
    service_type: Any,
    name: str,
    handler: Handler,
    slow: bool = False,
    frame_of: FrameOf | None = None,
) -> Any:
    """A slow handler gets a thread for each call, so that it holds up no other service."""
    operation = _Operation(node, name, handler, service_type.Request, service_type.Response, frame_of)

    async def answer_on_a_thread(request: Any, _response: Any) -> Any:
        return await operation.answer_on_a_thread(request)

    callback = answer_on_a_thread if slow else lambda request, _response: operation.answer(request)
    return node.create_service(
        service_type, topic(name), callback, qos_profile=CALLS, callback_group=ReentrantCallbackGroup()
    )


def serve_action(
    node: Node,
    action_type: Any,
    name: str,
    handler: Handler,
    succeeded: Callable[[Any], bool],
    frame_of: FrameOf | None = None,
) -> Any:
    """The handler also takes a `progress`. A goal is aborted unless its result has `succeeded`."""
    operation = _Operation(node, name, handler, action_type.Goal, action_type.Result, frame_of)

    async def execute(goal: Any) -> Any:
        sent_at, sent_stage = -math.inf, None

        def progress(**feedback: Any) -> None:
            nonlocal sent_at, sent_stage
            if goal.is_cancel_requested:
                raise Cancelled(f"{name} was cancelled")
            if time.monotonic() - sent_at >= _FEEDBACK_EVERY_S or feedback.get("stage") != sent_stage:
                sent_at, sent_stage = time.monotonic(), feedback.get("stage")
                goal.publish_feedback(operation.message(action_type.Feedback, feedback, goal.request))

        result = await operation.answer_on_a_thread(goal.request, progress=progress)
        if result.failure.kind == Cancelled.kind:
            goal.canceled()
        elif result.failure.kind or not succeeded(result):
            goal.abort()
        else:
            goal.succeed()
        return result

    return ActionServer(
        node,
        action_type,
        topic(name),
        execute,
        callback_group=ReentrantCallbackGroup(),
        cancel_callback=lambda _goal: CancelResponse.ACCEPT,
        goal_service_qos_profile=CALLS,
        result_service_qos_profile=CALLS,
        cancel_service_qos_profile=CALLS,
    )


class _Operation:
    """A handler between its two messages. Whatever goes wrong becomes the response's `failure`."""

    def __init__(
        self,
        node: Node,
        name: str,
        handler: Handler,
        request_type: Any,
        response_type: Any,
        frame_of: FrameOf | None,
    ) -> None:
        # A request that its handler cannot take is found at the start, not at the first call.
        inspect.signature(handler).bind(**layout_of(request_type).fields)
        self._node, self._name, self._response_type, self._frame_of = node, name, response_type, frame_of
        self._checked = cache(lambda: validate_call(handler))  # building validators would slow the start
        self._free_threads = threading.Semaphore(MAX_WAITING_CALLS)

    def answer(self, request: Any, **more: Any) -> Any:
        try:
            try:
                arguments = from_message(request)
            except (ValueError, RecursionError) as error:
                raise InvalidArgument(f"the request holds bad JSON: {error}") from None
            return self._response(self._checked()(**arguments, **more), request)
        except AprilCamError as error:
            return self._failure(error)
        except ValidationError as error:
            return self._failure(InvalidArgument(first_problem(error)))
        except Exception as error:
            logger.exception("%s failed", self._name)
            return self._failure(InternalError(type(error).__name__))

    async def answer_on_a_thread(self, request: Any, **more: Any) -> Any:
        if not self._free_threads.acquire(blocking=False):
            busy = f"{MAX_WAITING_CALLS} calls of {self._name} are already waiting"
            return self._failure(RateLimited(busy, 1.0))
        executor, answered = self._node.executor, Future()

        def work() -> None:
            answered.set_result(self.answer(request, **more))
            self._free_threads.release()
            executor.wake()

        threading.Thread(target=work, daemon=True).start()
        return await answered

    def message(self, message_type: Any, data: Any, request: Any) -> Any:
        message = to_message(message_type, data)
        if self._frame_of:
            parts = [message]
            for field in message.get_fields_and_field_types():
                value = getattr(message, field)
                parts += value if isinstance(value, list) else [value]
            for part in parts:
                if hasattr(part, "header"):
                    part.header.frame_id = self._frame_of(request, part)
        return message

    def _response(self, result: Any, request: Any) -> Any:
        layout = layout_of(self._response_type)
        data = {"result": result} if "result" in layout.fields else result or {}
        if layout.has_header and hasattr(result, "timestamp") and "result" in layout.fields:
            data["timestamp"] = result.timestamp
        return self.message(self._response_type, data, request)

    def _failure(self, error: AprilCamError) -> Any:
        cause = {"kind": error.kind, "message": printable(str(error)), "retry_after_s": error.retry_after_s}
        return to_message(self._response_type, {"failure": cause})


def call(
    client: Any, timeout_s: float, node: Node | None = None, /, client_id: str = "", **fields: Any
) -> Any:
    """Blocks, so the client's node must spin on another thread. Returns `result`, else all the fields.

    Given that node, it gives up as soon as the server is replaced, since the request died with the old one.
    """
    if "client_id" in layout_of(client.srv_type.Request).fields:
        fields["client_id"] = client_id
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
