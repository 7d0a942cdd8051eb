"""Commands that make things to print."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from aprilcam.cli.output import JsonFlag, print_json
from aprilcam.model.command import COMMAND
from aprilcam.model.tags import TagId
from aprilcam.printing.pages import Paper

PaperOption = Annotated[Paper, Option(case_sensitive=False, help="The paper in the printer.")]
_PRINT_ADVICE = "Print at actual size (100%), not 'fit to page', and check the ruler at the foot of the page."


def generate_tags(
    ids: Annotated[str, Argument(help="Ids and ranges, such as 3-5,300.")],
    output: Annotated[Path, Option("--output", "-o", help="A .pdf or .png file.")],
    aruco: Annotated[bool, Option("--aruco", help="ArUco markers instead of AprilTags.")] = False,
    size_cm: Annotated[float, Option(help="The side of the black square.")] = 5.0,
    paper: PaperOption = Paper.a4,
    dictionary: Annotated[
        str | None, Option(metavar="NAME", help="Such as 6x6_50, in place of 36h11 or 4x4_50.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a sheet of tags to print, upright and at exact size."""
    from aprilcam.model.printed import remember_printed
    from aprilcam.printing.cards import SHEET_TITLES
    from aprilcam.printing.files import tag_cards, write_pages
    from aprilcam.printing.sheets import tag_pages

    cards = tag_cards(ids, "aruco" if aruco else "apriltag", size_cm, dictionary)
    title = SHEET_TITLES[cards[0].tag.family]
    pages = tag_pages(cards, paper, title)
    paths = [str(path) for path in write_pages(pages, output, title)]
    remember_printed({card.tag: size_cm for card in cards})
    if any(card.tag == TagId("apriltag", 1) for card in cards):
        print("Note: AprilTag 1 marks the centre of most playfields. Give robots other ids.", file=sys.stderr)
    if as_json:
        print_json({"files": paths, "pages": len(pages), "ids": [card.tag.number for card in cards]})
    else:
        print(f"Wrote {', '.join(paths)} (tags: {len(cards)} of {size_cm:g} cm; pages: {len(pages)}).")
        print(_PRINT_ADVICE)


def new(
    name: Annotated[str, Argument(help="Such as table-1.")],
    width_cm: Annotated[float, Option(help="West to east, between the corner markers' centres.")],
    height_cm: Annotated[float, Option(help="South to north, between the corner markers' centres.")],
    marker_size_cm: Annotated[float | None, Option(help="By default, to suit the field's size.")] = None,
    columns: Annotated[int, Option(help="Markers from west to east.")] = 3,
    rows: Annotated[int, Option(help="Markers from south to north.")] = 3,
    several_cameras: Annotated[
        bool, Option("--several-cameras", help="Let each camera calibrate from the markers it can see.")
    ] = False,
    dictionary: Annotated[
        list[str] | None, Option(metavar="NAME", help="In place of 4x4_50 or 36h11. Repeatable.")
    ] = None,
    paper: PaperOption = Paper.a4,
    output: Annotated[Path, Option("--output", "-o", help="The folder to write to.")] = Path(),
    force: Annotated[bool, Option("--force", help="Replace files of the same names.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a playfield document, its markers to print and a drawing of where they go."""
    from aprilcam.model.printed import remember_printed
    from aprilcam.printing.files import new_playfield, write_playfield

    playfield = new_playfield(
        name, width_cm, height_cm, marker_size_cm, (columns, rows), several_cameras, dictionary or []
    )
    paths = {kind: str(path) for kind, path in write_playfield(playfield, output, paper, force).items()}
    remember_printed({tag: marker.size_cm for tag, marker in playfield.markers.items() if marker.size_cm})
    if as_json:
        print_json(paths)
        return
    print(f"Wrote {', '.join(paths.values())}.\n{_PRINT_ADVICE}")
    print("Lay the markers out as drawn, measure from the table up to the lens, then run:")
    print(f"  {COMMAND} daemon start --playfield {shlex.quote(paths['playfield'])} --camera-height-cm HEIGHT")
