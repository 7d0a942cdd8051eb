"""The ground that a deskewed picture shows: the playfield, and a border so that edge markers are whole."""

from typing import NamedTuple

from aprilcam.model.documents.playfield import Playfield


class Extent(NamedTuple):
    west: float
    east: float
    south: float
    north: float


def border_cm(playfield: Playfield) -> float:
    return max(playfield.width_cm, playfield.height_cm) / 20


def extent_of(playfield: Playfield) -> Extent:
    east, north = (side / 2 + border_cm(playfield) for side in (playfield.width_cm, playfield.height_cm))
    return Extent(-east, east, -north, north)
