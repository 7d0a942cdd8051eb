"""The live page in a real browser."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from harness import eventually

PROJECTOR = {"viewport": {"width": 1280, "height": 720}}
LAPTOP = {"viewport": {"width": 1366, "height": 625}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
QUIET_CHROMIUM = [
    *(
        f"--disable-{it}"
        for it in ("background-networking", "component-update", "sync", "quic", "extensions")
    ),
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*, EXCLUDE localhost",
]
# The page asks for each next value. Asking late spares a browser with no graphics card most of its drawing.
SLOW_FEEDS = """{
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (text) { setTimeout(() => send.call(this, text), 250); };
}"""
ROBOT = '#robot-marks [data-name="apriltag_7"]'
PICTURE_IS_SHOWN = """() => {
  const probe = new OffscreenCanvas(8, 8).getContext("2d");
  probe.drawImage(document.getElementById("picture"), 0, 0, 8, 8);
  return new Set(probe.getImageData(0, 0, 8, 8).data).size > 8;
}"""


@contextmanager
def chromium(executable):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET_CHROMIUM)
        try:
            yield browser
        finally:
            browser.close()


def until_live(page):
    expect(page.locator("#summary")).to_have_text("Live")
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator(ROBOT)).to_be_visible()
    expect(page.locator(ROBOT)).not_to_have_attribute("transform", page.get_attribute(ROBOT, "transform"))
    eventually(lambda: page.evaluate(PICTURE_IS_SHOWN))
    return page


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path()
