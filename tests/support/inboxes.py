"""Servers on loopback that take notifications: one that speaks ntfy's protocol, and one of SMTP."""

import base64
import email
import email.policy
import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

PASSWORD = "hunter-7f3a9c1e"
TOPIC = "topic-5b2d8e40"


class _Ntfy(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        login = base64.b64encode(f"sam:{PASSWORD}".encode()).decode()
        is_known = self.headers["Authorization"] == f"Basic {login}" and message["topic"] == TOPIC
        status = self.server.status if is_known else 403
        self.server.tries += 1
        if status == 200:
            self.server.messages.append(message | {"headers": dict(self.headers)})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *arguments):
        pass


@contextmanager
def ntfy_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Ntfy) as server:
        server.messages, server.status, server.tries = [], 200, 0
        server.address = f"ntfy://sam:{PASSWORD}@127.0.0.1:{server.server_port}/{TOPIC}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Mailbox:
    def __init__(self, port):
        self.port, self.messages = port, []
        self.address = f"mailto://127.0.0.1:{port}?from=hub@example.com&to=sam@example.com"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"


@contextmanager
def smtp_server():
    with socket.create_server(("127.0.0.1", 0)) as free:
        mailbox = _Mailbox(free.getsockname()[1])
    controller = Controller(mailbox, "127.0.0.1", mailbox.port, server_hostname="localhost")
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
