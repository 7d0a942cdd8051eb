"""How kernels are compiled and cached.

Every use of numba's undocumented options and internals is here, so that an upgrade has one file to check.
"""

import inspect
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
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


class _Cache(FunctionCache):
    """Loads a kernel without readying the compiler, which takes half a second and 50 MB."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            if loaded := self._load_overload(sig, target_context):
                loaded.library._shared_module = None  # its IR, kept only for inlining it elsewhere
            return loaded


def kernel(function: Function) -> Function:
    """Callable from other kernels only, and cached as part of them."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def entry_kernel(function: Function, also: Sequence[Path] = (), nogil: bool = True) -> Function:
    """Callable from Python.

    Numba keys its cache on the function's own file and name. The name gets a checksum of its folder and of
    `also`, so that editing a callee or switching on bounds checks also recompiles.
    """
    sources = [*sorted(Path(inspect.getfile(function)).parent.glob("*.py")), Path(__file__), *also]
    checked = "checked" if vars(numba.config)["BOUNDSCHECK"] else ""
    function.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}{checked}"
    dispatcher = numba.njit(**_OPTIONS | {"nogil": nogil})(function)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def emit_cast(context: Any, builder: Any, value: Any, source_type: Any, target_type: Any) -> Any:
    return context.cast(builder, value, source_type, target_type)


def emit_tuple(context: Any, builder: Any, tuple_type: Any, values: list[Any]) -> Any:
    return context.make_tuple(builder, tuple_type, values)


def emit_address(context: Any, builder: Any, array_type: Any, element: Any, count: int, layout: Any) -> Any:
    """A pointer to `layout` at `element`, an (array, flat index) pair. Bounds checks cover `count` items."""
    array, index = element
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, view.nitems)
    return builder.bitcast(builder.gep(view.data, [index]), layout.as_pointer())
