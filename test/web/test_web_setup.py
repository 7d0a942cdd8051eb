"""From an empty state to correct, named robots, with the page alone."""

import os
import signal
from itertools import pairwise

import pytest
from geometry_msgs.msg import PoseStamped
from playwright.sync_api import expect
from web_browser import LAPTOP, downloaded
from web_film import photograph_other_tags

from aprilcam.bringup.registry import gateway_address
from aprilcam.sim.documents import scattered_playfield
from harness import eventually


def first_marker(playfield):
    return next(it for it in playfield["aruco_tags"] if it["id"] == 1)


def error_cm(daemon, robot):
    """Between the pose and the simulator's truth, at the same stamp. A survey chooses its own north."""
    surveyed = first_marker(daemon.client.get_playfield("table-1"))
    true = first_marker(scattered_playfield().as_data())
    turn = complex(true["x"], true["y"]) / complex(surveyed["x"], surveyed["y"])
    streams = [daemon.collect(PoseStamped, topic) for topic in (f"robots/{robot}/pose", f"sim/truth/{robot}")]

    def by_stamp(stream):
        return {str(it.header.stamp): complex(it.pose.position.x, it.pose.position.y) for it in list(stream)}

    def errors():
        poses, truths = map(by_stamp, streams)
        both = poses.keys() & truths.keys()
        return len(both) >= 20 and [100 * abs(poses[it] * turn / abs(turn) - truths[it]) for it in both]

    return max(eventually(errors, 60))


def test_the_page_leads_from_a_bare_table_to_correct_named_robots(open_page, daemon):
    field = daemon("--source", "sim:scattered")
    page = open_page(gateway_address(field.domain, wait_s=30), device=LAPTOP)
    step = page.locator("#setup details[open]")

    def go_on():
        step.get_by_role("button", name="Next").click()

    expect(step).to_contain_text("This is the picture on show.")
    expect(page.locator("#notice")).to_contain_text("No playfield yet")
    go_on()

    # Robots 7 and 8 wear tags from this sheet. The other two are of a size that nobody has stated.
    page.get_by_label("Tags for the robots").fill("7-8")
    assert downloaded(page, "Download the robots' sheet").read_bytes().startswith(b"%PDF")
    go_on()

    step.get_by_label("From").select_option("ArUco 1")
    step.get_by_label("To").select_option("ArUco 5")
    step.get_by_label("Distance").fill("120")
    step.get_by_role("button", name="Survey").click()
    expect(page.locator("#survey-result")).to_contain_text("from 9 markers", timeout=120_000)
    go_on()

    unknown = page.locator("#setup-robots li", has_text="Its height is unknown")
    expect(unknown).to_have_count(2)
    expect(page.locator('.robot.doubtful[data-name="apriltag_9"]')).to_be_visible()
    expect(page.locator("#summary")).to_contain_text("warning")

    def save(fields, robot=None):
        if robot:
            step.locator(f'[data-name="{robot}"]').get_by_role("button", name="Edit").click()
        for label, text in fields.items():
            page.locator("#robot-editor").get_by_label(label).fill(text)
        page.get_by_role("button", name="Save", exact=True).click()

    save({"Label to show": "Red Dragons", "Name for programs": "dragons", "Footprint": "7"}, "apriltag_7")
    save({"Label to show": "Owls", "Tag's height": "14"}, "apriltag_9")
    expect(page.locator("#robot-outcome")).to_contain_text("also needs")
    save({"Camera's height": "127"})
    save({"Black square's side": "5"}, "aruco_20")
    expect(unknown).to_have_count(0)
    go_on()

    expect(step).to_contain_text("Nothing is wrong.")
    step.get_by_role("button", name="Finish").click()
    expect(page.locator("#summary")).to_have_text("Live")
    expect(page.locator("#robot-table .name")).to_have_text(["Red Dragons", "AprilTag 8", "Owls", "ArUco 20"])
    assert error_cm(field, "dragons") < 0.3
    assert error_cm(field, "apriltag_9") < 0.3

    page.get_by_role("button", name="Accuracy", exact=True).click()
    page.get_by_role("button", name="Measure").click()
    expect(page.locator("#accuracy-figures")).to_contain_text("Jitter at rest")
    expect(page.locator("#methods")).to_contain_text("mm")
    assert page.locator("#error-map rect").count() > 20

    document = field.client.get_playfield("table-1")
    true_x = first_marker(document)["x"]
    first_marker(document)["x"] += 3
    field.client.set_playfield(document)
    page.get_by_role("button", name="Calibration", exact=True).click()
    page.get_by_role("button", name="Accept moved markers").click()
    expect(page.locator("#calibration-result")).to_contain_text("ArUco 1 is now at")
    assert first_marker(field.client.get_playfield("table-1"))["x"] == pytest.approx(true_x, abs=0.1)
    expect(page.locator("#summary")).to_have_text("Live")


def test_with_two_cameras_the_page_keeps_to_the_one_on_show_and_can_forget_it(
    open_page, daemon, film, tmp_path
):
    other = photograph_other_tags(tmp_path / "other.jpg")
    field = daemon(*film, "--source", other, "--camera", "a", "--camera", "b")
    eventually(lambda: all(camera.present for camera in field.client.list_cameras()))
    page = open_page(gateway_address(field.domain, wait_s=30), "?card=calibration", LAPTOP)
    expect(page.locator("#summary")).to_contain_text("Live", timeout=120_000)
    choice = page.get_by_label("Playfield and camera")
    expect(choice).to_have_value("a")
    page.get_by_label("The lens's height").fill("99")
    page.get_by_role("button", name="Calibrate now").click()
    expect(page.locator("#calibration-result")).to_be_visible()
    parts = [it.bounding_box() for it in page.locator("#calibration .card-body > :visible").all()]
    assert all(a["y"] + a["height"] <= b["y"] for a, b in pairwise(parts))

    pid = field.pids()["camera_a"]
    os.kill(pid, signal.SIGSTOP)
    try:
        expect(page.locator(".blocked #notice-title")).to_contain_text("Camera")
        expect(choice).to_have_value("a")
        choice.select_option("b")
        expect(page.locator("#calibration-result")).to_be_hidden()
        expect(page.get_by_label("The lens's height")).to_have_value("")
        expect(page.locator("#notice")).to_contain_text("8 tags of 6x6_50")

        page.get_by_role("button", name="Set up").click()
        page.get_by_role("button", name="Forget").click()
        page.get_by_role("button", name="Forget it").click()
        expect(page.locator("#setup-cameras li")).to_have_count(1)
        assert [camera.name for camera in field.client.list_cameras()] == ["b"]
    finally:
        os.kill(pid, signal.SIGCONT)
