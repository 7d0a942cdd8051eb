import math
import os
import re
import signal
from datetime import date

import pytest
from playwright.sync_api import expect
from web_browser import PHONE, ROBOT, downloaded, until_live
from web_film import CROOKED
from web_parts import OPERATOR, TOKENS, VIEWER, view_process

from aprilcam.calibration.calibration import Calibration
from aprilcam.field.views.extent import extent_of
from aprilcam.model.documents import Playfield
from aprilcam.ros.field_state import follow_field_state
from harness import eventually


@pytest.fixture(autouse=True)
def _bare_table(table):
    yield
    table.client.clear_layer("table-1")


def on_screen(page, across, down):
    frame = page.locator("#frame").bounding_box()
    return frame["x"] + across * frame["width"], frame["y"] + down * frame["height"]


@pytest.fixture
def top_down(table):
    west, east, south, north = extent_of(Playfield.parse(table.client.get_playfield("table-1")))
    return lambda page, x, y: on_screen(page, (x - west) / (east - west), (north - y) / (north - south))


def drawn(daemon, name):
    def find():
        return [it.shape for it in daemon.client.list_annotations("table-1").annotations if it.id == name]

    return eventually(find)[0]


def near(points, cm=0.25):
    return [pytest.approx(point, abs=cm) for point in points]


# First, while the daemon has few frames to encode.
def test_a_clip_plays_also_for_a_viewer_who_signs_in(open_page, table, tmp_path):
    def plays(page):
        video = page.locator("#video")
        return eventually(lambda: video.evaluate("it => it.getVideoPlaybackQuality().totalVideoFrames > 5"))

    page = until_live(open_page())
    eventually(lambda: table.client.get_events(types="drive_started").events, every=0.2)
    page.get_by_role("button", name="Clip last 10 s").click()
    assert plays(page)
    page.close()

    with view_process(table, APRILCAM_CONFIG_DIR=str(tmp_path), **TOKENS) as view:
        page = open_page(view.first_line, "#token=wrong")
        expect(page.locator("#sign-in")).to_contain_text("not accepted")
        assert "token" not in page.url and page.locator(ROBOT).count() == 0
        page.get_by_label("Token", exact=True).fill(OPERATOR)
        page.keyboard.press("Enter")
        expect(until_live(page).get_by_role("button", name="Erase")).to_be_visible()
        page.goto(f"{view.first_line}#token={VIEWER}")
        expect(page.locator("#view-only")).to_be_visible()
        until_live(page)
        expect(page.locator("button.changes:visible")).to_have_count(0)
        page.get_by_role("button", name="Clips").click()
        expect(page.locator("#clips")).to_contain_text("AprilTag")
        page.locator("#clips .play").click()
        assert plays(page)


def test_robots_move_and_drawings_go_both_ways(open_page, table, top_down):
    page = until_live(open_page())
    expect(page.locator("#robot-table")).to_contain_text("AprilTag 7")
    expect(page.locator("#health-rows")).to_contain_text("frames a second")

    table.client.draw_path("table-1", "plan", "route", [[-40, 20], [10, -30]])
    line = page.locator('.drawing[data-id="route"] .casing').first
    expect(line).to_be_visible()
    box = line.evaluate(
        "it => { const { x, y, width, height } = it.getBBox(); return [x, y, x + width, y + height]; }"
    )
    left, top = on_screen(page, 0, 0)
    corners = [(box[0] + left, box[1] + top), (box[2] + left, box[3] + top)]
    assert corners == near([top_down(page, -40, 20), top_down(page, 10, -30)], 1)
    page.get_by_role("button", name="plan").click()
    expect(line).to_have_count(0)

    path = [[-50, -30], [0, 25.5], [45, 10]]
    page.get_by_role("button", name="Draw path").click()
    for point in [*path[:2], [20, -20]]:
        page.mouse.click(*top_down(page, *point))
    page.keyboard.press("Backspace")
    page.mouse.dblclick(*top_down(page, *path[2]))
    assert drawn(table, "path 1").points == near(path)

    zone = [[20, -30], [50, -30], [50, -10], [20, -10]]
    expect(page.locator("#draft-bar")).to_be_hidden()
    page.get_by_role("button", name="Draw zone").click()
    page.get_by_label("Name of the drawing").fill("goal")
    page.mouse.move(*top_down(page, *zone[0]))
    page.mouse.down()
    for point in zone[1:]:
        page.mouse.move(*top_down(page, *point))
    page.mouse.up()
    page.keyboard.press("Enter")
    assert drawn(table, "goal").type == "polygon" and drawn(table, "goal").points == near(zone)

    expect(page.locator('.drawing[data-id="goal"]')).to_be_visible()
    page.get_by_role("button", name="Erase").click()
    page.mouse.click(*top_down(page, 25, -25))
    expect(page.locator('.drawing[data-id="goal"]')).to_have_count(0)
    assert {it.id for it in table.client.list_annotations("table-1").annotations} == {"route", "path 1"}


