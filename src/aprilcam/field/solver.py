"""Where calibrations are solved."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any


class Solver(Executor):
    """Hands results over only at `release`, so that a take can say which frame first used each."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._jobs: list[tuple[Future[Any], Future[Any]]] = []

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        self._jobs.append((self._executor.submit(fn, *args, **kwargs), Future()))
        return self._jobs[-1][1]

    def release(self) -> bool:
        """Whether any job had finished."""
        finished = [job for job in self._jobs if job[0].done()]
        for running, handed in finished:
            self._jobs.remove((running, handed))
            if error := running.exception():
                handed.set_exception(error)
            else:
                handed.set_result(running.result())
        return bool(finished)
