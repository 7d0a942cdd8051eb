"""The client blocks, so its calls leave the event loop."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import anyio

T = TypeVar("T")


async def in_thread(function: Callable[..., T], /, *arguments: Any, **named: Any) -> T:
    """Unlike asyncio's threads, these neither queue behind slow calls nor hold up the process's exit."""
    call = partial(function, *arguments, **named)
    return await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
