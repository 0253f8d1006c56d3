"""The `lapel sim` commands for devices that need no radio. Each imports what it needs."""

import random
import shlex
import time
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from lapel import InputError
from lapel.settings import Settings, default_home
from lapel_edge.cli.options import TIME_HELP, AsJson
from lapel_edge.cli.output import counted, print_json, say
from lapel_edge.cli.run import DEFAULT_PORT
from lapel_sim.players.link import LossyLink

app = typer.Typer()

Paths = Annotated[
    list[Path] | None,
    typer.Argument(help="Scenarios, recordings, pictures or folders; by default, the demo's day."),
]
Speed = Annotated[float, typer.Option(help="How many times faster than life.")]
DropEvery = Annotated[float | None, typer.Option(help="Seconds between drops of the link.")]
DropFor = Annotated[float, typer.Option(help="Seconds that each drop lasts.")]
Seed = Annotated[int, typer.Option(help="The same seed loses the same things.")]
At = Annotated[str | None, typer.Option(help=f"When the playing was captured. {TIME_HELP}")]

_LAST_LOOK = 3.0
"""Seconds for which a camera goes on showing its last photo, so that a hub samples it."""


@app.command()
def push(
    token: Annotated[str, typer.Option(envvar="LAPEL_TOKEN", help="From `lapel token`.")],
    paths: Paths = None,
    url: Annotated[str, typer.Option(help="The hub.")] = f"http://127.0.0.1:{DEFAULT_PORT}",
    source: Annotated[str, typer.Option(help="The device's name.")] = "sim",
    at: At = None,
    speed: Speed = 1.0,
    loss: Annotated[float, typer.Option(help="The share of requests that are lost.")] = 0.0,
    drop_every: DropEvery = None,
    drop_for: DropFor = 5.0,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Play as an ESP32 or a phone that posts audio and frames to a hub."""
    from lapel_sim.playback import cues
    from lapel_sim.players.pusher import Pusher

    link = LossyLink(loss, drop_every, drop_for, random.Random(seed))
    pusher = Pusher(url, token, source, _began(at) if at else None)
    pushed = pusher.play(cues(paths or ()), speed, link)
    sent = f"{pushed.audio_seconds:.0f} s of audio and {counted(pushed.frames, 'frame')}"
    _done(asdict(pushed), f"Sent {sent}; lost {counted(pushed.lost, 'request')}.", as_json)


@app.command("omi-app")
def omi_app(
    token: Annotated[str, typer.Option(envvar="LAPEL_TOKEN", help="From `lapel token`.")],
    paths: Paths = None,
    url: Annotated[str, typer.Option(help="The hub.")] = f"http://127.0.0.1:{DEFAULT_PORT}",
    speed: Speed = 1.0,
    loss: Annotated[float, typer.Option(help="The share of the hub's answers that are lost.")] = 0,
    drop_every: DropEvery = None,
    drop_for: DropFor = 60.0,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Play as the Omi phone app, which relays a pendant's audio, with its timeouts and resends."""
    from lapel_sim.playback import check_speed, cues
    from lapel_sim.players.omi_app import TIMEOUT, OmiApp
    from lapel_sim.players.pusher import hub_client

    check_speed(speed)
    link, began = LossyLink(loss, drop_every, drop_for, random.Random(seed)), time.monotonic()

    def wait_until(offset: float) -> None:
        time.sleep(max(0.0, began + offset / speed - time.monotonic()))

    with hub_client(url, token, TIMEOUT) as client:
        sent = OmiApp(client, link, wait_until).play(cues(paths or ()))
    requests = f"{counted(sent.requests, 'request')}, of which {sent.failed} failed"
    _done(asdict(sent), f"Relayed {sent.audio_seconds:.0f} s of audio in {requests}.", as_json)


@app.command()
def stream(
    paths: Paths = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On loopback.")] = 8081,
    password: Annotated[str | None, typer.Option(help="Ask viewers for this.")] = None,
    speed: Speed = 1.0,
    loss: Annotated[float, typer.Option(help="The share of frames that are cut short.")] = 0.0,
    drop_every: DropEvery = None,
    drop_for: DropFor = 5.0,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Play as a network camera that streams MJPEG. It starts when a viewer comes."""
    from lapel_sim.playback import cues
    from lapel_sim.players.camera import USER, mjpeg_camera

    link, played = LossyLink(loss, drop_every, drop_for, random.Random(seed)), cues(paths or ())
    with mjpeg_camera(port, link, password) as camera:
        login = f"{USER}:{quote(password, safe='')}@" if password else ""
        _how_to_add("stream", camera.url.replace("//", f"//{login}"))
        shown = camera.play(played, speed)
        time.sleep(_LAST_LOOK)
    _done({"frames": shown}, f"Showed {counted(shown, 'photo')}.", as_json)


@app.command()
def folder(
    into: Annotated[Path, typer.Option(help="The folder that the hub watches.")],
    paths: Paths = None,
    at: At = None,
    speed: Speed = 1.0,
    drop_every: DropEvery = None,
    drop_for: DropFor = 5.0,
    as_json: AsJson = False,
) -> None:
    """Play as a recorder that copies WAV files and photos into a folder."""
    from lapel_sim.playback import cues
    from lapel_sim.players.file_sync import write_files

    link, played, began = LossyLink(0, drop_every, drop_for), cues(paths or ()), _began(at)
    _how_to_add("folder", str(into.absolute()))
    files = write_files(played, into, began, speed, link)
    _done({"files": files}, f"Wrote {counted(files, 'file')}.", as_json)


@app.command()
def microphone(
    into: Annotated[Path, typer.Option(help="The named pipe to make and speak into.")],
    paths: Paths = None,
    file: Annotated[bool, typer.Option("--file", help="Write a plain file instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Play as an ALSA microphone, in real time. It starts when the hub listens."""
    from lapel_sim.playback import cues
    from lapel_sim.players.microphone import alsa_name, make_pipe, speak

    address, played = alsa_name(into), cues(paths or ())
    if not file:
        make_pipe(into)
    _how_to_add("microphone", address, "--option", "rate=16000")
    seconds = speak(played, into)
    _done({"audio_seconds": seconds, "address": address}, f"Wrote {seconds:.0f} s.", as_json)


def _began(at: str | None) -> datetime:
    zone = Settings.load(default_home()).zone
    try:
        moment = datetime.fromisoformat(at) if at else datetime.now(zone)
    except ValueError:
        raise InputError(f"{at!r} is not a time: write it as 2026-03-14T09:30") from None
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _how_to_add(*arguments: str) -> None:
    say(f"On the hub: lapel devices add {shlex.join(arguments)}", err=True)


def _done(result: object, line: str, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        say(line)
