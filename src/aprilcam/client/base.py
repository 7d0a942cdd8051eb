"""What every part of the client is built on."""

import atexit
import enum
import functools
import inspect
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast, overload

from pydantic import Field, TypeAdapter

from aprilcam.bringup.network import Target
from aprilcam.errors import ReadOnly

if TYPE_CHECKING:
    from aprilcam.client.connection import Connection

CALL_TIMEOUT_S = 8.0

CameraName = Annotated[str | int, Field(description="A camera's name or number, from list_cameras.")]
PlayfieldName = Annotated[str, Field(description="A playfield's name, from list_playfields.")]

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R")
C = TypeVar("C", bound="ClientBase")


class Effect(enum.Enum):
    READS = "changes nothing"
    ADDS = "makes something new each time"
    SETS = "can be repeated, and loses nothing"
    REPLACES = "can be repeated, and overwrites or removes what was there"


def defaulted_name(method: Callable[..., Any]) -> str | None:
    """A leading camera or playfield may be left out, for the only one. Python allows it no default there."""
    _self, *parameters = inspect.signature(method).parameters.values()
    names = (each.name for each in parameters[:1] if each.annotation in (CameraName, PlayfieldName))
    return next((name for name in names if parameters[0].default is parameters[0].empty), None)


def tool(effect: Effect) -> Callable[[F], F]:
    """Offers a method over MCP, with its docstring as the description."""

    def mark(method: F) -> F:
        defaulted = defaulted_name(method)

        @functools.wraps(method)
        def guarded(self: ClientBase, *args: Any, **kwargs: Any) -> Any:
            if effect is not Effect.READS:
                self._refuse_if_read_only(method.__name__)
            if defaulted and not args:
                kwargs.setdefault(defaulted, "")
            return method(self, *args, **kwargs)

        guarded.__dict__["effect"] = effect
        return cast(F, guarded)

    return mark


def tools_of(client_class: type) -> list[tuple[str, Callable[..., Any], Effect]]:
    methods = inspect.getmembers(client_class, lambda member: hasattr(member, "effect"))
    return [(name, method, method.effect) for name, method in methods]


@functools.cache
def adapter(result_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(result_type)


class ClientBase:
    """Connects at the first call, and may be called from many threads."""

    def __init__(self, host: str | None = None, read_only: bool = False) -> None:
        self.target = Target.parse(host)
        self.read_only = read_only
        self._connection: Connection | None = None
        self._connecting = threading.Lock()

    def subscribe(self, message_type: Any, topic: str, callback: Any, qos: Any) -> Callable[[], None]:
        """Returns the function that cancels. The callback runs on the client's one thread: keep it quick."""
        return self._connected().subscribe(message_type, topic, callback, qos)

    def publisher(self, message_type: Any, topic: str, qos: Any) -> Any:
        """An rclpy publisher that lasts as long as the connection."""
        self._refuse_if_read_only("publishing")
        return self._connected().publisher(message_type, topic, qos)

    def close(self) -> None:
        with self._connecting:
            if self._connection:
                atexit.unregister(self.close)
                self._connection.close()
                self._connection = None

    def __enter__(self: C) -> C:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connected(self) -> "Connection":
        with self._connecting:
            if not self._connection:
                from aprilcam.client.connection import open_connection

                self._connection = open_connection(self.target)
                atexit.register(self.close)
            return self._connection

    @overload
    def _ask(
        self, service_type: str, name: str, result_type: type[R], /, timeout_s: float = ..., **fields: Any
    ) -> R: ...

    @overload
    def _ask(
        self, service_type: str, name: str, result_type: Any, /, timeout_s: float = ..., **fields: Any
    ) -> Any: ...

    def _ask(
        self,
        service_type: str,
        name: str,
        result_type: Any,
        /,
        timeout_s: float = CALL_TIMEOUT_S,
        **fields: Any,
    ) -> Any:
        answer = self._connected().ask(service_type, name, timeout_s, fields)
        return adapter(result_type).validate_python(answer)

    def _refuse_if_read_only(self, operation: str) -> None:
        if self.read_only:
            raise ReadOnly(f"{operation} changes things, and this connection may only read")
