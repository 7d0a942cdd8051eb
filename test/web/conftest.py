import shutil

import pytest
from playwright.sync_api import expect
from web_browser import PROJECTOR, SLOW_FEEDS, chromium

from aprilcam.bringup.registry import gateway_address

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (executable := shutil.which("chromium")):
        pytest.skip("there is no `chromium` on the PATH")
    with chromium(executable) as running:
        yield running


@pytest.fixture
def open_page(browser, request):
    """Fails the test on a script error, a breach of the page's policy, or a request to anywhere else."""
    faults = []

    def opened(address=None, query="", device=PROJECTOR):
        address = address or gateway_address(request.getfixturevalue("sim_daemon").domain, wait_s=30)
        page = browser.new_context(**device).new_page()
        page.add_init_script(SLOW_FEEDS)
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda it: "Content Security Policy" in it.text and faults.append(it.text))
        page.on("request", lambda it: address in it.url or faults.append(it.url))
        page.goto(address + query)
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert not faults