def test_a_path_clicked_on_the_raw_picture_lands_under_the_lens(open_page, table):
    fields = []
    follow_field_state(table.node, fields.append)
    calibration = Calibration.model_validate(eventually(lambda: fields)[-1].calibrations["field-cam"])
    page = until_live(open_page(query="?view=raw"))
    expect(page.locator(".tag-outline").first).to_be_attached()
    path = [[-57, 37], [3, -11], [55, -36]]
    page.get_by_role("button", name="Draw path").click()
    for fractions in (calibration.to_pixels(path) + 0.5) / calibration.image_size:
        page.mouse.click(*on_screen(page, *fractions))
    page.keyboard.press("Enter")
    assert drawn(table, "path 1").points == near(path)


def test_on_a_phone_markup_stays_text_nothing_overflows_and_a_finger_draws(open_page, table, top_down):
    markup = '<img src=x onerror="document.title=1"><b>bold</b>'
    table.client.draw_marker("table-1", markup, markup, 0, 10, label=markup)
    table.client.draw_text("table-1", markup, "text", 0, -10, markup)
    table.client.draw_circle("table-1", "zones", markup, 0, 0, 30)
    page = until_live(open_page(device=PHONE))
    expect(page.locator("#drawings text")).to_have_text([markup] * 3)
    expect(page.locator("#layers")).to_contain_text(markup)
    expect(page.locator("#events")).to_contain_text(markup)
    assert page.locator("main img, main b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]

    page.get_by_role("button", name="Draw path").tap()
    for point in [-30, 0], [30, 20]:
        page.touchscreen.tap(*top_down(page, *point))
    page.get_by_role("button", name="Done").tap()
    assert drawn(table, "path 1").points == near([[-30, 0], [30, 20]], 0.6)


def test_a_race_is_set_up_timed_and_downloaded(open_page, table, tmp_path):
    client = table.client
    client.draw_gate("table-1", "course", "unused", [[50, 30], [55, 30]])
    client.draw_gate("table-1", "course", "start", [[28, 25], [28, 15]])
    client.draw_gate("table-1", "course", "finish", [[32, 25], [32, 15]])
    client.draw_circle("table-1", "course", "pond", 55, -35, 1)
    page = until_live(open_page(query="?card=race"))
    page.get_by_role("button", name="1. unused").click()
    page.get_by_label("pond").check()
    page.get_by_label("Race's name").fill("Heat <b>1")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.locator("#race-title")).to_have_text("Heat <b>1")
    expect(page.locator("#standings .finished").first).to_be_visible(timeout=120_000)
    page.get_by_role("button", name="End the race").click()
    expect(page.locator("#race-state")).not_to_contain_text("Running")

    race = client.get_race()
    assert (race.gates, race.penalty_zones) == (["course/start", "course/finish"], ["course/pond"])
    winner, leader = race.standings[0], page.locator("#standings li").first
    expect(leader).to_have_attribute("data-name", winner.robot)
    minutes, seconds = leader.locator("output").inner_text().split(":")
    assert 60 * int(minutes) + float(seconds) == pytest.approx(winner.time_s, abs=0.006)
    page.get_by_text("Splits").click()
    expect(page.locator("#splits")).to_contain_text("finish, lap 1")
    assert winner.robot in downloaded(page, "Download CSV").read_text()

    page.get_by_text("New race").click()
    course = downloaded(page, "Save the course")
    client.clear_layer("table-1")
    page.locator("#course-file").set_input_files(course)
    page.get_by_role("button", name="Load it").click()
    expect(page.locator("#toast")).to_have_text("Loaded 4 drawings.")
    assert drawn(table, "pond").radius_cm == 1


def test_a_take_is_recorded_listed_and_scrubbed(open_page, table):
    page = until_live(open_page())

    def record(name):
        page.get_by_role("button", name="Record", exact=True).click()
        page.get_by_label("Take's name").fill(name)
        page.keyboard.press("Enter")

    record("trial 1")
    expect(page.locator("#record")).to_have_text(re.compile(r"Stop 0:(0[2-9]|[1-5])"))
    page.locator("#record").click()
    page.get_by_role("button", name="Play trial 1").click()
    page.get_by_role("button", name="Pause").click()
    page.get_by_label("Moment in the take").fill("1")
    expect(page.locator("#take-time")).to_contain_text("0:01.0 /")
    rows = table.client.get_take_poses("trial 1").robots["apriltag_7"].rows
    _, x, y, *_ = [row for row in rows if row[0] <= 1][-1]
    mark = page.locator('#take-map [data-name="apriltag_7"] g').get_attribute("transform")
    assert [float(it) for it in re.findall(r"-?[\d.]+", mark)[:2]] == pytest.approx([x, -y])

    page.keyboard.press("Escape")
    record("trial 1")
    expect(page.locator("#take-problem")).to_contain_text("trial 1")
    assert len(table.client.list_takes()) == 1


