"""Where calibrations are solved."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any


class Solver(Executor):
    """Numbers its jobs and hands results over only when told to, so that a take can do the same again."""

    unsaved = ("_running",)

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._count = 0
        self._running: dict[int, Future[Any]] = {}
        self._awaited: dict[int, Future[Any]] = {}

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        self._count += 1
        self._running[self._count] = self._executor.submit(fn, *args, **kwargs)
        return self._awaited.setdefault(self._count, Future())

    def release(self) -> dict[int, Any]:
        """Hands over the results that are ready, and gives them by their jobs' numbers."""
        results = {}
        for number in [number for number, job in self._running.items() if job.done()]:
            job = self._running.pop(number)
            if error := job.exception():
                self._awaited.pop(number).set_exception(error)
            else:
                results[number] = job.result()
        self.hand_over(results)
        return results

    def hand_over(self, results: dict[int, Any]) -> None:
        for number, result in results.items():
            if awaited := self._awaited.pop(number, None):
                awaited.set_result(result)
