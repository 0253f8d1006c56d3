import io
import itertools
import logging
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
import traceback

import pytest
from PIL import Image

from lapel import InputError
from lapel_edge.devices import DeviceError, Found, cameras, reading
from lapel_edge.devices.cameras import Camera, Screen, Stream
from lapel_edge.devices.jpegs import to_jpeg
from lapel_sim.pictures import notice
from lapel_sim.players.camera import mjpeg_camera
from lapel_sim.players.link import LossyLink
from tests.support.feeds import RecordingFeed, eventually, running
from tests.support.rtsp import film, rtsp_camera

OFTEN = {"every": "0.1"}
SIGN = to_jpeg(notice(["Pool closed"]))


@pytest.fixture
def feed():
    return RecordingFeed()


def picture(frame):
    return Image.open(io.BytesIO(frame.jpeg))


def test_an_mjpeg_stream_is_sampled_and_its_pictures_are_not_encoded_again(feed):
    with mjpeg_camera(password="s3/cret") as camera:
        camera.jpeg = SIGN
        device = Stream(camera.url.replace("//", "//camera:s3%2Fcret@"), {"every": "0.5"})
        with running(device, feed) as run:
            eventually(lambda: len(feed.live) >= 3, run)
    assert {frame.jpeg for frame in feed.live} == {SIGN}
    assert all((b.at - a.at).total_seconds() > 0.2 for a, b in itertools.pairwise(feed.live))
    assert feed.connections == 1


def test_frames_that_were_cut_short_are_passed_over(feed):
    with mjpeg_camera(link=LossyLink(loss=0.5)) as camera:
        camera.jpeg = SIGN
        with running(Stream(camera.url, OFTEN), feed) as run:
            eventually(lambda: len(feed.live) >= 4, run)
    assert {frame.jpeg for frame in feed.live} == {SIGN}


def test_a_camera_is_not_read_while_the_hub_is_muted(feed):
    feed.muted = True
    with mjpeg_camera() as camera, running(Stream(camera.url, OFTEN), feed) as run:
        camera.jpeg = SIGN
        time.sleep(0.4)
        assert not camera.viewers and not feed.live
        feed.muted = False
        eventually(lambda: feed.live, run)
        feed.muted = True
        eventually(lambda: not camera.viewers, run)
        assert not run.done()


def test_a_dropped_link_is_a_failure(feed):
    with mjpeg_camera() as camera, running(Stream(camera.url, OFTEN), feed) as run:
        camera.jpeg = SIGN
        eventually(lambda: feed.live, run)
        camera.closing.set()
        assert isinstance(run.exception(30), DeviceError)


def test_a_stream_that_stalls_times_out(feed, monkeypatch):
    with mjpeg_camera() as camera, running(Stream(camera.url, OFTEN), feed) as run:
        camera.jpeg = SIGN
        eventually(lambda: feed.live, run)
        camera.jpeg = None
        monkeypatch.setattr(reading, "PATIENCE", 0.2)
        assert "sent nothing" in str(run.exception(30))


def test_a_camera_that_never_answers_does_not_hold_up_a_stop(feed, monkeypatch):
    for module in (reading, cameras):
        monkeypatch.setattr(module, "PATIENCE", 600)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        with running(Stream(f"rtsp://127.0.0.1:{deaf.getsockname()[1]}/", {}), feed) as run:
            connection, _ = deaf.accept()
        connection.close()
    assert run.result() is None


def test_rtsp_is_decoded_only_at_key_frames(feed):
    with rtsp_camera(film(["red", *["blue"] * 5]), "admin:hunter2") as port:
        device = Stream(f"rtsp://admin:hunter2@127.0.0.1:{port}/live", OFTEN)
        with running(device, feed) as run:
            eventually(lambda: len(feed.live) >= 3, run)
    for frame in feed.live:
        assert picture(frame).size == (320, 240)
        assert picture(frame).getpixel((9, 9)) == pytest.approx((255, 0, 0), abs=30)


