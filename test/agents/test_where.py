import pytest

from aprilcam.field.places.where import where
from aprilcam.model.documents import Playfield
from aprilcam.sim.documents import default_playfield

ORANGE_DOTS = [f"dot-{corner}-orange" for corner in ("northwest", "northeast", "southeast", "southwest")]
YARD = Playfield.parse(
    {
        "name": "yard",
        "playfield": {"width_cm": 200, "height_cm": 100},
        "aruco_tags": [{"id": 1, "x": -90, "y": 40}, {"id": 12, "x": 90, "y": 40}],
        "rectangles": [
            {"slug": "dock", "name": "Charging Station", "x": 80, "y": 0, "width_cm": 9, "height_cm": 9},
            {"slug": "rect-red", "color": "green", "x": 0, "y": 40, "width_cm": 9, "height_cm": 9},
            {"slug": "café", "color": "red", "x": 0, "y": -40, "width_cm": 9, "height_cm": 9},
        ],
        "dots": [
            {"slug": "goal-a", "color": "#1e90ff", "x": -70, "y": 30},
            {"slug": "goal-b", "color": "Dark Blue", "x": 70, "y": -30},
            {"color": "grey", "x": 0, "y": 0},
        ],
    }
)


def slugs(playfield, phrase):
    return [feature.slug for feature in where(playfield, phrase)]


@pytest.mark.case("where is the blue dot")
@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("where is the blue dot", ["dot-west-blue"]),
        ("Where's the BLUE dot?", ["dot-west-blue"]),
        ("blue dots", ["dot-west-blue"]),
        ("bleu dto", ["dot-west-blue"]),
        ("the blue one", ["dot-west-blue", "rect-southwest-blue"]),
        ("blue square", ["rect-southwest-blue"]),
        ("north west dot", ["dot-northwest-orange"]),
        ("top-left dot", ["dot-northwest-orange"]),
        ("NW dot", ["dot-northwest-orange"]),
        ("nrothwest dot", ["dot-northwest-orange"]),
        ("north dot", ["dot-north-green"]),
        ("northern dots", ["dot-north-green", *ORANGE_DOTS[:2]]),
        ("orange dot in the north", ORANGE_DOTS[:2]),
        ("ornage", [*ORANGE_DOTS, "rect-northeast-orange"]),
        ("ornage dots", ORANGE_DOTS),
        ("big dots", ORANGE_DOTS),
        ("red and yellow dots", ["dot-east-red", "dot-south-yellow"]),
        ("west dots that are not orange", ["dot-west-blue"]),
        ("green rectangels", ["rect-southeast-green"]),
        ("tag 1", ["apriltag-center-a1", "aruco-northwest-u1"]),
        ("tag one", ["apriltag-center-a1", "aruco-northwest-u1"]),
        ("april tag #1", ["apriltag-center-a1"]),
        ("ArUco marker 1", ["aruco-northwest-u1"]),
        ("aruco10", ["aruco-east-internal-u10"]),
        ("u3", ["aruco-northeast-u3"]),
        ("the centre", ["apriltag-center-a1"]),
        ("south east corner marker", ["aruco-southeast-u5"]),
        ("dot-east-red", ["dot-east-red"]),
        ("purple dot", []),
        ("pink dot", []),
        ("blue triangle", []),
        ("unicorn", []),
        ("tag 99", []),
        ("where is the", []),
        ("", []),
    ],
)
def test_a_real_playfield(samples, phrase, expected):
    assert slugs(Playfield.load(samples / "documents" / "main-playfield.json"), phrase) == expected


@pytest.mark.case("where is the blue dot")
@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("go to the charging staton", ["dock"]),
        ("docks", ["dock"]),
        ("cafe", ["café"]),
        ("red box", ["café"]),
        ("blue dots", ["goal-b", "goal-a"]),
        ("goal a", ["goal-a"]),
        ("find a goal", ["goal-a", "goal-b"]),
        ("north west dot", ["goal-a"]),
        ("gray dot", ["dot-3"]),
        ("tag 1", ["aruco_1"]),
        ("marker 012", ["aruco_12"]),
    ],
)
def test_names_loose_colours_and_undeclared_compass_words(phrase, expected):
    assert slugs(YARD, phrase) == expected


def test_a_feature_carries_its_position():
    (dot,) = where(default_playfield(), "the blue dot")
    assert (dot.kind, dot.color, dot.position.x, dot.position.y) == ("dot", "blue", 30, -25)
