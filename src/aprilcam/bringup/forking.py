"""Starts a plan's process as a fork of the supervisor, so that all share one copy of the libraries."""

import ctypes
import gc
import logging
import multiprocessing
import os
import runpy
import signal
import sys
from importlib import import_module
from multiprocessing.process import BaseProcess

from aprilcam.bringup.plan import Process

_SHARED = ("bringup.executables", "ros.nodes.camera.process", "cameras.tag_reader")
_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15
_prctl = ctypes.CDLL(None).prctl


def preload() -> None:
    """What more than one node imports. None of it may start a thread or join the network."""
    gc.disable()
    for module in _SHARED:
        import_module(f"aprilcam.{module}")
    # A collection writes to each object that it visits, which would give every fork its own copy.
    gc.freeze()
    gc.enable()


def fork(process: Process, namespace: str) -> BaseProcess:
    child = multiprocessing.get_context("fork").Process(target=_become, args=(process, namespace))
    child.start()
    return child


def tie_to_parent() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _become(process: Process, namespace: str) -> None:
    os.setsid()
    tie_to_parent()
    os.environ.update(process.environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    words = process.command_line(namespace)
    if words[:2] != [sys.executable, "-m"]:
        os.execvp(words[0], words)
    _prctl(_PR_SET_NAME, process.name.encode())
    logging.root.handlers.clear()
    logging.root.setLevel(logging.WARNING)
    sys.orig_argv, sys.argv = words, words[2:]
    sys.modules.pop(words[2], None)  # it is run again, as the main module
    runpy.run_module(words[2], run_name="__main__")
