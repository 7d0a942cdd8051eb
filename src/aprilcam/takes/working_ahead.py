"""Runs a generator in another process, so that placing frames and writing them use a core each."""

import multiprocessing
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import islice
from multiprocessing.connection import Connection
from typing import TypeVar

from aprilcam.errors import AprilCamError, InternalError, error_of_kind

T = TypeVar("T")
_ITEMS_AT_ONCE = 16  # they should fit in the pipe's buffer, or the two processes take turns


def ahead(items: Generator[T, None, None]) -> Iterator[T]:
    """The generator must not have started, nor rely on a thread, since the process is forked."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    worker = context.Process(target=_send, args=(items, theirs, ours), daemon=True)
    worker.start()
    theirs.close()
    try:
        while batch := ours.recv():
            if isinstance(batch, tuple):
                raise error_of_kind(*batch)
            yield from batch
    except EOFError:
        raise InternalError("the process that places the frames ended early") from None
    finally:
        ours.close()
        worker.join()


def _send(items: Generator[T, None, None], pipe: Connection, other_end: Connection) -> None:
    other_end.close()
    with closing(items), suppress(ConnectionError, KeyboardInterrupt):  # the writer has given up
        try:
            while batch := list(islice(items, _ITEMS_AT_ONCE)):
                pipe.send(batch)
            pipe.send([])
        except AprilCamError as error:
            pipe.send((error.kind, str(error)))
