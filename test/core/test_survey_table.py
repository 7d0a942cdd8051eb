"""Surveys typed in a spreadsheet."""

import pytest

from aprilcam.errors import MalformedDocument
from aprilcam.model.documents import Playfield


@pytest.fixture
def load(tmp_path):
    def saved_as(text, encoding="utf-8"):
        path = tmp_path / "Lab Table.csv"
        path.write_bytes(text.encode(encoding))
        return Playfield.load(path)

    return saved_as


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("family,id,x,y\naruco,1,-120.5,40\naruco,2,,\napriltag,1,0,-7.25\n", "utf-8"),
        ("sep=;\r\nID;X (cm);Y (cm)\r\n1;-120,5;40\r\n;;\r\n2;;\r\napriltag 1;0;-7,25\r\n", "utf-8-sig"),
        (
            "Übersicht;;;\n\n;Marker;x [mm];y [mm]\n;1;-1.205,0;400\n;2\n;apriltag:1;0;-72,5\n;by tape",
            "cp1252",
        ),
        ('id,type,x_mm,y_mm\n1,ArUco,"-1,205",400\n2,ArUco,,\n1,April Tag,0,-72.5', "utf-8"),
        ("id,x,y\n,(mm),(mm)\n1,(1205),400\n2,,\napriltag 1,0,(72.5)\n", "utf-8"),
        ("id,x,y,z\n-,-,-,mm\n1,-120.5,40\n2,,\napriltag 1,0,-7.25\n", "utf-8"),
        ("id\tx\ty\n1.0\t\N{MINUS SIGN}1.205 m\t40 cm\n2\t\t\napriltag_1\t0\t-7.25\n", "utf-8"),
    ],
)
def test_each_way_of_saving_gives_the_same_playfield(load, text, encoding):
    assert load(text, encoding).as_data() == {
        "name": "lab-table",
        "playfield": {"width_cm": 241.0, "height_cm": 80.0},
        "aruco_tags": [{"id": 1, "x": -120.5, "y": 40.0}, {"id": 2}],
        "april_tags": [{"id": 1, "x": 0.0, "y": -7.25}],
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,-60,40\n", "no row names the columns"),
        ("id,x,y\n1,-60,5,40\n", "line 2 has more cells"),
        ("id;x;y\n1;-1.205;400\n", "line 2: '-1.205' may have a decimal mark or a thousands separator"),
        ("id,x,y\n1,-60,40\n2,sixty,40\n", "line 3: 'sixty' is not a length"),
        ("id,x,y\n1,-60,40\n2,60,\n", "line 3: give both x and y"),
        ("id,x,y\n1,-60,40\n1,0,0\n", "line 3: aruco 1 is listed twice"),
        ("id,x,y,size\n1,-60,40,46\n", "line 2: the size has no unit"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(load, text, words):
    with pytest.raises(MalformedDocument, match=words):
        load(text)
