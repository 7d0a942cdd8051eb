"""The live page in a real browser."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PROJECTOR = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
_QUIET = ["background-networking", "component-update", "sync", "quic"]


@contextmanager
def chromium(executable):
    arguments = [*(f"--disable-{feature}" for feature in _QUIET), "--no-first-run"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=arguments)
        try:
            yield browser
        finally:
            browser.close()
