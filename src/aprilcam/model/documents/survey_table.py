"""A survey typed in a spreadsheet, as the data of a playfield: a header, then a row for each marker."""

import csv
import logging
import re
import unicodedata
from pathlib import Path
from typing import Any

from aprilcam.errors import InvalidArgument, MalformedDocument
from aprilcam.model.documents.files import read_limited
from aprilcam.model.tag_lists import parse_tags
from aprilcam.model.tags import Family, TagId

SUFFIXES = (".csv", ".tsv")
_DELIMITERS = ",;\t|"
_CM_PER_UNIT = {"mm": 0.1, "cm": 1.0, "m": 100.0, "in": 2.54, "inch": 2.54, "inches": 2.54, "ft": 30.48}
_HEADINGS = {
    "id": "id number no tag marker tagid markerid",
    "family": "family type kind",
    "x": "x east",
    "y": "y north",
    "size": "size markersize tagsize",
    "z": "z",
    "policy": "policy",
    "slug": "slug name",
}
_COLUMN_OF = {heading: column for column, headings in _HEADINGS.items() for heading in headings.split()}
_LENGTHS = ("x", "y", "z", "size")
_NUMBER = re.compile(r"([-+]?[\d.,]*\d[.,]?(?:e[-+]?\d+)?)([a-z]*)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 has a decimal mark, or is over a thousand
_PLAIN_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--", "'\N{RIGHT SINGLE QUOTATION MARK}")
logger = logging.getLogger(__name__)

Row = dict[str, str]


def read_survey_table(path: Path) -> tuple[dict[str, Any], list[tuple[Family, dict[str, Any]]]]:
    """The playfield less its markers, and those."""
    try:
        content = read_limited(path)
        if b"\0" in content:
            raise ValueError("it is not UTF-8 text; save it as CSV UTF-8")
        markers = _markers(content.decode("utf-8-sig", errors="replace"))
    except OSError as error:
        raise MalformedDocument(f"{path}: {error.strerror}") from error
    except (ValueError, csv.Error) as error:
        raise MalformedDocument(f"{path}: {error}") from None
    xs, ys = ([entry[axis] for _, entry in markers if axis in entry] for axis in "xy")
    if not any(xs) or not any(ys):
        raise MalformedDocument(f"{path}: its markers span no field; give the x and y of those at the edges")
    if min(xs + ys) >= 0:
        logger.warning(
            "%s: its places are measured from a corner, and (0, 0) is taken as the field's centre", path
        )
    surface = {"width_cm": 2 * max(map(abs, xs)), "height_cm": 2 * max(map(abs, ys))}
    name = "-".join(re.findall(r"[a-z0-9]+", path.stem.lower()))
    return {
        "name": name if name[:1].isalpha() else f"field-{name}".rstrip("-"),
        "playfield": surface,
    }, markers


def _markers(text: str) -> list[tuple[Family, dict[str, Any]]]:
    delimiter, units, rows = _table(text)
    below = {key: cell.lower().strip("()[]") for key, cell in rows.get(min(rows, default=0), {}).items()}
    if not re.search(r"\d", "".join(below.values())) and _CM_PER_UNIT.keys() & below.values():
        # A row of units under the headings.
        units |= {column: unit for column, unit in below.items() if unit != "-"}
        del rows[min(rows)]
    mark = _decimal_mark(
        [_tidy(row.get(column, "")) for row in rows.values() for column in _LENGTHS], delimiter
    )
    markers: dict[TagId, dict[str, Any]] = {}
    for line, row in rows.items():
        try:
            tag = _tag(row)
            if tag in markers:
                raise ValueError(
                    f"{tag.family} {tag.number} is listed twice; if they differ, add a family column"
                )
            markers[tag] = {"id": tag.number, **_entry(row, units, mark)}
        except (ValueError, InvalidArgument) as error:
            raise ValueError(f"line {line}: {error}") from None
    return [(tag.family, entry) for tag, entry in markers.items()]


def _table(text: str) -> tuple[str, Row, dict[int, Row]]:
    """The delimiter, each column's unit, and the markers' rows by line."""
    lines = text.splitlines(keepends=True)
    for start, line in enumerate(lines[:100]):
        for delimiter in _DELIMITERS:
            headings = list(
                map(_heading, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            )
            columns = [column for column, _ in headings]
            if {"id", "x", "y"} <= set(columns):
                if twice := next((each for each in columns if each and columns.count(each) > 1), None):
                    raise ValueError(f"line {start + 1}: two columns give the {twice}")
                return delimiter, dict(headings), _rows(lines, start + 1, delimiter, columns)
    raise ValueError("no row names the columns; start with the headings id, x and y (centimetres)")


def _heading(cell: str) -> tuple[str, str]:
    words = re.findall(r"[a-z]+", cell.lower())
    unit = words.pop() if len(words) > 1 and words[-1] in _CM_PER_UNIT else ""
    column = _COLUMN_OF.get("".join(words).removesuffix("in" if unit else ""), "")
    return column, unit


def _rows(lines: list[str], start: int, delimiter: str, columns: list[str]) -> dict[int, Row]:
    reader, rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True), {}
    for cells in reader:
        line = start + reader.line_num
        row = {
            column: cell.strip()
            for column, cell in zip(columns, cells, strict=False)
            if column and cell.strip()
        }
        is_note = not ({"x", "y"} & row.keys() or re.fullmatch(r"(a[a-z_: ]+)?\d+", row.get("id", ""), re.I))
        if is_note or "".join(cells).lstrip().startswith("#") or _heading(row.get("x", ""))[0] == "x":
            continue
        if any(cell.strip() for cell in cells[len(columns) :]):
            raise ValueError(f"line {line} has more cells than there are headings; is there a decimal comma?")
        rows[line] = row
    return rows


def _tidy(cell: str) -> str:
    plain = "".join(unicodedata.normalize("NFKC", cell).lower().translate(_PLAIN_SIGNS).split())
    return re.sub(r"^\((\d.*)\)$", r"-\1", plain)  # the accounting format


def _decimal_mark(cells: list[str], delimiter: str) -> str | None:
    """None where no number shows it."""
    numbers = [match[1] for cell in cells if (match := _NUMBER.fullmatch(cell))]
    marks = [re.findall("[.,]", number) for number in numbers if not _GROUPED.fullmatch(number)]
    shown = {each[-1] for each in marks if each and each.count(each[-1]) == 1}
    if not shown and delimiter == "," and not any("," in number for number in numbers):
        return "."
    return shown.pop() if len(shown) == 1 else None


def _length_cm(cell: str, unit: str, mark: str | None) -> float:
    match = _NUMBER.fullmatch(_tidy(cell))
    if not match or (match[2] or unit) not in _CM_PER_UNIT:
        raise ValueError(f"{cell!r:.40} is not a length")
    number = match[1]
    if mark is None and _GROUPED.fullmatch(number):
        raise ValueError(
            f"{cell!r} may have a decimal mark or a thousands separator; add a decimal, or drop the separator"
        )
    mark = mark or "".join(re.findall("[.,]", number)[-1:]) or "."
    number = re.sub(r"(?<=\d)[.,](?=\d{3}(\D|$))", lambda found: mark * (found[0] == mark), number)
    if number.count(mark) > 1 or {".", ","} - {mark} & set(number):
        raise ValueError(f"{cell!r:.40} is not a number with the decimal mark {mark!r}")
    return round(float(number.replace(mark, ".")) * _CM_PER_UNIT[match[2] or unit], 6)


def _tag(row: Row) -> TagId:
    kind = re.sub(r"[^a-z]", "", row.get("family", "aruco").lower())
    if not kind.startswith(("aruco", "april")):
        raise ValueError(f"the family should be aruco or apriltag, not {row['family']!r:.40}")
    number = re.sub(r"[.,]0+$", "", row.get("id", "").lstrip("'"))
    tags = parse_tags(number, "aruco" if kind.startswith("aruco") else "apriltag") if number else []
    if len(tags) != 1:
        raise ValueError(f"the id should be one number, not {number!r:.40}")
    return tags[0]


def _entry(row: Row, units: Row, mark: str | None) -> dict[str, Any]:
    if ("x" in row) != ("y" in row):
        raise ValueError("give both x and y, or neither for the camera to find them")
    if "size" in row and not units["size"] and not row["size"][-1].isalpha():
        raise ValueError("the size has no unit; head its column size_mm or size_cm")
    usual = units["x"] or units["y"] or "cm"
    entry: dict[str, Any] = {
        key: _length_cm(row[key], units[key] or usual, mark) for key in _LENGTHS if key in row
    }
    if "size" in entry:
        entry["size_mm"] = round(10 * entry.pop("size"), 6)
    if "\N{REPLACEMENT CHARACTER}" in row.get("slug", ""):
        raise ValueError("the name is not UTF-8 text; save the file as CSV UTF-8")
    return entry | {key: row[key] for key in ("policy", "slug") if key in row}
