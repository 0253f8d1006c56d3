"""A network camera that streams MJPEG, framed as an ESP32-CAM frames it."""

import base64
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from lapel import InputError
from lapel_sim.playback import Cue, Photo, check_speed, paced
from lapel_sim.players.link import LossyLink

USER = "camera"
_BOUNDARY = "123456789000000000000987654321"
_FRAME_SECONDS = 0.1


class MjpegCamera(ThreadingHTTPServer):
    """It repeats its current photo ten times a second, to every viewer."""

    def __init__(self, port: int, link: LossyLink, password: str | None) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Viewer)
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}") from None
        self.link, self.password = link, password
        self.jpeg: bytes | None = None
        self.viewers: set[object] = set()
        self.closing = threading.Event()
        self._began, self._speed = time.monotonic(), 1.0

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/stream"

    @property
    def is_down(self) -> bool:
        offset = (time.monotonic() - self._began) * self._speed
        return self.closing.is_set() or self.link.is_down(offset)

    def play(self, played: Iterable[Cue], speed: float) -> int:
        """Show each photo in its turn, from when the first viewer comes. Returns how many."""
        check_speed(speed)
        while not self.viewers:
            self._began = time.monotonic()
            time.sleep(_FRAME_SECONDS)
        self._began, self._speed, shown = time.monotonic(), speed, 0
        for cue in paced(played, speed):
            if isinstance(cue, Photo):
                self.jpeg, shown = cue.jpeg, shown + 1
        return shown


@contextmanager
def mjpeg_camera(
    port: int = 0, link: LossyLink | None = None, password: str | None = None
) -> Iterator[MjpegCamera]:
    with MjpegCamera(port, link or LossyLink(), password) as camera:
        threading.Thread(target=camera.serve_forever, args=[_FRAME_SECONDS], daemon=True).start()
        try:
            yield camera
        finally:
            camera.closing.set()
            camera.shutdown()


class _Viewer(BaseHTTPRequestHandler):
    server: MjpegCamera
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        self.close_connection = True
        login = base64.b64encode(f"{USER}:{self.server.password}".encode()).decode()
        if self.server.is_down:
            return
        if self.server.password and self.headers["Authorization"] != f"Basic {login}":
            self._head(401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": "0"})
            return
        form = f"multipart/x-mixed-replace;boundary={_BOUNDARY}"
        self._head(200, {"Content-Type": form, "Transfer-Encoding": "chunked"})
        self.server.viewers.add(self)
        with suppress(ConnectionError):
            self._stream()
        self.server.viewers.remove(self)

    def log_message(self, format: str, *args: Any) -> None:
        """A camera keeps no log."""

    def _head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self) -> None:
        while not self.server.is_down:
            if jpeg := self.server.jpeg:
                if self.server.link.loses():
                    jpeg = jpeg[: len(jpeg) // 2]
                part = f"Content-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                for chunk in (f"\r\n--{_BOUNDARY}\r\n".encode(), part.encode(), jpeg):
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.server.closing.wait(_FRAME_SECONDS)
