"""Drawing, picking and restarting, with fingers and keys, in Chromium and in Firefox."""

import json
from contextlib import ExitStack
from functools import cache

import pytest
from selenium.webdriver import Keys
from web_drivers import DRIVERS, WINDOW, driven, lacking
from web_film import photograph_crowd
from web_parts import running

from aprilcam.bringup.registry import gateway_address
from aprilcam.field.views.extent import extent_of
from aprilcam.model.documents import Playfield
from harness import eventually

SIDEWAYS = (844, 390)
LONG_NAME = "The Very Fast Red Dragons of Room Twelve, team "


@pytest.fixture(scope="module")
def started():
    """Starts each browser once, when it is first asked for."""
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(driven(name)))


@pytest.fixture(scope="module", params=DRIVERS)
def browser(started, request):
    yield started(request.param)
    started(request.param).leave()


@pytest.fixture
def tab(browser, table, request):
    """A test goes on with the page that the last one left, unless that one failed."""
    address, failures = gateway_address(table.domain, wait_s=30), request.session.testsfailed
    if browser.address != address:
        browser.open(address)
    browser.until_text("#summary", "Live")
    eventually(lambda: not browser.each("#drawings .drawing", "1"))
    yield browser
    faults = browser.run("return window.faults")
    browser.keys(Keys.ESCAPE)
    table.client.clear_layer("table-1")
    if faults or request.session.testsfailed > failures:
        browser.leave()
    assert not faults


@pytest.fixture
def tabs(started):
    """Every browser at once, for what is slow to stage."""
    tabs = [started(name) for name in DRIVERS if not lacking(name)] or pytest.skip("there is no browser")
    yield tabs
    faults = [fault for tab in tabs for fault in tab.run("return window.faults ?? []")]
    for tab in tabs:
        tab.leave()
    assert not faults


@pytest.fixture
def at(tab, table):
    west, east, south, north = extent_of(Playfield.parse(table.client.get_playfield("table-1")))

    def place(x, y):
        box = tab.box("#frame")
        across, down = (x - west) / (east - west), (north - y) / (north - south)
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    return place


@pytest.fixture
def drawings(table):
    def stored(*names):
        """Waits until the daemon has exactly these."""

        def found():
            by_id = {it.id: it for it in table.client.list_annotations("table-1").annotations}
            return by_id.keys() == set(names) and [by_id]

        return eventually(found)[0]

    return stored


def draw(tab, at, tool, points, name=None, done=True):
    tab.tap(f"button[data-tool={tool}]")
    for count, point in enumerate(points, 1):
        tab.touch([at(*point)])
        eventually(lambda count=count: len(tab.each("#draft circle", "1")) == count, every=0.05)
    if name:
        tab.type("#draft-name", name)
    if done:
        tab.tap("#draft-done")


def near(points, cm=0.6):
    return [pytest.approx(point, abs=cm) for point in points]


def test_erase_takes_the_nearest_line_once_and_can_be_undone(tab, at, table, drawings):
    table.client.draw_path("table-1", "plan", "line", [[-40, 0], [40, 0]])
    table.client.draw_polygon("table-1", "plan", "later", [[-20, -20], [20, -20], [20, 20], [-20, 20]])
    before = drawings("line", "later")
    tab.until_text("#drawings text", "later")
    assert "line" in tab.texts("#drawings text")
    tab.tap("button[data-tool=erase]")
    tab.mouse([at(5, 1)], [at(5, 1)])
    tab.until_text("#draft-hint", "Erased “line”")
    drawings("later")
    tab.tap("#draft-undo")
    assert drawings("line", "later")["line"].shape == before["line"].shape
    tab.touch([at(-8, 10)])
    drawings("line")


def test_no_drawing_replaces_another_unasked(tab, at, table, drawings):
    first, second = [[-40, 20], [0, 20]], [[-40, -20], [0, -20]]
    table.client.draw_path("table-1", "drawn", "home", first)
    draw(tab, at, "path", second, "home")
    tab.until_text("#question", "already a drawing called “home”")
    tab.tap("#question-no")
    assert drawings("home", "home-2")["home"].shape.points == near(first)
    draw(tab, at, "path", [[10, 0], [40, 0]], "home")
    tab.tap("#question-yes")
    eventually(lambda: drawings("home", "home-2")["home"].shape.points == near([[10, 0], [40, 0]]))


