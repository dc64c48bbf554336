"""The playground in a real browser. Run these with `pytest tests/browser`, after `pip install -e ".[browser]"`."""

import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from driving import PATIENCE, Playground, chromium, serving
from threadpoolctl import threadpool_limits

from margins.playground.offer import make_offer

ROOT = Path(__file__).parents[2]
threadpool_limits(1)


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def new_page(browser):
    """A page that fails the test if a script raises an error, or asks for anything that is not on this computer."""
    faults, contexts = [], []

    def note(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            faults.append(request.url)

    def make(width=1400, height=800, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", note)
        return page

    yield make
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def open_page(new_page):
    """Serves an offer, and opens it at the state that `address` describes."""
    with ExitStack() as servers:

        def visit(offer=None, address="", **options):
            server, page = servers.enter_context(serving(offer or make_offer())), new_page(**options)
            page.goto(f"{server.url}#{address}")
            return Playground(page).settled()

        yield visit


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A folder outside the checkout, into which a freshly built wheel has been installed."""
    folder = tmp_path_factory.mktemp("wheel")
    leftovers = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, folder / "source", ignore=leftovers)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, folder / "source"], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", folder / "site", *folder.glob("*.whl")], check=True)
    shutil.rmtree(folder / "source")
    return folder / "site"
