"""Loads the compiled estimator when a body first needs it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache

import numpy as np

from aprilcam.poses.free.state import BODY, CAMERA, FIT, RESULT, SIGHTING, WORK, Records


def new_scratch() -> tuple[Records, Records, Records]:
    return np.zeros(1, BODY), np.zeros(2, FIT), np.zeros(1, WORK)


@cache
def estimator_kernel() -> "Future[Callable[..., None]]":
    """Loaded on a thread of its own, so that other robots' poses need not wait for it."""
    loaded: Future[Callable[..., None]] = Future()

    def load() -> None:
        try:
            from aprilcam.poses.free.kernels.following import follow

            bodies, sightings, cameras, results = (np.zeros(0, it) for it in (BODY, SIGHTING, CAMERA, RESULT))
            follow(bodies, sightings, cameras, 0.0, False, results, new_scratch())
            loaded.set_result(follow)
        except Exception as error:
            loaded.set_exception(error)

    threading.Thread(target=load, name="load-estimator", daemon=True).start()
    return loaded


def warm_up() -> None:
    estimator_kernel().result()
