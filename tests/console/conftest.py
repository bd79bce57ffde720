import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.harness import Service

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def key():
    return "console-secret"


@pytest.fixture(scope="session")
def keyed(tmp_path_factory, key):
    with Service(tmp_path_factory.mktemp("console"), api_key=key, api_processes=1) as service:
        yield service
    assert [entry for entry in service.log() if "traceback" in entry] == []


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Put Chromium on the PATH, or leave these tests out with -m 'not browser'."
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser, keyed):
    """Fails the test on a script error, a breach of the content policy or a request to another host."""
    home, faults = str(keyed.base_url).rstrip("/"), []

    def note_message(message):
        # The browser also logs each refusal by the API, and tests provoke those.
        if message.type == "error" and not message.location["url"].startswith(f"{home}/v1/"):
            faults.append(message.text)

    def note_request(request):
        if not request.url.startswith((home, f"blob:{home}", "data:")):
            faults.append(request.url)

    with browser.new_context(base_url=home) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", note_message)
        page.on("request", note_request)
        yield page
    assert faults == []
