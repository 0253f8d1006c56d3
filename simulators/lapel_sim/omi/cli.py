"""`lapel sim pendant` and `lapel sim glasses`."""

import asyncio
import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lapel import InputError
from lapel.settings import Settings, default_home
from lapel_edge.cli.options import TIME_HELP, AsJson
from lapel_edge.cli.output import print_json, say
from lapel_sim.extras import needing
from lapel_sim.omi.radio import HOST, PORT

if TYPE_CHECKING:
    from lapel_sim.omi.firmware import DeviceModel
    from lapel_sim.omi.session import WearerPlan
    from lapel_sim.omi.wearable import Wearable
    from lapel_sim.playback import Cue

app = typer.Typer(add_completion=False)

Paths = Annotated[
    list[Path] | None,
    typer.Argument(help="Scenarios, recordings, pictures or folders. Default: the demo's day."),
]
Speed = Annotated[float, typer.Option(help="How many times faster than life; `inf` for no limit.")]
Port = Annotated[int, typer.Option(min=0, max=65_535, help="Where the hub finds it, on loopback.")]
CodecId = Annotated[int, typer.Option(help="PCM: 0, 1. Mu-law: 10, 11. Opus: 20, 21.")]
Version = Annotated[str, typer.Option(help="The firmware's version.")]
Loss = Annotated[float, typer.Option(min=0, max=0.9, help="The share of packets to lose.")]
DropEvery = Annotated[float | None, typer.Option(min=1, help="Seconds between link drops.")]
Away = Annotated[
    list[str] | None, typer.Option(help="Seconds out of range, such as 20-60. May be repeated.")
]
Hours = Annotated[bool, typer.Option("--hours", help="Keep the hours between a scenario's scenes.")]
At = Annotated[str | None, typer.Option(help=f"When the simulation begins. {TIME_HELP}")]

_SPAN = re.compile(r"(\d+(?:\.\d+)?)-(\d+(?:\.\d+)?)")
_PATIENCE = 120.0
"""Seconds to wait, at the end, for a hub that takes nothing."""


@app.command()
def pendant(
    paths: Paths = None,
    speed: Speed = 1.0,
    port: Port = PORT,
    codec: CodecId = 21,
    firmware: Version = "3.0.20",
    loss: Loss = 0.0,
    drop_every: DropEvery = None,
    away: Away = None,
    drift: Annotated[
        float, typer.Option(min=-5000, max=5000, help="Parts per million that its clock gains.")
    ] = 0.0,
    tap: Annotated[list[float] | None, typer.Option(min=0, help="Tap at this second.")] = None,
    double_tap: Annotated[
        list[float] | None, typer.Option(min=0, help="Double tap at this second.")
    ] = None,
    hours: Hours = False,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Be an Omi pendant, for a hub that has a device of the kind omi-sim."""
    from lapel_sim.omi.firmware import DeviceModel

    with needing("bumble", "A simulated pendant"):
        from lapel_sim.omi.session import WearerPlan

    plan = WearerPlan(_spans(away), drop_every, tuple(tap or ()), tuple(double_tap or ()))
    model = DeviceModel(codec=codec, version=firmware, drift=drift, loss=loss)
    _play(model, _cues(paths, hours), plan, speed, port, at, as_json)


@app.command()
def glasses(
    paths: Paths = None,
    speed: Speed = 1.0,
    port: Port = PORT,
    codec: CodecId = 21,
    firmware: Version = "2.1.1",
    loss: Loss = 0.0,
    drop_every: DropEvery = None,
    away: Away = None,
    hours: Hours = False,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Be omiGlass, or OpenGlass with --firmware 1.0.0, for a device of the kind omi-sim."""
    from lapel_sim.omi.firmware import DeviceModel

    with needing("bumble", "A simulated pair of glasses"):
        from lapel_sim.omi.session import WearerPlan

    model = DeviceModel(glasses=True, codec=codec, version=firmware, loss=loss)
    _play(
        model, _cues(paths, hours), WearerPlan(_spans(away), drop_every), speed, port, at, as_json
    )


def _spans(given: list[str] | None) -> tuple[tuple[float, float], ...]:
    spans = []
    for text in given or ():
        match = _SPAN.fullmatch(text)
        if match is None or float(match[1]) >= float(match[2]):
            raise InputError(f"{text!r} is not a span: give its first and last second, as in 20-60")
        spans.append((float(match[1]), float(match[2])))
    return tuple(spans)


def _cues(paths: list[Path] | None, hours: bool) -> Iterable["Cue"]:
    from lapel_sim.playback import PAUSE, cues

    played = cues(paths or (), None if hours else PAUSE)
    return chain(list(islice(played, 1)), played)  # a bad first file is named before any waiting


def _start(at: str | None) -> float:
    if at is None:
        return datetime.now(UTC).timestamp()
    try:
        moment = datetime.fromisoformat(at)
    except ValueError:
        raise InputError(f"{at!r} is not a time: write it as 2026-03-14T09:30") from None
    if not 2020 <= moment.year < 2100:
        raise InputError("A device's clock shows only the years from 2020 to 2099")
    return moment.replace(tzinfo=moment.tzinfo or Settings.load(default_home()).zone).timestamp()


def _play(
    model: "DeviceModel",
    cues: Iterable["Cue"],
    plan: "WearerPlan",
    speed: float,
    port: int,
    at: str | None,
    as_json: bool,
) -> None:
    from lapel_sim.omi.microphone import CODECS
    from lapel_sim.omi.wearable import Wearable
    from lapel_sim.playback import check_speed

    check_speed(speed)
    if model.codec not in CODECS:
        raise InputError(f"There is no codec {model.codec}: use {', '.join(map(str, CODECS))}")
    if not all(map(math.isfinite, (model.drift, model.loss, plan.drop_every or 0))):
        raise InputError("--drift, --loss and --drop-every take numbers")
    wearable = Wearable(model, _start(at), speed)
    seconds = asyncio.run(_serve(wearable, cues, plan, port))
    ring = wearable.firmware.ring
    if as_json:
        print_json(
            {"seconds": round(seconds, 2), "stored": ring.written, "left": len(ring.records)}
        )
    else:
        stored = f" It stored {ring.written:,} records, and the hub left {len(ring.records):,}."
        say(f"Played {seconds:,.0f} s.{stored * bool(ring.written)}")


async def _serve(
    wearable: "Wearable", cues: Iterable["Cue"], plan: "WearerPlan", port: int
) -> float:
    from lapel_sim.omi.session import hand_over, meet_hub, wear

    async with wearable.listening(port):
        add = f"lapel devices add omi-sim {HOST}:{wearable.port}"
        say(f"Waiting for a hub: `{add}`, then `lapel run`.", err=True)
        await meet_hub(wearable)
        say("Connected. Playing.", err=True)
        began = wearable.now
        await wear(wearable, cues, plan)
        seconds = wearable.now - began
        await hand_over(wearable, _PATIENCE)
    return seconds
