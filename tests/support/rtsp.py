"""As much of an RTSP camera as a client needs: H.264 over interleaved TCP, behind a password."""

import base64
import itertools
import re
import struct
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from socketserver import StreamRequestHandler, ThreadingTCPServer

import av
from PIL import Image

RATE = 25
_SDP = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=Camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n"
    "a=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:track1\r\n"
)


def film(colours):
    """One access unit for each colour. Only the first is a key frame."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 320, 240, "yuv420p"
    encoder.time_base = Fraction(1, RATE)
    encoder.options = {"tune": "zerolatency", "x264-params": "scenecut=0:threads=1"}
    frames = [av.VideoFrame.from_image(Image.new("RGB", (320, 240), each)) for each in colours]
    return [bytes(packet) for frame in [*frames, None] for packet in encoder.encode(frame)]


@contextmanager
def rtsp_camera(units, login):
    """Gives the port. It plays the units round and round."""
    with ThreadingTCPServer(("127.0.0.1", 0), _Session) as server:
        server.units, server.daemon_threads = units, True
        server.login = b"Basic " + base64.b64encode(login.encode())
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class _Session(StreamRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            while request := b"".join(itertools.takewhile(bytes.strip, self.rfile)):
                if self.answer(request) and request.startswith(b"PLAY"):
                    self.play()

    def answer(self, request):
        status, headers, body = "200 OK", ["Session: 1"], ""
        if self.server.login not in request:
            status, headers = "401 Unauthorized", ['WWW-Authenticate: Basic realm="camera"']
        elif request.startswith(b"DESCRIBE"):
            headers, body = ["Content-Type: application/sdp"], _SDP
        elif request.startswith(b"SETUP"):
            headers.append("Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
        headers += [re.search(rb"CSeq: \d+", request)[0].decode(), f"Content-Length: {len(body)}"]
        self.wfile.write("\r\n".join([f"RTSP/1.0 {status}", *headers, "", body]).encode())
        return status == "200 OK"

    def play(self):
        sequence = itertools.count()
        for number, unit in enumerate(itertools.cycle(self.server.units)):
            *early, last = re.split(rb"\0?\0\0\x01", unit)[1:]
            for nal, marker in [*((each, 0) for each in early), (last, 0x80)]:
                stamp = number * 90_000 // RATE
                rtp = struct.pack(">BBHII", 0x80, marker | 96, next(sequence), stamp, 1) + nal
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(rtp)) + rtp)
            time.sleep(1 / RATE)
