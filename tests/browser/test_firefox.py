"""A smoke test in the Firefox that is installed. Playwright cannot drive that, so this speaks WebDriver BiDi to it."""

import json
import os
import shutil
import time
from contextlib import closing

import pytest
from driving import ADDRESS, PATIENCE, running, serving
from websocket import create_connection

from margins.playground.offer import make_offer

ROOT = "document.getElementById('playground').shadowRoot"


def eventually(find):
    for _ in range(PATIENCE // 100):
        if found := find():
            return found
        time.sleep(0.1)
    raise TimeoutError("Firefox did not get there in time.")


class Firefox:
    def __init__(self, socket):
        self.socket = socket
        self.send("session.new", capabilities={})
        self.tab = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self.socket.recv())
        assert answer["type"] == "success", answer
        return answer["result"]

    def read(self, selector, expression="textContent"):
        """Of the first element that matches, once the page shows the whole scene of its state."""
        script = f"JSON.stringify({ROOT}?.querySelector('[data-settled] {selector}')?.{expression} ?? null)"
        target = {"context": self.tab}
        run = lambda: self.send("script.evaluate", expression=script, target=target, awaitPromise=False)  # noqa: E731
        return eventually(lambda: json.loads(run()["result"]["value"]))

    def centre(self, selector):
        box = self.read(selector, "getBoundingClientRect()")
        return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)

    def press(self, *places):
        """A click at one place, or a drag through several."""
        first, *rest = [{"type": "pointerMove", "x": x, "y": y} for x, y in places]
        self._perform(
            "pointer", [first, {"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}]
        )

    def type(self, text):
        keys = text.replace("\n", "\ue006")  # WebDriver's code for Enter
        self._perform("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def _perform(self, kind, actions):
        self.send("input.performActions", context=self.tab, actions=[{"type": kind, "id": kind, "actions": actions}])


@pytest.fixture
def firefox(tmp_path):
    program = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "This needs Firefox. Install it (apt-get install firefox-esr), or set FIREFOX to its path."
    command = [program, "--headless", "--no-remote", "--profile", tmp_path, "--remote-debugging-port=0"]
    with running(command, tmp_path, HOME=tmp_path):
        note = tmp_path / "WebDriverBiDiServer.json"
        port = json.loads(eventually(lambda: note.exists() and note.read_text()))["ws_port"]
        with closing(create_connection(f"ws://127.0.0.1:{port}/session", timeout=60, suppress_origin=True)) as socket:
            yield Firefox(socket)


def test_the_page_works_in_firefox(firefox):
    margin = '[data-figure="margin"] dd'
    with serving(make_offer()) as server:
        firefox.send("browsingContext.setViewport", context=firefox.tab, viewport={"width": 1366, "height": 768})
        address = f"{server.url}#model=hard_margin&table=true&points="
        firefox.send("browsingContext.navigate", context=firefox.tab, url=address, wait="complete")
        firefox.press(firefox.centre("textarea"))
        firefox.type("-2, 0, -1; 2, 0, +1\n")
        assert (firefox.read(margin), firefox.read("td.alpha")) == ("2", "1/2")
        assert firefox.read(".dual math", "getBoundingClientRect().width") > 20

        (left, y), (right, _) = (firefox.centre(f'.point[data-index="{i}"]') for i in (0, 1))
        firefox.press((right, y), (right - 20, y), ((left + right) // 2, y))
        assert float(firefox.read(margin)) == pytest.approx(1, abs=0.03)
        firefox.send("script.evaluate", expression=ADDRESS, target={"context": firefox.tab}, awaitPromise=True)
        firefox.send("browsingContext.reload", context=firefox.tab, wait="complete")
        assert float(firefox.read(margin)) == pytest.approx(1, abs=0.03)
