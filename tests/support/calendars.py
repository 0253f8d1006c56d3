"""Invented calendars, and a server on loopback that publishes one."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "private-7f3a9c1e"


def event(uid, title, start="20260310T100000", end="20260310T110000", *more, zone="Europe/London"):
    form = ";VALUE=DATE" if len(start) == 8 else f";TZID={zone}" if zone else ""
    times = [f"DTSTART{form}:{start}", *[f"DTEND{form}:{end}"] * bool(end)]
    return ["BEGIN:VEVENT", f"UID:{uid}", f"SUMMARY:{title}", *times, *more, "END:VEVENT"]


def calendar(*events, head=("X-WR-CALNAME:Work",)):
    lines = [line for each in events for line in each]
    return "\r\n".join(
        ["BEGIN:VCALENDAR", "VERSION:2.0", *head, *lines, "END:VCALENDAR", ""]
    ).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.server.released.wait()
        self.send_response(self.server.status)
        self.send_header("Location", self.server.location)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@contextmanager
def publishing(body, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.body, server.status, server.requests = body, 200, 0
        server.location = f"/{SECRET}/again.ics"
        server.released = threading.Event()
        server.released.set()
        server.handle_error = lambda *arguments: None
        scheme = "webcal" if tls else "http"
        server.address = f"{scheme}://127.0.0.1:{server.server_port}/{SECRET}/basic.ics"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
