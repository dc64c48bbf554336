"""The playground in a real browser. Run these with `pytest tests/browser`, after `pip install -e ".[browser]"`."""

import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import pytest
from driving import LONG_TIMERS, PATIENCE, Playground, chromium, serving
from threadpoolctl import threadpool_limits

from margins.cli import main
from margins.playground.offer import make_offer
from margins.playground.server import PlaygroundServer

ROOT = Path(__file__).parents[2]
threadpool_limits(1)


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def spare_pages():
    """Blank pages, by their options. A new window costs Chromium more than most tests do, so each is used again."""
    return defaultdict(list)


@pytest.fixture
def new_page(browser, spare_pages):
    """A page that fails the test if a script raises an error, or asks for anything that is not on this computer."""
    faults, used = [], []

    def note(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            faults.append(request.url)

    listeners = {
        "pageerror": lambda error: faults.append(error.stack),
        "console": lambda message: "Content Security" in message.text and faults.append(message.text),
        "request": note,
    }

    def make(width=1400, height=800, script="", **options):
        spare = spare_pages[script, repr(sorted(options.items()))]
        if not spare:
            spare.append(browser.new_context(**options).new_page())
            if script:
                spare[0].add_init_script(script)
        page = spare.pop()
        used.append((page, spare))
        page.set_viewport_size({"width": width, "height": height})
        page.set_default_timeout(PATIENCE)
        for event, listener in listeners.items():
            page.on(event, listener)
        return page

    yield make
    for page, spare in used:
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
        page.unroute_all(behavior="ignoreErrors")
        page.context.set_offline(False)
        page.goto("about:blank")
        spare.append(page)
    assert faults == []


@pytest.fixture
def open_page(new_page):
    """Serves an offer, and opens it at the state that `address` describes."""
    with ExitStack() as servers:

        def visit(offer=None, address="", **options):
            server = servers.enter_context(serving(offer or make_offer()))
            page = new_page(script=LONG_TIMERS, **options)
            page.goto(f"{server.url}#{address}")
            return Playground(page).settled()

        yield visit


@pytest.fixture
def offer_of(monkeypatch):
    """What the command would serve, given these arguments."""

    def run(*arguments):
        servers = []
        with monkeypatch.context() as patch:
            patch.setattr(PlaygroundServer, "serve_forever", lambda self: servers.append(self))
            assert main(["playground", "--no-browser", *map(str, arguments)]) == 0
        return servers[0].answerer.offer

    return run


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
