import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect
from web_browser import PROJECTOR, SLOW_FEEDS, chromium
from web_film import film_table

from aprilcam.bringup.registry import gateway_address
from harness import Daemon, eventually

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def film(tmp_path_factory):
    return film_table(tmp_path_factory.mktemp("film"))


@pytest.fixture(scope="module")
def table(film, tmp_path_factory):
    with closing(Daemon(tmp_path_factory.mktemp("daemon"))) as running:
        running.start(*film)
        eventually(lambda: running.client.list_cameras()[0].located, timeout=90)
        yield running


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
        address = address or gateway_address(request.getfixturevalue("table").domain, wait_s=30)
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
