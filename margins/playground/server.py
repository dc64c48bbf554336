"""The page over HTTP, for this computer only."""

import json
import secrets
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from threading import Lock
from typing import Any

from margins.playground.answers import Answerer
from margins.playground.files import page_files
from margins.playground.live import ModelFile
from margins.playground.offer import Offer

LARGEST_REQUEST = 100_000  # bytes; the most points, with every digit, take a third of it

_LOOPBACK = "127.0.0.1"
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class PlaygroundServer(ThreadingHTTPServer):
    """Every path starts with a random token, so that no other user or web page can reach the points."""

    def __init__(self, offer: Offer | ModelFile, port: int = 0) -> None:
        self.token = secrets.token_urlsafe(16)
        self.answerer = Answerer(offer)
        self.files = page_files()
        self.one_fit = Lock()
        super().__init__((_LOOPBACK, port), _Handler)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer would also look up this computer's name, which can take seconds

    @property
    def port(self) -> int:
        return int(self.server_address[1])

    @property
    def url(self) -> str:
        return f"http://{_LOOPBACK}:{self.port}/{self.token}/"


class _Handler(BaseHTTPRequestHandler):
    server: PlaygroundServer
    protocol_version = "HTTP/1.1"  # one connection serves a whole drag
    disable_nagle_algorithm = True
    timeout = 30

    def do_GET(self) -> None:
        if (name := self._admitted()) is None:
            return
        name = name or "index.html"
        if name in self.server.files:
            self._send(HTTPStatus.OK, self.server.files[name], _TYPES[name.rpartition(".")[2]])
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "The playground has no such file.")

    def do_POST(self) -> None:
        if (name := self._admitted()) is None:
            return
        length = self.headers.get("Content-Length", "")
        if name != "ask":
            self._refuse(HTTPStatus.NOT_FOUND, "Requests go to ask.")
        elif not (length.isascii() and length.isdigit()):
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "A request must state its length.")
        elif float(length) > LARGEST_REQUEST:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A request has at most {LARGEST_REQUEST:,} bytes.")
        else:
            self._answer(self.rfile.read(int(float(length))))

    def handle(self) -> None:
        with suppress(ConnectionError):  # the tab was closed during a fit
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """A drag makes hundreds of requests, so none is logged."""

    def _admitted(self) -> str | None:
        """The path after the token, or None once the request has been refused."""
        # A web page can point a name of its own at this address, but the Host header then shows that name.
        host = self.headers.get("Host", "").lower().partition(":")[0]
        token, slash, name = self.path.partition("?")[0].removeprefix("/").partition("/")
        if host not in (_LOOPBACK, "localhost"):
            self._refuse(HTTPStatus.FORBIDDEN, f"The playground answers only as {_LOOPBACK} or localhost.")
        elif not (slash and secrets.compare_digest(token.encode(), self.server.token.encode())):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the whole address that `margins playground` printed.")
        else:
            return name
        return None

    def _answer(self, body: bytes) -> None:
        try:
            request = json.loads(body)
        except (ValueError, RecursionError):
            self._refuse(HTTPStatus.BAD_REQUEST, "The request is not JSON.")
            return
        with self.server.one_fit:
            answer = self.server.answerer.answer(request)
        status = HTTPStatus.BAD_REQUEST if "error" in answer else HTTPStatus.OK
        self._send(status, json.dumps(answer, separators=(",", ":")), "application/json")

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self.close_connection = True  # the body may not have been read
        self._send(status, reason, "text/plain")

    def _send(self, status: HTTPStatus, text: str, kind: str) -> None:
        body = text.encode()
        self.send_response(status)
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body)), **_HEADERS}
        for name, value in (headers | ({"Connection": "close"} if self.close_connection else {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