def test_a_wrong_password_is_reported_and_never_shown(feed, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    with mjpeg_camera(password="right") as camera, rtsp_camera([], "a:right") as port:
        for address in (camera.url, f"rtsp://127.0.0.1:{port}/live"):
            with pytest.raises(DeviceError, match="401") as failure:
                Stream(address.replace("//", "//a:hunter2@") + "?pwd=hunter2", {}).run(feed)
            told = "".join(traceback.format_exception_only(failure.value))
            assert failure.value.__suppress_context__
            assert "hunter2" not in told + caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("kind", "address", "options"),
    [
        (Stream, "", {}),
        (Stream, "file:///hunter2", {}),
        (Stream, "rtsp://admin:hunter2/x@127.0.0.1/live", {}),
        (Stream, "rtsp://admin:12#hunter2@127.0.0.1/live", {}),
        (Stream, "rtsp://admin:12?hunter2@127.0.0.1/live", {}),
        (Stream, "http://127.0.0.1/", {"every": "nan"}),
        (Stream, "http://127.0.0.1/", {"size": "640x480"}),
        (Camera, "video0", {}),
        (Camera, "", {"size": "big"}),
        (Screen, "left", {}),
    ],
)
def test_a_wrong_address_or_option_is_refused(kind, address, options):
    with pytest.raises(InputError) as refusal:
        kind(address, options)
    assert "hunter2" not in str(refusal.value)


def test_v4l2_says_what_is_wrong_with_a_path(feed, tmp_path):
    with pytest.raises(DeviceError, match="No such file"):
        Camera(str(tmp_path / "video0"), {}).run(feed)
    (tmp_path / "video0").write_bytes(SIGN)
    with pytest.raises(DeviceError, match="plugged in"):
        Camera(str(tmp_path / "video0"), {}).run(feed)


def test_a_scan_lists_each_usb_camera_once(tmp_path, monkeypatch):
    monkeypatch.setattr(cameras, "_USB_CAMERAS", tmp_path)
    for index in (0, 1):
        (tmp_path / f"usb-Acme_Webcam-video-index{index}").touch()
    assert Camera.scan(0) == [Found(f"{tmp_path}/usb-Acme_Webcam-video-index0", "Acme Webcam")]


@pytest.fixture
def xvfb(unavailable, tmp_path, monkeypatch):
    """A black display, whose pixels are the end of the file `Xvfb_screen0`."""
    if not shutil.which("Xvfb"):
        unavailable("Xvfb is not on PATH")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    options = ["-displayfd", "1", "-screen", "0", "320x240x24", "-fbdir", tmp_path, "-noreset"]
    with subprocess.Popen(["Xvfb", *options, "-nolisten", "tcp"], stdout=subprocess.PIPE) as server:
        if not (number := server.stdout.readline()):
            unavailable("Xvfb does not start")
        server.display = f":{int(number)}"
        yield server
        server.send_signal(signal.SIGCONT)
        server.terminate()


def test_the_screen_is_handed_over_when_it_changes(feed, xvfb, tmp_path):
    with running(Screen(xvfb.display, OFTEN), feed) as run:
        eventually(lambda: feed.live, run)
        time.sleep(0.4)
        assert [picture(frame).getpixel((9, 9)) for frame in feed.live] == [(0, 0, 0)]
        with (tmp_path / "Xvfb_screen0").open("r+b") as screen:
            screen.seek(-320 * 240 * 4, os.SEEK_END)
            screen.write(b"\0\0\xff\0" * 320 * 240)
        eventually(lambda: picture(feed.live[-1]).getpixel((300, 230))[0] > 240, run)
    assert picture(feed.live[-1]).size == (320, 240)


def test_a_frozen_display_leaves_one_thread_however_often_it_is_tried(feed, xvfb, monkeypatch):
    monkeypatch.setattr(reading, "PATIENCE", 0.1)
    monkeypatch.setattr(reading, "_CLOSE_SECONDS", 0.05)
    xvfb.send_signal(signal.SIGSTOP)
    before = set(threading.enumerate())
    for _ in range(3):
        with pytest.raises(DeviceError, match=r"sent nothing|not answering"):
            Screen(xvfb.display, {}).run(feed)
    (hung,) = set(threading.enumerate()) - before
    xvfb.send_signal(signal.SIGCONT)
    hung.join(30)
    assert not hung.is_alive() and not feed.live


def test_wayland_is_named_rather_than_captured_as_black(feed, monkeypatch):
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
    with pytest.raises(DeviceError, match="Wayland"):
        Screen("", {}).run(feed)
