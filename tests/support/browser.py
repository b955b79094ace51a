"""The report in a real browser."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
needs_browser = pytest.mark.skipif(
    not BROWSER, reason="THE REPORT WAS NOT TESTED IN A BROWSER: needs Chromium"
)


@contextmanager
def opened(report):
    """Fails if the page logs a problem, or asks for any other file."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=["--disable-quic"])
        page, problems, requests = browser.new_page(viewport={"width": 1280, "height": 800}), [], []
        page.on(
            "console", lambda message: message.type in ("error", "warning") and problems.append(message.text)
        )
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        yield page
        browser.close()
    assert (problems, set(requests)) == ([], {report.as_uri()})
