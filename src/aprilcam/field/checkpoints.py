"""The pose pipeline's whole state as JSON, from which a take's detections give the live poses again.

Filters, averages and learned terms all bear on a pose, so every attribute that holds data is saved, whatever
its name. A checkpoint therefore suits only the code that wrote it.
Loading one runs no constructor or method that it names.
"""

import base64
import hashlib
import sys
from collections import defaultdict, deque
from concurrent.futures import Future
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

_PACKAGES = ("calibration", "geometry", "model", "poses")
_MODULES = (
    "field.camera",
    "field.checkpointed_pipeline",
    "field.pipeline",
    "field.robot_sources",
    "field.solver",
)
_PLAIN = frozenset({type(None), bool, int, float, str})
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_OTHER_DATA = (complex, dict, deque, range, slice, np.ndarray, np.generic, Future, *_COLLECTIONS.values())


@cache
def code_fingerprint() -> str:
    root = Path(__file__).parents[1]
    files = [path for package in _PACKAGES for path in sorted((root / package).rglob("*.py"))]
    files += [root / f"{module.replace('.', '/')}.py" for module in (*_MODULES, "field.checkpoints")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]


@cache
def _is_ours(kind: Any) -> bool:
    package, _, module = kind.__module__.partition(".")
    return package == "aprilcam" and (module.partition(".")[0] in _PACKAGES or module in _MODULES)


@cache
def _is_data(kind: Any) -> bool:
    """Callbacks, locks, executors and the store are not: a pipeline that loads a checkpoint has its own."""
    return kind in _PLAIN or issubclass(kind, _OTHER_DATA) or _is_ours(kind)


def is_whole(checkpoint: str) -> bool:
    """The other kind holds only the results of solves, which is far smaller."""
    return checkpoint.startswith('{"code"')


def save(root: Any) -> Any:
    """A class lists in `unsaved` any attributes that no pose depends on."""
    numbers: dict[int, int] = {}
    derived: dict[int, tuple[int, str]] = {}  # a record's parts, which keep their identity
    kept: list[Any] = []  # so that no id is used twice

    def encode(value: Any) -> Any:
        kind: Any = type(value)
        if kind in _PLAIN:
            return value
        if id(value) in numbers:
            return ["same", numbers[id(value)]]
        if id(value) in derived:
            return ["derived", *derived[id(value)]]
        number = numbers[id(value)] = len(kept)
        kept.append(value)
        name = f"{kind.__module__}:{kind.__name__}"
        if isinstance(value, np.ndarray | np.generic):
            data = base64.b64encode(value.tobytes()).decode()
            form = "array" if isinstance(value, np.ndarray) else "scalar"
            return [form, number, np.lib.format.dtype_to_descr(value.dtype), value.shape, data]
        if isinstance(value, complex):
            return ["complex", number, value.real, value.imag]
        if isinstance(value, range | slice):
            return [kind.__name__, number, encode([value.start, value.stop, value.step])]
        if isinstance(value, dict):
            return ["dict", number, [[encode(key), encode(each)] for key, each in value.items()]]
        if isinstance(value, deque):
            return ["deque", number, list(map(encode, value)), value.maxlen]
        if kind in _COLLECTIONS.values():
            return [kind.__name__, number, list(map(encode, value))]
        if isinstance(value, Future):
            return [
                "future",
                number,
                [encode(value.result())] if value.done() and not value.exception() else [],
            ]
        if isinstance(value, BaseModel):
            for key, part in vars(value).items():
                if isinstance(part, tuple) or _is_ours(part.__class__):
                    derived.setdefault(id(part), (number, key))
            return ["model", number, name, value.model_dump_json(exclude_unset=True)]
        if isinstance(value, tuple):
            return ["named", number, name, list(map(encode, value))]
        attributes = {
            key: encode(each)
            for key, each in vars(value).items()
            if _is_data(each.__class__) and key not in getattr(kind, "unsaved", ())
        }
        return ["object", number, name, attributes]

    return encode(root)


def load(saved: Any, root: Any = None) -> Any:
    """Into a newly made `root`. Its objects are filled in place, and so keep their callbacks."""
    made: dict[int, Any] = {}
    filled: dict[int, Any] = {}

    def decode(item: Any, present: Any = None) -> Any:
        if not isinstance(item, list):
            return item
        form, number, *parts = item
        if form == "derived":
            record, key = made[number], parts[0]
            if key not in vars(record) and not isinstance(getattr(type(record), key), cached_property):
                raise ValueError(f"{key!r:.80} is no part of a record")
            return getattr(record, key)
        if form == "object":
            kind = _class_named(parts[0])
            if type(present) is not kind or id(present) in filled:
                present = object.__new__(kind)
            made[number] = filled[id(present)] = present
            for key, each in parts[1].items():
                if _is_data((before := vars(present).get(key)).__class__):
                    vars(present)[key] = decode(each, before)
        elif form == "dict":
            before = present if isinstance(present, dict) else {}
            made[number] = result = before.copy()
            result.clear()
            for key, each in parts[0]:
                key = decode(key)
                result[key] = decode(
                    each, before[key] if isinstance(before, defaultdict) else before.get(key)
                )
        elif form != "same":
            made[number] = build(form, *parts)
        return made[number]

    def build(form: str, first: Any, *rest: Any) -> Any:
        if form in ("array", "scalar"):
            parts: Any = first if isinstance(first, str) else list(map(tuple, first))
            dtype = np.lib.format.descr_to_dtype(parts)
            array = np.frombuffer(bytearray(base64.b64decode(rest[1])), dtype).reshape(rest[0])
            return array if form == "array" else array[()]
        if form == "complex":
            return complex(first, *rest)
        if form in ("range", "slice"):
            return (range if form == "range" else slice)(*decode(first))
        if form == "deque":
            return deque(map(decode, first), *rest)
        if form == "future":
            future: Future[Any] = Future()
            for result in first:
                future.set_result(decode(result))
            return future
        if form == "model":
            return _record(first, *rest)
        if form == "named":
            return _class_named(first)._make(map(decode, *rest))
        return _COLLECTIONS[form](map(decode, first))

    return decode(saved, root)


@lru_cache(maxsize=256)
def _record(name: str, text: str) -> Any:
    """Most are the same from one checkpoint to the next, and so keep their cached properties."""
    return _class_named(name).model_validate_json(text)


def _class_named(name: str) -> Any:
    module, _, own = name.partition(":")
    kind = getattr(sys.modules[module], own)
    if not (isinstance(kind, type) and _is_ours(kind)):
        raise ValueError(f"{name!r:.80} is no part of the pipeline")
    return kind
