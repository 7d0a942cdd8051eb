"""A message's definition with those of its parts, as MCAP stores it."""

import re
from functools import cache
from importlib import import_module
from typing import Any

_PART = re.compile(r"(\w+)/(\w+)")
# Generated classes give their fields' types in IDL's words.
_RENAMED = {"boolean": "bool", "octet": "byte", "float": "float32", "double": "float64"}


def message_class(type_name: str) -> Any:
    """Raises ImportError or AttributeError where its package is not installed."""
    package, _, name = type_name.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def type_name_of(message_type: Any) -> str:
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


@cache
def definition_of(type_name: str) -> str:
    """From the classes, since not every package installs its .msg files."""
    names, lines = [type_name], []
    for name in names:  # which grows meanwhile
        if name != type_name:
            lines += ["=" * 80, f"MSG: {name.replace('/msg/', '/')}"]
        for field, kind in message_class(name).get_fields_and_field_types().items():
            lines.append(f"{_as_in_msg_files(kind)} {field}")
            if (part := _PART.search(kind)) and (inner := part.expand(r"\1/msg/\2")) not in names:
                names.append(inner)
    return "\n".join(lines) + "\n"


def _as_in_msg_files(kind: str) -> str:
    kind = re.sub(r"string<(\d+)>", r"string<=\1", kind)
    kind = re.sub(r"sequence<(.+), ?(\d+)>", r"\1[<=\2]", kind)
    kind = re.sub(r"sequence<(.+)>", r"\1[]", kind)
    return re.sub(r"^\w+(?=\[|$)", lambda word: _RENAMED.get(word[0], word[0]), kind)
