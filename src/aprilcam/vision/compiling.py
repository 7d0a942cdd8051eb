"""How pixel kernels are compiled and cached."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so reference counting (`_nrt`) would only cost time. The fast-math flags leave
# out those that assume finite numbers: a diverging fit has to fail its comparisons.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_BUILD = f"{zlib.crc32(_SOURCES):08x}{'checked' if vars(numba.config)['BOUNDSCHECK'] else ''}"


def kernel(function: Function) -> Function:
    """Callable from other kernels only, and cached as part of them."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def entry_kernel(function: Function) -> Function:
    """Callable from Python.

    Numba keys its cache on the function's own file and name. It would not notice an edited callee, or bounds
    checks being switched on, unless the name says so.
    """
    function.__qualname__ += f"_{_BUILD}"
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
