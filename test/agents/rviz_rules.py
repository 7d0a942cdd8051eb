"""What RViz 2 does with a MarkerArray, from rviz_default_plugins' marker_common.cpp and markers/*.cpp."""

import math

from visualization_msgs.msg import Marker


def shown_by_rviz(array, frames, already=()):
    """The markers on screen afterwards. Fails on what RViz would flag, misdraw or not draw."""
    keys = [(marker.ns, marker.id) for marker in array.markers]
    assert len(set(keys)) == len(keys), "MarkerCommon::addMessage: a repeated (ns, id), whatever its action"
    screen = {(marker.ns, marker.id): marker for marker in already}
    for marker in array.markers:
        _check_numbers(marker)
        if marker.action == Marker.DELETEALL:
            screen = {key: kept for key, kept in screen.items() if marker.ns not in ("", key[0])}
        else:
            assert marker.action == Marker.ADD
            _check_drawable(marker, frames)
            screen[marker.ns, marker.id] = marker
    return list(screen.values())


def _check_numbers(marker):
    parts = (marker.pose.position, marker.pose.orientation, marker.scale, marker.color, *marker.points)
    numbers = [getattr(part, name) for part in parts for name in part.get_fields_and_field_types()]
    assert all(map(math.isfinite, numbers)), "validateFloats"


def _check_drawable(marker, frames):
    turn, scale, stamp = marker.pose.orientation, marker.scale, marker.header.stamp
    assert marker.header.frame_id in frames, "MarkerBase::transform: an unknown frame"
    assert (stamp.sec, stamp.nanosec) == (0, 0), "any other stamp must be in tf's buffer"
    assert math.isclose(math.hypot(turn.x, turn.y, turn.z, turn.w), 1)
    assert 0 < marker.color.a <= 1, "invisible"
    assert (marker.lifetime.sec, marker.lifetime.nanosec) == (0, 0), "a lifetime would count from arrival"
    if marker.type == Marker.LINE_STRIP:
        assert len(marker.points) > 1 and scale.x > 0, "LineStripMarker: scale.x is the width"
    elif marker.type == Marker.TEXT_VIEW_FACING:
        assert marker.text.strip() and marker.text.isascii(), "MovableText looks glyphs up byte by byte"
        assert 0 < scale.x < scale.z, "scale.x is a space's width, and 0 leaves one made for letters 1 m high"
    else:
        assert marker.type in (Marker.CUBE, Marker.CYLINDER, Marker.SPHERE, Marker.ARROW)
        assert scale.x * scale.y * scale.z > 0, "ShapeMarker, ArrowMarker: Scale of 0 in one of x/y/z"
        assert not marker.points, "ArrowMarker: points would replace the pose"
