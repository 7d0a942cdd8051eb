"""The files that the printing commands write."""

import math
from collections.abc import Sequence
from pathlib import Path

from aprilcam.errors import InvalidArgument
from aprilcam.model.dictionaries import AUTO, Dictionary, parse_dictionary
from aprilcam.model.documents import Playfield
from aprilcam.model.documents.files import write_document
from aprilcam.model.storage import write_atomically
from aprilcam.model.tags import DEFAULT_DICTIONARIES, Family, TagId
from aprilcam.printing.cards import Card
from aprilcam.printing.ids import parse_ids
from aprilcam.printing.layout import plain_playfield
from aprilcam.printing.pages import Page, Paper
from aprilcam.printing.pdf import pdf_of
from aprilcam.printing.placement import placement_page
from aprilcam.printing.png import png_of
from aprilcam.printing.sheets import tag_pages

_SMALLEST_FIELD_CM = 15.0
_LARGEST_FIELD_CM = 5000.0


def tag_cards(ids: str, family: Family, size_cm: float, dictionary: str | None = None) -> list[Card]:
    kind = _printable(dictionary or DEFAULT_DICTIONARIES[family])
    numbers = parse_ids(ids, kind.size, str(kind))
    return [Card(TagId(kind.family, number), 10 * size_cm, str(kind)) for number in numbers]


def _printable(dictionary: str) -> Dictionary:
    if dictionary.strip().lower() == AUTO:
        raise InvalidArgument(f"{AUTO} is for reading tags; to print them, name a dictionary")
    return parse_dictionary(dictionary)


def write_pages(pages: Sequence[Page], path: Path, title: str) -> list[Path]:
    """A PNG holds one page, so several become `name-1.png`, `name-2.png` and so on."""
    suffix = path.suffix.lower()
    if suffix == ".pdf":
        write_atomically(path, pdf_of(pages, title))
        return [path]
    if suffix != ".png":
        raise InvalidArgument(f"{path} should end in .pdf or .png")
    paths = [path.with_stem(f"{path.stem}-{n}") for n in range(1, len(pages) + 1)] if pages[1:] else [path]
    for page, page_path in zip(pages, paths, strict=True):
        write_atomically(page_path, png_of(page))
    return paths


def new_playfield(
    name: str,
    width_cm: float,
    height_cm: float,
    marker_size_cm: float | None = None,
    grid: tuple[int, int] = (3, 3),
    several_cameras: bool = False,
    dictionaries: Sequence[str] = (),
) -> Playfield:
    for side in (width_cm, height_cm):
        if not _SMALLEST_FIELD_CM <= side <= _LARGEST_FIELD_CM:
            raise InvalidArgument(
                f"a side of {side:g} cm is outside {_SMALLEST_FIELD_CM:g} to {_LARGEST_FIELD_CM:g} cm; "
                "give the width and height in centimetres"
            )
    columns, rows = grid
    kinds = {kind.family: kind for kind in map(_printable, dictionaries)}
    if len(kinds) < len(dictionaries):
        raise InvalidArgument("a playfield has at most one dictionary of AprilTags and one of ArUco markers")
    most = kinds.get("aruco", parse_dictionary(DEFAULT_DICTIONARIES["aruco"])).size - 1
    if min(grid) < 2 or columns * rows > most:
        raise InvalidArgument(f"a grid needs at least 2 columns and 2 rows, and at most {most} markers")
    size_mm = (
        _readable_size_mm(width_cm, height_cm) if marker_size_cm is None else round(10 * marker_size_cm, 3)
    )
    playfield = plain_playfield(width_cm, height_cm, size_mm, name, columns, rows, several_cameras)
    if kinds:
        playfield = Playfield.parse(playfield.as_data() | {"dictionaries": list(map(str, kinds.values()))})
    places = [(marker.x, marker.y) for marker in playfield.markers.values()]
    nearest_cm = min(math.dist(a, b) for index, a in enumerate(places) for b in places[:index])
    if 10 * nearest_cm < Card(TagId("aruco", 1), size_mm, playfield.dictionaries.get("aruco")).height_mm:
        raise InvalidArgument(
            f"markers of {size_mm / 10:g} cm would overlap, {nearest_cm:g} cm apart; use smaller or fewer"
        )
    return playfield


def _readable_size_mm(width_cm: float, height_cm: float) -> int:
    """About 35 pixels when the field fills a 720p picture, as far as A4 paper allows."""
    span_cm = max(max(width_cm, height_cm) / 1.7, min(width_cm, height_cm))
    return min(max(5 * round(span_cm * 0.55 / 5), 25), 135)


def write_playfield(
    playfield: Playfield, folder: Path, paper: Paper, replace: bool = False
) -> dict[str, Path]:
    name = playfield.name
    paths = {
        "playfield": folder / f"{name}.json",
        "markers": folder / f"{name}-markers.pdf",
        "placement": folder / f"{name}-placement.pdf",
    }
    for path in paths.values():
        if path.exists() and not replace:
            raise InvalidArgument(f"{path} exists; choose another name, or replace it with --force")
    cards = [
        Card(
            marker.tag,
            10 * (marker.size_cm or 0),
            playfield.dictionaries.get(marker.tag.family),
            note=f"goes {marker.cardinal}" if marker.cardinal else "",
        )
        for marker in sorted(playfield.markers.values(), key=lambda marker: marker.tag.family != "aruco")
    ]
    title = f"Markers of {name}"
    write_pages(tag_pages(cards, paper, title), paths["markers"], title)
    write_pages([placement_page(playfield, paper)], paths["placement"], f"Placement of {name}")
    write_document(paths["playfield"], playfield.as_data())
    return paths
