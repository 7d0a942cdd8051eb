import pytest
import yaml
from rviz_rules import shown_by_rviz

from aprilcam.bringup.network import shipped_config
from aprilcam.field.annotations.records import Annotation
from aprilcam.model.documents import Playfield
from aprilcam.ros.markers import MarkerPainter, whole_picture
from aprilcam.sim.documents import default_playfield

FRAMES = {"map", "aprilcam/red_bot"}
SHAPES = [
    {"type": "marker", "x": 10, "y": -20, "label": "Ziel Süd 目標"},
    {"type": "path", "points": [[0, 0], [30, -25]]},
    {"type": "polygon", "points": [[0, 0], [10, 0], [0, 10]]},
    {"type": "circle", "center_x": 5, "center_y": 5, "radius_cm": 2},
    {"type": "text", "x": 0, "y": 0, "text": "two words"},
    {"type": "text", "x": 0, "y": 0, "text": "\u0301"},
]


def picture(playfield, layers):
    painter = MarkerPainter(playfield, "map")
    markers = [
        *painter.field(),
        *painter.robot("red-bot", "aprilcam/red_bot"),
        *painter.camera("field-cam", (1, 2, 127)),
    ]
    for layer in layers:
        for number, shape in enumerate(SHAPES):
            style = {"color": "rgba(0, 0, 255, 0.5)"}
            markers += painter.annotation(Annotation(layer=layer, id=number, shape=shape, style=style))
    return whole_picture(markers, "map")


def test_every_shape_is_drawable_even_in_a_layer_named_like_our_own():
    shown = shown_by_rviz(picture(default_playfield(), ["plan", "aprilcam/field"]), FRAMES)
    plan = [marker for marker in shown if marker.ns == "plan"]
    ball, label, path, polygon, circle, _ = plan
    assert (ball.pose.position.x, ball.pose.position.y, label.text) == (0.1, -0.2, "Ziel Sud ??")
    assert [(point.x, point.y) for point in path.points] == [(0, 0), (0.3, -0.25)]
    assert polygon.points[0] == polygon.points[-1] and circle.points[0] == circle.points[-1]
    assert {(marker.color.b, marker.color.a) for marker in plan} == {(1, 0.5)}
    assert {marker.frame_locked for marker in shown if marker.ns == "aprilcam/robots"} == {True}


def test_a_removed_layer_leaves_the_screen():
    before = shown_by_rviz(picture(default_playfield(), ["plan", "old"]), FRAMES)
    after = shown_by_rviz(picture(default_playfield(), ["plan"]), FRAMES, before)
    assert {marker.ns for marker in before} - {marker.ns for marker in after} == {"old"}


@pytest.mark.parametrize("color", [None, "sky-ish", "transparent"])
def test_features_with_no_usable_colour_or_size_are_still_visible(color):
    data = {"name": "hall", "playfield": {"width_cm": 2000, "height_cm": 900}}
    hall = Playfield.parse(data | {"dots": [{"x": 1, "y": 2, "color": color}]})
    assert [marker.ns for marker in shown_by_rviz(picture(hall, []), FRAMES)].count("aprilcam/features") == 1


def test_the_shipped_config_reads_the_latched_topic():
    manager = yaml.safe_load(shipped_config("field.rviz").read_text())["Visualization Manager"]
    (display,) = [each for each in manager["Displays"] if each["Class"] == "rviz_default_plugins/MarkerArray"]
    assert manager["Global Options"]["Fixed Frame"] == "map"
    assert display["Enabled"] and display["Topic"]["Value"] == "/aprilcam/markers"
    assert display["Topic"]["Durability Policy"] == "Transient Local"
