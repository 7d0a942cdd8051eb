"""`aprilcam playfield`, but for `new`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from aprilcam import connect
from aprilcam.cli.documents import print_document
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json, print_table
from aprilcam.errors import InvalidArgument

if TYPE_CHECKING:
    from aprilcam.field.annotations.records import Annotation

PlayfieldArgument = Annotated[str, Argument(help="Needed only where there are several.", show_default=False)]


def list_playfields(daemon: DaemonFlag = None, json: JsonFlag = False) -> None:
    from aprilcam.model.documents import Playfield

    client = connect(daemon)
    documents = client.list_playfields()
    if json:
        return print_json(documents)
    cameras = client.list_cameras()
    rows = (
        (
            *(
                field.name,
                field.width_cm,
                field.height_cm,
                len(field.markers),
                len(field.dots),
                len(field.rectangles),
            ),
            ", ".join(camera.name for camera in cameras if camera.playfield == field.name) or None,
        )
        for field in map(Playfield.model_validate, documents)
    )
    print_table(("name", "width cm", "height cm", "markers", "dots", "rectangles", "cameras"), rows)


def config(
    playfield: PlayfieldArgument = "",
    file: Annotated[Path | None, Option(help="Add or replace a playfield from this document.")] = None,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Show a playfield's document, or store one from a file."""
    from aprilcam.model.documents import Playfield

    if file is None:
        return print_document(connect(daemon).get_playfield(playfield), json)
    given = Playfield.load(file)
    if playfield not in ("", given.name):
        raise InvalidArgument(f"{file} describes {given.name}, not {playfield}")
    stored = connect(daemon).set_playfield(given.as_data())
    print_json(stored) if json else print(f"Stored the playfield {given.name}.")


def where(
    words: Annotated[list[str], Argument(metavar="[PLAYFIELD] WORDS...", help="Such as: the blue dot.")],
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Find a playfield's features by name, colour, kind, compass word or id. Exits with 1 if none fits."""
    client = connect(daemon)
    named = len(words) > 1 and any(words[0] == document["name"] for document in client.list_playfields())
    features = client.where(words[0] if named else "", " ".join(words[named:]))
    if json:
        return print_json(features)
    if not features:
        print("Nothing on the playfield fits that.")
        raise typer.Exit(1)
    rows = ((each.name, each.kind, each.color, each.position.x, each.position.y) for each in features)
    print_table(("name", "kind", "colour", "x cm", "y cm"), rows)


def annotations(
    playfield: PlayfieldArgument = "",
    layer: Annotated[str | None, Option(help="Only this layer.")] = None,
    clear: Annotated[bool, Option("--clear", help="Remove them.")] = False,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    client = connect(daemon)
    if clear:
        client.clear_layer(playfield, layer)
    drawn = client.list_annotations(playfield, layer)
    if json:
        return print_json(drawn)
    print_table(
        ("layer", "id", "shape", "at", "text", "colour", "ttl s", "kept"), map(_row, drawn.annotations)
    )


def _row(annotation: "Annotation") -> tuple[object, ...]:
    from aprilcam.field.annotations.outlines import caption

    shape = annotation.shape
    if shape.type == "path" or shape.type == "polygon" or shape.type == "gate":
        at = "{} points from ({:g}, {:g})".format(len(shape.points), *shape.points[0])
    elif shape.type == "circle":
        at = f"({shape.center_x:g}, {shape.center_y:g}), radius {shape.radius_cm:g}"
    else:
        at = f"({shape.x:g}, {shape.y:g})"
    return (
        annotation.layer,
        annotation.id,
        shape.type,
        at,
        caption(shape),
        annotation.style.color,
        annotation.ttl_seconds,
        annotation.keep,
    )
