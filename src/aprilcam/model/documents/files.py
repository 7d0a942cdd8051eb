"""JSON and YAML files to plain data, within limits."""

import json
import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from aprilcam.errors import MalformedDocument
from aprilcam.model.storage import write_atomically

DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml")
MAX_BYTES = 2_000_000
MAX_DEPTH = 32
MAX_VALUES = 100_000
DECIMAL_COMMA = "has a decimal comma; write a point in its place, and no separator between thousands"


def _without_repeats(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if str(key) in mapping:
            raise ValueError(f"the key {key!r} is given twice")
        mapping[str(key)] = value
    return mapping


def _refuse_decimal_comma(node: yaml.MappingNode) -> None:
    """Between braces, YAML reads `yaw: 1,57` as a yaw of 1 and then a key 57 with no value."""
    for (name, whole), (fraction, nothing) in pairwise(node.value):
        if nothing.value == "" and all(isinstance(part.value, str) for part in (name, whole, fraction)):
            number, line = f"{whole.value},{fraction.value}", whole.start_mark.line + 1
            if re.match(r"[-+]?[\d.]+,\d", number):
                raise ValueError(f"line {line}, {name.value:.60}: {number:.60} {DECIMAL_COMMA}")


class _Loader(yaml.CSafeLoader):
    """YAML 1.1 would read id 010 as 8, and a date as something that JSON cannot hold."""

    def integer(self, node: yaml.ScalarNode) -> int:
        return int(node.value) if re.fullmatch(r"[-+]?\d+", node.value) else self.construct_yaml_int(node)

    def mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        _without_repeats((key.value, None) for key, _ in node.value)
        if node.flow_style:
            _refuse_decimal_comma(node)
        return {str(key): value for key, value in self.construct_mapping(node, deep=True).items()}


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.integer)
_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.mapping)
_Loader.add_constructor("tag:yaml.org,2002:opencv-matrix", _Loader.mapping)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def _parse_yaml(content: bytes) -> Any:
    content = content.replace(b"%YAML:1.0", b"", 1)  # OpenCV's lens files misspell this directive
    # The C loader recurses without a limit, so depth is checked on the flat stream of events first.
    depth = 0
    for count, event in enumerate(yaml.parse(content, _Loader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        _refuse_past_limits(depth, count // 3)
    try:
        return yaml.load(content, _Loader)
    except (LookupError, TypeError, AttributeError) as error:  # PyYAML trusts a tag to fit its value
        raise ValueError("a value is not of the type that the !!tag before it names") from error


def _refuse_past_limits(depth: int, count: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
    if count > MAX_VALUES:
        raise ValueError(f"it holds more than {MAX_VALUES:,} values")


def check_extent(data: Any) -> None:
    """Counts as it walks, so a YAML alias that expands enormously is cut short."""
    level, depth, count = [data], 0, 0
    while level:
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict | list):
                count += len(value)
                _refuse_past_limits(depth + 1, count)
                below.extend(value.values() if isinstance(value, dict) else value)
        level, depth = below, depth + 1


def _at_line(text: str, number: int, column: int, language: str, problem: str | None) -> str:
    """Quoting the line shows a tab, a comment or an invisible character for what it is."""
    if not text.strip():
        return "it is empty"
    line = "".join(text.split("\n")[number - 1 : number])
    start = column - 30 if column > 50 else 0  # a program may write a whole document on one line
    return f"line {number}, {line[start : start + 60]!r}, is not valid {language}: {problem!s:.200}"


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 1_000_000} MB")


def read_limited(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    check_size(len(content))
    return content


def read_document(path: Path) -> Any:
    try:
        content = read_limited(path)
        if path.suffix.lower() == ".json":
            data = json.loads(content, object_pairs_hook=_without_repeats)
        else:
            data = _parse_yaml(content)
        check_extent(data)
    except OSError as error:
        raise MalformedDocument(f"{path}: {error.strerror}") from error
    except RecursionError as error:
        raise MalformedDocument(f"{path}: it is nested more than {MAX_DEPTH} levels deep") from error
    except (UnicodeError, yaml.reader.ReaderError) as error:
        raise MalformedDocument(f"{path}: it is not UTF-8 text; save it as UTF-8") from error
    except json.JSONDecodeError as error:
        before = re.search(r":\s*(-?\d+,)$", error.doc[max(error.pos - 60, 0) : error.pos])
        if before and (after := re.match(r"\d+", error.doc[error.pos : error.pos + 60])):
            number = before[1] + after[0]
            raise MalformedDocument(f"{path}: line {error.lineno}: {number} {DECIMAL_COMMA}") from error
        cause = _at_line(error.doc, error.lineno, error.colno, "JSON", error.msg)
        raise MalformedDocument(f"{path}: {cause}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        text = content.decode(errors="replace")
        if pasted := re.search(":\N{NO-BREAK SPACE}", text):  # YAML stumbles only on a later line
            line = min(line, text.count("\n", 0, pasted.start()) + 1)
        raise MalformedDocument(f"{path}: {_at_line(text, line, 0, 'YAML', error.problem)}") from error
    except (ValueError, yaml.YAMLError) as error:
        raise MalformedDocument(f"{path}: {' '.join(str(error).split())}") from error
    return data


def write_document(path: Path, data: dict[str, Any]) -> None:
    """As YAML if the file's name says so, and else as JSON."""
    if path.suffix.lower() in (".yaml", ".yml"):
        write_atomically(path, yaml.safe_dump(data, sort_keys=False, allow_unicode=True).encode())
    else:
        write_atomically(path, (json.dumps(data, indent=2, ensure_ascii=False) + "\n").encode())
