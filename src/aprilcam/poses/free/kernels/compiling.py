"""How the estimator is compiled and cached. Editing the tracker does not recompile it."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_HERE = Path(__file__).parent
_SOURCES = [*sorted(_HERE.glob("*.py")), _HERE.parent / "state.py"]


def kernel(function: Function) -> Function:
    return cast(Function, register_jitable(**_OPTIONS)(function))


def entry_kernel(function: Function) -> Function:
    """Numba keys its cache on the function's name, which therefore gets a checksum of all that it calls."""
    function.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, _SOURCES))):08x}"
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
