"""The app in real Chromium, started as a user starts it. Any request that it makes to the outside is caught."""

import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, nullcontext, suppress

import pytest
from PIL import Image
from playwright.sync_api import TimeoutError as NotInTime
from playwright.sync_api import expect, sync_playwright

from tests.helpers import LEAFLENS, encoded, free_port, leaflens, serving, skip_unless

expect.set_options(timeout=60_000)


def running_app(folder, **environment):
    return serving_app([*LEAFLENS, "app"], folder, **environment)


@contextmanager
def serving_app(command, folder, **environment):
    """Yields the app's address, its process, and what it asked of the proxy that stands in for the internet."""
    port = free_port()
    with serving(lambda _: (503, {}, b"")) as (outside, asked):
        proxies = {"HF_ENDPOINT": outside, "http_proxy": outside, "https_proxy": outside, "no_proxy": "127.0.0.1"}
        command = [*command, "--server.port", str(port), "--server.headless", "true"]
        with subprocess.Popen(command, cwd=folder, env=os.environ | proxies | environment) as process:
            try:
                for _ in range(1500):
                    with suppress(OSError), socket.create_connection(("localhost", port)):
                        break
                    time.sleep(0.02)
                yield f"http://localhost:{port}", process, asked
            finally:
                process.kill()


@pytest.fixture(scope="session")
def browser(tmp_path_factory, rust_photo):
    chromium = os.environ.get("LEAFLENS_CHROMIUM") or shutil.which("chromium")
    skip_unless(chromium, "needs a browser: put chromium on PATH, or name it in LEAFLENS_CHROMIUM")
    video = tmp_path_factory.mktemp("camera") / "leaf.mjpeg"
    video.write_bytes(encoded(Image.open(rust_photo).resize((1280, 960)), quality=92) * 5)
    camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags = [
        *camera,
        f"--use-file-for-fake-video-capture={video}",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="session")
def app(browser, tmp_path_factory):
    assert leaflens("download") == 0
    with running_app(tmp_path_factory.mktemp("elsewhere")) as running:
        yield running


@pytest.fixture
def blank_page(browser):
    page, addresses = browser.new_page(viewport={"width": 1280, "height": 1600}), []
    page.on("request", lambda request: addresses.append(request.url))
    yield page
    assert page.get_by_test_id("stException").count() == 0
    assert not [address for address in addresses if not re.match(r"data:|(blob:)?http://localhost:", address)]
    page.close()


@pytest.fixture
def page(app, blank_page):
    address, _, asked = app
    blank_page.goto(address)
    expect(blank_page.get_by_text("Try a sample")).to_be_visible()
    yield blank_page
    assert not asked


def part(page, key):
    return page.locator(f".st-key-{key}")


def upload(page, *files):
    page.locator("input[type=file]").set_input_files(files)


def choose(page, label, option):
    """A list closes when the page moves under it, and is then opened again."""
    wanted = page.get_by_role("option", name=option).first
    for _ in range(12):
        if not wanted.is_visible():
            page.get_by_role("combobox", name=label).click()
        with suppress(NotInTime):
            return wanted.click(timeout=5000)
    pytest.fail(f"{label} never offered {option}")


def settle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


@contextmanager
def redrawing(page, key):
    """Streamlit names a picture by its content, so a new address is a new picture."""
    settle(page)
    before = part(page, key).locator("img").get_attribute("src")
    yield
    drawn = "([css, old]) => [...document.querySelectorAll(css)].some(p => p.naturalWidth && !p.src.endsWith(old))"
    page.wait_for_function(drawn, arg=[f".st-key-{key} img", before], timeout=60_000)


def download(page, button):
    with page.expect_download() as started:
        page.get_by_test_id("stDownloadButton").get_by_role("button", name=button).first.click()
    return started.value.path()


def visit(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    expect(page).to_have_url(re.compile(name.lower()))
    expect(page.get_by_text("Try a sample")).to_have_count(0)
    settle(page)


def click_cell(page, truth, predicted, around_the_click=nullcontext):
    """Where the two labels' ticks cross."""
    settle(page)
    row, column = (
        part(page, "matrix").locator(f".{axis}tick").get_by_text(label, exact=True)
        for axis, label in (("y", truth), ("x", predicted))
    )
    expect(row).to_be_attached()
    part(page, "matrix").scroll_into_view_if_needed()
    settle(page)
    down, across = row.bounding_box(), column.bounding_box()
    with around_the_click():
        page.mouse.click(across["x"] + across["width"] / 2, down["y"] + down["height"] / 2, delay=100)
        page.wait_for_function("document.body.innerText.includes('The cell that you clicked')", timeout=60_000)
    settle(page)


def add_to_survey(page, file):
    with page.expect_response(re.compile("upload_file"), timeout=300_000):
        upload(page, file)
    page.get_by_role("button", name="Add to the survey").click()
