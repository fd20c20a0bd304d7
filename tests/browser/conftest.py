import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.serving import launch
from tests.browser import dots
from tests.support.tables import ROOT

expect.set_options(timeout=30_000)

# The headless shell has no browser interface to render, and opens a page about twice as fast.
_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
_DEFAULT_BROWSER_PATHS = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "C:/Program Files/Google/Chrome/Application/chrome.exe",
    "C:/Program Files (x86)/Microsoft/Edge/Application/msedge.exe",
)


def find_browser_path():
    """Return the path of an installed Chromium-based browser. If there is none, fail in CI and skip elsewhere."""
    installed_paths = [candidate for candidate in _DEFAULT_BROWSER_PATHS if Path(candidate).exists()]
    path = next(filter(None, [*map(shutil.which, _BROWSERS), *installed_paths]), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Neither Chromium, Chrome nor Edge is installed.")
    return path


@pytest.fixture(scope="session")
def command():
    """DTREE_LAB names an installed command to test in place of the checkout."""
    return shlex.split(os.environ.get("DTREE_LAB", "")) or [sys.executable, ROOT / "scripts" / "launch.py"]


@pytest.fixture(scope="session")
def start_server(tmp_path_factory, command):
    # With no PATH there is no `dot`, and in the C locale nothing is UTF-8 unless the code says so.
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    environment |= {} if sys.platform == "win32" else {"PATH": ""}
    return lambda **options: launch(command, cwd=tmp_path_factory.mktemp("elsewhere"), env=environment, **options)


@pytest.fixture(scope="session")
def browser():
    path = find_browser_path()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture(scope="session")
def server(browser, start_server):
    with start_server() as started:
        yield started.url


@pytest.fixture
def open_app(browser, request):
    """Return a function that opens a URL. Teardown asserts no script errors and no requests to other hosts."""
    errors, contexts = [], []

    def open_page(url, width=1366, **options):
        url = url if "://" in url else request.getfixturevalue("server") + url
        origin = "/".join(url.split("/")[:3])
        contexts.append(browser.new_context(viewport={"width": width, "height": 768}, **options))
        page = contexts[-1].new_page()
        page.add_init_script(dots.RECORD_DRAWING_SCRIPT)
        page.sent = []
        page.on("pageerror", lambda error: errors.append(error))
        allowed_prefixes = origin, "blob:", "data:"
        page.on("request", lambda sent: sent.url.startswith(allowed_prefixes) or errors.append(sent.url))
        page.on("websocket", lambda socket: socket.on("framesent", lambda frame: page.sent.append(frame)))
        page.goto(url)
        expect(page.get_by_test_id("stSidebar")).to_be_attached()
        return wait_until_idle(page)

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


def wait_until_idle(page):
    """Wait until the Streamlit script is not running, and return `page`."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    return page


def get_bounding_box(locator):
    """Return the bounding box of `locator`, retrying because a rerun may replace the element."""
    for _ in range(20):
        expect(locator).to_be_attached()
        if box := locator.bounding_box():
            return box
        locator.page.wait_for_timeout(100)
    raise AssertionError(f"{locator} is not visible.")