def test_the_timeline_is_searched_filtered_paged_and_clipped(open_page, table):
    client = table.client
    client.draw_marker("table-1", "notes", "needle", 0, 0)
    for number in range(90):
        client.draw_marker("table-1", f"hay{number}", "straw", 0, 0)
    page = until_live(open_page())
    events = page.locator("#events")
    expect(events).to_contain_text("hay89")
    expect(events.locator(".day").first).to_contain_text(str(date.today().year))
    expect(events).not_to_contain_text("needle")
    page.get_by_role("button", name="Older").click()
    expect(events).to_contain_text("needle")

    page.get_by_label("Kind of event").select_option("Driving")
    expect(events).not_to_contain_text("hay")
    page.get_by_label("Kind of event").select_option("Everything")
    page.get_by_label("Search the timeline").fill("thimble")
    expect(events).to_have_text("No event matches.")
    client.draw_marker("table-1", "notes", "thimble", 0, 0)
    events.get_by_role("button", name="Save a clip of this").click()
    expect(page.locator("#player")).to_be_visible()
    expect(page.locator("#chapters")).to_contain_text("thimble")


def test_a_robot_finds_where_its_tag_sits_and_a_free_body_shows_its_height(open_page, table):
    page = until_live(open_page())
    page.locator("#robot-table").get_by_role("button", name="AprilTag 9").click()
    page.get_by_role("button", name="Edit").click()
    page.get_by_role("button", name="Calibrate", exact=True).click()
    expect(page.locator("#robot-outcome")).to_contain_text("spin the robot")
    expect(page.locator("#robot-outcome")).to_contain_text(
        "2.0 cm forward of the robot's centre and 1.0 cm to its right"
    )
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#robot-editor")).to_be_hidden()
    (mount,) = [it.params for it in table.client.list_tag_parameters() if it.tag.number == 9]
    assert math.dist((mount.mount_x, mount.mount_y), (CROOKED["x"], CROOKED["y"])) < 0.1
    assert mount.mount_yaw_rad == pytest.approx(CROOKED["yaw_rad"], abs=0.01) and mount.mount_z == 14

    table.client.register_tag("apriltag", 8, size_cm=5, free=True)
    level = r"Height [78]\.\d cm, roll .?\d°, pitch .?\d°"
    expect(page.locator('#robot-table [data-name="apriltag_8"] .note')).to_have_text(re.compile(level))
    expect(page.locator('#robot-marks [data-name="apriltag_8"]')).to_have_text("AprilTag 8 ↑8 cm")
    table.client.register_tag("apriltag", 8, size_cm=5, mount_z=8, free=False)


def test_calibrating_shows_the_marker_that_is_missing(open_page, table):
    original = table.client.get_playfield("table-1")
    page = until_live(open_page())
    page.get_by_role("button", name="Calibration", exact=True).click()
    expect(page.locator("#marker-summary")).to_contain_text("sees all 9 markers")
    page.get_by_role("button", name="Calibrate now").click()
    expect(page.locator("#calibration-result")).to_contain_text("Calibrated.")

    page.get_by_label("The lens's height").fill("127")
    page.get_by_role("button", name="Set height").click()
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.locator("#calibration-result")).to_contain_text("Calibrated.")

    absent = {"id": 33, "x": 30, "y": 20}
    table.client.set_playfield(original | {"aruco_tags": [*original["aruco_tags"], absent]})
    try:
        expect(page.locator("#marker-summary")).to_contain_text("Not seen: ArUco 33.")
        expect(page.locator('#marker-map [data-tone="bad"] text')).to_have_text(["33"])
        expect(page.locator("#missing-marks text")).to_have_text(["ArUco 33 not seen"])
        page.get_by_role("button", name="Calibrate now").click()
        expect(page.locator("#calibration-result")).to_contain_text("33")
        page.get_by_role("button", name="Check set-up").click()
        expect(page.locator("#findings")).to_contain_text("33")
    finally:
        table.client.set_playfield(original)
    until_live(page)


def test_a_dead_camera_and_a_lost_daemon_are_plain_and_heal_without_a_reload(open_page, table):
    with view_process(table) as view:
        pages = [until_live(open_page()), until_live(open_page(view.first_line))]
        for page in pages:
            page.evaluate("window.sameLoad = true")

        camera = table.pids()["camera_field_cam"]
        os.kill(camera, signal.SIGSTOP)
        try:
            expect(pages[0].locator(".blocked #notice-title")).to_contain_text("Camera")
            expect(pages[0].locator('#robot-table [data-name="apriltag_7"]')).to_contain_text("lost")
        finally:
            os.kill(camera, signal.SIGCONT)
        until_live(pages[0])

        port = str(table.web_port)
        table.stop()
        for page in pages:
            expect(page.locator(".blocked #notice-title")).to_have_text("AprilCam is not running")
        table.start(*table.arguments, "--web-port", port)
        table.client.draw_marker("table-1", "after", "restart", 0, 0, label="back")
        for page in pages:
            assert until_live(page).evaluate("window.sameLoad")
            expect(page.locator("#drawings text")).to_have_text(["back"])