def test_drawings_made_while_others_are_still_saving_all_stay(tab, at, table, drawings):
    # The daemon gets the first request, but its answer is lost. Later ones wait for `release`.
    tab.run("""
      const [real, gate] = [fetch, new Promise((resolve) => (window.release = resolve))];
      let calls = 0;
      window.fetch = async (path, options) => {
        if (!path.includes("add_annotation")) return real(path, options);
        if (calls++) return gate.then(() => real(path, options));
        await real(path, options);
        throw new TypeError("the connection dropped");
      };""")
    paths = [[[-40, y], [30, y]] for y in (25, 0, -25)]
    draw(tab, at, "path", paths[0])
    draw(tab, at, "path", paths[1])
    draw(tab, at, "path", paths[2], done=False)
    assert tab.texts("#unsaved text") == ["saving…"] * 2
    tab.run("release()")
    eventually(lambda: not tab.texts("#unsaved text"))
    tab.tap("#draft-done")
    saved = drawings("path 1", "path 2", "path 3")
    assert [saved[f"path {n}"].shape.points for n in (1, 2, 3)] == [near(path) for path in paths]
    assert all(it.keep for it in saved.values())


def test_a_pinch_zooms_and_neither_it_nor_a_slip_draws(tab, at, drawings):
    tab.tap("button[data-tool=path]")
    (x, y), width = at(10, 5), tab.box("#frame")["width"]
    tab.touch(*([(x + side * reach, y) for reach in (40, 70, 100)] for side in (-1, 1)))
    assert tab.box("#frame")["width"] == pytest.approx(2.5 * width, rel=0.05)
    assert at(10, 5) == pytest.approx((x, y), abs=3)
    assert not tab.each("#draft circle", "1")

    x, y = at(0, 0)
    tab.mouse([(x, y), (x + 9, y), (x + 17, y + 5)], [(x, y)])
    assert len(tab.each("#draft circle", "1")) == 1
    tab.touch([at(10, 10), at(15, 10), at(20, 10)])
    assert tab.texts("#draft-hint") == ["Press Done to save it."] and not drawings()
    tab.tap("#draft-done")
    assert drawings("path 1")["path 1"].shape.points == near([[0, 0], [10, 10], [15, 10], [20, 10]], 0.3)
    tab.tap("#unzoom")
    eventually(lambda: tab.box("#frame")["width"] == pytest.approx(width))


def test_done_works_straight_after_a_quick_stroke(tab, at, drawings):
    tab.tap("button[data-tool=path]")
    tab.touch([at(x, 0) for x in (-50, -25, 0, 25, 50)])
    tab.tap("#draft-done")
    assert drawings("path 1")["path 1"].shape.points[-1:] == near([[50, 0]], 0.5)


def test_keys_draw_and_erase_and_switches_last(tab, table, drawings):
    table.client.draw_marker("table-1", "drawn", "dot", 30, 30)
    tab.until_text("#layers", "drawn")
    tab.tap("#layers button:nth-child(3)")
    eventually(lambda: not tab.each("#drawings .drawing", "1"))
    tab.open(tab.address)
    tab.until_text("#layers [aria-pressed=false]", "drawn")

    name = "Team\N{NO-BREAK SPACE}\N{WOMAN}\N{ZERO WIDTH JOINER}\N{ROCKET}"
    tab.each("button[data-tool=gate]", "it.focus()")
    tab.keys(Keys.ENTER, Keys.LEFT * 3, " ", Keys.RIGHT * 8, Keys.UP, " ")
    tab.each("#draft-name", f"it.value = {json.dumps(name)}")  # drivers cannot type emoji
    tab.keys(Keys.ENTER)
    assert drawings("dot", name)[name].shape.points == near([[-3, 0], [5, 1]], 0.01)
    tab.until_text("#drawings text", name)  # its layer is shown again
    tab.each("button[data-tool=erase]", "it.focus()")
    tab.keys(Keys.ENTER, Keys.RIGHT, " ")
    drawings("dot")


def test_a_renamed_robot_is_the_same_robot(tab, table):
    client, ring = table.client, '.robot[data-name="{}"] .rim'
    stroke = eventually(lambda: tab.each(ring.format("apriltag_7"), "it.getAttribute('stroke')"))
    mounts = {it.tag.number: it.params.model_dump() for it in client.list_tag_parameters()}
    since = client.get_health().seq
    try:
        client.register_tag("apriltag", 7, **mounts[7] | {"name": "rover", "label": LONG_NAME + "A"})
        client.register_tag("apriltag", 8, **mounts[8] | {"label": LONG_NAME + "B"})
        assert eventually(lambda: tab.each(ring.format("rover"), "it.getAttribute('stroke')")) == stroke
        tab.until_text("#robot-table", LONG_NAME + "B")
        assert len(tab.texts("#robot-table .name")) == 4
        assert not any(tab.each("#robot-table td", "it.scrollWidth > it.clientWidth + 1"))
        lost = client.get_events(since, "tag_lost").events
        assert not [it for it in lost if it.payload["robot"] == "apriltag_7"]
    finally:
        for number in (7, 8):
            client.register_tag("apriltag", number, **mounts[number] | {"label": ""})


