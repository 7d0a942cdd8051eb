"""The field as RViz markers. Every array is the whole picture, so any one of them is enough."""

from collections.abc import Iterable, Iterator, Sequence

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from aprilcam.field.annotations.colors import Rgba
from aprilcam.field.annotations.outlines import caption, in_ascii, outline, paint, rectangle_outline
from aprilcam.field.annotations.records import DEFAULT_LINE_WIDTH, Annotation
from aprilcam.field.places.features import features_of
from aprilcam.field.places.regions import UNDECLARED_SIZE_CM
from aprilcam.model.documents.playfield import Playfield
from aprilcam.ros.convert import CM_PER_M

_TEXT = (1.0, 1.0, 1.0, 1.0)
_TABLE = (0.35, 0.35, 0.35, 1.0)
_ROBOT = (0.2, 0.9, 0.3, 1.0)
_CAMERA = (0.4, 0.7, 1.0, 1.0)
_FIELDS_ACROSS_PX = 600  # turns a line's width in screen pixels into a length


class MarkerPainter:
    """For one playfield. Sizes follow the playfield's, so that a hall is as legible as a table."""

    def __init__(self, playfield: Playfield, frame: str) -> None:
        self._playfield, self._frame = playfield, frame
        self._unit = max(playfield.width_cm, playfield.height_cm) / 120

    def field(self) -> Iterator[Marker]:
        width, height, unit = self._playfield.width_cm, self._playfield.height_cm, self._unit
        yield self._marker("aprilcam/field", Marker.CUBE, (0, 0, -unit), (width, height, unit), _TABLE)
        yield self._line("aprilcam/field", rectangle_outline(0, 0, width, height), 0, 0.3 * unit, _TEXT)
        for feature in features_of(self._playfield):
            x, y = feature.position.x, feature.position.y
            across = feature.diameter_cm or feature.width_cm or UNDECLARED_SIZE_CM
            size = across, feature.height_cm or across, 0.1 * unit
            form = Marker.CYLINDER if feature.kind == "dot" else Marker.CUBE
            yield self._marker("aprilcam/features", form, (x, y, 0), size, paint(feature.color, "silver"))
            if feature.id is not None:
                words = f"{'apriltag' if feature.kind == 'april_tag' else 'aruco'} {feature.id}"
                yield self._text("aprilcam/features", words, (x, y + across, unit), _TEXT)

    def annotation(self, annotation: Annotation) -> Iterator[Marker]:
        layer, color, unit = annotation.layer, paint(annotation.style.color), self._unit
        points = outline(annotation.shape)
        x, y = points[0]
        if len(points) > 1:
            width = (annotation.style.line_width or DEFAULT_LINE_WIDTH) * unit * 120 / _FIELDS_ACROSS_PX
            yield self._line(layer, points, 0.3 * unit, width, color)
        elif annotation.shape.type == "marker":
            yield self._marker(layer, Marker.SPHERE, (x, y, 0), (2 * unit,) * 3, color)
            y += 3 * unit
        if words := in_ascii(caption(annotation.shape) or "").strip():
            yield self._text(layer, words, (x, y, 2 * unit), color)

    def robot(self, name: str, frame: str) -> Iterator[Marker]:
        """Locked to the robot's tf frame, so it moves at the camera's rate with no further message."""
        unit = self._unit
        for marker in (
            self._marker(
                "aprilcam/robots", Marker.CYLINDER, (0, 0, unit), (4 * unit, 4 * unit, 2 * unit), _ROBOT
            ),
            self._marker("aprilcam/robots", Marker.ARROW, (0, 0, unit), (8 * unit, unit, unit), _ROBOT),
            self._text("aprilcam/robots", name, (0, 0, 6 * unit), _TEXT),
        ):
            marker.header.frame_id, marker.frame_locked = frame, True
            yield marker

    def camera(self, name: str, position: Sequence[float]) -> Iterator[Marker]:
        x, y, z = position
        yield self._marker("aprilcam/cameras", Marker.CUBE, position, (4 * self._unit,) * 3, _CAMERA)
        yield self._text("aprilcam/cameras", name, (x, y, z + 6 * self._unit), _CAMERA)

    def _marker(self, ns: str, form: int, at: Sequence[float], size: Sequence[float], color: Rgba) -> Marker:
        # The stamp stays 0, which tf takes as "the latest".
        marker = Marker(ns=ns, type=form, scale=Vector3(**_metres(size)))
        marker.header.frame_id = self._frame
        marker.pose.position = Point(**_metres(at))
        marker.color = ColorRGBA(**dict(zip("rgba", color, strict=True)))
        return marker

    def _line(self, ns: str, points: list[list[float]], z: float, width: float, color: Rgba) -> Marker:
        marker = self._marker(ns, Marker.LINE_STRIP, (0, 0, 0), (width, 0, 0), color)
        marker.points = [Point(**_metres((x, y, z))) for x, y in points]
        return marker

    def _text(self, ns: str, words: str, at: Sequence[float], color: Rgba) -> Marker:
        # RViz takes scale.x as the width of a space, and without it uses about a metre.
        marker = self._marker(ns, Marker.TEXT_VIEW_FACING, at, (self._unit, 0, 2.5 * self._unit), color)
        marker.text = words
        return marker


def whole_picture(markers: Iterable[Marker], frame: str) -> MarkerArray:
    """Ids run through the whole array: RViz refuses a repeated (ns, id), even that of a DELETEALL."""
    wipe = Marker(action=Marker.DELETEALL)
    wipe.header.frame_id = frame
    array = MarkerArray(markers=[wipe, *markers])
    for number, marker in enumerate(array.markers):
        marker.id = number
    return array


def _metres(centimetres: Sequence[float]) -> dict[str, float]:
    return {axis: value / CM_PER_M for axis, value in zip("xyz", centimetres, strict=True)}
