"""The built pages, opened from their files in Chromium, with no network."""

import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from browser.driving import PATIENCE, chromium
from playwright.sync_api import expect
from support import ROOT

PAGES = [*sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("tutorials/*.py")), ROOT / "README.md"]
PHONE = {"width": 375, "height": 700}


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """A page that fails the test if a script raises an error, or anything that it asks for does not come."""
    faults = []
    with browser.new_context(viewport=PHONE, offline=True) as context:
        context.set_default_timeout(PATIENCE)
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(error.stack))
        opened.on("requestfailed", lambda request: faults.append(request.url))
        yield opened
    assert faults == []


def files_linked_from(page):
    addresses = page.eval_on_selector_all("article a[href]", "links => links.map(link => link.href)")
    return {Path(url2pathname(urlparse(address).path)) for address in addresses if address.startswith("file:")}


@pytest.mark.parametrize("source", PAGES, ids=lambda path: path.stem)
def test_a_page_is_typeset_fits_a_phone_and_has_no_dead_link(source, page, built):
    page.goto((built / "html" / source.relative_to(ROOT).with_suffix(".html")).as_uri())
    page.evaluate("window.MathJax?.startup?.promise")
    assert page.locator(".math:not(:has(mjx-container)), mjx-merror").all_inner_texts() == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert [file for file in files_linked_from(page) if not file.is_file()] == []


def test_links_to_a_script_and_to_a_folder_are_downloads(page, built):
    page.goto((built / "html" / "README.html").as_uri())
    (script,) = [file for file in files_linked_from(page) if file.name == "formulations.py"]
    assert script.read_bytes() == (ROOT / "margins" / "formulations.py").read_bytes()

    page.goto((built / "html" / "docs" / "teaching.html").as_uri())
    (folder,) = [file for file in files_linked_from(page) if file.name == "homework.zip"]
    with zipfile.ZipFile(folder) as archive:
        assert "homework/homework.ipynb" in archive.namelist()


def test_a_search_finds_pages_and_tutorials(browser, built):
    """The site is served here, because a browser does not let a page in a file read the excerpts from other files."""
    handler = partial(SimpleHTTPRequestHandler, directory=built / "html")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as page:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            page.goto(f"http://127.0.0.1:{server.server_port}/search.html?q=slater", timeout=PATIENCE)
            for found in ("docs/optimum.html", "tutorials/10_prices_and_proofs.html"):
                result = page.locator(f"#search-results li:has(a[href^='{found}'])").first
                expect(result.locator(".context")).to_contain_text("Slater")
        finally:
            server.shutdown()
