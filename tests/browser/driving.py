"""Starts Chromium and a server, and uses the page as a person would."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from threading import Thread

from playwright.sync_api import expect, sync_playwright

from margins.playground.server import PlaygroundServer

PATIENCE = 120_000  # milliseconds; only a failure waits this long
expect.set_options(timeout=PATIENCE)
# The address is written after a pause. A longer timer of the page's own comes after that on any computer.
ADDRESS = "new Promise((done) => setTimeout(() => done(location.href), 150))"
# While the page is `holding`, its requests wait.
GATE = """() => {
    const fetchNow = window.fetch;
    window.fetch = async (...request) => { await window.gate; return fetchNow(...request); };
}"""
# After about a second the page says that it is waiting, and after ten a notice ends. A busy computer can spend that on
# one request, so timers of a second or more wait until the test lets time pass.
LONG_TIMERS = """{
    const [start, clear, held] = [setTimeout, clearTimeout, new Map()];
    window.setTimeout = (then, delay) => {
        const id = start(delay >= 1000 ? () => {} : then, delay);
        if (delay >= 1000) held.set(id, then);
        return id;
    };
    window.clearTimeout = (id) => held.delete(id) || clear(id);
    window.letTimePass = () => [...held].forEach(([id, then]) => held.delete(id) && then());
}"""
SIZES = ("width", "height")


@contextmanager
def chromium():
    """The one that is installed on this computer. Playwright's own browsers are never downloaded."""
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        raise RuntimeError("This needs Chromium. Install it (apt-get install chromium), or set CHROMIUM to its path.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def serving(offer):
    with PlaygroundServer(offer) as server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def running(command, folder, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


class Playground:
    """The playground in a page, whether it has the tab to itself or is a notebook's output."""

    def __init__(self, page, view=0):
        self.page, self.root = page, page.locator(".playground").nth(view)
        self.picture, self.points = self.root.locator(".picture"), self.root.locator(".point")
        self.banner = self.root.locator(".banner")

    def settled(self):
        """Waits until the page shows the whole scene of its present state."""
        expect(self.root).to_have_attribute("data-settled", "")
        return self

    def next_frame(self):
        """Waits until the browser has handed the page a turn of the wheel, or its new size."""
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()
        return self.settled()

    def choose(self, menu, option):
        self.root.get_by_role("combobox", name=menu).select_option(label=option)
        return self.settled()

    def tick(self, label):
        self.root.get_by_label(label, exact=True).click()
        return self.settled()

    def box(self, name):
        return self.root.locator(f'[data-name="{name}"] .number')

    def enter(self, name, value):
        self.box(name).fill(str(value))
        self.box(name).press("Enter")
        return self.settled()

    def figure(self, name):
        return number(self.root.locator(f'[data-figure="{name}"] dd').first.inner_text())

    def value(self, role):
        return number(self.root.locator(f".problem.{role} output").inner_text())

    def type_points(self, text):
        self.root.get_by_label("Points to add").fill(text)
        self.root.get_by_label("Points to add").press("Enter")
        return self.settled()

    def rows(self):
        """What the open table says of each point: its coordinates, α, ε and y·f."""
        cells = "td > input, td.alpha, td.slack, td.score"
        read = f"rows => rows.map((row) => [...row.querySelectorAll('{cells}')].map((c) => c.value ?? c.textContent))"
        return self.root.locator("tbody tr").evaluate_all(read)

    def save(self, name):
        """The path of the file that the menu's item saves."""
        self.root.get_by_text("Save", exact=True).click()
        with self.page.expect_download() as download:
            self.button(name).click()
        return download.value.path()

    def open(self, file):
        self.root.get_by_text("Save", exact=True).click()
        with self.page.expect_file_chooser() as chooser:
            self.button("Open a saved file…").click()
        chooser.value.set_files(file)
        return self

    @contextmanager
    def holding(self):
        """No fit arrives until the block has ended."""
        if not self.page.evaluate("'gate' in window"):
            self.page.evaluate(GATE)
        self.page.evaluate("void (window.gate = new Promise((done) => (window.release = done)))")
        yield
        self.page.evaluate("release()")

    def let_time_pass(self):
        """Until every notice has had its time, and a request that is on its way is overdue."""
        self.page.evaluate("letTimePass()")
        return self

    def address(self):
        """The part after the #."""
        return self.page.evaluate(ADDRESS).partition("#")[2]

    def drawing(self):
        """All that the picture shows."""
        return self.picture.inner_html()

    def points_out_of_view(self):
        plot = self.root.locator(".border").bounding_box()
        boxes = self.points.evaluate_all("all => all.map((point) => point.getBoundingClientRect().toJSON())")
        return [
            box
            for box in boxes
            if not all(0 <= box[k] + box[size] / 2 - plot[k] <= plot[size] for k, size in zip("xy", SIZES, strict=True))
        ]

    def point(self, index):
        return self.root.locator(f'.point[data-index="{index}"]')

    def place_of(self, index):
        return centre(self.point(index))

    def drag(self, index, dx, dy):
        x, y = self.place_of(index)
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x + dx, y + dy, steps=5)
        self.page.mouse.up()
        return self.settled()


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def number(text):
    return float(text.replace("−", "-").replace("∞", "inf"))