def test_full_screen_and_a_phone_held_sideways_can_draw_and_show_errors(tab, at, drawings):
    def in_view(selector):
        box, (width, height) = tab.box(selector), tab.run("return [innerWidth, innerHeight]")
        return (
            box["width"]
            and 0 <= box["left"] < box["right"] <= width
            and 0 <= box["top"] < box["bottom"] <= height
        )

    tab.resize(SIDEWAYS)
    eventually(lambda: in_view("#frame"))
    draw(tab, at, "gate", [[0, -10], [0, 10]], done=False)
    assert tab.box("#frame")["width"] > 500 and all(map(in_view, ["#frame", "#draft-done", ".tools"]))
    tab.tap("#draft-done")
    drawings("gate 1")

    tab.resize(WINDOW)
    tab.tap("#fill-screen")
    eventually(lambda: tab.run("return Boolean(document.fullscreenElement)") and not tab.texts("aside"))
    draw(tab, at, "zone", [[0, 0], [30, 0], [30, 20]], "n" * 70)
    tab.until_text("#toast", "The zone was not saved")
    assert in_view("#toast")
    tab.tap("#toast button:first-of-type")
    eventually(lambda: len(tab.each("#draft circle", "1")) == 3)
    tab.type("#draft-name", "pit")
    tab.tap("#draft-done")
    drawings("gate 1", "pit")
    tab.tap("#fill-screen")
    tab.until_text("aside", "Robots")


def test_after_a_restart_the_picture_is_grey_until_a_new_one_comes(tabs, table):
    port = table.web_port
    for tab in tabs:
        tab.open(f"http://127.0.0.1:{port}/")
        tab.until_text("#summary", "Live")
    table.stop()
    for tab in tabs:
        tab.until_text(".blocked #notice-title", "AprilCam is not running")
        # Pictures are held back at the last step, so the page knows that all else is running again.
        tab.run("""
          const [real, gate] = [createImageBitmap, new Promise((resolve) => (window.release = resolve))];
          window.createImageBitmap = (jpeg) => gate.then(() => real(jpeg));
          window.said = [];
          const pill = document.getElementById("summary");
          new MutationObserver(() => said.push(pill.textContent)).observe(pill, { childList: true });""")
    table.start(*table.arguments, "--web-port", port)
    for tab in tabs:
        tab.until_text(".blocked #notice-title", "Waiting for the picture")
        assert not [text for text in tab.run("return said") if "Live" in text]
        tab.run("release()")
        tab.until_text("#summary", "Live")


def test_a_phone_that_loses_its_connection_is_not_told_to_start_the_daemon(tabs, table):
    with running(["-m", "aprilcam", "view", "--host", "127.0.0.2", "--port", "0"], table.env) as view:
        for tab in tabs:
            tab.open(view.first_line)
            tab.until_text("#summary", "Live")
    for tab in tabs:
        tab.until_text("#notice", "Check this device's Wi-Fi")
        assert "daemon start" not in tab.texts("#notice")[0]


def test_in_a_crowd_names_fit_colours_are_stable_and_one_can_be_picked_out(tabs, daemon, tmp_path):
    crowd = daemon(*photograph_crowd(tmp_path))
    crowd.client.register_tag("apriltag", 17, mount_z=2, label="Red Dragons")
    for tab in tabs:
        tab.open(gateway_address(crowd.domain, wait_s=30))
        check_crowd(tab)


def check_crowd(tab):
    tab.until_text("#robot-count", "30 in view")
    colors = dict(tab.each(".robot", "[it.dataset.name, it.querySelector('.rim').getAttribute('stroke')]"))
    assert len(set(colors.values())) == 30
    assert colors["apriltag_17"] == "oklch(0.88 0.17 177.6)"  # in both browsers, whoever came first

    tab.until_text("#summary", "Live")
    boxes = [it for it in tab.each(".robot text", "it.getBoundingClientRect().toJSON()") if it["width"]]
    assert len(boxes) >= 15
    assert not [(a, b) for a in boxes for b in boxes if a is not b and overlap(a, b)]

    tab.type("#robot-search", "dragons")
    eventually(lambda: tab.texts("#robot-table .name") == ["Red Dragons"])
    tab.until_text(".robot.chosen text", "Red Dragons")
    tab.keys(Keys.BACKSPACE * 7)
    ring = tab.box('.robot[data-name="apriltag_25"] .rim')
    tab.touch([(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)])
    eventually(lambda: tab.each(".chosen[data-name]", "it.dataset.name") == ["apriltag_25"] * 2)


def overlap(a, b, slack_px=4):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) > slack_px
