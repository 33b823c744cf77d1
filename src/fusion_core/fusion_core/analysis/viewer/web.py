"""Serves Rerun's viewer to a browser, on loopback, in a page that may reach no other machine.

The page is our own because Rerun's neither turns off its update check nor places the time cursor.
"""

import json
import secrets
import shutil
import sys
import threading
import webbrowser
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

from fusion_core.analysis.viewer.sdk import rr
from fusion_core.analysis.viewer.settings import (
    LOOPBACK,
    TILE_HOST,
    TIMELINE,
    ViewSettings,
    has_screen,
)
from fusion_core.analysis.viewer.window import free_port
from fusion_core.clock import to_ns
from fusion_core.errors import UserError

_FILE_NAME = "run.rrd"
_RERUNS_FILES = {"re_viewer.js": "text/javascript", "re_viewer_bg.wasm": "application/wasm"}
_POLICY = (
    "default-src 'none'; script-src 'self' 'unsafe-inline' 'wasm-unsafe-eval'; "
    "style-src 'unsafe-inline'; img-src data: blob:; connect-src 'self'"
)
_PAUSED = 1


class WebViewer(ThreadingHTTPServer):
    """Serves the viewer until it is closed. `source` is a Rerun file, or a live relay's URI."""

    # On Windows it would let two servers share a port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, source: Path | str, settings: ViewSettings) -> None:
        try:
            super().__init__((LOOPBACK, settings.port or 0), _Handler)
        except OSError as error:
            raise UserError(
                f"Port {settings.port} cannot be used: {error.strerror}. Give another --port."
            ) from None
        # Keeps other users of this machine, and other pages in the browser, from the data.
        self.folder = f"/{secrets.token_urlsafe(9)}/"
        self.url = f"http://{LOOPBACK}:{self.server_port}{self.folder}"
        self.source = source
        self.policy = _POLICY + (f" https://{TILE_HOST}" if settings.has_map else "")
        self.for_page: dict[str, Any] = {"source": source, "pause": None}
        if isinstance(source, Path):
            self.for_page = {"source": _FILE_NAME, "pause": list(pause_request(settings.at_s))}
        else:
            self.policy += f" http://{urlsplit(source).netloc}"
        self.reruns_port = free_port()
        rr.serve_web_viewer(bind_ip=LOOPBACK, web_port=self.reruns_port, open_browser=False)
        threading.Thread(target=self.serve_forever, name="web viewer", daemon=True).start()

    def open_browser(self) -> None:
        """Without a screen it does nothing, since a text browser would take the terminal."""
        if has_screen():
            threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: WebViewer

    def do_GET(self) -> None:
        server, path = self.server, urlsplit(self.path).path
        name = path.removeprefix(server.folder) if path.startswith(server.folder) else None
        # The user may close the page at any time.
        with suppress(ConnectionError):
            if name == "":
                with Path(__file__).with_name("web.html").open("rb") as page:
                    self._answer("text/html", page)
            elif name == "settings.json":
                self._answer("application/json")
                self.wfile.write(json.dumps(server.for_page).encode())
            elif name == _FILE_NAME and isinstance(server.source, Path):
                with server.source.open("rb") as file:
                    self._answer("application/octet-stream", file)
            elif name in _RERUNS_FILES:
                with closing(HTTPConnection(LOOPBACK, server.reruns_port)) as reruns:
                    reruns.request("GET", f"/{name}")
                    self._answer(_RERUNS_FILES[name], reruns.getresponse())
            else:
                self.send_error(HTTPStatus.NOT_FOUND, explain="Open the address that was printed")

    def log_message(self, *_: Any, **__: Any) -> None:
        """Requests are of no interest on the terminal."""

    def _answer(self, content_type: str, content: BinaryIO | None = None) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Security-Policy", self.server.policy)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        if content:
            shutil.copyfileobj(content, self.wfile)


def pause_request(at_s: float | None) -> bytes:
    """Encodes Rerun's ViewerControlRequest that pauses at this time, or wherever the cursor is."""
    timeline = _field(2, _field(1, TIMELINE.encode()))
    time = b"" if at_s is None else _field(3, _field(1, to_ns(at_s)))
    return _field(6, timeline + time + _field(5, _PAUSED))


def _field(number: int, value: int | bytes) -> bytes:
    """A field in protobuf's wire format."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
