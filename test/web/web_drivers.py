"""Chromium and Firefox through WebDriver, which can also touch, pinch and use keys in both."""

import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.command import Command
from web_browser import QUIET_CHROMIUM, SLOW_FEEDS

from harness import eventually

WINDOW = (1366, 625)
DRIVERS = {"chromium": "chromedriver", "firefox-esr": "geckodriver"}
# The rest of what Firefox would fetch by itself is switched off by geckodriver's own preferences.
_QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.remote.enabled": False,
    "browser.topsites.contile.enabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,  # the tests use addresses, so no name needs to resolve
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}
_WATCH_FOR_FAULTS = """
window.faults = [];
for (const type of ["error", "unhandledrejection", "securitypolicyviolation"])
  addEventListener(type, (it) => faults.push(String(it.message ?? it.reason?.stack ?? it.violatedDirective)));
"""


def lacking(name):
    """The program that this browser needs and that is not on the PATH, if any."""
    return next((it for it in (name, DRIVERS[name]) if not shutil.which(it)), None)


@contextmanager
def driven(name):
    """Selenium would download a browser or a driver whose path it is not given."""
    if lacking(name):
        pytest.skip(f"there is no `{lacking(name)}` on the PATH")
    options = webdriver.FirefoxOptions() if name == "firefox-esr" else webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = shutil.which(name), True
    if name == "firefox-esr":
        options.add_argument("-headless")
        for preference, value in (_QUIET_FIREFOX | {"dom.w3c_touch_events.enabled": 1}).items():
            options.set_preference(preference, value)
        driver = webdriver.Firefox(options, webdriver.FirefoxService(shutil.which(DRIVERS[name])))
    else:
        for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", *QUIET_CHROMIUM):
            options.add_argument(argument)
        driver = webdriver.Chrome(options, webdriver.ChromeService(shutil.which(DRIVERS[name])))
    with driver:
        yield Tab(driver)


def _move(place):
    return {"type": "pointerMove", "x": round(place[0]), "y": round(place[1]), "duration": 0}


def _press(places):
    down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
    return [_move(places[0]), down, *map(_move, places[1:]), up]


class Tab:
    def __init__(self, driver):
        self.driver = driver
        self.address = None

    def open(self, address):
        """In a new tab. Once two fingers have been injected into a tab, Chromium gives later pages in it
        clicks but no touch or pointer events, whatever the page."""
        self.leave()
        self.resize(WINDOW)
        self.driver.get(address)
        self.run(_WATCH_FOR_FAULTS + SLOW_FEEDS)
        self.address = address

    def leave(self):
        if self.address:
            old = self.driver.current_window_handle
            self.driver.switch_to.new_window("tab")
            self.driver.browsing_context.close(old)
            self.address = None

    def resize(self, size):
        viewport = {"width": size[0], "height": size[1]}
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport=viewport
        )

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def each(self, selector, expression):
        return self.run(
            f"return [...document.querySelectorAll(arguments[0])].map((it) => {expression})", selector
        )

    def texts(self, selector):
        """Of what is on show."""
        return [text for text in self.each(selector, "it.checkVisibility() && it.textContent") if text]

    def until_text(self, selector, text):
        try:
            eventually(lambda: any(text in found for found in self.texts(selector)), 60, every=0.1)
        except AssertionError:
            pytest.fail(f"{selector} shows {self.texts(selector)}, and not {text!r}")

    def box(self, selector):
        return self.each(selector, "it.getBoundingClientRect().toJSON()")[0]

    def type(self, selector, text):
        field = self.driver.find_element(By.CSS_SELECTOR, selector)
        field.clear()
        field.send_keys(text)

    def keys(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def touch(self, *fingers):
        """Each finger lands on its first place, passes through the others and lifts."""
        self._act("touch", [_press(places) for places in fingers])

    def mouse(self, *presses):
        self._act("mouse", [[step for places in presses for step in _press(places)]])

    def tap(self, selector):
        """Where it lies on the screen, so that a control that is covered or out of reach fails."""
        ready = "it.checkVisibility() && !it.disabled"
        placed = "(it.scrollIntoView({ block: 'nearest' }), it.getBoundingClientRect().toJSON())"
        [box] = eventually(lambda: [*filter(None, self.each(selector, f"{ready} && {placed}"))], every=0.05)
        self.run(
            "window.clicked = false; addEventListener('click', () => (window.clicked = true), { once: true })"
        )
        self.touch([(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)])
        eventually(
            lambda: self.run("return window.clicked"), every=0.05
        )  # the click follows the touch, later

    def _act(self, kind, pointers):
        sources = [
            {
                "type": "pointer",
                "id": f"{kind}{index}",
                "parameters": {"pointerType": kind},
                "actions": actions,
            }
            for index, actions in enumerate(pointers)
        ]
        self.driver.execute(Command.W3C_ACTIONS, {"actions": sources})
